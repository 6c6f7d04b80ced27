"""The project's files at a moment, read from git's objects. Edits stay in memory."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hardwon.base.snapshots import is_key_file
from hardwon.errors import HardwonError
from hardwon.store.project import Project
from hardwon.store.trees import Listing, list_tree, read_blob
from hardwon.tasks.past_files import Past, edited_file, redo
from hardwon.tasks.task import Unusable
from hardwon.text import MAX_TEXT_BYTES, decode
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call

_COMMIT = Detector(runs=["git", "commit"], failed=False)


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

    @property
    def is_known(self) -> bool:
        """False if neither a snapshot nor git has them."""
        return bool(self._listing)

    def paths(self) -> list[str]:
        written = (edited_file(call, self._top) for call in (*self._sources[2], *self._new))
        return sorted({*self._listing, *filter(None, written)})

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
                with suppress(Unusable):  # A formatter may have run, which no trace shows.
                    content = redo([call], self._top, self._stored, {path: content})[path]
        return None if content is None else decode(content)

    def edit(self, call: Call) -> None:
        self._new.append(call)
        self.edited.add(edited_file(call, self._top))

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
