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
    """With when the folder was made, where git's history cannot say which work it holds.

    `copied` has the times of the entries that were last changed before they came to be here.
    """
    marks = read(root)
    if _has_history(marks):
        return marks
    made = birth_time(root)  # On macOS a copy that keeps its time is born at that time.
    copied = {s.st_mtime_ns for p, s in _stats(root) if s.st_mtime_ns < max(made, birth_time(p))}
    return {**marks, "made": made, "copied": sorted(copied)}


def carry_over(then: Marks, now: Marks) -> None:
    """What was written in a project is still its own work when it comes back from a backup."""
    if "copied" in then and "copied" in now:
        own = {changed for _, changed in _own(then, _files(then)).values()}
        now["copied"] = [changed for changed in now["copied"] if changed not in own]


def is_same(then: Marks, now: Marks) -> bool:
    """The folder itself. Its inode alone would not do, since a deleted folder's is used again."""
    old, new, itself = then["entries"], now["entries"], _sum(".")
    if itself not in old or itself not in new or old[itself][0] != new[itself][0]:
        return False
    return 0 < then.get("made", 0) == now.get("made") or _shares_an_entry(_own(then, old), new)


def is_copy(then: Marks, now: Marks) -> bool:
    """As a move to another disk leaves it. A second clone is no copy."""
    if then["birth"]:
        return bool(then["birth"] == now["birth"])
    return _has_their_times(then, then["entries"], now["entries"])


def is_made_again(then: Marks, root: str) -> bool:
    """Whether a folder with no history was deleted, and a new one with other files has its path."""
    old = _files(then)
    if _has_history(then) or _sum(".") not in old:
        return False
    new = _entries(root)
    if not new or _shares_an_entry(_own(then, old), new) or _has_their_times(then, old, new):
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
    own = _own(then, then["files"])
    return not _shares_an_entry(own, _entries(root)) and is_unrelated(then, now, root)


def _has_history(marks: Marks) -> bool:
    return bool(marks["commit"] or marks["remotes"])


def _shares_an_entry(old: Entries, new: Entries) -> bool:
    return any(new.get(name) == entry for name, entry in old.items())


def _has_their_times(then: Marks, old: Entries, new: Entries) -> bool:
    kept = {name: entry for name, entry in old.items() if name in new and new[name][1] == entry[1]}
    return 2 * len(kept) > len(old) > 1 and bool(_own(then, kept))


def _own(marks: Marks, entries: Entries) -> Entries:
    """Those written in the folder. A template brings the others again, even with their inodes."""
    return {name: at for name, at in entries.items() if at[1] not in marks.get("copied", ())}


def _files(marks: Marks) -> Entries:
    files: Entries = marks.get("files", {}) if marks["is_git"] else marks["entries"]
    return files


def _entries(folder: str) -> Entries:
    return {_sum(os.path.basename(path)): [s.st_ino, s.st_mtime_ns] for path, s in _stats(folder)}


def _stats(folder: str) -> list[tuple[str, os.stat_result]]:
    found = []
    with suppress(OSError):
        for name in (".", *sorted(os.listdir(folder))[:_MOST_ENTRIES]):
            with suppress(OSError):
                found.append((path := os.path.join(folder, name), os.lstat(path)))
    return found


def _sum(text: str) -> str:
    return f"{crc32(os.fsencode(text)):08x}"
