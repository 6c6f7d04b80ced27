"""Where tasks come from: the user's sessions, and the user. Nothing here calls a model."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from zlib import crc32

from hardwon.base import locations, snapshots
from hardwon.errors import HardwonError, ModelUnavailable, Yielded
from hardwon.mistakes.mistake import Mistake, Success
from hardwon.mistakes.session_summary import SessionSummary
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.sandbox import working_copy
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.self_test import run_check, sandbox_fault
from hardwon.sandbox.workspace import Check, Start
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.tasks.checks import TEST_FILES, named_files, require_red
from hardwon.tasks.objections import pinned_down
from hardwon.tasks.outcomes import make_outcome_task
from hardwon.tasks.probes import Confined, make_probe
from hardwon.tasks.task import (
    Derivation,
    Examined,
    Task,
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
class _Lead:
    """Something in an episode that may make a task."""

    session: SessionSummary
    episode: str
    source: Mistake | Success
    made: Sequence[Mistake] = ()  # For a success, the mistakes on the way to it.

    @property
    def name(self) -> str:
        is_probe = isinstance(self.source, Mistake)
        key = crc32(f"{self.episode} {getattr(self.source, 'id', '')}".encode())
        return f"{'probe' if is_probe else 'outcome'}-{self.session.id[:8]}-{key:08x}"

    def finding(self, examined: Examined) -> Derivation | None:
        found = examined.findings.get(self.name)
        return found if found and found.as_of in (0, self.session.ended_at) else None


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
    files = project.files()
    examined = cache(lambda session: read_record(files, examined_path(session), Examined))
    tasks = read_tasks(files)
    # A probe keeps its name when its mistake gets another id, and is not made twice.
    probed = {(t.episode, id) for t in tasks if t.kind == "probe" for id in t.mistakes}
    leads = [
        lead
        for lead in _leads(project, read_survey(project), _learns_from_headless(project))
        if (lead.episode, getattr(lead.source, "id", "")) not in probed
        and (not (found := lead.finding(examined(lead.session.id))) or (retry and found.reason))
    ]
    if not leads:
        return Derived([], 0)
    proved = cache(sandbox_fault)
    read = lru_cache(4)(lambda session: episodes(read_trace(project, session)))
    results: list[tuple[_Lead, Task | str]] = []

    def run(start: Start, check: Check) -> CheckResult:
        if fault := proved():
            raise ModelUnavailable(fault)
        return run_check(project, start, check, should_yield)

    fault = ""
    try:
        for number, lead in enumerate(leads):
            if should_yield():
                raise Yielded("Stopped, because you started working again.")
            if number and time.monotonic() > deadline:
                break
            on_progress(number, len(leads))
            try:
                tasks.append(_make(project, lead, read(lead.session.id), tasks, run))
                results.append((lead, tasks[-1]))
            except Yielded:
                raise
            except ModelUnavailable as error:  # The machine's fault, so it is tried again.
                fault = str(error)
            except HardwonError as error:
                results.append((lead, str(error)))
    finally:
        _store(project, results)
    made = [result for _, result in results if isinstance(result, Task)]
    return Derived(made, len(leads) - len(results), fault)


def dropped(project: Project) -> dict[str, str]:
    """For each episode that has made no task, by its ref, the reason."""
    files, survey, headless = project.files(), read_survey(project), _learns_from_headless(project)
    reasons: dict[str, str] = {}
    for session in survey.sessions.values():
        plain = "It has no mistake, and does not end on a green check after an edit"
        reasons |= dict.fromkeys(session.episodes, plain)
    for mistake in sorted(survey.mistakes, key=lambda mistake: not mistake.noise):
        reasons[mistake.episode] = _passed_over(mistake)
    for session in survey.sessions.values():
        if session.headless and not headless:
            unlearned = "The session is headless, and `learn_from_headless` is off"
            reasons |= dict.fromkeys(session.episodes, unlearned)
    examined = cache(lambda session: read_record(files, examined_path(session), Examined))
    for lead in reversed(_leads(project, survey, headless)):
        found = lead.finding(examined(lead.session.id)) or Derivation(
            reason="It is not verified yet"
        )
        reasons[lead.episode] = found.reason or "Its task was removed"
    used = {task.episode for task in read_tasks(files)}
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
    start = _start_here(project, folder, setup)

    def from_top(path: str) -> str:
        inner = os.path.relpath(os.path.join(folder, path), start.worktree)
        if inner.split("/")[0] == "..":
            raise HardwonError(f"'{path}' is outside {start.worktree}. Name a path inside it.")
        return f"./{inner}"

    files = working_copy.read_snapshot(project.snapshots, start.tree)
    named = named_files(command, start.subfolder, files)
    spared = [from_top(path) for path in editable]
    protected = [*TEST_FILES, *(path for path in named if path not in spared)]
    # A bare name or glob applies at any depth. A path is read from where the user is.
    protected += [from_top(path) if "/" in path else path for path in protect]
    check = Check(command=command, protected=protected, editable=spared)
    output = ""
    if not (fault := sandbox_fault()):
        require_red(start, check, result := run_check(project, start, check))
        output = result.output
    task = Task(name=name, prompt=prompt, start=start, check=check, at=time.time())
    with project.change(f"Add the task {name}") as stored:
        remove_task(project, stored, name)
        write_task(project, stored, task)
    return Added(task, output, fault)


def _start_here(project: Project, folder: Path, setup: str) -> Start:
    worktree = locations.find_worktree(str(folder))
    if worktree is None:
        raise HardwonError(
            f"{folder} is not in a git repository, so its files cannot be saved for a replay. "
            "Run `git init` there first."
        )
    project.create()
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


def _learns_from_headless(project: Project) -> bool:
    return Home(project.path.parents[1]).settings().learn_from_headless


def _leads(project: Project, survey: Survey, headless: bool) -> list[_Lead]:
    """Probes first: of what the user said, then of what recurs most.

    A repeat within a session would be told its own fix.
    """
    first: dict[tuple[str, str], Mistake] = {}
    detected = [m for group in survey.groups() for m in group.occurrences if m.detector]
    for mistake in (*pinned_down(project, survey.mistakes), *detected):
        first.setdefault((mistake.session, mistake.id), mistake)
    leads = [_Lead(survey.sessions[m.session], m.episode, m) for m in first.values()]
    made: dict[str, list[Mistake]] = defaultdict(list)
    for mistake in survey.mistakes:
        made[mistake.episode] += [] if mistake.noise else [mistake]
    leads += [
        _Lead(survey.sessions[s.session], s.ref, s, made[s.ref]) for s in survey.successes[::-1]
    ]
    return [lead for lead in leads if headless or not lead.session.headless]


def _passed_over(mistake: Mistake) -> str:
    if mistake.noise:
        return f"Its errors hold no lesson: {mistake.noise}"
    if mistake.detector:
        return "Its mistake was made earlier in the session too, where the probe starts"
    return "No single call shows the mistake, so code cannot tell if it recurs"


def _make(
    project: Project, lead: _Lead, session: list[Episode], tasks: list[Task], run: Confined
) -> Task:
    if lead.episode not in (episode.ref for episode in session):
        raise HardwonError("The session has changed")
    if isinstance(lead.source, Mistake):
        return make_probe(project, lead.name, lead.source, session, run)
    newer = [t for t in tasks if t.kind == "outcome" and t.session and t.at > lead.source.at]
    if len(newer) >= MAX_OUTCOME_TASKS:
        raise HardwonError(f"There are {MAX_OUTCOME_TASKS} newer outcome tasks, which is enough")
    return make_outcome_task(project, lead.name, lead.source, list(lead.made), session, run)


def _store(project: Project, results: list[tuple[_Lead, Task | str]]) -> None:
    with project.change("Make tasks from sessions") as files:
        for lead, result in _still_recorded(project, results):
            examined = read_record(files, examined_path(lead.session.id), Examined)
            if isinstance(result, Task):
                write_task(project, files, result)
                examined.findings[lead.name] = Derivation()
            else:
                # What a session's last episode lacks may yet be recorded.
                as_of = lead.session.ended_at if lead.episode == lead.session.episodes[-1] else 0
                examined.findings[lead.name] = Derivation(reason=result, as_of=as_of)
            write_record(files, examined_path(lead.session.id), examined)


def _still_recorded(
    project: Project, results: list[tuple[_Lead, Task | str]]
) -> Iterator[tuple[_Lead, Task | str]]:
    """A session may have been forgotten while its tasks were being verified."""
    return (result for result in results if trace_files(project, result[0].session.id))
