"""`hardwon why`: from a rule back to the errors that produced it, and its record since."""

import re
from difflib import get_close_matches

import click

from hardwon.cli import entries, why_view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, progress
from hardwon.errors import HardwonError
from hardwon.memory.skills import slug
from hardwon.mistakes.groups import Group
from hardwon.report.history import History, Subject
from hardwon.report.story import Story
from hardwon.text import one_line


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="NAME")
@invoked
def why(invocation: Invocation, words: tuple[str, ...]) -> None:
    """Show where a rule came from, how it was tested, and how it has done since.

    NAME is a skill (a retired one too), a specialist, `generalist`, `routing`, a pattern of the
    wiki, or a proposal's id. If two have the same name, write skill/NAME or pattern/NAME.
    An entry of `mistakes` goes by its number or id, and shows each time that it happened.

    \b
    Examples:
      hardwon why run-the-tests
      hardwon why p3
      hardwon why 1
    """
    typed = " ".join(words).strip()
    with progress("Reading the history"):
        invocation.catch_up()
        history = History(invocation.project)
        if entry := _entry(history, typed):
            answer = why_view.about_entry(history, entry, typed)
        else:
            story = Story(history, _find(history, typed))
            answer = why_view.as_json(story), why_view.screen(story)
    invocation.answer(*answer)


def _entry(history: History, typed: str) -> Group | None:
    """A number is also short for a proposal's id, unless the list last shown has that number."""
    if not re.fullmatch(r"\d{1,9}|m[\da-f]{2,10}", typed, re.IGNORECASE | re.ASCII):
        return None
    is_listed = typed.isdigit() and 0 < int(typed) <= len(entries.last_shown(history.project))
    names = {*history.proposals, *history.patterns, *(name for _, name in history.rules)}
    if not is_listed and names & {typed, f"p{typed}"}:
        return None
    return entries.find_entry(history.project, history.survey, typed)


def _find(history: History, typed: str) -> Subject:
    """Where names clash, a rule in force comes first, and one that never was comes last."""
    rules = sorted(history.rules.values(), key=lambda rule: not rule.in_force)
    named: list[tuple[str, str, Subject]] = [
        *((rule.kind, rule.name, rule) for rule in rules if rule.was_in_force),
        *(("proposal", id, proposal) for id, proposal in history.proposals.items()),
        *(("pattern", name, page) for name, page in history.pages_by_any_name().items()),
        *((rule.kind, rule.name, rule) for rule in rules if not rule.was_in_force),
    ]
    kind, _, name = typed.strip().strip("/").removesuffix(".md").rpartition("/")
    kind = kind.rpartition("/")[2].lower().removesuffix("s")
    named = [entry for entry in named if entry[0] == kind] or named
    subjects = {key: subject for _, key, subject in reversed(named)}
    subjects = {slug(key): subject for _, key, subject in reversed(named)} | subjects
    for key in (name, slug(name), f"p{name}" if name.isdigit() else name):
        if key and key in subjects:
            return subjects[key]

    if name in ("generalist", "routing"):
        raise HardwonError(f"Nothing has been proposed or written at the {name} level yet.")
    wanted = slug(name)
    if damaged := [problem for problem in history.damaged if f"/{wanted}" in problem and wanted]:
        raise HardwonError(damaged[0])
    names = list(dict.fromkeys(key for _, key, _ in named))
    close = get_close_matches(wanted, names, n=3) or [n for n in names if wanted and wanted in n]
    hint = f"`{how_to('skills')}` and `{how_to('wiki')}` list the names."
    if close:
        hint = f"Did you mean {' or '.join(map(repr, close[:3]))}?"
    raise HardwonError(f"No rule, pattern or proposal is called '{one_line(typed, 80)}'. {hint}")
