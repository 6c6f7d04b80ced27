"""The background worker. Hooks start it; it waits for quiet, learns, and exits."""

import time
from collections.abc import Callable
from contextlib import suppress

from filelock import FileLock, Timeout

from hardwon.errors import CannotSpend, HardwonError, ModelUnavailable, UnusableReply, Yielded
from hardwon.live import errorlog, layout
from hardwon.loop.state import BackOff, Busy, learning
from hardwon.loop.upkeep import publish
from hardwon.memory.freezing import is_frozen
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces.importer import complete_sessions

_POLL_SECONDS = 0.5
_HOUSEKEEPING_SECONDS = 20 * 3600


def work(home: Home) -> None:
    # A hook that finds the lock taken starts no worker, so look again after letting go of it.
    while _due(home):
        try:
            with FileLock(home.path / layout.WORKER_LOCK, timeout=0.2):
                while due := _due(home):
                    _work_on(home, due)
        except Timeout:
            return


def _due(home: Home) -> list[Project]:
    return [project for project in home.projects() if (project.path / layout.DUE).exists()]


def _work_on(home: Home, projects: list[Project]) -> None:
    for project in projects:
        _attempt(project, complete_sessions)
        _attempt(project, lambda p: _notice_model(home, p))
        _attempt(project, publish)
    quiet_since = _wait_for_quiet(home)
    for project in projects:
        marker = project.path / layout.DUE
        marker.unlink(missing_ok=True)
        try:
            _attempt(project, lambda p: _keep_house(home, p))
            _attempt(project, lambda p: _tend(home, p, quiet_since))
        except (Yielded, Busy):
            layout.touch(str(marker))
            time.sleep(_POLL_SECONDS)
            return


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
        from hardwon.loop.model_change import notice_change

        notice_change(home, project)


def _keep_house(home: Home, project: Project) -> None:
    """About daily, with or without consent."""
    marker = project.cache / "kept-house"
    age = abs(time.time() - marker.stat().st_mtime) if marker.exists() else float("inf")
    excluded = layout.is_excluded(str(home.path), str(project.root))
    if age < _HOUSEKEEPING_SECONDS or project.paused or excluded:
        return
    from hardwon.loop.housekeeping import keep_house

    with learning(home):
        layout.replace_file(str(marker), b"")
        keep_house(project)
    publish(project)


def _tend(home: Home, project: Project, quiet_since: float) -> None:
    def may_learn() -> bool:
        excluded = layout.is_excluded(str(home.path), str(project.root))
        return home.settings().learn and not (project.paused or is_frozen(project) or excluded)

    complete_sessions(project)
    if not may_learn() or BackOff.read(home).active:
        return

    # The SDK takes a second to import, which a worker with no consent never needs.
    from hardwon.loop.learning import learn_unattended
    from hardwon.model.runs import Runner

    runner = Runner(
        home, project.name, lambda: home.last_activity() != quiet_since or not may_learn()
    )
    try:
        with learning(home), suppress(CannotSpend):
            learn_unattended(runner, project)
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
