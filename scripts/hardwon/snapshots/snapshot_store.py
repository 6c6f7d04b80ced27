"""The bare repository that holds snapshots: making it, mending it, and dropping from it."""

from __future__ import annotations

import fcntl
import os
import subprocess
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from glob import escape, glob

from hardwon.disk import locations

_GIT_SECONDS = 300
# Files are saved byte for byte, and no filter of the user's (LFS, git-crypt) runs.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding"
_OPTIONS = (
    *("core.fsmonitor=false", "core.splitIndex=false", "core.sparseCheckout=false"),
    *(f"core.hooksPath={os.devnull}", "gc.auto=0", *locations.GIT_SYNC),
)
_ID_LENGTH = 40


class Skipped(Exception):
    """No snapshot was taken, for the reason given."""


class GitFailed(Skipped):
    """git ran and refused, as it does when a file of the repository is damaged."""


def create(store: str | os.PathLike[str]) -> None:
    """Make the repository, or write again the files without which git does not know it for one."""
    attributes = os.path.join(store, "info", "attributes")
    needed = {"HEAD": "ref: refs/heads/", "config": "bare = true"}
    torn = [n for n, text in needed.items() if text not in locations.read_line(f"{store}/{n}")]
    if torn or locations.read_line(attributes) != _ATTRIBUTES:
        os.makedirs(store, exist_ok=True)
        for name in torn:
            locations.remove_file(os.path.join(store, name))
        git(store, "init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        locations.replace_file(attributes, f"{_ATTRIBUTES}\n".encode())


@contextmanager
def locked(store: str) -> Iterator[None]:
    """Whoever lists, drops or mends holds this."""
    os.makedirs(store, exist_ok=True)
    with open(os.path.join(store, "lock"), "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        create(store)
        yield


def size(store: str) -> int:
    """The bytes that its objects take on the disk."""
    rows = (line.partition(": ") for line in _own(store, "count-objects", "-v").splitlines())
    return 1024 * sum(int(value) for name, _, value in rows if name.startswith("size"))


def refs(store: str, prefix: str) -> list[str]:
    command = ("for-each-ref", "--format=%(refname)", prefix)
    try:
        return _own(store, *command).split()
    except GitFailed:
        mend(store)
        return _own(store, *command).split()


def drop(store: str, unwanted: Iterable[str]) -> None:
    """Delete the refs, and with them every file content that no other snapshot holds."""
    commands = "".join(f"delete {ref}\n" for ref in unwanted).encode()

    def attempt() -> None:
        _own(store, "update-ref", "--stdin", input=commands)
        # An index would go on naming objects that are about to be pruned.
        _remove(store, "index-*")
        _own(store, "gc", "--quiet", "--prune=now")

    try:
        attempt()
    except GitFailed:
        mend(store)
        attempt()


def mend_if_torn(store: str) -> None:
    """git takes an empty object for a saved one: it reports nothing, and never writes it again."""
    files = [*_files(store, "objects/??/*"), *_files(store, "refs/**/*")]
    if not all(map(os.path.getsize, files)):
        mend(store)


def mend(store: str) -> None:
    """Remove what a power cut tore, and the snapshots that needed it. The others stay."""
    for pattern in ("index-*", "*.lock", "refs/**/*.lock", "gc.pid"):
        _remove(store, pattern)
    for path in _files(store, "objects/??/*"):
        try:
            with open(path, "rb") as file:
                zlib.decompress(file.read())
        except zlib.error:
            os.remove(path)
    for path in _files(store, "refs/**/*"):
        if len(locations.read_line(path)) != _ID_LENGTH:
            os.remove(path)
    packed = os.path.join(store, "packed-refs")
    if os.path.exists(packed):
        lines = locations.read_line(packed).split("\n")
        whole = (f"{line}\n" for line in lines if line[_ID_LENGTH:].startswith(" refs/"))
        locations.replace_file(packed, os.fsencode("".join(whole)))
    _drop_incomplete(store)


def _drop_incomplete(store: str) -> None:
    listed = _own(store, "for-each-ref", "--format=%(objectname) %(refname)")
    trees = {ref: tree for tree, ref in map(str.split, listed.splitlines())}
    bad = _incomplete(store, sorted({*trees.values()}))
    commands = "".join(f"delete {ref}\n" for ref, tree in trees.items() if tree in bad)
    _own(store, "update-ref", "--stdin", input=commands.encode())


def _incomplete(store: str, trees: list[str]) -> set[str]:
    """By halves, since there may be thousands and few are damaged."""
    listed = "".join(f"{tree}\n" for tree in trees).encode()
    with suppress(GitFailed):
        _own(store, "rev-list", "--objects", "--quiet", "--stdin", input=listed)
        return set()
    if len(trees) <= 1:
        return {*trees}
    half = len(trees) // 2
    return _incomplete(store, trees[:half]) | _incomplete(store, trees[half:])


def _files(store: str, pattern: str) -> list[str]:
    return list(filter(os.path.isfile, glob(os.path.join(escape(store), pattern), recursive=True)))


def _remove(store: str, pattern: str) -> None:
    for path in _files(store, pattern):
        locations.remove_file(path)


def _own(store: str, *arguments: str, input: bytes = b"") -> str:
    return git(store, *arguments, input=input, GIT_DIR=os.path.abspath(store))


def git(folder: str | os.PathLike[str], *arguments: str, input: bytes = b"", **places: str) -> str:
    # The user's settings stay in force, for the files they ignore and the repositories they trust.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG_")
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
        raise GitFailed(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()[-300:]}")
    return os.fsdecode(done.stdout)
