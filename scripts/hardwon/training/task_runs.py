"""Running tasks, several at a time. Each run is saved as it ends, and never paid for twice."""

import itertools
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

from claude_agent_sdk import ClaudeAgentOptions
from filelock import FileLock
from pydantic import BaseModel

from hardwon.disk import jsonl, locations
from hardwon.errors import CannotSpend
from hardwon.gate import cost
from hardwon.gate.replay import Replay, replay
from hardwon.gate.scoring import gives_answer, score
from hardwon.masking import mask
from hardwon.model.budget import LedgerEntry
from hardwon.model.prices import prices
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.run import Run
from hardwon.model.runner import RUN_SECONDS, Runner
from hardwon.proposals import decisions
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.trial_record import Attempt
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.settings import Role
from hardwon.tasks.task import Task
from hardwon.text import count, one_line, shorten
from hardwon.traces.events import Subagent
from hardwon.training.checkpoints import TrainingStore, file_name
from hardwon.training.plan import Plan
from hardwon.training.suite import Split
from hardwon.wiki.pages import read_patterns

T = TypeVar("T")
Show = Callable[[int, int, str], None]  # Runs done, out of how many, and what for.

# What a run is expected to cost, as a share of one that takes all of its turns.
_USUAL_SHARE = 0.75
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
    stage: str = ""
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


class TrainingRunner(Runner):
    """Runs the models of one training, and keeps its account over every time that it resumes."""

    def __init__(
        self, home: Home, store: TrainingStore, plan: Plan, jobs: int, limit_usd: float, show: Show
    ) -> None:
        self._stop = threading.Event()
        super().__init__(home, store.real.name, self._stop.is_set, limit_usd)
        self.store, self.plan, self.jobs, self.show = store, plan, jobs, show
        self.models["replay"] = store.beginning.model
        self.outcomes: dict[str, Outcome] = {}  # By session.

    def run(
        self,
        role: Role,
        reserved: LedgerEntry,
        prompt: str,
        options: ClaudeAgentOptions,
        seconds: float = RUN_SECONDS,
    ) -> Run:
        if role == "replay":
            return super().run(role, reserved, prompt, options, seconds)
        # The roles' own prompts allow only a cure that a session shows.
        told = sections(str(options.system_prompt), instructions(__file__))
        run = super().run(role, reserved, prompt, replace(options, system_prompt=told), seconds)
        jsonl.append(str(self.store.spending), f"{run.cost_usd:.6f}\n".encode())
        return run

    @property
    def learning_usd(self) -> float:
        return sum(map(float, locations.read_line(str(self.store.spending)).split()))

    def play(self, jobs: Sequence[Job], label: str) -> list[Outcome]:
        def waiting() -> list[Job]:
            return [job for job in jobs if not self._record(job).exists()]

        ended = itertools.count(len(jobs) - len(waiting()))

        def work(job: Job) -> None:
            outcome = self._play_untrained(job) if job.untrained else self._play(job)
            _save(self._record(job), outcome)
            self.show(next(ended), len(jobs), label)

        self.show(next(ended), len(jobs), label)
        for at_once in range(self.jobs, 0, -1):
            try:
                in_parallel(work, waiting(), at_once, self._stop)
                break
            except CannotSpend:
                # Runs in flight hold more than they will spend, so fewer at once may still fit.
                if at_once == 1:
                    raise
        outcomes = [self.store.read(self._record(job), Outcome) for job in jobs]
        self.outcomes |= {outcome.session: outcome for outcome in outcomes}
        return outcomes

    def _record(self, job: Job) -> Path:
        return self.store.runs / f"{self._session(job)}.json"

    def _session(self, job: Job) -> str:
        return file_name(f"suite-{job.task.name}", f"{self.store.beginning.id} {job.stage}")

    def _play_untrained(self, job: Job) -> Outcome:
        shared = self.store.untrained_runs / f"{file_name(job.task.name, job.stage)}.json"
        with FileLock(shared.with_suffix(".lock")):  # Another training may be running it now.
            if not shared.exists():
                _save(shared, self._play(job))
            return self.store.read(shared, Outcome)

    def _play(self, job: Job, room: int = 1) -> Outcome:
        store, task = self.store, job.task
        store.real.ensure_thawed()
        first = cost.FIRST_REQUEST_TOKENS + len(task.prompt) / 4
        price = prices(self.home, self.models["replay"])
        usual_usd = _USUAL_SHARE * cost.run_usd(price, task.max_turns, first)
        # It also caps the run, so it must not depend on how much of the budget is left.
        with self.reserve("replay", room * cost.reservation_usd(usual_usd)) as (reserved,):
            memory = store.first_memory() if job.untrained else Files(store.project.path)
            decisions.apply(memory, job.edit.changes if job.edit else [])
            sees_wiki = self.plan.agent_wiki and job.split == "train"
            done = replay(
                *(self, reserved, store.project, task.start, task.prompt, memory),
                check=task.check,
                max_turns=task.max_turns,
                all_skills=self.plan.all_skills,
                extra_context=sections(_wiki(memory) if sees_wiki else "", job.advice),
            )
        if done.run.cut_short:  # No result. The budget ends the doubling.
            return self._play(job, 2 * room)
        outcome = Outcome(
            stage=job.stage,
            task=task.name,
            split=job.split,
            session=self._session(job),
            at=done.trace.started_at,
            model=done.run.model,
            attempt=score(task, done),
            explanation=_explanation(task, done),
            subagents=[e.agent_type for e in done.trace.events if isinstance(e, Subagent)],
        )
        # The learning roles read `raw/`, so the other splits leave no trace there.
        if job.split == "train":
            lines = b"".join(jsonl.line(event.model_dump()) for event in done.trace.events)
            path = locations.trace_path(str(store.project.path), outcome.session)
            locations.replace_file(path, lines)
        return outcome


