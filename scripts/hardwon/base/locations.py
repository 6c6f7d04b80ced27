"""Where things are: the store, the project that a folder belongs to, and the files hooks share."""

from __future__ import annotations

import os
import sys
from zlib import crc32

STORE_FORMAT = 2

# In the home folder.
FORMAT = "format"
EXCLUDED = "excluded"  # The `exclude` setting, a folder a line: Python 3.9 cannot read TOML.
ACTIVITY = "activity"  # Touched whenever a session does something.
ERRORS = "errors.jsonl"
PROJECTS = "projects"

# In a project's folder.
ROOT = "root"  # The path of the user's repository.
RAW = "raw"
SNAPSHOTS = "snapshots"
CACHE = "cache"
PAUSED = "paused"
DUE = "due"  # Present while the worker has something to look at.
HELD_UP = "cache/held-up"  # Why the budget stopped the last round.
NOTICE = "cache/notice"  # One line for the user, shown once a session.
NEWS = "cache/news"  # Who may see it, and one line that is shown once and then removed.

# In a checkout: where Claude Code's `EnterWorktree` puts its worktrees.
ENTERED_WORKTREES = ".claude/worktrees"

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def plugin_root() -> str:
    """The folder with `hooks/`, `skills/`, `wiki/` and `raw/`: in the wheel, or the checkout."""
    in_wheel = os.path.join(PACKAGE, "plugin")
    return in_wheel if os.path.isdir(in_wheel) else os.path.dirname(os.path.dirname(PACKAGE))


def home() -> str:
    chosen = os.environ.get("HARDWON_HOME")
    if chosen:
        return os.path.abspath(os.path.expanduser(chosen))
    if sys.platform == "darwin":
        data = os.path.expanduser("~/Library/Application Support")
    else:
        data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return os.path.join(data, "hardwon")


def read_line(path: str) -> str:
    """A small file's text, stripped; empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def replace_file(path: str, content: bytes) -> None:
    """Write aside, then rename: a reader sees the old file or the new one, whole."""
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    aside = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(aside, "wb") as file:
            file.write(content)
        os.replace(aside, path)
    except BaseException:
        remove_file(aside)
        raise


def remove_file(path: str) -> None:
    try:
        os.remove(path)
    except FileNotFoundError:
        pass


def touch(path: str) -> None:
    with open(path, "ab"):
        os.utime(path)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def safe_name(text: str) -> str:
    """`text` as one harmless part of a path or of a git ref."""
    if text.isascii() and text.replace("-", "").isalnum():
        return text[:80]  # As session ids are, of which a command may check thousands.
    return "".join(c if c.isascii() and (c.isalnum() or c in "-_") else "_" for c in text[:80])


def find_worktree(folder: str) -> str | None:
    """The top of the git checkout that holds `folder`, found without starting git."""
    folder = os.path.realpath(folder)
    while not os.path.exists(os.path.join(folder, ".git")):
        folder, child = os.path.split(folder)
        if not child:
            return None
    return folder


def common_git_dir(worktree: str) -> str:
    """The git folder that all worktrees of a repository share."""
    git_dir = os.path.join(worktree, ".git")
    link = read_line(git_dir)
    if link.startswith("gitdir:"):
        git_dir = os.path.join(worktree, link[len("gitdir:") :].strip())
    return os.path.realpath(os.path.join(git_dir, read_line(os.path.join(git_dir, "commondir"))))


def project_root(folder: str) -> str:
    """The path that identifies `folder`'s project. Worktrees of a repository share one."""
    worktree = find_worktree(folder)
    if worktree is None:
        return os.path.realpath(folder)
    common = common_git_dir(worktree)
    if os.path.basename(common) == ".git":
        return os.path.dirname(common)
    is_submodule = f"{os.sep}.git{os.sep}" in common
    return worktree if is_submodule else common


def project_folder(home: str, root: str) -> str:
    name = safe_name(os.path.basename(root)[:40]) or "root"
    return os.path.join(home, PROJECTS, f"{name}-{crc32(os.fsencode(root)):08x}")


def is_excluded(home: str, *folders: str) -> bool:
    excluded = read_line(os.path.join(home, EXCLUDED)).splitlines()
    return any(is_within(os.path.realpath(f), line) for line in excluded for f in folders)


def create_home(home: str) -> None:
    """Make the store if it is missing. Raises ValueError if this version must not write to it."""
    path = os.path.join(home, FORMAT)
    found = read_line(path)
    if not found:
        os.makedirs(home, mode=0o700, exist_ok=True)
        os.chmod(home, 0o700)
        replace_file(path, b"%d\n" % STORE_FORMAT)
    elif not found.isdigit():
        raise ValueError(f"{path} is damaged. It should hold the number {STORE_FORMAT}.")
    elif int(found) > STORE_FORMAT:
        raise ValueError(
            f"The store at {home} has format {found}, from a newer Hardwon; this one reads format "
            f"{STORE_FORMAT}. Nothing was changed. Update Hardwon to open it."
        )
    elif int(found) < STORE_FORMAT:
        try:
            replace_file(path, b"%d\n" % STORE_FORMAT)  # From now on, an older Hardwon keeps out.
        except OSError:
            pass  # A store that cannot be written is still read.


def create_project(folder: str, root: str) -> None:
    if not os.path.exists(os.path.join(folder, ROOT)):
        os.makedirs(os.path.join(folder, RAW), exist_ok=True)
        replace_file(os.path.join(folder, ROOT), os.fsencode(root) + b"\n")


def trace_path(project: str, session: str) -> str:
    return os.path.join(project, RAW, safe_name(session) + ".jsonl")


def session_state(project: str, session: str) -> str:
    """A folder for what hooks remember during one session."""
    return os.path.join(project, CACHE, "sessions", safe_name(session))
