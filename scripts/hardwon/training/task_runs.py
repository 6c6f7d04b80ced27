"""Running tasks, several at a time. Each run is saved as it ends, and never paid for twice."""

import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from claude_agent_sdk import ClaudeAgentOptions
from pydantic import BaseModel

from hardwon.base import jsonl, locations
from hardwon.base.masking import mask
from hardwon.errors import CannotSpend
from hardwon.gate import cost
from hardwon.gate.replay import Replay, replay
from hardwon.gate.scoring import gives_answer, score
from hardwon.model.budget import LedgerEntry
from hardwon.model.prompts import data, sections
from hardwon.model.runner import Run, Runner
from hardwon.proposals import decisions
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.trial_record import Attempt
from hardwon.store.files import Files
from hardwon.store.freezing import ensure_thawed
from hardwon.store.home import Home
from hardwon.store.settings import Role, Settings
from hardwon.tasks.task import Task
from hardwon.text import one_line, shorten
from hardwon.traces.events import Subagent
from hardwon.training.checkpoints import TrainingStore, file_name
from hardwon.training.plan import Plan
from hardwon.training.suite import Split
from hardwon.wiki.pages import read_patterns

T = TypeVar("T")
R = TypeVar("R")

# A run is stopped at 70% of its reservation, which has to cover all of its turns.
_HEADROOM = 1.5
_WIKI_CHARACTERS = 20_000
_CHECK_CHARACTERS = 260


@dataclass(frozen=True)
class Job:
    stage: str  # With the task's name, it tells this run from every other.
    split: Split
    task: Task
    edit: Proposal | None = None  # On top of the memory learned so far.
    untrained: bool = False  # With the memory that the training began with.
    advice: str = ""


class Outcome(BaseModel):
    version: Literal[1] = 1
    task: str
    split: Split
    session: str
    at: float
    model: str
    attempt: Attempt
    explanation: str  # Why it failed.
    subagents: list[str]

    @property
    def passed(self) -> bool:
        return self.attempt.passed

    @property
    def episode(self) -> str:
        return f"{self.session}/prompt"

    def used(self, edit: Proposal) -> bool:
        return edit.name in (
            self.subagents if edit.level == "specialist" else self.attempt.delivered
        )


class _Home(Home):
    """The user's settings, with the training's own model for replays."""

    replay_model = ""

    def settings(self) -> Settings:
        settings = super().settings()
        settings.replay.model = self.replay_model
        return settings


