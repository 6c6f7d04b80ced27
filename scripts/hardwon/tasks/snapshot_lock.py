"""Keeping snapshots from being pruned while a task is made: no ref holds its trees until then."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from hardwon.errors import HardwonError
from hardwon.store.project import Project

_LOCK = "lock-snapshots"


class SnapshotsInUse(HardwonError):
    """Another process is making tasks."""


@contextmanager
def snapshot_lock(project: Project, to_prune: bool = False) -> Iterator[None]:
    """Any number of processes may make tasks. That takes minutes, so pruning does not wait."""
    project.create()
    with (project.path / _LOCK).open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if to_prune else fcntl.LOCK_SH)
        except BlockingIOError as error:
            raise SnapshotsInUse(
                "Hardwon is making tasks for this project right now, so nothing was erased. "
                "Try again when it has finished."
            ) from error
        yield
