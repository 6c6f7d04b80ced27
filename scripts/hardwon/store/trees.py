"""Letting go of snapshots. Hooks take them, through `base/snapshots.py`."""

from collections.abc import Iterable

from filelock import FileLock

from hardwon.base.snapshots import lock_path
from hardwon.store.git import git
from hardwon.store.project import Project


def snapshot_refs(project: Project, prefix: str) -> list[str]:
    if not (project.snapshots / "HEAD").exists():
        return []
    return git(project.snapshots, "for-each-ref", "--format=%(refname)", prefix).decode().split()


def drop_snapshots(project: Project, refs: Iterable[str]) -> None:
    """Delete the refs, and with them every file content that no other snapshot holds."""
    if not (project.snapshots / "HEAD").exists():
        return
    with FileLock(lock_path(project.snapshots)):
        commands = "".join(f"delete {ref}\n" for ref in refs)
        git(project.snapshots, "update-ref", "--stdin", input=commands.encode())
        # An index would go on naming objects that are about to be pruned.
        for index in project.snapshots.glob("index-*"):
            index.unlink()
        git(project.snapshots, "gc", "--quiet", "--prune=now")
