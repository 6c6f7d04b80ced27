"""The background worker. Hooks start it; it waits for quiet, learns, and exits."""

import time
from collections.abc import Callable
from functools import partial

from filelock import FileLock, Timeout

from hardwon.base import errorlog, locations, worker_locks
from hardwon.errors import HardwonError, ModelUnavailable, UnusableReply, Yielded
from hardwon.loop.publish import publish
from hardwon.loop.worker_state import BackOff, Busy, learning
from hardwon.store.freezing import is_frozen
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces.importer import complete_sessions
from hardwon.upkeep.catch_up import catch_up

_POLL_SECONDS = 0.5
_HOUSEKEEPING_SECONDS = 20 * 3600


def work(home: Home) -> None:
    # A hook that finds the lock taken starts no worker, so look again after letting go of it.
    while _due(home):
        try:
            with FileLock(worker_locks.lock_path(str(home.path)), timeout=0.2):
                while due := _due(home):
                    _work_on(home, due)
        except Timeout:
            return


def _due(home: Home) -> list[Project]:
    return [project for project in home.projects() if worker_locks.is_due(str(project.path))]


def _work_on(home: Home, projects: list[Project]) -> None:
    for project in projects:
        _attempt(project, complete_sessions)
        _attempt(project, lambda p: _notice_model(home, p))
        _attempt(project, publish)
    quiet_since = _wait_for_quiet(home)
    # Meanwhile other projects may have come due, and one of these may have gone to another worker.
    projects = _due(home)
    for project in projects:
        (project.path / locations.DUE).unlink(missing_ok=True)
    try:
        for project in projects:
            _attempt(project, catch_up)
            _attempt(project, lambda p: _keep_house(home, p))
        # Every project's rounds come before any replays, which would use up the budget.
        for testing in (False, True):
            for project in projects:
                _attempt(project, partial(_learn, home, quiet_since, testing))
    except (Yielded, Busy):
        for project in projects:
            if not (project.path / locations.DUE).exists():
                worker_locks.mark_due(str(project.path))
        time.sleep(_POLL_SECONDS)


def _wait_for_quiet(home: Home) -> float:
    """The time of the last activity, once it is long enough ago. With no consent, at once."""
    while True:
        settings, activity = home.settings(), home.last_activity()
        # A clock that was set back must not keep the worker waiting.
        waited = abs(time.time() - activity)
        if not settings.learn or waited >= settings.idle_minutes * 60:
            return activity
        time.sleep(min(max(settings.idle_minutes, _POLL_SECONDS), 5))


def _notice_model(home: Home, project: Project) -> None:
    # With no lesson there is nothing to tell, and the worker stays quick to start.
    if any(project.path.glob("proposals/*.json")):
        from hardwon.upkeep.model_change import notice_change

        notice_change(home, project)


def _keep_house(home: Home, project: Project) -> None:
    """About daily, with or without consent."""
    marker = project.cache / "kept-house"
    age = abs(time.time() - marker.stat().st_mtime) if marker.exists() else float("inf")
    excluded = locations.is_excluded(str(home.path), str(project.root))
    if age < _HOUSEKEEPING_SECONDS or project.paused or excluded:
        return
    from hardwon.upkeep.housekeeping import keep_house

    with learning(home):
        locations.replace_file(str(marker), b"")
        keep_house(project)
    publish(project)


def _learn(home: Home, quiet_since: float, testing: bool, project: Project) -> None:
    def may_learn() -> bool:
        excluded = locations.is_excluded(str(home.path), str(project.root))
        return home.settings().learn and not (project.paused or is_frozen(project) or excluded)

    if not may_learn() or BackOff.read(home).active:
        return

    # The SDK takes a second to import, which a worker with no consent never needs.
    from hardwon.loop.learn import test_lessons, write_lessons
    from hardwon.model.runner import Runner

    runner = Runner(
        home, project.name, lambda: home.last_activity() != quiet_since or not may_learn()
    )
    try:
        with learning(home):
            (test_lessons if testing else write_lessons)(runner, project)
    except (ModelUnavailable, UnusableReply):
        BackOff.extend(home)
        raise
    finally:
        publish(project)
    if runner.tokens:
        BackOff.clear(home)


def _attempt(project: Project, step: Callable[[Project], object]) -> None:
    """One project's trouble is logged for `status`, and stops no other project."""
    try:
        step(project)
    except (Yielded, Busy):
        raise
    except HardwonError as error:
        errorlog.log("worker", str(error))
    except Exception:
        errorlog.log_exception("worker")