class TrainingRunner(Runner):
    """Runs the models of one training, and keeps its account over every time that it resumes."""

    def __init__(
        self, home: Home, training_store: TrainingStore, plan: Plan, jobs: int, limit_usd: float
    ) -> None:
        self._home, self._stop = _Home(home.path), threading.Event()
        super().__init__(self._home, training_store.real.name, self._stop.is_set, limit_usd)
        self._training_store, self._plan, self._jobs = training_store, plan, jobs
        self._beginning = training_store.beginning
        self.use_model(self._beginning.model)

    def use_model(self, model: str) -> None:
        self._home.replay_model = model

    def run(
        self, role: Role, reserved: LedgerEntry, prompt: str, options: ClaudeAgentOptions
    ) -> Run:
        run = super().run(role, reserved, prompt, options)
        if role != "replay":
            jsonl.append(str(self._training_store.spending), f"{run.cost_usd:.6f}\n".encode())
        return run

    @property
    def learning_usd(self) -> float:
        return sum(map(float, locations.read_line(str(self._training_store.spending)).split()))

    def play(self, jobs: Sequence[Job], on_done: Callable[[int], None]) -> list[Outcome]:
        def waiting() -> list[Job]:
            return [job for job in jobs if not self._record(job).exists()]

        ended = itertools.count(len(jobs) - len(waiting()))

        def work(job: Job) -> None:
            self._play(job)
            on_done(next(ended))

        on_done(next(ended))
        for at_once in range(self._jobs, 0, -1):
            try:
                in_parallel(work, waiting(), at_once, self._stop)
                break
            except CannotSpend:
                # Runs in flight hold more than they will spend, so fewer at once may still fit.
                if at_once == 1:
                    raise
        return [self._training_store.read(self._record(job), Outcome) for job in jobs]

    def _record(self, job: Job) -> Path:
        return self._training_store.runs / f"{self._session(job)}.json"

    def _session(self, job: Job) -> str:
        return file_name(f"suite-{job.task.name}", f"{self._beginning.id} {job.stage}")

    def _play(self, job: Job, room: int = 1) -> None:
        training_store, task = self._training_store, job.task
        ensure_thawed(training_store.real)
        usd = room * reservation_usd(task, self._home.replay_model)
        with self.reserve("replay", usd) as (reserved,):
            memory = (
                training_store.first_memory()
                if job.untrained
                else Files(training_store.project.path)
            )
            decisions.apply(memory, job.edit.changes if job.edit else [])
            sees_wiki = self._plan.agent_wiki and job.split == "train"
            run = replay(
                *(self, reserved, training_store.project, task.start, task.prompt, memory),
                check=task.check,
                max_turns=task.max_turns,
                all_skills=self._plan.all_skills,
                extra_context=sections(_wiki(memory) if sees_wiki else "", job.advice),
            )
        if run.cut_short:  # No result. The budget ends the doubling.
            self._play(job, 2 * room)
            return
        outcome = Outcome(
            task=task.name,
            split=job.split,
            session=self._session(job),
            at=run.trace.started_at,
            model=run.model,
            attempt=score(task, run),
            explanation=_explanation(task, run),
            subagents=[e.agent_type for e in run.trace.events if isinstance(e, Subagent)],
        )
        # The learning roles read `raw/`, so the other splits leave no trace there.
        if job.split == "train":
            lines = b"".join(jsonl.line(event.model_dump()) for event in run.trace.events)
            locations.replace_file(
                locations.trace_path(str(training_store.project.path), outcome.session), lines
            )
        locations.replace_file(str(self._record(job)), outcome.model_dump_json(indent=1).encode())


def reservation_usd(task: Task, model: str) -> float:
    """It also caps the run, so it must not depend on how much of the budget is left."""
    first = cost.FIRST_REQUEST_TOKENS + len(task.prompt) / 4
    return _HEADROOM * cost.run_usd(cost.prices(model), task.max_turns, first)


def in_parallel(
    work: Callable[[T], R], items: Sequence[T], jobs: int, stop: threading.Event
) -> list[R]:
    """After an error the work in flight ends and no more begins. Ctrl-C sets `stop` as well."""
    errors: list[Exception] = []

    def guarded(item: T) -> list[R]:
        try:
            return [] if errors or stop.is_set() else [work(item)]
        except Exception as error:
            errors.append(error)
            return []

    with ThreadPoolExecutor(jobs) as pool:
        try:
            results = [result for found in pool.map(guarded, items) for result in found]
        except KeyboardInterrupt:
            stop.set()
            raise
    if errors:
        raise errors[0]
    return results


def _wiki(files: Files) -> str:
    pages = sorted(read_patterns(files), key=lambda page: -page.updated)
    text = shorten("\n\n".join(page.text for page in pages), _WIKI_CHARACTERS)
    return data("The wiki of earlier work", text)


def _explanation(task: Task, run: Replay) -> str:
    said = []
    if task.answer and not gives_answer(run.answer, task.answer):
        last_line = one_line(run.answer.strip().rpartition("\n")[2], 120)
        said.append(f"The reply ended with '{last_line}', and the answer is '{task.answer}'.")
    if task.check and run.check and not run.check.passed:
        how = "ran out of time" if run.check.timed_out else f"exited {run.check.exit_code}"
        output = shorten(" ".join(run.check.output.split()), _CHECK_CHARACTERS)
        said.append(f"The check `{one_line(task.check.command, 80)}` {how}. {output}")
    return mask(" ".join(said).strip())
