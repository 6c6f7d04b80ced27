"""How a project's folder is known again at another path. Nothing may be written into it."""

from __future__ import annotations

import os
from contextlib import suppress
from zlib import crc32

from hardwon.base import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Marks = dict[str, Any]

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


def is_same(then: Marks, now: Marks) -> bool:
    """The folder itself. Its inode alone would not do, since a deleted folder's is used again."""
    old, new, itself = then["entries"], now["entries"], _sum(".")
    if itself not in old or itself not in new or old[itself][0] != new[itself][0]:
        return False
    return any(new.get(name) == entry for name, entry in old.items())


def is_copy(then: Marks, now: Marks) -> bool:
    """As a move to another disk leaves it. A second clone is no copy."""
    if then["birth"]:
        return bool(then["birth"] == now["birth"])
    old, new = then["entries"], now["entries"]
    kept = sum(name in new and new[name][1] == entry[1] for name, entry in old.items())
    return 2 * kept > len(old) > 1


def is_unrelated(then: Marks, now: Marks, root: str) -> bool:
    """Whether the folder now at `root` is other work, and not the same work fetched again."""
    if not then["is_git"]:
        names = then["entries"].keys() - {_sum(".")}
        with suppress(OSError):
            return bool(names) and names.isdisjoint(map(_sum, os.listdir(root)))
        return False
    if not now["is_git"]:
        return True
    if not then["commit"] or is_copy(then, now) or {*then["remotes"]} & {*now["remotes"]}:
        return False

    from hardwon.base import snapshots

    return not snapshots.has_commit(root, then["commit"])


def is_replaced(then: Marks, now: Marks, root: str) -> bool:
    """Whether a repository was deleted, and other work got its path and its inode."""
    if not then.get("files") or is_same(then, now):
        return False
    files = _entries(root)
    is_kept = any(files.get(name) == entry for name, entry in then["files"].items())
    return not is_kept and is_unrelated(then, now, root)


def _entries(folder: str) -> dict[str, list[int]]:
    entries = {}
    with suppress(OSError):
        for name in (".", *sorted(os.listdir(folder))[:_MOST_ENTRIES]):
            with suppress(OSError):
                status = os.lstat(os.path.join(folder, name))
                entries[_sum(name)] = [status.st_ino, status.st_mtime_ns]
    return entries


def _sum(text: str) -> str:
    return f"{crc32(os.fsencode(text)):08x}"
