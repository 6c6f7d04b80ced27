"""A proposal on one screen, and as JSON."""

import hashlib
import shutil
import textwrap
from collections.abc import Sequence
from typing import Any

from hardwon import hosts
from hardwon.cli.terminal import for_this_user, how_to, plain, style
from hardwon.mistakes.mistake import WISHES
from hardwon.mistakes.survey import read_survey
from hardwon.proposals import checkouts
from hardwon.proposals.evidence import codex_note
from hardwon.proposals.proposal import Backtest, Example, Proposal, headline
from hardwon.proposals.trial_record import Attempt, Pair, Trial
from hardwon.record.counting import lesson_records
from hardwon.record.track_record import TrackRecord
from hardwon.store.project import Project
from hardwon.text import count, one_line, usd
from hardwon.traces.sendable import has_codex

_DIFF_LINES = 24
_COMMANDS = 4
LABEL_WIDTH = 10
VERDICT_COLOURS = {"better": "green", "checked": "cyan", "worse": "red"}
_READERS = {
    "skill": "Every agent that it is for gets it",
    "generalist": "Every agent gets it",
    "routing": "The main agent gets it",
    "specialist": "The main agent can delegate to it",
    "command": "Only you can invoke it",
}


def as_json(proposal: Proposal) -> dict[str, Any]:
    return {
        **proposal.model_dump(exclude={"version", "changes", "detectors", "trial"}),
        "host": proposal.host,
        "diff": proposal.diff,
        "verdict": proposal.trial.verdict,
        "verdict_reason": proposal.trial.reason,
        "replay": proposal.trial.replay,
        "pairs": len(proposal.trial.pairs),
        "wins": proposal.trial.wins,
        "losses": proposal.trial.losses,
        "cost_usd": proposal.cost_usd + proposal.trial.cost_usd,
    }


def must_be_read(proposal: Proposal) -> bool:
    """Such a one is never cut: what was flagged may be in its last line."""
    return bool(proposal.flags) or proposal.changes_repository


def stamp(proposal: Proposal) -> str:
    """Tells whether a proposal is still what the user saw."""
    return hashlib.sha256(ascii(proposal.diff).encode()).hexdigest()


def verdict_words(proposal: Proposal) -> str:
    verdict = proposal.trial.verdict
    if proposal.action == "routine":
        return style("A routine", "cyan", bold=True)
    return style(proposal.trial.words, VERDICT_COLOURS.get(verdict, "yellow"), bold=True)


def screen(project: Project, proposal: Proposal, whole: bool = False) -> str:
    """Unless `whole`, a long diff is cut to keep the rest on the screen."""
    trial = proposal.trial
    lines = [style(f"{proposal.id}  {headline(proposal)}", bold=True), *wrap(proposal.summary)]
    record = waiting_record(project, proposal)
    if example := proposal.example:
        others = proposal.signatures if proposal.action == "routine" else []
        rows = example_rows(example, record.asked if record else others)
        room = _width() - LABEL_WIDTH
        lines += ["", *(row(k, [one_line(text, room)]) for k, text in rows if text)]
    if record and record.need():
        lines.append(row("Record", wrap(f"{record.need()} {record.by_agent()}", LABEL_WIDTH)))
    for old in proposal.replaces.values():
        lines.append(row("Ends", wrap(one_line(old, 300), LABEL_WIDTH)))
    lines += ["", *_diff(proposal, whole or must_be_read(proposal)), ""]
    lines += [style(f"Read closely: this {flag}.", "red", bold=True) for flag in proposal.flags]
    for backtest in proposal.backtests:
        lines.append(row("Tripwire", backtest_lines(backtest, LABEL_WIDTH, whole)))
    scores = wrap(trial.summary(), LABEL_WIDTH) if trial.pairs else []
    verdict = verdict_words(proposal)
    if trial.verdict not in verdict.lower():
        verdict += style(f" ({trial.verdict})", dim=True)
    reason = wrap(for_this_user(trial.reason), LABEL_WIDTH)
    if proposal.action == "routine":
        lines.append(row("Checked", reason))
        lines += [row(k, wrap(text, LABEL_WIDTH)) for k, text in shortfalls(proposal)]
    else:
        note = codex_evidence(project, proposal)
        also = [] if note in trial.reason else wrap(note, LABEL_WIDTH)
        lines.append(row("Verdict", [verdict, *reason, *scores, *also]))
    lines += [
        *(line for pair in telling_pairs(trial, whole) for line in pair_lines(pair)),
        row("Lives in", wrap(_place(project, proposal), LABEL_WIDTH)),
        row("Cost", wrap(_cost(proposal), LABEL_WIDTH)),
    ]
    return "\n".join(lines)


def shortfalls(proposal: Proposal) -> list[tuple[str, str]]:
    rows = (
        one for c in proposal.checks for one in (("Missed", c.missed), ("Unwanted", c.unwanted))
    )
    return [(label, text) for label, text in dict.fromkeys(rows) if text]


def backtest_lines(backtest: Backtest, indent: int, whole: bool = False) -> list[str]:
    lines = [*wrap(backtest.tripwire, indent), *wrap(backtest.summary(), indent)]
    for line in backtest.work(len(backtest.stopped) if whole else _COMMANDS):
        if line.startswith(" "):
            lines.append(f"    {style(one_line(plain(line), _width() - indent - 4), dim=True)}")
        else:
            lines += [f"  {part}" for part in wrap(line, indent + 2)]
    return lines


def codex_evidence(project: Project, proposal: Proposal) -> str:
    return codex_note(proposal, read_survey(project)) if has_codex(project) else ""


