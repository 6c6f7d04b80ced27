"""Temporary folders that outlive no run, not even one that is killed."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hardwon.model.tool_logs import clear_tool_logs

_PREFIX = "hardwon-replay-"
_IN_USE = "in-use"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    clear_leftovers()
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (folder / "lock").rename(folder / _IN_USE)  # A sweep sees it only once it is held.
            yield folder
        finally:
            remove(folder)


def remove(path: Path) -> None:
    """Delete a file or folder whatever its permissions, following no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        unlock(path)
        shutil.rmtree(path, ignore_errors=True)


def unlock(folder: Path) -> None:
    subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)


def clear_leftovers() -> None:
    """Erase what earlier runs left outside the store. A run that is under way is not disturbed."""
    # The worker may have had another TMPDIR than this process.
    places = {os.environ.get("TMPDIR") or "/tmp", "/tmp"}
    with suppress(FileNotFoundError):  # It tries a write, which fails on a full disk.
        places.add(tempfile.gettempdir())
    for temporary in places:
        for folder in Path(temporary).glob(f"{_PREFIX}*"):
            with suppress(OSError):
                if folder.lstat().st_uid == os.getuid():
                    _remove_if_abandoned(folder)
    clear_tool_logs()


def _remove_if_abandoned(folder: Path) -> None:
    names = set(os.listdir(folder))
    if _IN_USE in names:
        with (folder / _IN_USE).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            remove(folder)
    elif names - {"lock"} and _is_from_mkdtemp(folder):  # Its removal was cut short.
        remove(folder)


def _is_from_mkdtemp(folder: Path) -> bool:
    return len(folder.name) == len(_PREFIX) + 8 and folder.lstat().st_mode & 0o777 == 0o700
