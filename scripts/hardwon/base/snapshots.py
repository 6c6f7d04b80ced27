"""Saving a working tree as git objects, so that the gate can replay it.

The objects go into a bare repository with an index of its own. Borrowing the user's objects would
touch their `.git`, and break when they run `git gc`.
"""

from __future__ import annotations

import fcntl
import os
import stat
import subprocess
from fnmatch import fnmatch
from zlib import crc32

from hardwon.base import locations

MAX_FILES = 100_000
MAX_BYTES = 1_000_000_000
MAX_FILE_BYTES = 20_000_000
_GIT_SECONDS = 300
_KEY_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.tfstate", "*.tfstate.*", "*.tfvars"),
    *("credentials", "*credentials.json", ".git-credentials", "service-account*.json"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "credentials.toml", ".dev.vars"),
)
_KEY_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube"}
_TEMPLATES = (".example", ".sample", ".template", ".dist")
# Files are saved byte for byte, and no filter of the user's (LFS, git-crypt) runs.
_ATTRIBUTES = b"* -text -filter -ident -working-tree-encoding\n"
_OPTIONS = (
    *("core.fsmonitor=false", "core.splitIndex=false", "core.sparseCheckout=false"),
    *(f"core.hooksPath={os.devnull}", "gc.auto=0"),
)


class Skipped(Exception):
    """No snapshot was taken, for the reason given."""


def create(store: str | os.PathLike[str]) -> None:
    attributes = os.path.join(store, "info", "attributes")
    if not os.path.exists(attributes):
        os.makedirs(store, exist_ok=True)
        _git(store, "init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        locations.replace_file(attributes, _ATTRIBUTES)


def take(store: str | os.PathLike[str], worktree: str | os.PathLike[str]) -> str:
    """Save the folder without its ignored, key and very large files. Returns the tree's id."""
    store, worktree = os.path.abspath(store), os.path.abspath(worktree)
    if locations.is_within(os.path.realpath(os.path.expanduser("~")), os.path.realpath(worktree)):
        raise Skipped("the repository holds your whole home folder, keys and all")
    os.makedirs(store, exist_ok=True)
    index = os.path.join(store, f"index-{crc32(os.fsencode(worktree)):08x}")

    def git(*arguments: str, paths: list[str] | None = None) -> list[str]:
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths or [])
        places = {"GIT_DIR": store, "GIT_WORK_TREE": worktree, "GIT_INDEX_FILE": index}
        return [
            item for item in _git(worktree, *arguments, input=listed, **places).split("\0") if item
        ]

    with open(lock_path(store), "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        create(store)
        locations.remove_file(index + ".lock")  # Left by a killed process, since we hold the lock.
        excludes = os.path.join(locations.common_git_dir(worktree), "info", "exclude")
        ignoring = ["-z", "--exclude-standard"]
        if os.path.isfile(excludes):
            ignoring.append(f"--exclude-from={excludes}")
        changed = {*git("ls-files", "--others", "--modified", *ignoring)}
        ignored, committed = git("ls-files", "--cached", "--ignored", *ignoring), _forced(worktree)
        wanted = _worth_saving(worktree, sorted(changed | committed.difference(ignored)))
        wanted = sorted({*wanted} - ({*ignored} - committed))
        unwanted = (changed - {*wanted}) | ({*ignored} - committed)
        git("update-index", "--force-remove", "-z", "--stdin", paths=sorted(unwanted))
        git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", paths=wanted)
        return git("write-tree")[0].strip()


def keep(store: str | os.PathLike[str], ref: str, tree: str) -> None:
    _git(store, "update-ref", ref, tree, GIT_DIR=os.path.abspath(store))


def head(worktree: str) -> str:
    """The commit that the user has checked out; empty before their first."""
    try:
        return _git(worktree, "rev-parse", "--verify", "--quiet", "HEAD").strip()
    except Skipped:
        return ""


def lock_path(store: str | os.PathLike[str]) -> str:
    return os.path.join(store, "lock")


def is_key_file(path: str) -> bool:
    *folders, name = path.lower().split("/")
    if _KEY_FOLDERS.intersection(folders):
        return True
    return not name.endswith(_TEMPLATES) and any(fnmatch(name, pattern) for pattern in _KEY_FILES)


def _forced(worktree: str) -> set[str]:
    """The files that the user's git tracks although they match `.gitignore`."""
    try:
        listed = _git(worktree, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    except Skipped:
        return set()  # A training suite's folder is no repository.
    return set(listed.split("\0")) - {""}


def _worth_saving(worktree: str, paths: list[str]) -> list[str]:
    if len(paths) > MAX_FILES:
        raise Skipped(f"the tree has over {MAX_FILES:,} files that git does not ignore")
    wanted, total = [], 0
    store = os.path.realpath(locations.home())
    for path in paths:
        file = os.path.join(worktree, path)
        try:
            status = os.lstat(file)
        except OSError:
            continue
        is_file = stat.S_ISREG(status.st_mode) and os.access(file, os.R_OK)
        if not (is_file or stat.S_ISLNK(status.st_mode)) or status.st_size > MAX_FILE_BYTES:
            continue
        if not is_key_file(path) and not locations.is_within(file, store):
            wanted.append(path)
            total += status.st_size
    if total > MAX_BYTES:
        raise Skipped(f"the tree has over {MAX_BYTES // 10**6:,} MB that git does not ignore")
    return wanted


def _git(folder: str | os.PathLike[str], *arguments: str, input: bytes = b"", **places: str) -> str:
    # The user's global settings stay in force, for their list of ignored files.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name == "GIT_CONFIG_GLOBAL"
    }
    try:
        done = subprocess.run(
            ["git", *(word for option in _OPTIONS for word in ("-c", option)), *arguments],
            cwd=folder,
            env={**environment, **places, "GIT_OPTIONAL_LOCKS": "0"},
            input=input,
            capture_output=True,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Skipped(f"git could not run: {error}") from error
    if done.returncode:
        raise Skipped(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()[-300:]}")
    return os.fsdecode(done.stdout)
