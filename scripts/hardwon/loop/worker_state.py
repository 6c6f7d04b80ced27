"""What the worker is doing, and how long it keeps away from an endpoint that failed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import orjson
from filelock import FileLock

from hardwon.base import worker_locks
from hardwon.base.locations import replace_file
from hardwon.errors import HardwonError
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces import cache

_FIRST_BACK_OFF_SECONDS = 5 * 60
_LONGEST_BACK_OFF_SECONDS = 12 * 3600
_SET_ASIDE_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class BackOff:
    version: int = 1
    failures: int = 0
    until: float = 0

    @classmethod
    def read(cls, home: Home) -> "BackOff":
        try:
            stored = orjson.loads((home.path / "back-off.json").read_bytes())
            return cls(failures=int(stored["failures"]), until=float(stored["until"]))
        except (FileNotFoundError, ValueError, LookupError, TypeError):
            return cls()

    @classmethod
    def extend(cls, home: Home) -> None:
        failures = cls.read(home).failures
        seconds = min(_FIRST_BACK_OFF_SECONDS * 2 ** min(failures, 10), _LONGEST_BACK_OFF_SECONDS)
        state = cls(failures=failures + 1, until=time.time() + seconds)
        replace_file(str(home.path / "back-off.json"), orjson.dumps(state))

    @staticmethod
    def clear(home: Home) -> None:
        (home.path / "back-off.json").unlink(missing_ok=True)

    @property
    def active(self) -> bool:
        return self.until > time.time()


def set_aside(project: Project) -> set[str]:
    """The mistakes and messages that the worker passes over for now. They stay unread."""
    until = cache.load(project.cache / "set-aside")
    return {key for key in until if until[key] > time.time()}


def put_aside(project: Project, keys: list[str]) -> None:
    """One case that a model will not answer must not hold up all the others."""
    path = project.cache / "set-aside"
    cache.save(path, cache.load(path) | dict.fromkeys(keys, time.time() + _SET_ASIDE_SECONDS))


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
