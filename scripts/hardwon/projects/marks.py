"""How a project's folder is known again at another path. Nothing may be written into it."""

from __future__ import annotations

import os
from contextlib import suppress
from zlib import crc32

from hardwon.disk import locations
from hardwon.projects.birth_time import birth_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Marks = dict[str, Any]
    Entries = dict[str, list[int]]  # By a name's checksum: its inode, and when it last changed.

_MOST_ENTRIES = 40


def read(root: str) -> Marks:
    """Names and addresses are kept as checksums: one may be private, the other hold a password."""
    git_dir = locations.git_dir_of(root)
    first, remotes = "", []
    if git_dir:
        with suppress(OSError), open(os.path.join(git_dir, "logs", "HEAD"), "rb") as log:
            first = os.fsdecode(log.readline())
        config = locations.read_line(os.path.join(git_dir, "config")).splitlines()
        remotes = [_sum(line.strip()) for line in config if line.strip().startswith("url")]
    return {
        "is_git": bool(git_dir),
        "entries": _entries(git_dir or root),
        "files": _entries(root) if git_dir else {},  # These outlast `rm -rf .git`.
        "birth": first and _sum(first),  # When and how this very clone began.
        "commit": "".join(first.split()[1:2]),
        "remotes": remotes,
    }


def to_keep(root: str) -> Marks:
    """With when the folder was made, where git's history cannot say which work it holds."""
    marks = read(root)
    return marks if _has_history(marks) else {**marks, "made": birth_time(root)}


def is_same(then: Marks, now: Marks) -> bool:
    """The folder itself. Its inode alone would not do, since a deleted folder's is used again."""
    old, new, itself = then["entries"], now["entries"], _sum(".")
    if itself not in old or itself not in new or old[itself][0] != new[itself][0]:
        return False
    return _shares_an_entry(old, new)


def is_copy(then: Marks, now: Marks) -> bool:
    """As a move to another disk leaves it. A second clone is no copy."""
    if then["birth"]:
        return bool(then["birth"] == now["birth"])
    return _has_their_times(then["entries"], now["entries"])


def is_made_again(then: Marks, root: str) -> bool:
    """Whether a folder with no history was deleted, and a new one with other files has its path."""
    old = then.get("files") if then["is_git"] else then["entries"]
    if _has_history(then) or not old or _sum(".") not in old:
        return False
    new = _entries(root)
    if not new or _shares_an_entry(old, new) or _has_their_times(old, new):
        return False
    status = os.stat(root)
    if status.st_ino == old[_sum(".")][0] and status.st_nlink == 1:
        return False  # A container's overlay makes a folder of the image anew at its first change.
    made: int = then.get("made") or max(changed for _, changed in old.values())
    return birth_time(root) > made


def is_unrelated(then: Marks, now: Marks, root: str) -> bool:
    """Whether the folder now at `root` is other work, and not the same work fetched again."""
    if is_made_again(then, root):
        return True
    if not then["is_git"]:
        names = then["entries"].keys() - {_sum(".")}
        with suppress(OSError):
            return bool(names) and names.isdisjoint(map(_sum, os.listdir(root)))
        return False
    if not now["is_git"]:
        return True
    if not then["commit"] or is_copy(then, now) or {*then["remotes"]} & {*now["remotes"]}:
        return False

    from hardwon.snapshots import snapshots

    return not snapshots.has_commit(root, then["commit"])


def is_replaced(then: Marks, now: Marks, root: str) -> bool:
    """Whether the folder was deleted, and other work got its path and its inode."""
    if is_same(then, now):
        return False
    if not then.get("files"):
        return is_made_again(then, root)
    return not _shares_an_entry(then["files"], _entries(root)) and is_unrelated(then, now, root)


def _has_history(marks: Marks) -> bool:
    return bool(marks["commit"] or marks["remotes"])


def _shares_an_entry(old: Entries, new: Entries) -> bool:
    return any(new.get(name) == entry for name, entry in old.items())


def _has_their_times(old: Entries, new: Entries) -> bool:
    kept = sum(name in new and new[name][1] == entry[1] for name, entry in old.items())
    return 2 * kept > len(old) > 1


def _entries(folder: str) -> Entries:
    entries = {}
    with suppress(OSError):
        for name in (".", *sorted(os.listdir(folder))[:_MOST_ENTRIES]):
            with suppress(OSError):
                status = os.lstat(os.path.join(folder, name))
                entries[_sum(name)] = [status.st_ino, status.st_mtime_ns]
    return entries


def _sum(text: str) -> str:
    return f"{crc32(os.fsencode(text)):08x}"
