"""What the worker is doing, and how long it keeps away from an endpoint that failed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import orjson
from filelock import FileLock

from hardwon.disk import worker_locks
from hardwon.disk.locations import replace_file
from hardwon.errors import HardwonError
from hardwon.model.sign_in import sign_in
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.settings import RoleSettings

_FIRST_BACK_OFF_SECONDS = 5 * 60
_LONGEST_BACK_OFF_SECONDS = 12 * 3600


class BackOff:
    """For all projects that sign in as this one does. Other accounts are not held up."""

    def __init__(self, home: Home, project: Project) -> None:
        own = sign_in(RoleSettings(), project.root).project
        self._file = home.path / "back-off" / f"{worker_locks.sign_in()}{own}.json"
        self.failures, self.until = 0, 0.0
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            stored = orjson.loads(self._file.read_bytes())
            self.failures, self.until = int(stored["failures"]), float(stored["until"])

    def extend(self) -> None:
        seconds = _FIRST_BACK_OFF_SECONDS * 2 ** min(self.failures, 10)
        until = time.time() + min(seconds, _LONGEST_BACK_OFF_SECONDS)
        state = {"version": 1, "failures": self.failures + 1, "until": until}
        replace_file(str(self._file), orjson.dumps(state))

    def clear(self) -> None:
        self._file.unlink(missing_ok=True)

    @property
    def active(self) -> bool:
        return self.until > time.time()


class Busy(HardwonError):
    """Another process is learning."""


@contextmanager
def learning(home: Home) -> Iterator[None]:
    """Only one process learns at a time, over all projects."""
    lock = FileLock(home.path / "learning.lock", timeout=10)
    try:
        lock.acquire()
    except TimeoutError as error:
        raise Busy("Hardwon is learning right now. Try again when it has finished.") from error
    try:
        yield
    finally:
        lock.release()


def is_learning(home: Home) -> bool:
    return worker_locks.is_running(str(home.path / "learning.lock"))
