"""Large files that keep changing, such as databases. Snapshots keep no history of them."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from zlib import crc32

from hardwon.disk import jsonl, locations
from hardwon.snapshots import snapshot_store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LARGE_BYTES = 1_000_000
# Beyond a file's first version. It leaves room for a lock file that changes now and then.
WEEKLY_BYTES = 5_000_000
# For the first versions of all that git does not track, since a dump may get a new name each time.
WEEKLY_NEW_BYTES = 25_000_000
_WEEK = 7 * 86_400
_RECORD = "large-files.json"


def over_allowance(store: str, worktree: str, paths: list[str]) -> set[str]:
    """Those of these changed files that must be left out. The others are counted as saved."""
    record = _read(store)
    before, refused = jsonl.line(record), set()
    # One that was never saved is judged anew, if it is still there.
    record = {path: seen for path, seen in record.items() if seen["versions"]}
    for path in paths:
        file = os.path.join(worktree, path)
        with suppress(OSError):
            if (size := os.lstat(file).st_size) <= LARGE_BYTES:
                continue
            with open(file, "rb") as content:
                version = crc32(content.read())
            if path not in record:
                new = 0 if _is_tracked(worktree, path) else size
                used = sum(other.get("new", 0) for other in record.values() if other["versions"])
                versions = [version] if used + new <= WEEKLY_NEW_BYTES else []
                record[path] = {"at": time.time(), "versions": versions, "bytes": 0, "new": new}
            seen = record[path]
            has_room = seen["versions"] and seen["bytes"] + size <= WEEKLY_BYTES
            if version not in seen["versions"] and has_room:
                seen["versions"].append(version)
                seen["bytes"] += size
            seen["left_out"] = version not in seen["versions"]
            if seen["left_out"]:
                refused.add(path)
    if jsonl.line(record) != before:
        locations.replace_file(os.path.join(store, _RECORD), jsonl.line(record))
    return refused


def left_out(store: str) -> list[str]:
    return sorted(path for path, seen in _read(store).items() if seen.get("left_out"))


def erase_names(store: str) -> None:
    """The record does not say in which session a file was seen. Each allowance begins again."""
    locations.remove_file(os.path.join(store, _RECORD))


def _is_tracked(worktree: str, path: str) -> bool:
    with suppress(snapshot_store.Skipped):
        return bool(snapshot_store.git(worktree, "ls-files", "--", f":(literal){path}"))
    return False


def _read(store: str) -> dict[str, Any]:
    """The files whose week has not ended."""
    try:
        with open(os.path.join(store, _RECORD), encoding="utf-8") as file:
            record = jsonl.loads(file.read())
        return {path: seen for path, seen in record.items() if time.time() - seen["at"] < _WEEK}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
