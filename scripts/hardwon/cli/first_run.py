"""After an import: the user's top entries, each with the rule that one key would keep."""

from itertools import islice
from pathlib import Path

import click

from hardwon.cli import keeping, mistakes_view
from hardwon.cli.entries import note_shown
from hardwon.cli.invocation import Invocation
from hardwon.cli.key_review import LATER, QUIT, REWORD, menu
from hardwon.cli.terminal import echo, how_to, open_editor, progress, read_key, style
from hardwon.errors import HardwonError
from hardwon.mistakes.suggested_rule import Suggestion
from hardwon.proposals import remembered, suggestions
from hardwon.store.news import leave_news
from hardwon.store.project import Project
from hardwon.text import count
from hardwon.traces.importer import ImportReport

_KEYS = {"k": "keep", REWORD: "reword", LATER: "skip", QUIT: "quit"}
_ENTRIES = 5
_PROJECTS = 3

Found = list[tuple[Project, list[Suggestion]]]


def ask(invocation: Invocation, report: ImportReport) -> bool:
    """In a terminal. False if there was nothing to ask."""
    if not invocation.can_ask:
        return False
    with progress("Looking for what recurs"):
        found = _top_entries(invocation, report)
    for project, entries in found:
        echo(f"\n{_heading(project, entries)} One key decides each, and no model is called.")
        there = invocation if project.path == invocation.project.path else None
        there = there or Invocation(project.root, as_json=False)
        if not all(_decide(there, one, n, len(entries)) for n, one in enumerate(entries, 1)):
            break
    if found:
        echo(f"\nIn a project, `{how_to('mistakes')}` has the whole list.")
    return bool(found)


def listing(invocation: Invocation) -> str:
    """For a slash command, which can ask nothing, and acts on its own project alone."""
    entries = _of(invocation.project)
    parts = [_heading(invocation.project, entries)] if entries else []
    for number, one in enumerate(entries, 1):
        parts.append(f"{mistakes_view.suggested(number, one)}\n    {_to_keep(one)}")
    if entries:
        note_shown(invocation.project, [one.against.id for one in entries])
    return "\n\n".join(parts)


def leave_as_news(invocation: Invocation) -> None:
    """For an import in the background. The user reads it with their next prompt."""
    for one in _of(invocation.project):
        command = f"/hardwon:remember --from {one.against.id}"
        leave_news(invocation.project, f'Your history suggests "{one.text}" To keep it: {command}')


def _top_entries(invocation: Invocation, report: ImportReport) -> Found:
    """Those of the project that the user is in, or else of those with the most new sessions."""
    here = invocation.project
    if (entries := _of(here)) or invocation.project_was_named:
        return [(here, entries)] if entries else []
    roots = sorted(report.projects.keys() - report.gone, key=lambda root: -report.projects[root])
    others = (invocation.home.project(Path(root)) for root in roots)
    return list(islice(((p, own) for p in others if (own := _of(p))), _PROJECTS))


def _of(project: Project) -> list[Suggestion]:
    is_off = project.paused or project.frozen or project.is_excluded(project.root)
    if is_off or not project.raw.exists():
        return []
    entries = suggestions.unanswered(project, _ENTRIES)
    return [one for one in entries if not remembered.is_told(project, one.text)]


def _heading(project: Project, entries: list[Suggestion]) -> str:
    rules = style(count(len(entries), "rule"), bold=True)
    return f"What recurs in {project.root} suggests {rules}."


def _to_keep(one: Suggestion) -> str:
    return style(how_to(f"remember --from {one.against.id}"), bold=True)


def _decide(invocation: Invocation, one: Suggestion, number: int, of: int) -> bool:
    """False if the user quits. Their own words are shown before they are kept."""
    while True:
        place = style(f"({number} of {of})", dim=True)
        echo(f"\n{mistakes_view.suggested(None, one)}\n\n{menu(_KEYS)}  {place}")
        key = read_key(_KEYS)
        try:
            if key == QUIT:
                return False
            if key == LATER:
                suggestions.skip(invocation.project, one.against)
                return True
            if key == REWORD:
                one = one._replace(text=(open_editor(one.text) or "").strip() or one.text)
                continue
            rule = keeping.keep(invocation, one.text, one.against, is_read=True)
        except (HardwonError, click.ClickException) as error:
            echo(style(str(error), "red"))
        else:
            return not keeping.offer_tripwire(invocation, rule)[1]
