"""Keeping what hooks read in step with the store. None of it calls a model."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from hardwon import errorlog
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.live.index_file import INDEX
from hardwon.memory.index.refresh import fingerprint, refresh_index
from hardwon.proposals.notice import announce, note_wordings
from hardwon.store.home import Home
from hardwon.store.news import leave_news, tell_once
from hardwon.store.project import Project


def publish(project: Project, tell: Callable[[str], None] | None = None) -> None:
    """Put the memory on disk into force, hand edits included, and announce what waits.

    `tell` shows the user a line now. Without it, that waits for their next prompt.
    """
    if project.path.is_dir():
        project.recover()
    tell = tell or partial(_leave, project)
    try:
        share_personal_rules(project)
    except (HardwonError, OSError) as error:  # The project's own rules must still get through.
        errorlog.log("personal rules", problem := f"{error}. Check `personal_dir`.")
        if project.path.is_dir():
            tell_once(project, problem)
    if project.path.is_dir():
        refresh_index(project)
        announce(project)
        note_wordings(project)
        _name_clashes(project, tell)


def _leave(project: Project, line: str) -> None:
    leave_news(project, line.replace("`hardwon ", "`/hardwon:"))


def _name_clashes(project: Project, tell: Callable[[str], None]) -> None:
    """However two rules came to contradict each other, the user is shown both, once."""
    stamp, index = str(project.cache / "clashes.stamp"), project.path / INDEX
    # The user's own files may change too, so it also looks after each day's housekeeping.
    signs = ("proposals", "wiki/compared.json", "cache/kept-house")
    state = fingerprint([index, *(project.path / sign for sign in signs)])
    if not index.exists() or locations.read_line(stamp) == state:
        return
    from hardwon.proposals.overlaps import untold_clashes  # This loads pydantic.

    with suppress(HardwonError):  # `review` names a file that is damaged.
        for line in untold_clashes(project):
            tell(line)
        locations.replace_file(stamp, state.encode(), sync=False)


def share_personal_rules(project: Project) -> None:
    """If nothing has changed, this costs a `stat` for each file."""
    home = Home(project.home_path)
    ours, chosen = home.path / locations.PERSONAL, home.settings().personal_dir
    outside = Path.home() / Path(chosen).expanduser() if chosen else None
    if project.frozen:
        return
    # No folder is made for an excluded project, or for nothing.
    if not project.path.is_dir() and (
        project.is_excluded(project.root) or not _has_rules(ours, outside)
    ):
        return

    def state() -> str:
        rules = [
            file for folder in (ours, outside) if folder for file in sorted(folder.glob("*.md"))
        ]
        # What is rejected here, or in another project, is offered nowhere again.
        decided = [project.path / "proposals", *sorted(ours.glob("*.json"))] if outside else []
        return fingerprint([project.path / "skills", *rules, *decided]) + chosen

    stamp = str(project.path / locations.PERSONAL_STAMP)
    is_unused = not (ours.exists() or outside or (project.path / "skills").exists())
    if is_unused or locations.read_line(stamp) == state():
        return
    from hardwon.personal import copies, dotfiles  # These load pydantic.

    before = copies.read_rules(ours)
    copies.exchange(project)
    if copies.read_rules(ours) != before:
        for other in home.projects():
            if other.name != project.name and other.is_in_place:
                with suppress(HardwonError, OSError):  # It takes them at its next command.
                    _take_in(other)
    if outside:
        dotfiles.mirror(project, outside)
    locations.replace_file(stamp, state().encode(), sync=False)


def _take_in(project: Project) -> None:
    from hardwon.personal import copies

    if not project.frozen:
        copies.exchange(project)
        refresh_index(project)
        _name_clashes(project, partial(_leave, project))


def _has_rules(*folders: Path | None) -> bool:
    return any(any(folder.glob("*.md")) for folder in folders if folder)
