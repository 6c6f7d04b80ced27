"""Making tasks from the user's sessions. Nothing here calls a model."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache

from hardwon.errors import HardwonError, ModelUnavailable, Yielded
from hardwon.hosts import CODEX
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.records import read_record, write_record
from hardwon.store.trees import snapshot_lock
from hardwon.tasks.dry.derive import DryCandidates
from hardwon.tasks.outcomes import outcome_candidates
from hardwon.tasks.task import (
    Candidate,
    Derivation,
    Examined,
    Task,
    examined_path,
    read_tasks,
    task_path,
    write_task,
)
from hardwon.traces.raw_files import trace_files

_HEADLESS = "The session ran without a user, and `learn_from_headless` is off"
_OF_CODEX = "The session was Codex's, and a replay runs Claude"


@dataclass(frozen=True)
class Derived:
    made: list[Task]
    waiting: int  # Candidates that are left for the next call.
    fault: str = ""  # Why no task with a check can be verified now.


class _Findings:
    """What has come of each candidate so far, and whether there is room for another like it."""

    def __init__(self, project: Project, survey: Survey) -> None:
        files = project.files()
        self._survey = survey
        self._examined = cache(lambda session: read_record(files, examined_path(session), Examined))
        self._filled: Counter[str] = Counter()
        self.tasks = {task.name: task for task in read_tasks(files)}
        # A task keeps its name when its mistake gets another id, and is not made twice.
        self._names = {
            (task.episode, id): task.name
            for task in self.tasks.values()
            for id in task.mistakes * bool(task.moment)
        }
        wanted = Home(project.home_path).settings().learn_from_headless
        sessions = survey.sessions.values()
        self.left_out = {s.id: _HEADLESS for s in sessions if s.headless and not wanted}
        self.left_out |= {s.id: _OF_CODEX for s in sessions if s.host == CODEX}

    def name(self, candidate: Candidate) -> str:
        return self._names.get((candidate.episode, candidate.mistake), candidate.name)

    def finding(self, candidate: Candidate) -> Derivation | None:
        """What came of an earlier attempt, if that still holds."""
        name = self.name(candidate)
        found = self._examined(candidate.session).findings.get(name)
        if self.was_removed(candidate):
            return Derivation(reason="A task was made from it, and removed later")
        holds = found and found.as_of in (0, self._survey.sessions[candidate.session].ended_at)
        return found if found and holds and found.basis == candidate.basis else None

    def was_removed(self, candidate: Candidate) -> bool:
        found = self._examined(candidate.session).findings.get(name := self.name(candidate))
        return bool(found and not found.reason and name not in self.tasks)

    def has_room(self, candidate: Candidate) -> bool:
        kind, enough = candidate.quota
        return candidate.session not in self.left_out and self._filled[kind] < enough

    def count(self, candidate: Candidate) -> None:
        self._filled[candidate.quota[0]] += self.name(candidate) in self.tasks


def derive_tasks(
    project: Project,
    should_yield: Callable[[], bool] = lambda: False,
    *,
    only: Collection[str] | None = None,
    unrelated: bool = True,
    seconds: float = 120,
    retry: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Derived:
    """Make the tasks that new episodes allow, dry ones first. None is begun after `seconds`.

    `only`: the ids of the mistakes to make dry tasks for. `unrelated`: also the other work on
    which any edit can be checked for harm. Raises Yielded when told to yield, with the finished
    work kept.
    """
    deadline = time.monotonic() + seconds
    survey = read_survey(project)
    findings = _Findings(project, survey)
    results: list[tuple[Candidate, Task | str]] = []
    fault, waiting = "", 0
    candidates = _candidates(project, survey, findings, should_yield, only, unrelated)
    with snapshot_lock(project):
        try:
            for number, total, candidate in candidates:
                found = findings.finding(candidate)
                is_open = not found or (
                    retry and found.reason and not findings.was_removed(candidate)
                )
                if is_open and findings.has_room(candidate):
                    if should_yield():
                        raise Yielded("Stopped, because you started working again.")
                    if results and time.monotonic() > deadline:
                        waiting += 1
                        continue
                    on_progress(number, total)
                    try:
                        results.append((candidate, _make(candidate, findings)))
                    except ModelUnavailable as error:  # The machine's fault, so it is tried again.
                        fault, waiting = str(error), waiting + 1
                findings.count(candidate)
        finally:
            _store(project, survey, findings, results)
    return Derived([result for _, result in results if isinstance(result, Task)], waiting, fault)


def dropped(project: Project) -> dict[str, str]:
    """For each episode that has made no task, by its ref, the reason."""
    survey = read_survey(project)
    findings = _Findings(project, survey)
    plain = "It has no mistake, and it does not end with an edit followed by a passing check"
    reasons = {ref: plain for session in survey.sessions.values() for ref in session.episodes}
    firsts = {(m.session, m.id): m for m in reversed(survey.mistakes) if not m.noise}
    for mistake in sorted(survey.mistakes, key=lambda mistake: not mistake.noise):
        is_first = firsts.get((mistake.session, mistake.id)) is mistake
        reasons[mistake.episode] = _passed_over(mistake, is_first)
    tried: dict[str, str] = {}
    for _, _, candidate in _candidates(project, survey, findings):
        why = "Hardwon has not tried to make a task from it yet"
        if found := findings.finding(candidate):
            why = found.reason
        elif not findings.has_room(candidate):
            why = "There are enough newer tasks like it"
        findings.count(candidate)
        if not candidate.name.startswith("control"):
            tried.setdefault(candidate.episode, why)
    reasons |= tried
    for id, why in findings.left_out.items():
        reasons |= dict.fromkeys(survey.sessions[id].episodes, why)
    used = {task.episode for task in findings.tasks.values()}
    return {episode: reason for episode, reason in reasons.items() if episode not in used}


def _candidates(
    project: Project,
    survey: Survey,
    findings: _Findings,
    should_yield: Callable[[], bool] = lambda: False,
    only: Collection[str] | None = None,
    unrelated: bool = True,
) -> Iterator[tuple[int, int, Candidate]]:
    """Each with its number and the total. Controls are chosen by the tasks made before them."""
    dry = DryCandidates(project, survey)
    first = [c for c in dry.for_mistakes() if only is None or c.mistake in only]
    last = outcome_candidates(project, survey, should_yield) if unrelated else []
    total = len(first) + len(last)
    yield from ((number, total, candidate) for number, candidate in enumerate(first))
    made = [t for t in findings.tasks.values() if only is None or {*t.mistakes} & {*only}]
    questions = dry.questions() if unrelated else []
    yield from ((len(first), total, c) for c in (*questions, *dry.permissions(made)))
    yield from ((number, total, candidate) for number, candidate in enumerate(last, len(first)))


def _make(candidate: Candidate, findings: _Findings) -> Task | str:
    """The task, or why there is none."""
    name = findings.name(candidate)
    try:
        findings.tasks[name] = candidate.make().model_copy(
            update={"name": name, "made": time.time()}
        )
    except (Yielded, ModelUnavailable):
        raise
    except HardwonError as error:
        findings.tasks.pop(name, None)
        return str(error)
    return findings.tasks[name]


def _passed_over(mistake: Mistake, is_first: bool) -> str:
    if mistake.noise:
        return f"Its errors are of a kind that the agent cannot learn from: {mistake.noise}"
    if is_first:
        return "No session shows the step done right, so doing nothing would pass"
    return "The session made the same mistake earlier, and only the first time is replayed"


def _store(
    project: Project,
    survey: Survey,
    findings: _Findings,
    results: list[tuple[Candidate, Task | str]],
) -> None:
    if not results:
        return
    with project.change("Make tasks from sessions") as files:
        for candidate, result in results:
            session, name = survey.sessions[candidate.session], findings.name(candidate)
            cure_from = (
                result.moment.cure_from if isinstance(result, Task) and result.moment else ""
            )
            if not all(trace_files(project, id) for id in filter(None, (session.id, cure_from))):
                continue  # It was forgotten after the candidates were listed.
            examined = read_record(files, examined_path(session.id), Examined)
            examined.findings[name] = found = Derivation(basis=candidate.basis)
            if isinstance(result, Task):
                write_task(project, files, result)
            else:
                files.write(task_path(name), None)  # It was made when less was known.
                # What the session lacks, such as the cure, may yet be recorded.
                is_open = candidate.mistake or candidate.episode == session.episodes[-1]
                found.reason, found.as_of = result, session.ended_at if is_open else 0
            write_record(files, examined_path(session.id), examined)
