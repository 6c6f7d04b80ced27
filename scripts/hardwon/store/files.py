"""A view of a project's plain-text files, with changes that are not on disk yet."""

import os
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from hardwon.errors import HardwonError
from hardwon.text import read_text

# What the store's git repository tracks.
VERSIONED = ("wiki", "skills", "agents", "commands", "routing.md", "proposals", "tasks")


class Files:
    """Reads see the disk plus this view's own changes. `Project.commit` makes those real.

    Paths are relative to the project's folder, with forward slashes. A view that is never
    committed is a what-if: the memory with an edit applied, say.
    """

    def __init__(self, folder: Path, withholds: Callable[..., bool] = lambda *refs: False) -> None:
        self.folder = folder
        self.withholds = withholds  # See `Project.withholds`.
        self._written: dict[str, str | None] = {}
        self._appended: dict[str, str] = {}
        self._seen: dict[str, str | None] = {}

    def read(self, path: str) -> str | None:
        if path in self._written:
            text = self._written[path]
        else:
            text = self._on_disk(path)
            self._seen.setdefault(path, text)
        return (text or "") + self._appended[path] if path in self._appended else text

    def under(self, folder: str) -> list[str]:
        """Every file below `folder`, sorted, without hidden ones."""
        paths: set[str] = set()
        top = len(str(self.folder)) + 1
        for parent, folders, names in os.walk(self.folder / folder):
            folders[:] = [name for name in folders if not name.startswith(".")]
            paths.update(f"{parent[top:]}/{name}" for name in names if not name.startswith("."))
        paths.update(path for path in self._written if path.startswith(folder + "/"))
        return sorted(path for path in paths if self._written.get(path, "") is not None)

    def write(self, path: str, text: str | None) -> None:
        """Replace a file, or with None remove it."""
        self._seen.setdefault(path, self._on_disk(path))
        self._appended.pop(path, None)
        self._written[path] = text

    def append(self, path: str, text: str) -> None:
        """Add to the end of whatever the file holds at commit time, so that logs never conflict."""
        self._on_disk(path)
        self._appended[path] = self._appended.get(path, "") + text

    def copy(self) -> "Files":
        twin = Files(self.folder, self.withholds)
        twin._written, twin._appended = dict(self._written), dict(self._appended)
        twin._seen = dict(self._seen)
        return twin

    def changes(self) -> dict[str, str | None]:
        """The new text of each changed file. Refuses to overwrite what this view has not seen."""
        for path in self._written:
            if self._on_disk(path) != self._seen[path]:
                raise HardwonError(
                    f"{self.folder / path} changed while Hardwon was working on it. "
                    "That change was kept, and nothing else was written. Try again."
                )
        texts = {path: self.read(path) for path in (*self._written, *self._appended)}
        return {path: text for path, text in texts.items() if text != self._on_disk(path)}

    def _on_disk(self, path: str) -> str | None:
        parts = PurePosixPath(path).parts
        if not parts or parts[0] not in VERSIONED or ".." in parts:
            raise HardwonError(f"'{path}' is not one of the store's text files.")
        file = self.folder / path
        # Logs grow for years, so the limit for files that users bring does not fit here.
        return read_text(file, limit=200_000_000) if file.is_file() else None
