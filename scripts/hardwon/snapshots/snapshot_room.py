"""The bound on the disk that a project's snapshots take. The oldest sessions' give way."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress

from hardwon.disk import locations
from hardwon.snapshots import snapshot_store

MAX_STORE_BYTES = 2_000_000_000
MIN_FREE_BYTES = 500_000_000


def make_room(project: str) -> None:
    """Raises Skipped if there is none. Call it under the lock of the snapshots."""
    store = os.path.join(project, locations.SNAPSHOTS)
    disk = os.statvfs(store)
    if disk.f_blocks and disk.f_bavail * disk.f_frsize < MIN_FREE_BYTES:
        raise snapshot_store.Skipped(f"the disk has under {MIN_FREE_BYTES // 10**6:,} MB free")
    if snapshot_store.size(store) <= MAX_STORE_BYTES:
        return
    # While tasks are being made from them, none may go.
    with (
        open(os.path.join(project, locations.MAKING_TASKS), "ab") as lock,
        suppress(BlockingIOError),
    ):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _drop_oldest(project, store)
    if snapshot_store.size(store) > MAX_STORE_BYTES:
        raise snapshot_store.Skipped(
            f"those that tasks need take over {MAX_STORE_BYTES // 10**6:,} MB; "
            "`hardwon tasks remove NAME` makes room"
        )


def _drop_oldest(project: str, store: str) -> None:
    """Until well below the bound, since pruning is too slow to do at every prompt."""
    refs = snapshot_store.refs(store, "refs/sessions/")
    sessions = sorted({ref.split("/")[2] for ref in refs}, key=lambda s: _last_used(project, s))
    while sessions and snapshot_store.size(store) > MAX_STORE_BYTES * 3 // 4:
        count = len(sessions) // 3 or 1
        oldest, sessions = {*sessions[:count]}, sessions[count:]
        snapshot_store.drop(store, [ref for ref in refs if ref.split("/")[2] in oldest])


def _last_used(project: str, session: str) -> float:
    try:
        return os.path.getmtime(locations.trace_path(project, session))
    except OSError:
        return 0  # Its trace is compressed, so it is among the oldest.
