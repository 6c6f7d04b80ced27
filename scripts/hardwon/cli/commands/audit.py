"""`hardwon audit`: which skills and rules still earn their place."""

import shutil
import textwrap
from typing import Any

import click

from hardwon import hosts
from hardwon.audit import audit as auditing
from hardwon.audit.audit import Audit, AuditedRule
from hardwon.cli.consent import budget_option
from hardwon.cli.draft_trial import require_consent, try_draft
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, plain, style
from hardwon.errors import Misuse
from hardwon.loop.learn import obstacles
from hardwon.memory.auto_memory import MOST_CHARACTERS, MOST_LINES
from hardwon.memory.similarity import bare
from hardwon.proposals.removed_rules import notice_removed
from hardwon.record.track_record import CAVEAT
from hardwon.text import count, one_line

_SHOWN_A_FILE = 12
_NOTE_INDENT = 9
_SHORTEST_QUOTE = 30


@click.command()
@click.option("--all", "everything", is_flag=True, help="List every rule, however long the file.")
@click.option("--test", "rule", metavar="RULE", help="Replay with and without it: id or FILE:LINE.")
@budget_option
@invoked
def audit(run: Invocation, everything: bool, rule: str | None, budget: float | None) -> None:
    """Show which rules still earn their place: Hardwon's, and those of your CLAUDE.md,
    AGENTS.md, skills, commands and agents.

    For each rule: its tokens, what it repeats or contradicts, what it names that is gone, and
    where sessions broke it. Your files are only read, and only --test calls a model.

    \b
    Examples:
      hardwon audit
      hardwon audit --test CLAUDE.md:12 --budget 1
    """
    if rule is None and budget is not None:
        raise Misuse("--budget is for --test RULE. A plain audit costs nothing.")
    project, settings = run.project, run.home.settings()
    run.catch_up()
    found = auditing.audit(project, run.worktree, settings)
    if obstacles(run.home, project) in ([], ["no consent"]):
        with project.change("Note the user's own rules") as files:
            notice_removed(files, project.root)
    if rule is None:
        run.answer(_as_json(found), _text(found, everything) + export_reminder(run))
        return

    draft = auditing.as_draft(project.files(), found, found.find(rule))
    require_consent(run)
    if not run.continue_in_background(f"Testing {draft.title}", shown_by="audit"):
        try_draft(run, draft, budget)


def _as_json(found: Audit) -> dict[str, Any]:
    return {
        "files": [{"path": f.path, "tokens": auditing.tokens(f.text)} for f in found.files],
        "unread": found.unread,
        "cut_off": found.cut_off,
        "rules": [_row(entry) for entry in found.entries],
        "retired_but_recurring": found.missed,
    }


def _row(entry: AuditedRule) -> dict[str, Any]:
    breach = entry.breach
    return {
        **{key: getattr(entry, key) for key in ("id", "path", "line", "heading", "text", "tokens")},
        "owner": "hardwon" if entry.own else "user",
        "host": entry.host,
        "standing": entry.is_standing,
        "duplicate_of": entry.duplicate_of and entry.duplicate_of.id,
        "contradicts": entry.contradicts and entry.contradicts.id,
        "missing": [missing.name for missing in entry.missing],
        "broken": breach and {"sessions": breach.sessions, "last": breach.last._asdict()},
        "findings": entry.findings,
        "field": entry.record and vars(entry.record),
        "verdict": entry.verdict,
    }


