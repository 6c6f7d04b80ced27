"""What a repository's own files say of its worktrees. No git is started."""

from __future__ import annotations

import os
from contextlib import suppress

from hardwon.disk import locations


def linked(root: str) -> list[str]:
    """The worktrees that git lists beside the main one, whether or not they still exist."""
    return [worktree for worktree, _ in _linked(root)]


def is_bare(root: str) -> bool:
    """Whether `root` has git's data and none of the project's files."""
    git_dir = locations.git_dir_of(root)
    if not git_dir or root in linked(root):
        return False
    config = locations.read_line(os.path.join(git_dir, "config"))
    return git_dir == root or "bare = true" in config


def checkout(root: str) -> str:
    """Where the project's files are. A bare repository's are in a worktree, if it has one."""
    if not is_bare(root):
        return root
    default = locations.read_line(os.path.join(locations.git_dir_of(root), "HEAD"))
    heads = {
        worktree: locations.read_line(os.path.join(data, "HEAD"))
        for worktree, data in _linked(root)
        if os.path.isdir(worktree)
    }
    return min(heads, key=lambda worktree: heads[worktree] != default, default="")


def reflog(root: str) -> dict[str, float]:
    """When each commit was first checked out in this clone."""
    times: dict[str, float] = {}
    git_dir = locations.git_dir_of(root)
    for data in [git_dir, *(data for _, data in _linked(root))] if git_dir else []:
        for line in locations.read_line(os.path.join(data, "logs", "HEAD")).split("\n"):
            with suppress(ValueError):
                _, commit, *_, at, _ = line.partition("\t")[0].split()
                times[commit] = min(float(at), times.get(commit, float(at)))
    return times


def _linked(root: str) -> list[tuple[str, str]]:
    """Each worktree, with git's folder for it."""
    git_dir, found = locations.git_dir_of(root), []
    with suppress(OSError):
        for name in sorted(os.listdir(os.path.join(git_dir, "worktrees"))) if git_dir else []:
            data = os.path.join(git_dir, "worktrees", name)
            if link := locations.read_line(os.path.join(data, "gitdir")):
                found.append((os.path.dirname(os.path.realpath(os.path.join(data, link))), data))
    return found
