"""`hardwon import`: reads the transcripts that Claude Code has kept."""

from dataclasses import asdict
from pathlib import Path

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, progress, style
from hardwon.text import count
from hardwon.traces.claude_code.transcript_files import default_transcripts
from hardwon.traces.importer import ImportReport, import_transcripts

_PROJECTS_SHOWN = 8


@click.command("import")
@click.argument(
    "paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[PATH]..."
)
@invoked
def import_(invocation: Invocation, paths: tuple[Path, ...]) -> None:
    """Read your past sessions from Claude Code's transcripts.

    Each session goes to the project that it ran in; with --project, they all go to that one.
    It calls no model, and running it again adds only what is new.

    \b
    Examples:
      hardwon import
      hardwon import ~/backup/transcripts --project ~/work/app
    """
    if invocation.continue_in_background("Reading your transcripts"):
        return
    places = list(paths) or [default_transcripts()]
    target = invocation.project if invocation.project_was_named else None
    with progress("Reading transcripts") as update:
        existing = [place for place in places if place.exists()]
        report = import_transcripts(invocation.home, existing, target, update)
    lines = _summary(report, places, invocation.project.root) + _skipped(report)
    invocation.answer(asdict(report), "\n".join(lines))


def _summary(report: ImportReport, places: list[Path], here: Path) -> list[str]:
    if not report.found:
        return [
            f"Found no sessions in {', '.join(map(str, places))}. "
            "If your transcripts (*.jsonl) are elsewhere, name their folder."
        ]
    if not (report.sessions or report.prompts or report.tool_calls or report.tool_errors):
        return [f"Nothing new in {count(report.found, 'session')}."]
    lines = [
        f"Imported {style(count(report.sessions, 'new session'), bold=True)}: "
        f"{count(report.prompts, 'prompt')}, {count(report.tool_calls, 'tool call')}, "
        f"{count(report.tool_errors, 'error')}."
    ]
    projects = list(report.projects.items())
    lines += [f"  {number:>5}  {root}" for root, number in projects[:_PROJECTS_SHOWN]]
    if more := projects[_PROJECTS_SHOWN:]:
        lines.append(f"  {sum(n for _, n in more):>5}  in {count(len(more), 'other project')}")
    where = "" if str(here) in report.projects or not projects else " in one of these projects"
    return [*lines, f"To see what keeps going wrong, run `{how_to('mistakes')}`{where}."]


def _skipped(report: ImportReport) -> list[str]:
    lines = ["", "Skipped (--json lists each):"] if report.skipped else []
    for reason, places in report.skipped.items():
        example = style(f"such as {Path(places[0]).name}", dim=True)
        lines.append(f"  {len(places):>5}  {reason}  {example}")
    return lines
