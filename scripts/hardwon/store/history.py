"""The git history of a project's text files. Call these under the project's lock."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from hardwon import errorlog
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.store.files import VERSIONED
from hardwon.store.git import git

_DAMAGED = "damaged-history"
_IGNORED = "/*\n.*.tmp\n" + "".join(f"!/{name}\n" for name in (".gitignore", *VERSIONED))


def is_begun(folder: Path) -> bool:
    return (folder / ".git" / "index").exists()


def remove_stale_locks(folder: Path) -> None:
    for pattern in ("*.lock", "refs/heads/*.lock"):
        for stale in (folder / ".git").glob(pattern):
            stale.unlink()


def remove_blank_files(folder: Path) -> None:
    """git takes an empty object for a saved one, and would build the next commit on it."""
    history = folder / ".git"
    for file in (history / "HEAD", history / "config", *history.glob("objects/??/*")):
        if file.is_file() and not file.read_bytes().strip(b"\0"):
            file.unlink()


def commit(folder: Path, message: str) -> None:
    """Commit the files as they are on disk, mending the history first if it is torn."""
    lines = locations.read_line(str(folder / ".gitignore")).splitlines()
    if lacking := [line for line in _IGNORED.splitlines() if line not in lines]:
        locations.replace_file(
            str(folder / ".gitignore"), "\n".join([*lines, *lacking, ""]).encode()
        )
    if not (folder / ".git").exists():
        _begin(folder)
    try:
        _commit(folder, message)
    except HardwonError:
        _mend(folder)
        _commit(folder, message)


def erase(folder: Path) -> None:
    """It is moved aside first, so that a kill leaves no half of it in use."""
    with suppress(FileNotFoundError):
        _set_aside(folder)
    for history in folder.glob(f"{_DAMAGED}-*"):
        shutil.rmtree(history)


def lines_ever(folder: Path, path: str) -> set[str] | None:
    """Each line that a file at or below `path` has had, stripped. None if that cannot be told."""
    if any(folder.glob(f"{_DAMAGED}-*")):
        return None
    if not (folder / ".git").exists():
        return set()
    try:
        patches = _git(folder, "log", "--all", "--patch", "--text", "--format=", "--", path)
    except HardwonError:
        return None
    return {line[1:].strip() for line in patches.decode(errors="replace").splitlines()}


def _set_aside(folder: Path) -> Path:
    return (folder / ".git").rename(folder / f"{_DAMAGED}-{time.time_ns()}")


def _begin(folder: Path) -> None:
    git(folder, "init", "--quiet", "--template=", "--initial-branch=main")


def _commit(folder: Path, message: str) -> None:
    if _git(folder, "status", "--porcelain"):
        _git(folder, "add", "--all")
        _git(folder, "commit", "--quiet", "--allow-empty", "--message", message)


def _mend(folder: Path) -> None:
    """First what git can make again. If commits are torn too, the history is set aside."""
    history = folder / ".git"
    (history / "index").unlink(missing_ok=True)
    remove_blank_files(folder)
    _begin(folder)  # If git is missing or the disk is full, it ends here with that error.
    try:
        _git(folder, "fsck", "--no-dangling")
    except HardwonError:
        aside = _set_aside(folder)
        errorlog.log(
            "store",
            f"This project's history was damaged, as by a power cut, and is now in {aside}. "
            "Pages and skills are as they were, and a new history has begun.",
        )
        _begin(folder)
    else:
        _git(folder, "reset", "--quiet")


def _git(folder: Path, *arguments: str) -> bytes:
    # Named outright, or git would pass over a damaged `.git` and use a repository further up.
    return git(folder, *arguments, GIT_DIR=".git", GIT_WORK_TREE=".")
