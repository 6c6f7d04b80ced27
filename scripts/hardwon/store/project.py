"""One project's folder in the store: its paths, its lock and its history."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
from filelock import FileLock

from hardwon import errorlog
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.projects import lookup, moves
from hardwon.store import history
from hardwon.store.files import Files

_LOCK_SECONDS = 20


class Project:
    def __init__(self, path: Path, root: Path) -> None:
        self.path = path
        self.root = root  # The user's repository; for a bare one, a worktree of it.
        self.name = path.name
        self.home_path = path.parent.parent
        self.raw = path / locations.RAW
        self.snapshots = path / locations.SNAPSHOTS
        self.cache = path / locations.CACHE
        self._paused = path / locations.PAUSED
        self._frozen = path / "frozen"
        self._pauses = path / "pauses"
        self._journal = path / "journal.json"
        self._lock = FileLock(path / "lock", _LOCK_SECONDS)
        self._is_erasing = False

    def create(self) -> None:
        lookup.create_project(str(self.path), self.repository, sync=True)

    @property
    def repository(self) -> str:
        """The path that identifies the project. It is `root`, unless the repository is bare."""
        is_worktree = (self.root / ".git").is_file()
        return locations.project_root(str(self.root)) if is_worktree else str(self.root)

    @property
    def is_in_place(self) -> bool:
        """False once its folder is deleted, on a disk that is not mounted, or moved unseen."""
        return moves.is_at(str(self.home_path), self.repository, str(self.path))

    def is_excluded(self, *folders: Path | str) -> bool:
        """Whether the `exclude` setting covers its repository, or one of `folders`."""
        named = map(str, filter(None, folders))
        return lookup.is_excluded(str(self.home_path), self.repository, *named)

    @property
    def address(self) -> Path:
        """What `--project` takes for it: its folder in the store, if other work has its path."""
        return self.path if self.root.exists() and not self.is_in_place else self.root

    @property
    def is_half_changed(self) -> bool:
        """A kill or a full disk has stopped a commit, which `recover` finishes."""
        return self._journal.exists()

    @property
    def whole(self) -> "Project":
        """With nothing withheld. It is for counting and for the user, never for a model."""
        return self

    def withholds(self, *refs: str) -> bool:
        """Whether one of these sessions or episodes is kept from this view. See `Sendable`."""
        return False

    def files(self) -> Files:
        """A fresh view of the wiki, the memory, the proposals and the tasks."""
        if self.is_half_changed or not history.is_begun(self.path):
            with self.locked():
                pass
        return Files(self.path, self.withholds)

    def recover(self) -> None:
        """Finish a commit that a killed process left half done."""
        if self.is_half_changed:
            with self._held():
                self._recover()

    @contextmanager
    def change(self, message: str) -> Iterator[Files]:
        """Read, change and commit under the lock. An exception leaves everything as it was."""
        with self.locked():
            files = Files(self.path, self.withholds)
            yield files
            self.commit(files, message)

    @contextmanager
    def change_rules(self, message: str) -> Iterator[Files]:
        """A change that a freeze forbids."""
        with self.change(message) as files:
            self.ensure_thawed()
            yield files

    def commit(self, files: Files, message: str) -> None:
        """Make a view's changes one commit: whole, or not there."""
        with self.locked():
            if changes := files.changes():
                self._add_to_history("Keep edits made by hand")
                self._begin(changes, message)
                self._finish()

    @contextmanager
    def erasing(self) -> Iterator[None]:
        """Hold the lock, with the history erased. To enter needs no room on the disk.

        Call `recover` before a change. The next to take the lock begins a new history.
        """
        with self._held():
            history.erase(self.path)
            self._is_erasing = True
            try:
                yield
            finally:
                self._is_erasing = False

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the project's lock, after finishing what a killed process left half done."""
        with self._held():
            if self._lock.lock_counter == 1:
                self._recover()
            yield

    @contextmanager
    def _held(self) -> Iterator[None]:
        self.create()
        try:
            self._lock.acquire()
        except TimeoutError as error:
            raise HardwonError(
                f"Another Hardwon process is still writing to {self.path}. Try again shortly."
            ) from error
        try:
            yield
        finally:
            self._lock.release()

    @property
    def frozen(self) -> bool:
        return self._frozen.exists()

    def set_frozen(self, frozen: bool) -> None:
        # Under the lock, a change that has passed `ensure_thawed` is committed before the freeze.
        with self.locked():
            if frozen:
                self._frozen.touch()
            else:
                self._frozen.unlink(missing_ok=True)
            locations.sync_file(self._frozen)

    def ensure_thawed(self) -> None:
        if self.frozen:
            raise HardwonError(
                "This project's memory is frozen, so nothing was changed. Run `hardwon thaw` first."
            )

    @property
    def paused(self) -> bool:
        return self._paused.exists()

    def pause(self) -> None:
        """The marker is empty, so a full disk takes it. Its date serves if no note fits."""
        if not self.paused:
            with suppress(OSError):
                self.create()
            locations.replace_file(str(self._paused), b"")
            with suppress(OSError):
                self._note_pause(f"\n{self._paused.stat().st_mtime}")

    def resume(self) -> None:
        if self.paused:
            latest = locations.read_line(str(self._pauses)).rpartition("\n")[2]
            if len(latest.split()) != 1:  # The disk was full, or a power cut emptied it.
                self._note_pause(f"\n{self._paused.stat().st_mtime}")
            self._note_pause(f" {time.time()}")
            self._paused.unlink()
            locations.sync_file(self._paused)

    def pauses(self) -> list[tuple[float, float]]:
        """From when to when recording was off. Transcripts must not fill these gaps."""
        spans = []
        for line in locations.read_line(str(self._pauses)).replace("\0", " ").splitlines():
            with suppress(ValueError, IndexError):
                times = [float(word) for word in line.split()]
                # If a power cut lost its end, it was over by the file's last change.
                end = float("inf") if self.paused else self._pauses.stat().st_mtime
                spans.append((times[0], times[-1] if times[1:] else end))
        with suppress(FileNotFoundError):
            spans.append((self._paused.stat().st_mtime, float("inf")))
        return spans

    def _note_pause(self, text: str) -> None:
        earlier = locations.read_line(str(self._pauses))
        locations.replace_file(str(self._pauses), os.fsencode(earlier + text))

    def _recover(self) -> None:
        # We hold the lock, so any lock of git's is that of a killed process.
        history.remove_stale_locks(self.path)
        if self.is_half_changed:
            history.remove_blank_files(self.path)
            self._finish()
        if not (history.is_begun(self.path) or self._is_erasing):
            self._begin(self._first_pages(), "Start the wiki")
            self._finish()

    def _add_to_history(self, message: str) -> None:
        if not self._is_erasing:
            history.commit(self.path, message)

    def _first_pages(self) -> dict[str, str | None]:
        pages: dict[str, str | None] = {}
        for page in Path(locations.plugin_root(), "wiki").glob("*.md"):
            if not (self.path / "wiki" / page.name).exists():
                pages[f"wiki/{page.name}"] = page.read_text(encoding="utf-8")
        return pages

    def _begin(self, changes: dict[str, str | None], message: str) -> None:
        """Once the journal is on disk the change has happened: anyone can finish it."""
        journal = {"version": 1, "message": message, "changes": changes}
        locations.replace_file(str(self._journal), orjson.dumps(journal))

    def _finish(self) -> None:
        try:
            journal = orjson.loads(self._journal.read_bytes())
        except orjson.JSONDecodeError:
            errorlog.log(
                "store",
                "A power cut or a crash tore the last change to this project before it was saved. "
                "If you had just accepted or rejected something, check it with `hardwon review`.",
            )
            self._journal.unlink()
            return
        for name, text in journal["changes"].items():
            file = self.path / name
            if text is not None:
                locations.replace_file(str(file), text.encode())
                continue
            file.unlink(missing_ok=True)
            with suppress(OSError):
                file.parent.rmdir()
            locations.sync_file(file.parent)
        self._add_to_history(journal["message"])
        self._journal.unlink()
        locations.sync_file(self._journal)
