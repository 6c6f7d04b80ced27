"""The project's files at a moment, read from git's objects. Edits stay in memory."""

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hardwon.actions.programs import purpose
from hardwon.errors import HardwonError
from hardwon.masking.key_files import is_key_file
from hardwon.store.git import git
from hardwon.store.project import Project
from hardwon.store.trees import Listing, list_tree, read_blob
from hardwon.tasks.past_files import Past, edited_file, redo
from hardwon.tasks.task import Unusable
from hardwon.text import MAX_TEXT_BYTES, decode
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call

_COMMIT = Detector(runs=["git", "commit"], failed=False)
_REPLACE_FILES = {"mv", "cp", "checkout", "restore", "patch"}
_SEARCHED_BYTES = 50_000_000


class FilesThen:
    """Paths are relative to the top. One that the agent names is only ever a key to look up."""

    def __init__(
        self,
        project: Project,
        session: list[Episode],
        done: list[Call],
        replaced: Mapping[str, str | None],
    ) -> None:
        self._past = Past(project, session[-1], session[:-1])
        self._top, self._done, self._replaced = session[-1].worktree, done, replaced
        self._earlier = [call for episode in session[:-1] for call in episode.calls]
        self.edited: set[str] = set()  # By the replayed agent.
        self._new: list[Call] = []
        self._misfits: set[str] = set()

    @property
    def is_known(self) -> bool:
        """False if neither a snapshot nor git has them."""
        return bool(self._listing)

    def paths(self) -> list[str]:
        return sorted({*self._listing, *self._written()})

    def uncommitted(self) -> list[str]:
        """Those that the agent has edited since it last made a commit."""
        paths: set[str] = set()
        for call in (*self._earlier, *self._done, *self._new):
            if _COMMIT.matches(call):
                paths.clear()
            paths.add(edited_file(call, self._top))
        return sorted(filter(None, paths))

    def read(self, path: str) -> str | None:
        if path in self._replaced:
            text = self._replaced[path]
            content, edits = text.encode() if text is not None else None, self._new
        else:
            content, edits = self._stored(path), [*self._sources[2], *self._new]
        for call in edits:
            if edited_file(call, self._top) == path:
                try:
                    content = redo([call], self._top, self._stored, {path: content})[path]
                except Unusable:  # A formatter may have run, which no trace shows.
                    self._misfits.add(path)
        return None if content is None else decode(content)

    def may_differ(self, path: str, attempts: list[Call]) -> bool:
        """Whether the real file may not be as `read` has it, since a command has changed it."""
        self.read(path)
        name = os.path.basename(path)
        return path in self._misfits or any(_may_write(c, name) for c in (*self._done, *attempts))

    def below(self, places: list[str]) -> dict[str, bytes] | None:
        """The files at or below these paths. None if one has none, or they are too many to read."""
        known = [path for path in self.paths() if ".." not in path.split("/") and path[0] != "/"]
        starts = ("" if place == "." else f"{place}/" for place in places)
        found = [[path for path in known if f"{path}/".startswith(start)] for start in starts]
        paths = {path for some in found for path in some}
        if not all(found) or not (self.is_known or paths == {*places}):
            return None
        changed = paths & {*self._written(), *self._replaced}
        blobs = {path: self._listing[path] for path in paths - changed}
        blobs = {p: b for p, b in blobs.items() if b.size <= MAX_TEXT_BYTES and b.mode != "120000"}
        if sum(blob.size for blob in blobs.values()) > _SEARCHED_BYTES:
            return None
        contents = {path: (self.read(path) or "").encode(errors="replace") for path in changed}
        with suppress(HardwonError):
            return contents | _read_all(self._sources[0], blobs)
        return None

    def edit(self, call: Call) -> None:
        self._new.append(call)
        self.edited.add(edited_file(call, self._top))

    def _written(self) -> set[str]:
        return {*(edited_file(call, self._top) for call in self._sources[2]), *self.edited} - {""}

    def _stored(self, path: str) -> bytes | None:
        blob = self._listing.get(path)
        if not blob or blob.size > MAX_TEXT_BYTES:
            return None
        return read_blob(self._sources[0], self._sources[1], path)

    @cached_property
    def _sources(self) -> tuple[Path, str, list[Call]]:
        return self._past.sources(self._done)

    @cached_property
    def _listing(self) -> Listing:
        repository, tree, _ = self._sources
        with suppress(HardwonError):
            found = list_tree(repository, tree) if tree else {}
            return {path: blob for path, blob in found.items() if not is_key_file(path)}
        return {}


def _may_write(call: Call, name: str) -> bool:
    line = call.action.line
    named = call.action.written if line else []
    for command in call.action.commands:
        if _REPLACE_FILES.intersection(command.words[:2]) or purpose(command) == "lint":
            named += command.words
    is_in_script = "<<" in line and name in line  # In a here-document.
    return is_in_script or name in map(os.path.basename, named)


def _read_all(repository: Path, blobs: Listing) -> dict[str, bytes]:
    ids = "".join(f"{blob.id}\n" for blob in blobs.values()).encode()
    output = io.BytesIO(git(repository, "cat-file", "--batch", input=ids, GIT_NO_LAZY_FETCH="1"))
    contents = {}
    for path, blob in blobs.items():
        if not output.readline().endswith(b" missing\n"):
            contents[path] = output.read(blob.size + 1)[:-1]
    return contents
