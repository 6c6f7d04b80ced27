"""Which files have changed since a turn began. The disk knows that of any program's edits."""

from __future__ import annotations

import os
import subprocess

from hardwon.actions.globs import matches_any

_SECONDS = 3


def changed_since(worktree: str, globs: list[list[str]], at: float) -> tuple[list[str], list[str]]:
    """Those with changes that are not committed, and the others, which a checkout may have written.

    Ignored files are left out. If git cannot tell in time, there are none.
    """
    listed = _git(
        worktree, "ls-files", "-t", "--cached", "--modified", "--others", "--exclude-standard"
    )
    listed += [f"S {path}" for path in _git(worktree, "diff", "--cached", "--name-only")]
    dirty, clean = list[str](), list[str]()
    globs = [pair for pair in globs if pair[1][:1] != "!"]  # One tripwire's `!` is not another's.
    for entry in listed:
        path = os.path.join(worktree, entry[2:])
        if matches_any(globs, [entry[2:]]) and modified_at(path) >= at:
            (clean if entry[0] == "H" else dirty).append(path)
    return dirty, clean


def _git(worktree: str, *arguments: str) -> list[str]:
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", worktree]
    try:
        done = subprocess.run([*command, *arguments, "-z"], capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return os.fsdecode(done.stdout).split("\0")[:-1]


def modified_at(path: str) -> float:
    try:
        return os.lstat(path).st_mtime
    except OSError:
        return 0
