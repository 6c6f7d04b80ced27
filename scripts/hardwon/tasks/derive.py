"""Where tasks come from: the user's sessions, and the user. Nothing here calls a model."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from zlib import crc32

from hardwon.base import locations, snapshots
from hardwon.errors import HardwonError, ModelUnavailable, Yielded
from hardwon.mistakes.mistake import Mistake, Success
from hardwon.mistakes.survey import SessionSummary, Survey, read_survey
from hardwon.sandbox import working_copy
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.self_test import run_check, sandbox_fault
from hardwon.sandbox.workspace import Check, Start
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.trees import snapshot_lock
from hardwon.tasks.checks import TEST_FILES, named_files, require_red
from hardwon.tasks.objections import pinned_down
from hardwon.tasks.outcomes import make_outcome_task
from hardwon.tasks.probes import NO_SINGLE_CALL, Confined, make_probe
from hardwon.tasks.task import (
    Derivation,
    Examined,
    Task,
    Unusable,
    examined_path,
    read_record,
    read_tasks,
    remove_task,
    task_path,
    write_record,
    write_task,
)
from hardwon.traces.episodes import Episode, episodes
from hardwon.traces.raw_files import trace_files
from hardwon.traces.trace import read_trace

# Verifying one runs the project's tests twice, and a verdict has room for few.
MAX_OUTCOME_TASKS = 8


@dataclass(frozen=True)
class Derived:
    made: list[Task]
    waiting: int  # Candidates that are left for the next call.
    fault: str = ""  # Why none can be verified now.


@dataclass(frozen=True)
class Added:
    task: Task
    output: str  # Of its check, which is red.
    fault: str  # Why the check has not been run, if so.


@dataclass(frozen=True)
class _Candidate:
    """Something in an episode that may make a task."""

    session: SessionSummary
    episode: str
    source: Mistake | Success
    made: Sequence[Mistake] = ()  # For a success, the mistakes on the way to it.

    @property
    def mistake_id(self) -> str:
        return self.source.id if isinstance(self.source, Mistake) else ""

    @property
    def name(self) -> str:
        kind = "probe" if isinstance(self.source, Mistake) else "outcome"
        key = crc32(f"{self.episode} {self.mistake_id}".encode())
        return f"{kind}-{self.session.id[:8]}-{key:08x}"


def derive_tasks(
    project: Project,
    should_yield: Callable[[], bool] = lambda: False,
    *,
    seconds: float = 120,
    retry: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Derived:
    """Make and verify the tasks that new episodes allow. None is begun after `seconds`.

    Raises Yielded when told to yield, with the finished work kept.
    """
    deadline = time.monotonic() + seconds
    tasks = read_tasks(project.files())
    # A probe keeps its name when its mistake gets another id, and is not made twice.
    probed = {(t.episode, id) for t in tasks if t.kind == "probe" for id in t.mistakes}
    candidates = [
        candidate
        for candidate, earlier in _candidates(project, read_survey(project))
        if (candidate.episode, candidate.mistake_id) not in probed
        and (not earlier or (retry and earlier.reason))
    ]
    if not candidates:
        return Derived([], 0)
    why_no_sandbox = cache(sandbox_fault)
    episodes_of = lru_cache(4)(lambda session: episodes(read_trace(project, session)))
    results: list[tuple[_Candidate, Task | str]] = []

    def run(start: Start, check: Check) -> CheckResult:
        if fault := why_no_sandbox():
            raise ModelUnavailable(fault)
        return run_check(project, start, check, should_yield)

    fault = ""
    with snapshot_lock(project):
        try:
            for number, candidate in enumerate(candidates):
                if should_yield():
                    raise Yielded("Stopped, because you started working again.")
                if number and time.monotonic() > deadline:
                    break
                on_progress(number, len(candidates))
                try:
                    session = episodes_of(candidate.session.id)
                    tasks.append(_make(project, candidate, session, tasks, run))
                    results.append((candidate, tasks[-1]))
                except Yielded:
                    raise
                except ModelUnavailable as error:  # The machine's fault, so it is tried again.
                    fault = str(error)
                except HardwonError as error:
                    results.append((candidate, str(error)))
        finally:
            _store(project, results)
    made = [result for _, result in results if isinstance(result, Task)]
    return Derived(made, len(candidates) - len(results), fault)


def dropped(project: Project) -> dict[str, str]:
    """For each episode that has made no task, by its ref, the reason."""
    survey = read_survey(project)
    plain = "It has no mistake, and it does not end with an edit followed by a passing check"
    reasons = {ref: plain for session in survey.sessions.values() for ref in session.episodes}
    for mistake in sorted(survey.mistakes, key=lambda mistake: not mistake.noise):
        reasons[mistake.episode] = _passed_over(mistake)
    for id in _left_out(project, survey):
        why = "The session ran without a user, and `learn_from_headless` is off"
        reasons |= dict.fromkeys(survey.sessions[id].episodes, why)
    for candidate, earlier in reversed(_candidates(project, survey)):
        why = earlier.reason if earlier else "Hardwon has not tried to make a task from it yet"
        reasons[candidate.episode] = why or "A task was made from it, and removed later"
    used = {task.episode for task in read_tasks(project.files())}
    return {episode: reason for episode, reason in reasons.items() if episode not in used}


def add_task(
    project: Project,
    folder: Path,
    name: str,
    prompt: str,
    command: str,
    *,
    protect: Sequence[str] = (),
    editable: Sequence[str] = (),
    setup: str = "",
    replace: bool = False,
) -> Added:
    """Store a task on the working tree as it is now."""
    if not replace and project.files().read(task_path(name)) is not None:
        raise HardwonError(f"There is a task '{name}' already. Use another name, or --replace.")
    with snapshot_lock(project):
        start = _start_here(project, folder, setup)
        check = _own_check(project, start, command, protect, editable)
        output = ""
        if not (fault := sandbox_fault()):
            require_red(start, check, result := run_check(project, start, check))
            output = result.output
        task = Task(name=name, prompt=prompt, start=start, check=check, at=time.time())
        with project.change(f"Add the task {name}") as files:
            remove_task(project, files, name)
            write_task(project, files, task)
    return Added(task, output, fault)


def _own_check(
    project: Project, start: Start, command: str, protect: Sequence[str], editable: Sequence[str]
) -> Check:
    def from_top(path: str) -> str:
        inner = os.path.relpath(os.path.join(start.worktree, start.subfolder, path), start.worktree)
        if inner.split("/")[0] == "..":
            raise HardwonError(f"'{path}' is outside {start.worktree}. Name a path inside it.")
        return f"./{inner}"

    files = working_copy.read_snapshot(project.snapshots, start.tree)
    named = named_files(command, start.subfolder, files)
    spared = [from_top(path) for path in editable]
    protected = [*TEST_FILES, *(path for path in named if path not in spared)]
    # A bare name or glob applies at any depth. A path is read from where the user is.
    protected += [from_top(path) if "/" in path else path for path in protect]
    return Check(command=command, protected=protected, editable=spared)


def _start_here(project: Project, folder: Path, setup: str) -> Start:
    worktree = locations.find_worktree(str(folder))
    if worktree is None:
        raise HardwonError(
            f"{folder} is not in a git repository, so its files cannot be saved for a replay. "
            "Run `git init` there first."
        )
    try:
        tree = snapshots.take(project.snapshots, worktree)
    except snapshots.Skipped as reason:
        raise HardwonError(
            f"{worktree} cannot be saved for a replay: {reason}. "
            "Put generated files and data in .gitignore."
        ) from reason
    subfolder = os.path.relpath(folder, worktree) if str(folder) != worktree else ""
    head = snapshots.head(worktree)
    return Start(tree=tree, worktree=worktree, subfolder=subfolder, head=head, setup=setup)


def _left_out(project: Project, survey: Survey) -> set[str]:
    wanted = Home(project.path.parents[1]).settings().learn_from_headless
    return {id for id, session in survey.sessions.items() if session.headless and not wanted}


def _candidates(project: Project, survey: Survey) -> list[tuple[_Candidate, Derivation | None]]:
    """Each with what came of an earlier attempt at it, if that still holds.

    Probes come first: of what the user said, then of what recurs most. Only a mistake's first
    occurrence in a session counts, since a repeat would be told its own fix.
    """
    first: dict[tuple[str, str], Mistake] = {}
    detected = [m for group in survey.groups() for m in group.occurrences if m.detector]
    for mistake in (*pinned_down(project, survey.mistakes), *detected):
        first.setdefault((mistake.session, mistake.id), mistake)
    found = [_Candidate(survey.sessions[m.session], m.episode, m) for m in first.values()]
    made: dict[str, list[Mistake]] = defaultdict(list)
    for mistake in survey.mistakes:
        made[mistake.episode] += [] if mistake.noise else [mistake]
    found += [
        _Candidate(survey.sessions[s.session], s.ref, s, made[s.ref])
        for s in survey.successes[::-1]
    ]
    files, left_out = project.files(), _left_out(project, survey)
    examined = cache(lambda session: read_record(files, examined_path(session), Examined))

    def earlier(candidate: _Candidate) -> Derivation | None:
        result = examined(candidate.session.id).findings.get(candidate.name)
        return result if result and result.as_of in (0, candidate.session.ended_at) else None

    return [(c, earlier(c)) for c in found if c.session.id not in left_out]


def _passed_over(mistake: Mistake) -> str:
    if mistake.noise:
        return f"Its errors are of a kind that the agent cannot learn from: {mistake.noise}"
    if mistake.detector:
        return "The session made the same mistake earlier, and only the first time is replayed"
    return NO_SINGLE_CALL


def _make(
    project: Project,
    candidate: _Candidate,
    session: list[Episode],
    tasks: list[Task],
    run: Confined,
) -> Task:
    name, source = candidate.name, candidate.source
    if candidate.episode not in (episode.ref for episode in session):
        raise Unusable("The session's record changed while the task was being made")
    if isinstance(source, Mistake):
        return make_probe(project, name, source, session, run)
    newer = [t for t in tasks if t.kind == "outcome" and t.session and t.at > source.at]
    if len(newer) >= MAX_OUTCOME_TASKS:
        raise Unusable(f"There are {MAX_OUTCOME_TASKS} newer outcome tasks, and no more are needed")
    return make_outcome_task(project, name, source, list(candidate.made), session, run)


def _store(project: Project, results: list[tuple[_Candidate, Task | str]]) -> None:
    with project.change("Make tasks from sessions") as files:
        for candidate, result in results:
            session = candidate.session
            if not trace_files(project, session.id):
                continue  # It was forgotten after the candidates were listed.
            examined = read_record(files, examined_path(session.id), Examined)
            if isinstance(result, Task):
                write_task(project, files, result)
                examined.findings[candidate.name] = Derivation()
            else:
                # What a session's last episode lacks may yet be recorded.
                as_of = session.ended_at if candidate.episode == session.episodes[-1] else 0
                examined.findings[candidate.name] = Derivation(reason=result, as_of=as_of)
            write_record(files, examined_path(session.id), examined)
