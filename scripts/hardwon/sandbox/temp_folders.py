"""Temporary folders that outlive no run, not even one that is killed."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "hardwon-replay-"
_IN_USE = "in-use"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _sweep()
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


def _sweep() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid():
                with (folder / _IN_USE).open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove(folder)
