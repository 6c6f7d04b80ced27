"""`places/`: a file for each path at which a project has been, with the marks of that folder."""

from __future__ import annotations

import os
from contextlib import suppress

from hardwon.disk import jsonl, locations
from hardwon.projects import marks, worktrees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Place:
    def __init__(self, stored: dict[str, Any]) -> None:
        self.root = os.fsdecode(bytes.fromhex(stored["root"]))  # A path need not be UTF-8.
        self.project: str = stored["project"]  # The name of its folder in the store.
        self.inode: int = stored["inode"]  # 0 if the folder had left before it was marked.
        self.marks: dict[str, Any] = stored["marks"]
        self.worktrees: list[str] = stored["worktrees"]  # Removed ones too.

    @classmethod
    def of(cls, root: str, project: str) -> Place:
        """As the folder is now."""
        stored = {"root": os.fsencode(root).hex(), "project": project}
        found = {"marks": marks.to_keep(root), "worktrees": worktrees.linked(root)}
        return cls({**stored, **found, "inode": os.stat(root).st_ino})

    @property
    def is_there(self) -> bool:
        has_inode = os.path.isdir(self.root) and os.stat(self.root).st_ino == self.inode
        return has_inode and not marks.is_made_again(self.marks, self.root)

    def line(self) -> bytes:
        return jsonl.line({"v": 1, **vars(self), "root": os.fsencode(self.root).hex()})


def at(home: str, root: str) -> Place | None:
    return _read(locations.place_path(home, root))


def every(home: str) -> list[Place]:
    """Former places too, the latest first. A project that the user deleted has none."""
    folder, found = os.path.join(home, locations.PLACES), []
    for name in names_in(folder):
        with suppress(FileNotFoundError):
            place = _read(os.path.join(folder, name))
            if place and os.path.isdir(os.path.join(home, locations.PROJECTS, place.project)):
                found.append((os.path.getmtime(os.path.join(folder, name)), place))
    return [place for _, place in sorted(found, key=lambda pair: -pair[0])]


def save(home: str, place: Place, sync: bool) -> None:
    path = locations.place_path(home, place.root)
    old = _read(path)
    if old and old.project == place.project:
        marks.carry_over(old.marks, place.marks)
    if old and (old.inode, old.project) == (place.inode, place.project):
        place.worktrees = sorted({*old.worktrees, *place.worktrees})
    elif old:
        retire(home, old, sync)
    if not old or old.line() != place.line():
        locations.replace_file(path, place.line(), sync)
    elif sync:
        locations.sync_file(path)


def retire(home: str, place: Place, sync: bool) -> None:
    """Free its path. The marks stay, since the folder that had them may turn up elsewhere."""
    path = locations.place_path(home, place.root)
    locations.replace_file(f"{path}.{place.inode:x}.{place.project[-8:]}", place.line(), sync)
    current = _read(path)
    if current and (current.inode, current.project) == (place.inode, place.project):
        locations.remove_file(path)


def names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _read(path: str) -> Place | None:
    try:
        return Place(locations.read_place(path))
    except (KeyError, TypeError, ValueError):
        return None
