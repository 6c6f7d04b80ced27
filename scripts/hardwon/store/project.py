"""One project's folder in the store: its paths, its lock and its history."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson
from filelock import FileLock

from hardwon.base import locations
from hardwon.errors import HardwonError
from hardwon.store.files import VERSIONED, Files
from hardwon.store.git import git

_LOCK_SECONDS = 20


class Project:
    def __init__(self, path: Path, root: Path) -> None:
        self.path = path
        self.root = root  # The user's repository.
        self.name = path.name
        self.raw = path / locations.RAW
        self.snapshots = path / locations.SNAPSHOTS
        self.cache = path / locations.CACHE
        self._paused = path / locations.PAUSED
        self._pauses = path / "pauses"
        self._journal = path / "journal.json"
        self._lock = FileLock(path / "lock", _LOCK_SECONDS)

    def create(self) -> None:
        locations.create_project(str(self.path), str(self.root))

    def files(self) -> Files:
        """A fresh view of the wiki, the memory, the proposals and the tasks."""
        if self._journal.exists() or not (self.path / ".git" / "index").exists():
            with self.locked():
                pass
        return Files(self.path)

    def recover(self) -> None:
        """Finish a commit that a killed process left half done."""
        if self._journal.exists():
            with self.locked():
                pass

    @contextmanager
    def change(self, message: str) -> Iterator[Files]:
        """Read, change and commit under the lock. An exception leaves everything as it was."""
        with self.locked():
            files = Files(self.path)
            yield files
            self.commit(files, message)

    def commit(self, files: Files, message: str) -> None:
        """Make a view's changes one commit: whole, or not there."""
        with self.locked():
            if changes := files.changes():
                self._commit_disk("Keep edits made by hand")
                self._begin(changes, message)
                self._finish()

    def erase_history(self) -> None:
        """Start the history again from the files as they are."""
        with self.locked():
            shutil.rmtree(self.path / ".git")
            self._recover()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the project's lock, after finishing what a killed process left half done."""
        self.create()
        try:
            self._lock.acquire()
        except TimeoutError as error:
            raise HardwonError(
                f"Another Hardwon process is still writing to {self.path}. Try again shortly."
            ) from error
        try:
            if self._lock.lock_counter == 1:
                self._recover()
            yield
        finally:
            self._lock.release()

    @property
    def paused(self) -> bool:
        return self._paused.exists()

    def pause(self) -> None:
        self.create()
        if not self.paused:
            with self._pauses.open("a") as file:
                file.write(f"\n{time.time()}")
            self._paused.touch()

    def resume(self) -> None:
        if self.paused:
            with self._pauses.open("a") as file:
                file.write(f" {time.time()}")
            self._paused.unlink()

    def pauses(self) -> list[tuple[float, float]]:
        """From when to when recording was off. Transcripts must not fill these gaps."""
        spans = [line.split() for line in locations.read_line(str(self._pauses)).splitlines()]
        return [(float(s[0]), float(s[1]) if s[1:] else float("inf")) for s in spans if s]

    def _recover(self) -> None:
        # We hold the lock, so any lock of git's is that of a killed process.
        for pattern in ("*.lock", "refs/heads/*.lock"):
            for stale in (self.path / ".git").glob(pattern):
                stale.unlink()
        if not (self.path / ".git" / "index").exists():
            git(self.path, "init", "--quiet", "--template=", "--initial-branch=main")
            if not self._journal.exists():
                self._begin(self._first_pages(), "Start the wiki")
        if self._journal.exists():
            self._finish()

    def _first_pages(self) -> dict[str, str | None]:
        pages: dict[str, str | None] = {
            ".gitignore": "/*\n.*.tmp\n" + "".join(f"!/{n}\n" for n in (".gitignore", *VERSIONED))
        }
        for page in Path(locations.plugin_root(), "wiki").glob("*.md"):
            if not (self.path / "wiki" / page.name).exists():
                pages[f"wiki/{page.name}"] = page.read_text(encoding="utf-8")
        return pages

    def _begin(self, changes: dict[str, str | None], message: str) -> None:
        """Once the journal is on disk the change has happened: anyone can finish it."""
        journal = {"version": 1, "message": message, "changes": changes}
        locations.replace_file(str(self._journal), orjson.dumps(journal))

    def _finish(self) -> None:
        journal = orjson.loads(self._journal.read_bytes())
        for name, text in journal["changes"].items():
            file = self.path / name
            if text is not None:
                locations.replace_file(str(file), text.encode())
                continue
            file.unlink(missing_ok=True)
            with suppress(OSError):
                file.parent.rmdir()
        self._commit_disk(journal["message"])
        self._journal.unlink()

    def _commit_disk(self, message: str) -> None:
        if git(self.path, "status", "--porcelain"):
            git(self.path, "add", "--all")
            git(self.path, "commit", "--quiet", "--allow-empty", "--message", message)


def is_frozen(project: Project) -> bool:
    return _marker(project).exists()


def set_frozen(project: Project, frozen: bool) -> None:
    # Under the lock, a change that has passed `ensure_thawed` is committed before the freeze.
    with project.locked():
        if frozen:
            _marker(project).touch()
        else:
            _marker(project).unlink(missing_ok=True)


def ensure_thawed(project: Project) -> None:
    if is_frozen(project):
        raise HardwonError(
            "This project's memory is frozen, so nothing was changed. Run `hardwon thaw` first."
        )


def _marker(project: Project) -> Path:
    return project.path / "frozen"