def waiting_record(project: Project, proposal: Proposal) -> TrackRecord | None:
    is_new = (proposal.status, proposal.action) == ("pending", "lesson") and not proposal.replaces
    return lesson_records(project, [proposal]).get(proposal.id) if is_new else None


def example_rows(example: Example, also_said: Sequence[str] = ()) -> list[tuple[str, str]]:
    """With two of the user's sentences, if there are two: the example's, and the latest other."""
    said = dict.fromkeys(filter(None, [example.user_said, *reversed(also_said)]))
    return [
        ("Claimed" if example.kind == "disputed" else "It ran", example.failed),
        ("It got", example.error),
        *(("You said", words) for words in list(said)[:2]),
        ("It then" if example.kind in WISHES else "Worked", example.fix),
        ("Cure", example.change),
    ]


def telling_pairs(trial: Trial, each_task: bool = False) -> list[Pair]:
    """A pair that was lost if the edit does harm, or else won. With `each_task`, one of each."""
    sign = -1 if trial.verdict == "worse" or trial.losses > trial.wins else 1
    ranked = sorted(trial.pairs, key=lambda pair: (-sign * pair.gain, not pair.held_out))
    distinct = {(pair.task, pair.gain): pair for pair in reversed(ranked) if pair.asked}
    return [pair for pair in ranked if distinct.get((pair.task, pair.gain)) is pair][
        : None if each_task else 1
    ]


def pair_lines(pair: Pair) -> list[str]:
    """What the agent was asked, what it did in each arm, and why that passed or failed."""
    room = _width() - LABEL_WIDTH

    def side(attempt: Attempt) -> list[str]:
        outcome = style(attempt.outcome, {"passed": "green", "failed": "red"}.get(attempt.outcome))
        why = one_line(plain(attempt.why), room - len(f"{attempt.outcome}. "))
        return [one_line(plain("; ".join(attempt.steps)) or "(nothing)", room), f"{outcome}. {why}"]

    result = ("Tied", "Won", "Lost")[pair.gain]
    task = [one_line(plain(f"Asked: {pair.asked}"), room)]
    if pair.passes_if:
        task += wrap(one_line(f"Passes if {pair.passes_if}.", 2 * room - 20), LABEL_WIDTH)
    return [
        row(result, task),
        row("  without", side(pair.before)),
        row("  with it", side(pair.after)),
    ]


def next_steps(proposal: Proposal, needs_id: bool) -> str:
    if proposal.status != "pending":
        return row("Status", [f"{proposal.status} {one_line(proposal.reason)}".strip()])
    id = f" {proposal.id}" if needs_id else ""
    accept, reject = (style(how_to(c), bold=True) for c in (f"accept{id}", f"reject{id}"))
    reword = [f"To reword it: {how_to(f'edit {proposal.id} TEXT')}"] if proposal.added else []
    return row("Next", [f"{accept}  or  {reject} [why]", *reword])


def coloured(diff: str) -> list[str]:
    colours = {"+": "green", "-": "red"}
    return [style(line, colours.get(line[:1])) for line in diff.splitlines()]


def _diff(proposal: Proposal, whole: bool) -> list[str]:
    lines = []
    for change in proposal.changes:
        body = [line for line in change.diff.split("\n")[2:] if not line.startswith("@@")]
        path = proposal.installs if proposal.level == "command" else change.path
        lines += [style(path, dim=True), *coloured("\n".join(body))]
    if whole or len(lines) <= _DIFF_LINES:
        return lines
    more = count(len(lines) - _DIFF_LINES, "more line")
    return [*lines[:_DIFF_LINES], style(f"{more}: {how_to(f'review {proposal.id}')}", "yellow")]


def _place(project: Project, proposal: Proposal) -> str:
    if proposal.installs:
        verb = "removes" if proposal.changes[0].after is None else "writes"
        top = checkouts.to_write(project, proposal)
        path = proposal.installs if top == project.root else top / proposal.installs
        return f"Your repository: accepting {verb} {path}. {_READERS[proposal.level]}."
    if proposal.level == "instructions":
        return f"Your repository: accepting changes {project.root / proposal.name}."
    if proposal.is_personal and proposal.action != "retire":
        alone = how_to(f"scope {proposal.name} project")
        return f"All your projects. Once it is accepted, `{alone}` keeps it to this one."
    if proposal.action == "retire" and proposal.is_personal:
        return "All your projects. Agents no longer get it; `undo` brings it back."
    if proposal.action == "retire":
        return "Hardwon's store. Agents no longer get it; `undo` brings it back."
    if proposal.host:
        both = how_to(f"scope {proposal.name} both")
        only = f"Only {hosts.TITLES[proposal.host]} gets it"
        return f"Hardwon's store. {only}; once it is accepted, `{both}` changes that."
    return f"Hardwon's store, not your repository. {_READERS[proposal.level]}."


def _cost(proposal: Proposal) -> str:
    tokens = sum(len(c.after or "") - len(c.before or "") for c in proposal.changes) // 4
    if proposal.level == "command":
        return f"{usd(proposal.cost_usd)} to write and check. It is in no context until you use it."
    return (
        f"{usd(proposal.cost_usd)} to write, {usd(proposal.trial.cost_usd)} to test. "
        f"About {count(abs(tokens), 'token')} {'more' if tokens >= 0 else 'less'} in context."
    )


def row(label: str, lines: list[str]) -> str:
    return style(label.ljust(LABEL_WIDTH), dim=True) + f"\n{' ' * LABEL_WIDTH}".join(lines)


def wrap(text: str, indent: int = 0) -> list[str]:
    return textwrap.wrap(plain(text), _width() - indent, break_on_hyphens=False)


def _width() -> int:
    return min(max(shutil.get_terminal_size((92, 24)).columns - 4, 40), 100)
