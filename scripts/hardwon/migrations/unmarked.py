"""Knowing a project's folder again with no marks, which the first release did not keep.

Its snapshots stand in for them: git's index has each file's inode and time. Where such a folder has
gone is known only once somebody works there, so hooks call this too: it needs only a bare Python.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress

from hardwon.disk import jsonl, locations, trace_lines
from hardwon.projects import worktrees
from hardwon.snapshots import snapshot_store

_ENTRY = re.compile(r"([^\0\n]+)\0.*\n +mtime: (\d+):(\d+)\n.*ino: (\d+)\n")
_MOST_FILES = 200


def project_at(root: str, gone: list[str], copied: list[str]) -> str:
    """Which of these projects' folders in the store belongs to `root`, if any.

    Those in `copied` have been followed to a copy, but the folder itself still has its claim.
    """
    same = (project for project in (*gone, *copied) if _is_same(project, root))
    return next(same, "") or next((project for project in gone if _is_copy(project, root)), "")


def _is_same(project: str, root: str) -> bool:
    """Whether `root` has the very files that the project's snapshots were taken of."""
    return any(_untouched(project, root))


def _is_copy(project: str, root: str) -> bool:
    """Whether it has them as a move to another disk leaves them."""
    if _indexes(project):
        return bool(_untouched(project, root))
    # Pruning removes the indexes. Did this clone have a snapshot's commit checked out back then?
    checked_out = worktrees.reflog(root)
    for line in trace_lines.latest(os.path.join(project, locations.RAW)) if checked_out else []:
        if b'"type":"snapshot"' in line:
            with suppress(ValueError, LookupError, TypeError):
                event = jsonl.loads(line.decode())
                if checked_out[event["head"]] <= event["at"]:
                    return True
    return False


def _untouched(project: str, root: str) -> list[bool]:
    """For each file that still has its time: whether it has its inode too."""
    store, found = os.path.join(project, locations.SNAPSHOTS), []
    for index in _indexes(project):
        with suppress(snapshot_store.Skipped):
            places = {"GIT_DIR": store, "GIT_INDEX_FILE": index}
            listed = snapshot_store.git(store, "ls-files", "-z", "--debug", input=b"", **places)
            for path, seconds, nanoseconds, inode in _ENTRY.findall(listed)[:_MOST_FILES]:
                with suppress(OSError):
                    status = os.lstat(os.path.join(root, path))
                    if status.st_mtime_ns == int(seconds) * 10**9 + int(nanoseconds):
                        is_itself = status.st_ino % 2**32 == int(inode)
                        # Archives give unrelated files the same time, in whole seconds.
                        found += [is_itself] if is_itself or int(nanoseconds) else []
    return found


def _indexes(project: str) -> list[str]:
    store = os.path.join(project, locations.SNAPSHOTS)
    names = os.listdir(store) if os.path.isdir(store) else []
    return [os.path.join(store, name) for name in names if name.startswith("index-")]
