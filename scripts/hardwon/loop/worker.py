"""The background worker. Hooks start it; it waits for quiet, learns, and exits."""

import os
import time
from collections.abc import Callable
from functools import partial
from itertools import product

from filelock import FileLock, Timeout

from hardwon import errorlog
from hardwon.disk import locations, worker_locks
from hardwon.errors import (
    HardwonError,
    ModelUnavailable,
    OtherAccount,
    OtherSignIn,
    UnusableReply,
    Yielded,
)
from hardwon.live.index_file import index_is_missing
from hardwon.loop.learn import STEPS, Learning, obstacles
from hardwon.loop.publish import publish
from hardwon.loop.worker_state import BackOff, Busy, learning
from hardwon.store.home import Home
from hardwon.store.news import tell_once
from hardwon.store.project import Project
from hardwon.traces.importer import complete_sessions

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


def _is_replaced() -> bool:
    """An update removes this version's folder, and with it the code that is not loaded yet."""
    return not os.path.exists(__file__)


def _due(home: Home) -> list[Project]:
    if _is_replaced():
        return []  # They stay due, for the worker that the new version starts.
    return [project for project in home.projects() if worker_locks.is_due(str(project.path))]


def _work_on(home: Home, projects: list[Project]) -> None:
    for project in projects:
        for free_step in (complete_sessions, partial(_notice_model, home), publish):
            _attempt(partial(free_step, project))
    for project in home.projects():  # Until one has an index, every start asks Python about it.
        if index_is_missing(str(project.path)):
            _attempt(partial(publish, project))
    quiet_since = _wait_for_quiet(home)
    # Meanwhile other projects may have come due, and one of these may have gone to another worker.
    projects = _due(home)
    for project in projects:
        (project.path / locations.DUE).unlink(missing_ok=True)

    def must_stop(project: Project) -> bool:
        is_busy = home.last_activity() != quiet_since
        return is_busy or _is_replaced() or bool(obstacles(home, project))

    runs = [Learning(home, project, True, partial(must_stop, project)) for project in projects]
    try:
        # Every project's rounds come before any replays, which would use up the budget.
        for step, run in product(STEPS, runs):
            _attempt(partial(_take, step, run))
    except (Yielded, Busy):
        for project in projects:
            if not (project.path / locations.DUE).exists():
                worker_locks.mark_due(str(project.path))
        time.sleep(_POLL_SECONDS)


def _wait_for_quiet(home: Home) -> float:
    """The time of the last activity, once it is long enough ago. With no consent, at once."""
    while not _is_replaced():
        settings, activity = home.settings(), home.last_activity()
        # A clock that was set back must not keep the worker waiting.
        waited = abs(time.time() - activity)
        if not settings.learn or waited >= settings.idle_minutes * 60:
            return activity
        time.sleep(min(max(settings.idle_minutes, _POLL_SECONDS), 5))
    return 0


def _notice_model(home: Home, project: Project) -> None:
    # With no lesson there is nothing to tell, and the worker stays quick to start.
    if any(project.path.glob("proposals/*.json")):
        from hardwon.ageing.model_change import notice_change

        notice_change(home, project)


def _take(step: Callable[[Learning], None], run: Learning) -> None:
    home, project = run.home, run.project
    if step is Learning.catch_up:
        step(run)
        publish(project)
    elif step is Learning.keep_house:
        # About daily, with or without consent.
        marker = project.cache / "kept-house"
        age = abs(time.time() - marker.stat().st_mtime) if marker.exists() else float("inf")
        is_left_alone = {"paused", "excluded"}.intersection(obstacles(home, project))
        if age >= _HOUSEKEEPING_SECONDS and not is_left_alone:
            with learning(home):
                locations.replace_file(str(marker), b"")
                step(run)
            publish(project)
    elif not (obstacles(home, project) or BackOff(home, project).active):
        try:
            with learning(home):
                step(run)
        except (ModelUnavailable, UnusableReply) as error:
            if not isinstance(error, OtherSignIn):
                BackOff(home, project).extend()
            if isinstance(error, OtherAccount):
                tell_once(project, str(error))
            raise
        finally:
            publish(project)
        if run.runner.tokens:
            BackOff(home, project).clear()


def _attempt(step: Callable[[], object]) -> None:
    """One project's trouble is logged for `status`, and stops no other project."""
    try:
        step()
    except (Yielded, Busy):
        raise
    except HardwonError as error:
        errorlog.log("worker", str(error))
    except Exception as error:
        if _is_replaced():
            raise Yielded("Hardwon was updated.") from error
        errorlog.log_exception("worker")
