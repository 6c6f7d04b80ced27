"""Locks between processes. filelock is slow to load, and most commands take no lock."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


class LazyLock:
    """Calling it gives the lock. Acquiring that raises TimeoutError after `timeout` seconds."""

    def __init__(self, path: Path, timeout: float = -1) -> None:
        self._path, self._timeout = path, timeout
        self._made: list[BaseFileLock] = []

    def __call__(self) -> "BaseFileLock":
        from filelock import FileLock

        if not self._made:
            self._made.append(FileLock(self._path, timeout=self._timeout))
        return self._made[0]  # Two threads may each have made one.