def _text(found: Audit, everything: bool) -> str:
    if not (found.entries or found.files or found.unread or found.missed):
        return "No rules to audit: this project has no CLAUDE.md, AGENTS.md or skills."
    standing = [entry for entry in found.entries if entry.is_standing]
    doubted = sum(bool(entry.findings) for entry in standing)
    lines = [f"{count(len(standing), 'rule')}, {doubted:,} with findings. Tokens are estimates."]
    for path, line in found.cut_off.items():  # First, since a slash command's answer is cut too.
        lines += _wrapped(
            f"From line {line:,} on, MEMORY.md never reaches the agent. Claude Code loads only "
            f"its first {MOST_LINES} lines or {MOST_CHARACTERS:,} characters. Shorten this file:",
            0,
            "yellow",
        )
        lines.append(plain(path))
    if own := [entry for entry in found.entries if entry.own]:
        lines += _section("Hardwon's own", sum(entry.tokens for entry in own), own, everything)
    quiet = 0  # A skill, command or agent costs nothing until it is used, and people have dozens.
    for file in found.files:
        entries = [entry for entry in found.entries if not entry.own and entry.path == file.path]
        if everything or not file.is_helper or any(e.findings or e.verdict for e in entries):
            reader = f" (only {hosts.TITLES[file.host]} reads it)" if file.host else ""
            lines += _section(file.path + reader, auditing.tokens(file.text), entries, everything)
        else:
            quiet += 1
    if quiet:
        more = f"Skills, commands and agents with no findings: {quiet:,}. {how_to('audit --all')}"
        lines += ["", style(more, dim=True)]
    notes = [f"{path} was not read. {why}" for path, why in found.unread.items()]
    notes += [
        f"The mistake behind the retired skill {name} was made {count(times, 'more time')}: "
        + how_to(f"skills restore {name}")
        for name, times in found.missed.items()
    ]
    lines += ["", *(line for note in notes for line in _wrapped(note, 0, "yellow"))]
    if any(entry.breach or entry.record for entry in found.entries):
        lines.append(f"Counts come from your sessions. {CAVEAT}")
    return "\n".join([*lines, f"`{how_to('audit --test ID')}` tests whether a rule is needed."])


def _section(title: str, tokens: int, entries: list[AuditedRule], everything: bool) -> list[str]:
    """A long file shows the rules with findings first, and then the longest."""
    ranked = sorted(
        entries,
        key=lambda e: (not (e.breach or e.verdict or e.contradicts), not e.findings, -e.tokens),
    )
    notable = [e for e in ranked if e.findings or e.verdict or e.is_standing]
    shown = {entry.id for entry in (entries if everything else notable[:_SHOWN_A_FILE])}
    unit = "rule" if all(entry.is_standing for entry in entries) else "passage"
    size = f"{count(len(entries), unit)}, {count(tokens, 'token')}"
    lines = ["", f"{style(title, bold=True)}  {style(size, dim=True)}"]
    width = max(map(len, shown), default=0)
    lines += [line for entry in entries if entry.id in shown for line in _lines(entry, width)]
    if shown and (hidden := [entry for entry in entries if entry.id not in shown]):
        doubted = sum(bool(entry.findings) for entry in hidden)
        more = f"and {len(hidden):,} more, {doubted:,} with findings: {how_to('audit --all')}"
        lines.append(style(f"  {more}", dim=True))
    return lines


def _lines(entry: AuditedRule, width: int) -> list[str]:
    where = f"line {entry.line}"
    if entry.own:
        where = "pinned" if entry.own.pinned else ""
    facts = f"{where:<9}{entry.tokens:>5,} tokens"
    head = f"  {style(entry.id.ljust(width), 'cyan')}  {style(facts, dim=True)}"
    room = _width() - width - len(facts) - 6
    if room >= _SHORTEST_QUOTE:
        lines = [f"{head}  {one_line(bare(entry.text), room)}"]
    else:
        lines = [head, *_wrapped(one_line(bare(entry.text), _width() - _NOTE_INDENT))]
    if record := entry.record:
        lines += _wrapped(f"{record.delivery()} {record.effect()} {record.by_agent()}", dim=True)
    for finding in entry.findings:
        lines += _wrapped(one_line(finding, 300), colour="yellow")
    if entry.verdict:
        lines += _wrapped(f"verdict of replays with and without it: {entry.verdict}")
    return lines


def _wrapped(
    text: str, indent: int = _NOTE_INDENT, colour: str | None = None, dim: bool = False
) -> list[str]:
    parts = textwrap.wrap(plain(text), _width() - indent, break_on_hyphens=False)
    return [" " * indent + style(part, colour, dim=dim) for part in parts]


def _width() -> int:
    """A slash command cannot ask the screen, and Claude Code indents its answer."""
    return min(max(shutil.get_terminal_size((80, 24)).columns - 6, 50), 110)
