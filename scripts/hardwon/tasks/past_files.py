"""The working tree at a moment of a session: a snapshot or a commit, plus the edits since.

The user's repository is only read. What a task needs of it is copied into `snapshots/`.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.masking.by_shape import MARK
from hardwon.masking.key_files import is_key_file
from hardwon.recording import CUT_MARK
from hardwon.sandbox import working_copy
from hardwon.sandbox.workspace import Start
from hardwon.snapshots import snapshots
from hardwon.store.git import git
from hardwon.store.project import Project
from hardwon.store.trees import copy_blobs, list_tree, read_blob, write_blob, write_tree
from hardwon.tasks.task import Unusable
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call, Snapshot

_COMMITS_TRIED = 6
Read = Callable[[str], bytes | None]
Changes = dict[str, bytes | None]


class _Commit(NamedTuple):
    id: str
    at: int


class Past:
    """One episode's files, as they were."""

    def __init__(self, project: Project, episode: Episode, earlier: list[Episode]) -> None:
        self._project = project
        self._episode = episode
        self._top = episode.worktree
        self._earlier_calls = [call for before in earlier for call in before.calls]
        still_there = self._top and locations.project_root(self._top) == project.repository
        is_checkout = still_there and os.path.exists(os.path.join(self._top, ".git"))
        self._repository = Path(self._top) if is_checkout else project.root
        self._is_ignored = cache(self._git_ignores)

    def before(self) -> Start:
        return self._after([])

    def end(self) -> Start:
        if snapshot := self._saved(self._episode.after):
            return self._start(snapshot.tree, snapshot.head)
        return self._after(self._episode.calls)

    def sources(self, calls: list[Call]) -> tuple[Path, str, list[Call]]:
        """For a dry replay, which copies nothing and can do with files that are nearly right.

        A repository, a tree in it (or "") and the edits to make on that tree to get past `calls`.
        """
        if snapshot := self._saved(self._episode.before):
            return self._project.snapshots, snapshot.tree, self._edits(calls)
        commits = self._commits("") if locations.find_worktree(str(self._repository)) else []
        with suppress(Unusable):
            fitting = self._from_history(calls)[0]
            commits = [commit for commit in commits if commit.id == fitting]
        since = commits[0].at if commits else 0
        earlier = [call for call in self._earlier_calls if call.at >= since]
        return self._repository, commits[0].id if commits else "", self._edits(earlier + calls)

    def _after(self, calls: list[Call]) -> Start:
        store = self._project.snapshots
        if snapshot := self._saved(self._episode.before):
            read = partial(read_blob, store, snapshot.tree)
            changes = redo(self._edits(calls), self._top, read, self._undo_head_start(snapshot))
            _refuse_masked(changes, read)
            return self._start(_changed(store, snapshot.tree, changes), snapshot.head)
        commit, changes = self._from_history(calls)
        _refuse_masked(changes, partial(read_blob, self._repository, commit))
        tree = _copy_commit(self._repository, commit, store)
        return self._start(_changed(store, tree, changes), commit)

    def _start(self, tree: str, head: str) -> Start:
        subfolder = inside(self._episode.cwd, self._top) or "."
        subfolder = "" if subfolder == "." else subfolder
        return Start(tree=tree, worktree=self._top, subfolder=subfolder, head=head)

    def _saved(self, snapshot: Snapshot | None) -> Snapshot | None:
        """The snapshot, unless it was skipped or has expired."""
        if snapshot and snapshot.tree:
            with suppress(HardwonError):
                git(self._project.snapshots, "cat-file", "-e", "--end-of-options", snapshot.tree)
                return snapshot
        return None

    def _undo_head_start(self, snapshot: Snapshot) -> Changes:
        """A snapshot is taken in the background, so a quick edit may be in it already."""
        read = partial(read_blob, self._project.snapshots, snapshot.tree)
        early = [call for call in self._edits(self._episode.calls) if call.at < snapshot.at + 1]
        paths = {path for c in early if shows(read(path := edited_file(c, self._top)), c)}
        if not paths:
            return {}
        commit, changes = self._from_history([], snapshot.head)
        return {
            path: changes.get(path, read_blob(self._repository, commit, path)) for path in paths
        }

    def _from_history(self, calls: list[Call], head: str = "") -> tuple[str, Changes]:
        """A commit of that time that the recorded edits fit, and the files that they change."""
        if not locations.find_worktree(str(self._repository)):
            raise Unusable("The folder is not a git repository, so its files were not saved")
        fits: list[tuple[str, Changes]] = []
        problem = "git has no commit from before it"
        for commit in self._commits(head):
            read = partial(read_blob, self._repository, commit.id)
            try:
                changes: Changes = {}
                for call in self._edits(self._earlier_calls):
                    if call.at >= commit.at:  # Earlier ones are taken to be in the commit.
                        changes = redo([call], self._top, read, changes)
                fits.append((commit.id, redo(self._edits(calls), self._top, read, changes)))
                # The episode's later edits tell commits apart, but cannot rule out all of them:
                # a formatter may have run in between.
                redo(self._edits(self._episode.calls), self._top, read, changes)
                return fits[-1]
            except Unusable:
                problem = "its edits fit no commit of that time"
        if fits and self._first_edit_fits(*fits[0], len(calls)):
            return fits[0]
        skipped = self._episode.before.skipped if self._episode.before else ""
        raise Unusable(f"It has no usable snapshot, and {problem}{f': {skipped}' * bool(skipped)}")

    def _first_edit_fits(self, commit: str, changes: Changes, done: int) -> bool:
        """With no edit applied yet, the next one is the only evidence for a commit."""
        with suppress(Unusable):
            following = [] if changes else self._edits(self._episode.calls[done:])[:1]
            redo(following, self._top, partial(read_blob, self._repository, commit))
            return True
        return False

    def _commits(self, head: str) -> list[_Commit]:
        """The likeliest first: what was checked out then, and the last ones made before."""
        when = int(self._episode.at)
        latest = (f"--before=@{when} +0000", f"--max-count={_COMMITS_TRIED}")
        searches = [
            *([("-1", "--end-of-options", head)] if head else []),
            ("-1", f"HEAD@{{{when}}}"),
            (*latest, "--max-count=1", "HEAD"),
            (*latest, "--branches", "--remotes", "--tags"),
        ]
        found = (commit for search in searches for commit in _log(self._repository, search))
        return list(dict.fromkeys(c for c in found if c.at <= when or c.id == head))

    def _edits(self, calls: list[Call]) -> list[Call]:
        """No snapshot or commit has the files that git ignores."""
        return [
            c for c in calls if (path := edited_file(c, self._top)) and not self._is_ignored(path)
        ]

    def _git_ignores(self, path: str) -> bool:
        with suppress(HardwonError):
            return bool(git(self._repository, "-c", "core.fsmonitor=", "check-ignore", "--", path))
        return False


