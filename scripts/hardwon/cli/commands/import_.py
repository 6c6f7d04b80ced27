"""`hardwon import`: reads the transcripts that Claude Code and Codex have kept."""

import os
import shlex
from dataclasses import asdict
from pathlib import Path

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import BACKGROUND_VARIABLE, from_slash_command, how_to, progress, style
from hardwon.errors import Misuse
from hardwon.text import count
from hardwon.traces.importer import ImportReport, import_transcripts
from hardwon.traces.transcript_files import default_folders

_PROJECTS_SHOWN = 8
_BYTES_AT_ONCE = 100_000_000  # A slash command reads that much well within its time limit.


@click.command("import")
@click.argument(
    "paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[PATH]..."
)
@click.option(
    "--from",
    "only_from",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Only the sessions that ran in this folder or below it. Needs --project.",
)
@invoked
def import_(invocation: Invocation, paths: tuple[Path, ...], only_from: Path | None) -> None:
    """Read your past sessions from the transcripts of Claude Code and Codex.

    Each session goes to the project that it ran in; with --project, they all go to that one.
    It calls no model, and running it again adds only what is new. It then shows the rules that
    your history suggests, and in a terminal one key keeps or skips each.

    \b
    Examples:
      hardwon import
      hardwon import ~/backup/transcripts --project ~/work/app
      hardwon import --from ~/old/app --project ~/work/app
    """
    if only_from and not invocation.project_was_named:
        raise Misuse("Name the project that these sessions belong to, such as with `--project .`")
    only_from = only_from and only_from.expanduser().resolve()
    places = list(paths) or default_folders()
    is_long = from_slash_command() and _size(places) > _BYTES_AT_ONCE
    if is_long and invocation.continue_in_background("Reading your transcripts"):
        return
    target = invocation.project if invocation.project_was_named else None
    with progress("Reading transcripts") as update:
        existing = [place for place in places if place.exists()]
        report = import_transcripts(invocation.home, existing, target, update, only_from)
    if report.found:
        lines = _summary(report, invocation.project.root) + _gone(report, paths)
    else:
        which = f"of {only_from} " if only_from else ""
        lines = [
            f"Found no sessions {which}in {', '.join(map(str, places))}. "
            "If your transcripts (*.jsonl) are elsewhere, name their folder."
        ]
    invocation.answer(asdict(report), "\n".join(lines + _skipped(report)))
    if invocation.can_ask or from_slash_command() or os.environ.get(BACKGROUND_VARIABLE):
        _suggest_rules(invocation, report)


def _suggest_rules(invocation: Invocation, report: ImportReport) -> None:
    from hardwon.cli import first_run  # Slower to load than most imports take.

    if os.environ.get(BACKGROUND_VARIABLE):
        first_run.leave_as_news(invocation)
    elif from_slash_command() and (entries := first_run.listing(invocation)):
        invocation.say(f"\n{entries}")
    else:
        first_run.ask(invocation, report)


def _size(places: list[Path]) -> int:
    files = (file for place in places for file in (place, *place.rglob("*.jsonl")))
    return sum(file.stat().st_size for file in files if file.is_file())


def _gone(report: ImportReport, paths: tuple[Path, ...]) -> list[str]:
    """Which sessions are in no project that the user can work in, and what to do about it."""
    if not report.gone:
        return []
    words = shlex.join(["import", *map(str, paths), "--from", next(iter(report.gone))])
    return [
        "",
        f"The folder of {count(sum(report.gone.values()), 'session')} is gone, "
        "and each such folder is a project of its own:",
        *_by_folder(report.gone),
        "If that work goes on in another folder, DIR, bring its sessions there:",
        f"  {how_to(words)} --project DIR",
        "--from also takes a folder that held several of them.",
    ]


def _summary(report: ImportReport, here: Path) -> list[str]:
    if not (report.sessions or report.prompts or report.tool_calls or report.tool_errors):
        return [f"Nothing new in {count(report.found, 'session')}."]
    lines = [
        f"Imported {style(count(report.sessions, 'new session'), bold=True)}: "
        f"{count(report.prompts, 'prompt')}, {count(report.tool_calls, 'tool call')}, "
        f"{count(report.tool_errors, 'error')}."
    ]
    present = {root: number for root, number in report.projects.items() if root not in report.gone}
    lines += _by_folder(present)
    if report.moved:
        lines.append(f"Moved {report.moved:,} of them here from a folder that is gone.")
    if present or not report.projects:
        where = "" if str(here) in present or not present else " in one of these projects"
        lines.append(f"To see what keeps going wrong, run `{how_to('mistakes')}`{where}.")
    return lines


def _by_folder(sessions: dict[str, int]) -> list[str]:
    rows = list(sessions.items())
    lines = [f"  {number:>5}  {root}" for root, number in rows[:_PROJECTS_SHOWN]]
    if more := rows[_PROJECTS_SHOWN:]:
        lines.append(f"  {sum(n for _, n in more):>5}  in {count(len(more), 'other project')}")
    return lines


def _skipped(report: ImportReport) -> list[str]:
    lines = ["", "Skipped (--json lists each):"] if report.skipped else []
    for reason, places in report.skipped.items():
        example = style(f"such as {Path(places[0]).name}", dim=True)
        lines.append(f"  {len(places):>5}  {reason}  {example}")
    return lines
