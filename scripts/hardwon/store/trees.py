"""Listing, building and dropping git trees. Hooks take snapshots through `snapshots/`."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.snapshots import snapshot_store
from hardwon.store.git import git
from hardwon.store.project import Project


class Blob(NamedTuple):
    mode: str
    id: str
    size: int


Listing = dict[str, Blob]


def list_tree(repository: Path, tree: str) -> Listing:
    options = ("-rlz", "--full-tree", "--end-of-options")
    listed = git(repository, "ls-tree", *options, tree, GIT_NO_LAZY_FETCH="1")
    files = {}
    for line in os.fsdecode(listed).split("\0")[:-1]:
        details, _, path = line.partition("\t")
        mode, kind, id, size = details.split()
        if kind == "blob":
            files[path] = Blob(mode, id, int(size) if size.isdigit() else 0)
    return files


def read_blob(repository: Path, tree: str, path: str) -> bytes | None:
    with suppress(HardwonError):
        return git(repository, "cat-file", "blob", f"{tree}:{path}", GIT_NO_LAZY_FETCH="1")
    return None


def write_blob(repository: Path, content: bytes, executable: bool) -> Blob:
    id = git(repository, "hash-object", "-w", "--stdin", input=content).decode().strip()
    return Blob("100755" if executable else "100644", id, len(content))


def write_tree(repository: Path, files: Listing) -> str:
    """Returns the tree's id. The repository's own index is left alone."""
    with tempfile.TemporaryDirectory() as folder:
        index = os.path.join(folder, "index")
        stage(repository, files, GIT_INDEX_FILE=index)
        return git(repository, "write-tree", GIT_INDEX_FILE=index).decode().strip()


def stage(repository: Path, files: Listing, **places: str) -> None:
    """Make the index hold `files`, and nothing else."""
    lines = "".join(f"{blob.mode} {blob.id}\t{path}\0" for path, blob in files.items())
    git(repository, "read-tree", "--empty", input=None, **places)
    git(repository, "update-index", "-z", "--index-info", input=os.fsencode(lines), **places)


def copy_blobs(source: Path, target: Path, blobs: Iterable[Blob]) -> None:
    """Through a pipe, because packing into a file starts with a temporary one in the source."""
    if ids := "".join(f"{blob.id}\n" for blob in blobs):
        options = ("--stdout", "--quiet", "--window=0")
        pack = git(source, "pack-objects", *options, input=ids.encode(), GIT_NO_LAZY_FETCH="1")
        git(target, "index-pack", "--stdin", input=pack)


def snapshot_refs(project: Project, prefix: str) -> list[str]:
    if not (project.snapshots / "objects").exists():
        return []
    with _snapshots(project) as store:
        return snapshot_store.refs(store, prefix)


def drop_snapshots(project: Project, refs: Collection[str]) -> None:
    """Delete the refs, and with them every file content that no other snapshot holds."""
    if (project.snapshots / "objects").exists():
        with _snapshots(project) as store:
            try:
                snapshot_store.drop(store, refs)
            except (snapshot_store.GitFailed, OSError):
                _rewrite_without(project.snapshots, set(refs))


def _rewrite_without(store: Path, unwanted: set[str]) -> None:
    """git needs room for a second copy of what stays. On a full disk, that copy is in memory.

    A kill midway loses the other snapshots too, and leaves no ref to one that is incomplete.
    """
    listed = git(store, "for-each-ref", "--format=%(objectname) %(refname)", GIT_DIR=".")
    kept = [line for line in listed.splitlines(True) if line.split()[1].decode() not in unwanted]
    trees = b"".join(line.split()[0] + b"\n" for line in kept)
    pack = git(store, "pack-objects", "--revs", "--stdout", "--quiet", input=trees, GIT_DIR=".")
    for file in (*store.glob("packed-refs*"), *store.glob("index-*")):
        file.unlink()
    for entry in (*store.glob("refs/*"), *store.glob("objects/*")):
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    if kept:
        git(store, "index-pack", "--stdin", input=pack, GIT_DIR=".")
        locations.replace_file(str(store / "packed-refs"), b"".join(kept))


def mend_snapshots(project: Project) -> None:
    """Clear away what a power cut left, which would stop git from deleting a ref."""
    if (project.snapshots / "objects").exists():
        with _snapshots(project) as store:
            snapshot_store.mend_if_torn(store)


@contextmanager
def _snapshots(project: Project) -> Iterator[str]:
    try:
        with snapshot_store.locked(str(project.snapshots)):
            yield str(project.snapshots)
    except snapshot_store.Skipped as error:
        raise HardwonError(
            f"The snapshots cannot be changed: {error}. Check the disk's free space. If that is "
            f"not it, delete {project.snapshots}, which only replays need."
        ) from error


class SnapshotsInUse(HardwonError):
    """Another process is making tasks."""


@contextmanager
def snapshot_lock(project: Project, to_prune: bool = False) -> Iterator[None]:
    """Any number of processes may make tasks. That takes minutes, so pruning does not wait."""
    project.create()
    with (project.path / locations.MAKING_TASKS).open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB if to_prune else fcntl.LOCK_SH)
        except BlockingIOError as error:
            raise SnapshotsInUse(
                "Hardwon is making tasks for this project right now, so nothing was erased. "
                "Try again when it has finished."
            ) from error
        yield
