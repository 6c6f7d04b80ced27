"""Testing one edit: pairs of replays, until the verdict is known or no run could change it."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from statistics import mean
from typing import TYPE_CHECKING, NamedTuple

from hardwon.errors import CannotSpend, HardwonError, ModelUnavailable, Yielded
from hardwon.gate import cost
from hardwon.gate.experiment import Experiment, choose_tasks
from hardwon.gate.scoring import score
from hardwon.gate.verdict import MAX_PAIRS, TASKS_NEEDED, Candidate, judge, next_task, run_pairs
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.trial_record import Pair, Trial
from hardwon.sandbox.self_test import run_check, sandbox_fault
from hardwon.sandbox.workspace import Check
from hardwon.store.project import Project
from hardwon.store.settings import Settings
from hardwon.tasks.checks import require_green, require_red
from hardwon.tasks.derive import dropped
from hardwon.tasks.task import Task, read_tasks, task_path, write_record

if TYPE_CHECKING:
    from hardwon.model.budget import LedgerEntry
    from hardwon.model.runner import Runner

# What `bench/verdict_simulation.py` finds, rounded up, for an edit with a modest effect or none.
USUAL_PAIRS = 12
_ADD_TASKS = "Tasks come from your sessions as you work, or add your own with `hardwon tasks add`."


class Estimate(NamedTuple):
    tasks: int
    pairs: int
    usd: float
    most_usd: float  # If testing goes on to its cap.


class _CutShort(Exception):
    """A run met its dollar cap. The budget stopped it, so it is no result."""

    def __init__(self, usd: float) -> None:
        self.usd = usd


def run_trial(
    runner: Runner,
    project: Project,
    experiment: Experiment,
    trial: Trial,
    on_pair: Callable[[Trial], None] = lambda trial: None,
) -> Trial:
    """Carry on from `trial.pairs`. A trial that has to wait says for what, in its reason.

    ModelUnavailable and Yielded pass through; `on_pair` has then seen every whole pair.
    """
    pairs = list(trial.pairs)
    tasks = choose_tasks(project, experiment, pairs)
    notes: list[str] = []

    def so_far() -> Trial:
        result = judge(pairs)
        said = [result.reason] * bool(pairs) + _undelivered(experiment, pairs) + notes
        return result.model_copy(update={"reason": " ".join(dict.fromkeys(said))})

    if (not pairs or next_task(pairs, list(tasks))) and (fault := sandbox_fault()):
        notes.append(f"There is no working sandbox. {fault}")
        return so_far()
    model = experiment.model or usual_model(project)
    ready: set[Candidate] = set()
    unpaid = unusable = ""

    def run(candidate: Candidate) -> Pair | None:
        nonlocal unpaid, unusable
        task = tasks[candidate]
        try:
            with ExitStack() as stack:
                reserved = _reserve(stack, runner, task, model, pairs)
                fault = "" if candidate in ready else task_fault(project, task, runner.should_yield)
                if fault:
                    unusable = unusable or f"The task '{task.name}' cannot be used. {fault}"
                    del tasks[candidate]
                    return None
                ready.add(candidate)
                return _run_pair(runner, reserved, project, experiment, task, model, len(pairs))
        except _CutShort as stopped:
            _expect_more(runner, project, task, model, stopped.usd)
            notes.append(f"A run of '{task.name}' hit its spending limit, so it does not count.")
        except CannotSpend as error:
            unpaid = str(error)
            del tasks[candidate]
            # Cheaper tasks go on, but not past a loss that has yet to be looked into.
            if next((p.gain < 0 for p in reversed(pairs) if p.task == task.name), False):
                tasks.clear()
        return None

    run_pairs(pairs, tasks, run, lambda: on_pair(so_far()))
    if not judge(pairs).finished:
        notes += filter(None, [unusable, unpaid])
        if not unpaid and (pairs or not unusable):
            notes.append(_waiting_for(project, experiment, list(tasks), pairs))
    return so_far()


def expected_cost(
    project: Project, experiment: Experiment, settings: Settings, trial: Trial | None = None
) -> Estimate:
    """What `run_trial` is likely to spend from here, if the budget allows."""
    pairs = trial.pairs if trial else []
    tasks = choose_tasks(project, experiment, pairs)
    evidence = [task for candidate, task in tasks.items() if not candidate.guard]
    if not next_task(pairs, list(tasks)):
        return Estimate(len(evidence), 0, 0, 0)
    model = experiment.model or usual_model(project)
    each = [
        2 * cost.expected_usd(t, model, settings.replay, pairs) for t in evidence or tasks.values()
    ]
    can_prove = sum(candidate.held_out for candidate in tasks) >= TASKS_NEEDED
    usual = max(USUAL_PAIRS - len(pairs), 1) if can_prove else 1
    return Estimate(len(evidence), usual, usual * mean(each), (MAX_PAIRS - len(pairs)) * mean(each))


def _reserve(
    stack: ExitStack, runner: Runner, task: Task, model: str, pairs: list[Pair]
) -> list[LedgerEntry]:
    """Both runs at once, and alike. Twice the need if there is room, so that none is cut short."""
    usd = cost.reservation_usd(cost.expected_usd(task, model, runner.home.settings().replay, pairs))
    try:
        return stack.enter_context(runner.reserve("replay", 2 * usd, 2 * usd))
    except CannotSpend:
        return stack.enter_context(runner.reserve("replay", usd, usd))


def _expect_more(runner: Runner, project: Project, task: Task, model: str, usd: float) -> None:
    """Kept with the task, so that no later trial pays to be stopped at the same place."""
    task.cut_short_usd[runner.home.settings().replay.model or model] = usd
    with project.change(f"Expect more cost of {task.name}") as files:
        for stored in read_tasks(files):
            if stored.name == task.name:
                stored.cut_short_usd |= task.cut_short_usd
                write_record(files, task_path(task.name), stored)


def task_fault(project: Project, task: Task, should_yield: Callable[[], bool]) -> str:
    """Why the task cannot be run today, if so: snapshots expire, and dependencies change."""
    try:
        check = task.check or Check(command="true")
        result = run_check(project, task.start, check, should_yield)
        if task.check:
            require_red(task.start, check, result)
        if check.tree and task.session:
            # With today's packages the check may fail whatever the agent does.
            end = task.start.model_copy(update={"tree": check.tree})
            require_green(check, run_check(project, end, check, should_yield))
    except (ModelUnavailable, Yielded):
        raise
    except HardwonError as error:
        return str(error)
    return ""


def _run_pair(
    runner: Runner,
    reserved: list[LedgerEntry],
    project: Project,
    experiment: Experiment,
    task: Task,
    model: str,
    number: int,
) -> Pair:
    from hardwon.gate.replay import replay  # It loads the SDK.

    arms = {
        "before": (experiment.before, experiment.before_instructions),
        "after": (experiment.after, experiment.after_instructions),
    }
    runs = {}
    # The second run finds the cache warm, so the arms take turns to go first.
    for arm, entry in zip(sorted(arms, reverse=number % 2 == 0), reserved, strict=True):
        memory, instructions = arms[arm]
        runs[arm] = replay(
            *(runner, entry, project, task.start, task.prompt, memory),
            check=task.check,
            max_turns=task.max_turns,
            model=model,
            instructions=instructions,
        )
        if runs[arm].cut_short:
            raise _CutShort(runs[arm].cost_usd)
    delivered = {rule for run in runs.values() for rule in run.delivered}
    return Pair(
        task=task.name,
        session=task.session,
        reached=not experiment.rules or not delivered.isdisjoint(experiment.rules),
        at=time.time(),
        model=runs["after"].model,
        before=score(task, runs["before"], experiment.detectors),
        after=score(task, runs["after"], experiment.detectors),
    )


def usual_model(project: Project) -> str:
    sessions = sorted(
        read_survey(project).sessions.values(), key=lambda s: (not s.headless, s.ended_at)
    )
    return next((session.model for session in reversed(sessions) if session.model), "")


def _undelivered(experiment: Experiment, pairs: list[Pair]) -> list[str]:
    if not pairs or any(pair.reached for pair in pairs):
        return []
    names = ", ".join(f"'{rule}'" for rule in experiment.rules)
    return [
        f"{names} was never handed to the agent in these runs: its description and triggers do "
        "not match the tasks."
    ]


def _waiting_for(
    project: Project, experiment: Experiment, tasks: list[Candidate], pairs: list[Pair]
) -> str:
    if not pairs:
        return f"There is no task to replay. {_why_none(project, experiment)}{_ADD_TASKS}"
    held_out = sum(task.held_out for task in tasks)
    if held_out < TASKS_NEEDED:
        needed = f"{TASKS_NEEDED} held-out tasks (ones that the edit was not written from)"
        return f"Proof needs {needed}, and it has {held_out}. {_ADD_TASKS}"
    return f"More runs of these tasks would not change the verdict. {_ADD_TASKS}"


def _why_none(project: Project, experiment: Experiment) -> str:
    """Why the latest episode with the mistake made no task."""
    mistakes = [m for m in read_survey(project).mistakes if m.id in experiment.mistakes]
    reasons = dropped(project) if mistakes else {}
    found = [reasons[mistake.episode] for mistake in mistakes if mistake.episode in reasons]
    if not found:
        return ""
    # What follows the colon quotes a session, and a verdict outlives one that is forgotten.
    why, _, details = found[-1].partition(": ")
    more = " (`hardwon tasks --dropped` says more)" * bool(details)
    opening = "Hardwon could not make one from the last time that this mistake was made."
    return f"{opening} {why.rstrip('.')}{more}. "
