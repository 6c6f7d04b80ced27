"""Locks between processes. filelock is slow to load, and most commands take no lock."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filelock import BaseFileLock


def file_lock(path: Path, timeout: float = -1) -> "BaseFileLock":
    """Acquiring it raises TimeoutError after `timeout` seconds."""
    from filelock import FileLock

    return FileLock(path, timeout=timeout)