def _save(file: Path, outcome: Outcome) -> None:
    locations.replace_file(str(file), outcome.model_dump_json(indent=1).encode())


def in_parallel(
    work: Callable[[T], None], items: Sequence[T], jobs: int, stop: threading.Event
) -> None:
    """After an error the work in flight ends and no more begins. Ctrl-C sets `stop` as well."""
    errors: list[Exception] = []

    def guarded(item: T) -> None:
        try:
            if not (errors or stop.is_set()):
                work(item)
        except Exception as error:
            errors.append(error)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(guarded, items))
        except KeyboardInterrupt:
            stop.set()
            raise
    if errors:
        raise errors[0]


def _wiki(files: Files) -> str:
    pages = sorted(read_patterns(files), key=lambda page: -page.updated)
    text = shorten("\n\n".join(page.text for page in pages), _WIKI_CHARACTERS)
    return data("The wiki of earlier work", text)


def _explanation(task: Task, run: Replay) -> str:
    said = []
    if run.run.stopped_for:
        said.append(f"The run was stopped: {run.run.stopped_for}.")
    elif run.run.result and run.run.result.subtype == "error_max_turns":
        said.append(f"The run used up its {count(task.max_turns, 'turn')}.")
    if task.answer and not gives_answer(run.answer, task.answer):
        last_line = one_line(run.answer.strip().rpartition("\n")[2], 120)
        ending = f"The reply ended with '{last_line}'" if last_line else "There was no final reply"
        said.append(f"{ending}, and the answer is '{task.answer}'.")
    if task.check and run.check and not run.check.passed:
        how = "ran out of time" if run.check.timed_out else f"exited {run.check.exit_code}"
        output = shorten(" ".join(run.check.output.split()), _CHECK_CHARACTERS)
        said.append(f"The check `{one_line(task.check.command, 80)}` {how}. {output}")
    return mask(" ".join(said).strip())
