"""Slow work that a hook starts and the host does not wait for: snapshots, set-up, the worker."""

from __future__ import annotations

import os

from hardwon import hosts
from hardwon.disk import locations, worker_locks
from hardwon.live.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_REFRESH_SECONDS = 5


def at_start(session: Session) -> None:
    ensure_index(session)
    # The first snapshot of a large tree takes seconds; the one before the prompt then does not.
    detach(lambda: _mark_projects(session), lambda: _warm_snapshots(session), build_environment)


def at_prompt(session: Session) -> None:
    if _is_watched(session):
        detach(lambda: _snapshot(session, "before"), lambda: _sync(session))


def at_stop(session: Session) -> None:
    if _is_watched(session):
        worker_locks.mark_due(session.project)
        detach(lambda: _snapshot(session, "after"), lambda: _sync(session), _become_worker)


def at_end(session: Session) -> None:
    if _is_watched(session):
        worker_locks.mark_due(session.project)
        detach(lambda: _sync(session), _become_worker)


def detach(*steps: Callable[[], object]) -> None:
    """Run `steps` in a child that outlives the hook and holds none of the host's pipes."""
    if os.fork():
        return
    try:
        os.setsid()
        os.chdir("/")
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(nowhere, stream)
        os.closerange(3, 256)
        for step in steps:
            try:
                step()
            except Exception:
                from hardwon import errorlog

                errorlog.log_exception("background")
    finally:
        os._exit(0)


def build_environment() -> str | None:
    from hardwon.python_setup import interpreter

    return interpreter.ready_python() or interpreter.build()


def _is_watched(session: Session) -> bool:
    return session.is_recorded and not session.is_replay and os.path.isdir(session.project)


def _can_be_replayed(session: Session) -> bool:
    """Snapshots serve only replays, and those run Claude."""
    return session.hook.host == hosts.CLAUDE_CODE


def _become_worker() -> None:
    from hardwon.python_setup import interpreter

    python = (
        None
        if worker_locks.is_running(worker_locks.lock_path(locations.home()))
        else build_environment()
    )
    if python:
        os.nice(10)
        command = interpreter.command(python, "worker")
        os.execvp(command[0], command)


def _snapshot(session: Session, when: str) -> None:
    from hardwon.snapshots import snapshots

    if not _can_be_replayed(session):
        return
    prompt = session.hook.prompt_id
    worktree = locations.find_worktree(session.start_folder)
    # After `EnterWorktree`, only the payload's folder tells where the work is.
    entered = locations.find_worktree(session.cwd or session.start_folder) or ""
    if not entered.startswith(f"{worktree}/{locations.ENTERED_WORKTREES}/"):
        entered = ""
    taken = {"prompt": prompt, "when": when, "worktree": entered}
    try:
        worktree = entered or worktree
        head = snapshots.head(worktree) if worktree else ""
        name = f"{locations.safe_name(session.id)}/{locations.safe_name(prompt)}-{when}"
        tree = _take(session, worktree, f"refs/sessions/{name}")
        session.record("snapshot", "", **taken, tree=tree, head=head)
    except snapshots.Skipped as reason:
        session.record("snapshot", "", **taken, skipped=str(reason))


def _warm_snapshots(session: Session) -> None:
    from hardwon.snapshots import snapshots

    worktree = locations.find_worktree(session.start_folder)
    if worktree and _is_watched(session) and _can_be_replayed(session):
        try:
            _take(session, worktree)
        except snapshots.Skipped:
            pass  # The snapshot of the first prompt records the reason.


def _take(session: Session, worktree: str | None, ref: str = "") -> str:
    """Take a snapshot, and leave word for `status` of why none could be."""
    from hardwon.snapshots import snapshots

    off = os.path.join(session.project, locations.SNAPSHOTS_OFF)
    try:
        if worktree is None:
            raise snapshots.Skipped("the folder is not a git repository")
        tree = snapshots.take_in_session(session.project, worktree, ref)
    except snapshots.Skipped as reason:
        locations.replace_file(off, os.fsencode(str(reason)), sync=False)
        raise
    locations.remove_file(off)
    return tree


def _mark_projects(session: Session) -> None:
    """Keep the marks fresh, and tell of a project whose move there are no marks to follow."""
    from hardwon.live.index_file import MEMORY
    from hardwon.projects import moves

    _mark(session)
    news = os.path.join(session.project, locations.NEWS)
    for project, root in moves.remember_all(session.home).items():
        told = os.path.join(project, locations.TOLD_LOST)
        matters = any(os.path.exists(os.path.join(project, n)) for n in (locations.PAUSED, *MEMORY))
        if matters and _is_watched(session) and not any(map(os.path.exists, (told, news))):
            line = (
                f"Hardwon cannot find {root}, so its rules and any pause apply nowhere. If you "
                f"moved it, write its new path into {project}/root and run /hardwon:status there."
            )
            locations.replace_file(news, os.fsencode(f"attended\n{line}"))
            locations.replace_file(told, b"")


def _mark(session: Session) -> None:
    from hardwon.projects import moves

    if moves.is_at(session.home, session.root, session.project):
        moves.remember(session.home, session.root, session.project, sync=True)


def _sync(session: Session) -> None:
    """Put on the disk what hooks wrote while the host waited."""
    locations.sync_file(locations.trace_path(session.project, session.id))
    locations.sync_file(os.path.join(session.project, locations.ROOT))
    locations.sync_file(session.project)
    _mark(session)


def _lacks_personal_rules(session: Session) -> bool:
    """In a project that is new since the user made one."""
    if not session.is_recorded or os.path.exists(
        os.path.join(session.project, locations.PERSONAL_STAMP)
    ):
        return False
    folder = os.path.join(session.home, locations.PERSONAL)
    return os.path.isdir(folder) and any(name.endswith(".md") for name in os.listdir(folder))


def ensure_index(session: Session) -> None:
    """The one thing worth waiting for: with its cache deleted, a session would get no rules."""
    from hardwon.live.index_file import index_is_missing

    def is_due() -> bool:
        return _lacks_personal_rules(session) or index_is_missing(session.project)

    if not is_due():
        return
    import fcntl
    import subprocess

    from hardwon.live.fence import unmarked
    from hardwon.python_setup import interpreter

    if python := interpreter.ready_python():
        command = interpreter.command(python, "skills", "--json", "--project", session.start_folder)
        # One of a start's hooks builds it, and the others wait.
        with open(os.path.join(session.home, "index.lock"), "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if is_due():
                subprocess.run(
                    command, env=unmarked(), capture_output=True, timeout=_REFRESH_SECONDS
                )
