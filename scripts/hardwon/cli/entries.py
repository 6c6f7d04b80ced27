"""The entry of `mistakes` that the user means by a number or an id."""

from contextlib import suppress

from hardwon.cli import mistakes_view
from hardwon.cli.terminal import how_to
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.mistakes.groups import Group
from hardwon.mistakes.survey import Survey
from hardwon.store.project import Project
from hardwon.text import one_line


def note_shown(project: Project, ids: list[str]) -> None:
    """Keeping one entry reorders the list, and the next number is read off the same screen."""
    with suppress(OSError):
        if project.path.exists():
            locations.replace_file(_path(project), " ".join(ids).encode(), sync=False)


def last_shown(project: Project) -> list[str]:
    return locations.read_line(_path(project)).split()


def find_entry(project: Project, survey: Survey, typed: str) -> Group:
    entries = [*mistakes_view.listed(project, survey)[0], *survey.routines()]
    by_id = {part.id: part._replace(parts=(part,)) for entry in entries for part in entry.parts}
    by_id |= {entry.id: entry for entry in entries}
    key, again = typed.strip().lower().removesuffix("."), f"`{how_to('mistakes --all')}`"
    ids = last_shown(project) or [entry.id for entry in entries]
    if id := {str(number): id for number, id in enumerate(ids, 1)}.get(key):
        if id not in by_id:
            raise HardwonError(
                f"Entry {key} of the last list is another project's, or is gone. "
                f"{again} lists those of {project.root}."
            )
        return by_id[id]
    found = [entry for id, entry in by_id.items() if key and id.startswith(key)]
    if len(found) != 1:
        problem = "Several mistakes begin with" if found else "There is no mistake"
        raise HardwonError(
            f"{problem} '{one_line(typed, 40)}'. `{how_to('review --once')}` lists what you said "
            f"once, and {again} numbers every mistake."
        )
    return found[0]


def _path(project: Project) -> str:
    return str(project.cache / "listed")
