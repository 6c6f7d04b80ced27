"""A proposal in about sixty words: enough to decide on, with the rest a key away."""

import textwrap

from hardwon.cli import proposal_view as view
from hardwon.cli.terminal import style
from hardwon.memory import frontmatter
from hardwon.memory.similarity import bare
from hardwon.proposals.proposal import Proposal, headline
from hardwon.store.project import Project
from hardwon.text import one_line
from hardwon.traces.sendable import has_codex

_RULE_CHARACTERS = 320
_ROW_CHARACTERS = 140


def card(project: Project, proposal: Proposal) -> str:
    title = style(f"{proposal.id}  {headline(proposal)}", bold=True)
    if proposal.trial.pairs:
        whose = " of Claude" if has_codex(project) else ""
        title += style(f"  In replays{whose}: ", dim=True) + view.verdict_words(proposal)
    rule = textwrap.shorten(_new_words(proposal), _RULE_CHARACTERS, placeholder=" …")
    rows = [
        view.row(label, view.wrap(one_line(text, _ROW_CHARACTERS), view.LABEL_WIDTH))
        for label, text in _rows(project, proposal)
        if text
    ]
    return "\n".join([title, *(style(line, "green") for line in view.wrap(rule)), *rows])


def wording(proposal: Proposal) -> str:
    """The text that rewording it replaces. Empty if it only takes something away."""
    change = proposal.changes[0]
    if not (change.after and change.added):
        return ""
    if proposal.level in ("skill", "command", "specialist"):
        return _body(change.after)
    return change.added if change.is_passage else bare(change.added.strip().splitlines()[-1])


def _body(text: str | None) -> str:
    return frontmatter.split(text or "")[1].strip()


def _only_in(text: str | None, other: str | None) -> str:
    known = _body(other).splitlines()
    return " ".join(bare(line) for line in _body(text).splitlines() if line not in known)


def _new_words(proposal: Proposal) -> str:
    """Of a rule that only gets a tripwire or a trigger, these are the words that it has."""
    new = " ".join(_only_in(change.after, change.before) for change in proposal.changes)
    return new.strip() or wording(proposal)


def _rows(project: Project, proposal: Proposal) -> list[tuple[str, str]]:
    record, example = view.waiting_record(project, proposal), proposal.example
    said = example.user_said if example else ""
    said = said or (record.asked[-1] if record and record.asked else "")
    if proposal.action != "lesson" or not (said or (example and example.failed)):
        rows = [("Why", proposal.summary)]
    elif example and not said:
        rows = view.example_rows(example)[:2]
    else:
        rows = []
    rows += [("You said", said and f'"{said}"'), ("Record", record.need() if record else "")]
    rows += [
        ("", record.by_agent() if record else ""),
        ("", view.codex_evidence(project, proposal)),
    ]
    for backtest in proposal.backtests:
        rows += [("Tripwire", backtest.tripwire), ("", backtest.summary())]
    gone = (_only_in(change.before, change.after) for change in proposal.changes)
    label = "Replaces" if wording(proposal) else "Ends"
    return rows + [(label, old) for old in proposal.replaces.values() or gone]
