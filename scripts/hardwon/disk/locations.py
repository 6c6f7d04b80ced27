"""Where things are: the store, the project that a folder belongs to, and the files hooks share."""

from __future__ import annotations

import os
import sys
from zlib import crc32

from hardwon.disk import jsonl

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STORE_FORMAT = 3
FIRST_OF_THIS_FORMAT = (0, 3)  # No earlier version of Hardwon opens it.

# In the home folder.
FORMAT = "format"
CONFIG = "config.toml"
EXCLUDED = "excluded"  # The `exclude` setting, a folder a line, and the stamp of its source.
ACTIVITY = "activity"  # Touched whenever a session does something.
ERRORS = "errors.jsonl"
PROJECTS = "projects"
PERSONAL = "personal"  # The rules that hold in all projects, a file each.
PLACES = "places"  # Which project is at which path. See `places.py`.

# In a project's folder.
ROOT = "root"  # The path of the user's repository.
RAW = "raw"
SNAPSHOTS = "snapshots"
SNAPSHOTS_OFF = "cache/snapshots-off"  # Why the last snapshot was not taken.
MAKING_TASKS = "lock-snapshots"  # Held while snapshots must not be pruned.
UNTRAINED_RUNS = "training/untrained"  # Those that trainings share. Each keeps its own copy.
CACHE = "cache"
PAUSED = "paused"
PERSONAL_STAMP = "cache/personal.stamp"  # What the personal rules were when it last took them.
UPGRADED = "upgraded"  # Present until the project has followed the store to a new format.
DUE = "due"  # Present while the worker has something to look at.
HELD_UP = "cache/held-up"  # Why the budget stopped the last round.
TOLD_LOST = "cache/told-lost"  # Present once the user knows that its folder was not found.
NOTICE = "cache/notice"  # One line for the user, shown once a session.
WORDINGS = "cache/wordings"  # How the user used to ask for what they now have commands for.
NEWS = "cache/news"  # Who may see it, and lines that are shown once and then removed.

# In a session's state: the proposal that its last slash command showed.
SHOWN = "shown"

# In a checkout: where Claude Code's `EnterWorktree` puts its worktrees.
ENTERED_WORKTREES = ".claude/worktrees"

# Left to itself, git syncs neither loose objects nor refs nor its index.
GIT_SYNC = ("core.fsync=all", "core.fsyncMethod=batch")
_MAX_CONFIG_BYTES = 5_000_000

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
    """A small file's text, stripped; empty if it is missing, or a power cut left only zeros."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read().strip(b"\0")).strip()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return ""


def replace_file(path: str, content: bytes, sync: bool = True, mode: int = 0o666) -> None:
    """Write aside, then rename: a reader sees the old file or the new one, whole.

    With `sync` that holds after a power cut too. Caches, and hooks that the host waits for, do
    without.
    """
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    aside = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(aside, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        os.replace(aside, path)
    except BaseException:
        remove_file(aside)
        raise
    if sync:
        sync_file(folder)


def sync_file(path: str | os.PathLike[str]) -> None:
    """Make a file or folder outlast a power cut, or else its removal."""
    for each in (path, os.path.dirname(path)):
        try:
            descriptor = os.open(each, os.O_RDONLY)
        except (FileNotFoundError, PermissionError):
            continue
        try:
            os.fsync(descriptor)
        except OSError:
            if not os.path.isdir(each):  # Some network disks cannot sync a folder.
                raise
        finally:
            os.close(descriptor)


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
    # An empty `.git` makes no checkout. Codex's sandbox leaves such folders, also in /tmp.
    while not (os.path.exists(f"{folder}/.git/HEAD") or os.path.isfile(f"{folder}/.git")):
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
    common = read_line(os.path.join(git_dir, "commondir"))
    if not common and os.path.basename(os.path.dirname(git_dir)) == "worktrees" and link:
        common = "../.."  # The repository has moved, or has pruned this worktree.
    return os.path.realpath(os.path.join(git_dir, common))


def git_dir_of(root: str) -> str:
    """The git folder of a checkout or of a bare repository; empty for any other folder."""
    if os.path.exists(os.path.join(root, ".git")):
        return common_git_dir(root)
    is_bare = all(os.path.exists(os.path.join(root, name)) for name in ("HEAD", "objects", "refs"))
    return root if is_bare else ""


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
    """Where a project that begins at `root` is kept. One that has moved is found by its place."""
    name = safe_name(os.path.basename(root)[:40]) or "root"
    return os.path.join(home, PROJECTS, f"{name}-{crc32(os.fsencode(root)):08x}")


def place_path(home: str, root: str) -> str:
    return os.path.join(home, PLACES, os.path.basename(project_folder(home, root)))


def read_place(path: str) -> dict[str, Any]:
    try:
        text = read_line(path)
        place = jsonl.loads(text) if text else {}
    except (OSError, ValueError):
        return {}
    return place if isinstance(place, dict) else {}


def read_config(home: str) -> bytes:
    try:
        with open(os.path.join(home, CONFIG), "rb") as file:
            return file.read(min(os.fstat(file.fileno()).st_size, _MAX_CONFIG_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return b""


def stamp(content: bytes) -> str:
    return f"#{crc32(content):08x}"


def is_newer(home: str) -> bool:
    """Whether a later Hardwon has given the store a format that this one must not touch."""
    found = read_line(os.path.join(home, FORMAT))
    return found.isdecimal() and int(found) > STORE_FORMAT


def create_home(home: str) -> None:
    """Make the store if it is missing. Raises ValueError if this version must not write to it."""
    path = os.path.join(home, FORMAT)
    found = read_line(path)
    if not found:
        os.makedirs(home, mode=0o700, exist_ok=True)
        os.chmod(home, 0o700)
        replace_file(path, b"%d\n" % STORE_FORMAT, sync=False)  # An empty one is written again.
    elif not found.isdigit():
        raise ValueError(f"{path} is damaged. It should hold the number {STORE_FORMAT}.")
    elif int(found) > STORE_FORMAT:
        raise ValueError(
            f"The store at {home} has format {found}, from a newer Hardwon; this one reads format "
            f"{STORE_FORMAT}. Nothing was changed. Update Hardwon to open it."
        )
    elif int(found) < STORE_FORMAT:
        try:
            projects = os.path.join(home, PROJECTS)
            for name in os.listdir(projects) if os.path.isdir(projects) else []:
                if os.path.isdir(os.path.join(projects, name)):
                    touch(os.path.join(projects, name, UPGRADED))
            replace_file(path, b"%d\n" % STORE_FORMAT, sync=False)  # Keeps an older Hardwon out.
        except OSError:
            pass  # A store that cannot be written is still read.


def trace_path(project: str, session: str) -> str:
    return os.path.join(project, RAW, safe_name(session) + ".jsonl")


def session_state(project: str, session: str) -> str:
    """A folder for what hooks remember during one session."""
    return os.path.join(project, CACHE, "sessions", safe_name(session))