def _refuse_masked(changes: Changes, read: Read) -> None:
    """The trace has a mark where the edit had a secret, and code with that in it would not run."""
    mark = MARK.encode()
    for path, content in changes.items():
        if content and mark in content and content.count(mark) > (read(path) or b"").count(mark):
            raise Unusable(
                f"An edit held a secret that was masked, so it cannot be made again: {path}"
            )


def _log(repository: Path, search: tuple[str, ...]) -> Iterator[_Commit]:
    with suppress(HardwonError):
        listed = git(repository, "log", "--no-show-signature", "--format=%H %ct", *search, "--")
        for line in listed.decode().splitlines():
            yield _Commit(line.split()[0], int(line.split()[1]))


def _copy_commit(repository: Path, commit: str, store: Path) -> str:
    """A commit's files as a snapshot would hold them: without key files and very large ones."""
    files = working_copy.without_large(working_copy.read_snapshot(repository, commit))
    snapshots.create(store)
    ids = "".join(f"{blob.id}\n" for blob in files.values()).encode()
    known = set(git(store, "cat-file", "--batch-check=%(objectname)", input=ids).splitlines())
    copy_blobs(repository, store, (b for b in files.values() if b.id.encode() not in known))
    return write_tree(store, files)


def _changed(store: Path, tree: str, changes: Changes) -> str:
    if not changes:
        return tree
    files = list_tree(store, tree)
    for path, content in changes.items():
        old = files.pop(path, None)
        if content is not None:
            files[path] = write_blob(store, content, bool(old and old.mode == "100755"))
    return write_tree(store, files)


def inside(path: str, top: str, cwd: str = "") -> str | None:
    """`path` relative to the checkout's top, or None if it lies elsewhere."""
    pure = PurePosixPath(os.path.normpath(os.path.join(cwd, path)))
    return str(pure.relative_to(top)) if top and pure.is_relative_to(top) else None


def edited_file(call: Call, top: str) -> str:
    """The file of the checkout that this call changed, if any. Key files are never rebuilt."""
    if not call.action.is_editing or call.status != "ok":
        return ""
    path = inside(call.action.path, top, call.cwd or top) or "."
    return "" if path == "." or ".git" in path.split("/") or is_key_file(path) else path


def shows(content: bytes | None, call: Call) -> bool:
    """Whether a file looks as if this edit has been made to it."""
    text = (content or b"").replace(b"\r\n", b"\n").decode(errors="replace")
    if call.action.kind == "write":
        return content is not None and text == call.action.new_text
    return all(new in text and (old in new or old not in text) for old, new, _ in call.action.edits)


def redo(calls: Iterable[Call], top: str, read: Read, changes: Changes | None = None) -> Changes:
    """The files that differ from `read` after `calls`. Raises Unusable if an edit does not fit."""
    changes = dict(changes or {})
    for call in calls:
        if path := edited_file(call, top):
            changes[path] = _edited(changes[path] if path in changes else read(path), call, path)
    return changes


def _edited(content: bytes | None, call: Call, path: str) -> bytes:
    if call.action.kind == "notebook" or CUT_MARK in call.action.new_text:
        raise Unusable(f"An edit was not recorded in full, so it cannot be made again: {path}")
    if call.action.kind == "write":
        return call.action.new_text.encode(errors="replace")
    for old_text, new_text, everywhere in call.action.edits:
        old, new = old_text.encode(errors="replace"), new_text.encode(errors="replace")
        if content and b"\r\n" in content and b"\r" not in old + new:
            old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
        if not old and not content:
            content = new
        elif old and content and old in content:
            content = content.replace(old, new, -1 if everywhere else 1)
        else:
            raise Unusable(f"A file was also changed in a way that was not recorded: {path}")
    return content or b""
