"""Following a project when its folder is renamed, moved or removed.

A project's folder in the store never moves, so a running worker or session is not disturbed.
A hook reads one place in `lookup.find_project`, and comes here only if that does not settle it.
"""

from __future__ import annotations

import os
from contextlib import suppress

from hardwon.disk import locations
from hardwon.projects import marks, places
from hardwon.projects.birth_time import birth_time
from hardwon.projects.places import Place


def find(home: str, folder: str) -> tuple[str, str]:
    """The root of `folder`'s project, and the project's folder in the store."""
    root = locations.project_root(folder)
    if not (os.path.isdir(folder) and os.path.isdir(root)):
        # A worktree names its repository's old path until `git worktree repair` is run.
        if name := _once_at(home, root if os.path.isdir(folder) else os.path.realpath(folder)):
            return _root_of(home, name) or root, _folder(home, name)
        if not os.path.isdir(root):
            return root, locations.project_folder(home, root)
    project = _folder(home, _choose(home, root))
    remember(home, root, project)
    return root, project


def remember(home: str, root: str, project: str, sync: bool = False) -> None:
    """Note that `project` is at `root`, and what its folder looks like today."""
    if os.path.isdir(project) and os.path.isdir(root):
        with suppress(OSError):  # A store that takes no writes is still read.
            places.save(home, Place.of(root, os.path.basename(project)), sync)
            _follow(home, root, os.path.basename(project), sync)


def remember_all(home: str) -> dict[str, str]:
    """Mark the projects that have no marks. Returns the folders and roots of those not found."""
    marked, lost = {place.project for place in places.every(home)}, {}
    for name, root in _roots(home).items():
        if name not in marked and not os.path.isdir(root):
            lost[_folder(home, name)] = root
        elif name not in marked and not places.at(home, root):
            remember(home, root, _folder(home, name), sync=True)
    return lost


def is_at(home: str, root: str, project: str) -> bool:
    """False if the folder is gone, or other work has taken its path."""
    place = places.at(home, root)
    if place and place.project != os.path.basename(project):
        return False
    return os.path.isdir(root) and not (place and marks.is_made_again(place.marks, root))


def earlier_at(home: str, root: str, project: str) -> list[tuple[float, str]]:
    """Until when each project had `root` before the folder that is there now, latest first."""
    here = [place for place in places.every(home) if place.root == root]
    here = [p for p in here if _folder(home, p.project) != project or not p.is_there]
    made = [birth_time(root), *(place.marks.get("made", 0) for place in here)]
    return [(end / 10**9, _folder(home, place.project)) for end, place in zip(made, here)]


def is_replaced(home: str, root: str) -> bool:
    """Whether the place at `root` is another folder's, which its inode does not always show."""
    place = places.at(home, root)
    return place is not None and marks.is_replaced(place.marks, marks.read(root), root)


def was_at(home: str, root: str) -> bool:
    """Whether a project has ever had this very path."""
    return root in _roots(home).values() or any(p.root == root for p in places.every(home))


def _choose(home: str, root: str) -> str:
    """The name of the project at `root`. The surest evidence comes first."""
    usual = os.path.basename(locations.project_folder(home, root))
    known, roots = places.every(home), _roots(home)
    seen_here = {place.project for place in known if place.root == root}
    for name in roots.keys() - seen_here - {usual}:
        if roots[name] == root:
            return name  # The user wrote this path into its `root`.
    own, now = places.at(home, root), Place.of(root, usual)
    if own and own.inode == now.inode and not marks.is_replaced(own.marks, now.marks, root):
        return own.project
    for place in known:
        if place.inode and marks.is_same(place.marks, now.marks):
            return place.project
    if own and not marks.is_unrelated(own.marks, now.marks, root):
        return own.project
    is_taken = any(place.project == usual for place in known)
    if usual in roots and not is_taken:
        return usual
    for name in (place.project for place in known if marks.is_copy(place.marks, now.marks)):
        if not any(place.is_there for place in known if place.project == name):
            return name
    name, number = usual, now.inode
    while any(place.project == name for place in known):
        name, number = f"{usual}-{number:x}", number + 1
    return _among_unmarked(home, root, roots, known) or name


def _among_unmarked(home: str, root: str, roots: dict[str, str], known: list[Place]) -> str:
    never_marked = sorted(roots.keys() - {place.project for place in known})
    copied = [_folder(home, place.project) for place in known if not place.inode]
    gone = [_folder(home, name) for name in never_marked if not os.path.isdir(roots[name])]
    if not (gone or copied):
        return ""

    from hardwon.migrations import unmarked

    return os.path.basename(unmarked.project_at(root, gone, copied))


def _follow(home: str, root: str, name: str, sync: bool) -> None:
    """If the project has left the path that it names as its root, `root` takes over."""
    old_root = _root_of(home, name)
    if old_root == root:
        return
    old = places.at(home, old_root)
    if old and old.project == name:
        if old.is_there:
            return
        places.retire(home, old, sync)
    elif old_root and not any((p.root, p.project) == (old_root, name) for p in places.every(home)):
        # Transcripts name the old path, and an import must find the project by it.
        left = Place.of(root, name)
        left.root, left.inode = old_root, 0
        places.retire(home, left, sync)
    marker = os.path.join(_folder(home, name), locations.ROOT)
    locations.replace_file(marker, os.fsencode(root) + b"\n", sync)


def _once_at(home: str, gone: str) -> str:
    """The project that a folder belonged to. The innermost wins, and then the latest."""
    best, name = "", ""
    for place in places.every(home):
        # A folder that is not in git is a project by itself, without those below it.
        if place.marks["is_git"] or place.root == gone:
            for top in (place.root, *place.worktrees):
                is_closer = locations.is_within(gone, top) and len(top) > len(best)
                if is_closer and not os.path.isdir(top):
                    best, name = top, place.project
    return name


def _roots(home: str) -> dict[str, str]:
    names = places.names_in(os.path.join(home, locations.PROJECTS))
    return {name: root for name in names if (root := _root_of(home, name))}


def _root_of(home: str, name: str) -> str:
    return locations.read_line(os.path.join(_folder(home, name), locations.ROOT))


def _folder(home: str, name: str) -> str:
    return os.path.join(home, locations.PROJECTS, name)
