"""Saving a working tree as git objects, so that the gate can replay it.

The objects go into a bare repository with an index of its own. Borrowing the user's objects would
touch their `.git`, and break when they run `git gc`.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Callable
from zlib import crc32

from hardwon.disk import locations
from hardwon.masking.key_files import is_key_file
from hardwon.snapshots import large_files, snapshot_room, snapshot_store
from hardwon.snapshots.snapshot_store import Skipped as Skipped
from hardwon.snapshots.snapshot_store import create as create
from hardwon.snapshots.snapshot_store import git as _git

MAX_FILES = 100_000
MAX_BYTES = 1_000_000_000
MAX_FILE_BYTES = 20_000_000


def take(store: str | os.PathLike[str], worktree: str | os.PathLike[str]) -> str:
    """Save the folder without its ignored, key and very large files. Returns the tree's id."""
    store, worktree = os.path.abspath(store), _allowed(worktree)
    with snapshot_store.locked(store):
        return _mending(store, lambda: _save(store, worktree, sparing=False))


def take_in_session(project: str, worktree: str, ref: str = "") -> str:
    """As `take`, within the bounds that snapshots at every prompt need. `ref` keeps the tree."""
    store, worktree = os.path.join(project, locations.SNAPSHOTS), _allowed(worktree)

    def attempt() -> str:
        snapshot_room.make_room(project)
        tree = _save(store, worktree, sparing=True)
        if ref:
            keep(store, ref, tree)
        return tree

    with snapshot_store.locked(store):
        if not ref:  # At a session's start, which follows every power cut, and is in no hurry.
            snapshot_store.mend_if_torn(store)
        return _mending(store, attempt)


def keep(store: str | os.PathLike[str], ref: str, tree: str) -> None:
    _git(store, "update-ref", ref, tree, GIT_DIR=os.path.abspath(store))


def has_commit(repository: str, commit: str) -> bool:
    try:
        _git(repository, "cat-file", "-e", "--end-of-options", commit, GIT_NO_LAZY_FETCH="1")
    except Skipped:
        return False
    return True


def head(worktree: str) -> str:
    """The commit that the user has checked out; empty before their first."""
    try:
        return _git(worktree, "rev-parse", "--verify", "--quiet", "HEAD").strip()
    except Skipped:
        return ""


def _allowed(worktree: str | os.PathLike[str]) -> str:
    if locations.is_within(os.path.realpath(os.path.expanduser("~")), os.path.realpath(worktree)):
        raise Skipped("the repository holds your whole home folder, keys and all")
    return os.path.abspath(worktree)


def _mending(store: str, attempt: Callable[[], str]) -> str:
    try:
        return attempt()
    except snapshot_store.GitFailed:
        snapshot_store.mend(store)
        return attempt()


def _save(store: str, worktree: str, sparing: bool) -> str:
    index = os.path.join(store, f"index-{crc32(os.fsencode(worktree)):08x}")

    def git(*arguments: str, paths: list[str] | None = None) -> list[str]:
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths or [])
        places = {"GIT_DIR": store, "GIT_WORK_TREE": worktree, "GIT_INDEX_FILE": index}
        return [
            item for item in _git(worktree, *arguments, input=listed, **places).split("\0") if item
        ]

    locations.remove_file(index + ".lock")  # Left by a killed process, since we hold the lock.
    excludes = os.path.join(locations.common_git_dir(worktree), "info", "exclude")
    ignoring = ["-z", "--exclude-standard"]
    if os.path.isfile(excludes):
        ignoring.append(f"--exclude-from={excludes}")
    changed = {*git("ls-files", "--others", "--modified", *ignoring)}
    ignored, committed = git("ls-files", "--cached", "--ignored", *ignoring), _forced(worktree)
    wanted = _worth_saving(worktree, sorted(changed | committed.difference(ignored)))
    wanted = sorted({*wanted} - ({*ignored} - committed))
    if sparing:
        wanted = sorted({*wanted} - large_files.over_allowance(store, worktree, wanted))
    unwanted = (changed - {*wanted}) | ({*ignored} - committed)
    git("update-index", "--force-remove", "-z", "--stdin", paths=sorted(unwanted))
    git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", paths=wanted)
    return git("write-tree")[0].strip()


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
