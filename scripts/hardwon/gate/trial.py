"""Testing one edit: pairs of replays, until the verdict is known or no run could change it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from statistics import mean
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

from hardwon.errors import CannotSpend, QuotaFull, UnusableReply
from hardwon.gate.experiment import Experiment, choose_tasks
from hardwon.gate.pairs import Costs, CutShort, Pairs, ReplayRefused, TaskFault
from hardwon.gate.verdict import (
    MAX_PAIRS,
    TASKS_NEEDED,
    Candidate,
    Enough,
    next_task,
    run_pairs,
    verdict_of,
)
from hardwon.mistakes.survey import read_survey
from hardwon.model.set_aside import SetAside
from hardwon.proposals.trial_record import Pair, Trial
from hardwon.sandbox.self_test import sandbox_fault
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.records import write_record
from hardwon.tasks.derive import dropped
from hardwon.tasks.task import Task, read_tasks, task_path
from hardwon.traces.sendable import Sendable, has_codex

if TYPE_CHECKING:
    from hardwon.model.runner import Runner

# What `bench/verdict_simulation.py` finds, rounded up, for an edit with a modest effect or none.
USUAL_PAIRS = 12
_NO_CONTROL = "Your sessions have no moment at which to check that it stays out of other work."
_OF_CLAUDE = "This verdict is of Claude, and says nothing about Codex."
_PUT_ASIDE = "A model refused it or gave no usable answer. `hardwon learn --retry` asks again."
_ADD_TASKS = "Tasks come from your sessions as you work, or add your own with `hardwon tasks add`."


class Estimate(NamedTuple):
    tasks: int
    pairs: int
    usd: float
    most_usd: float  # If testing goes on to its cap.


def run_trial(
    runner: Runner,
    project: Sendable,
    experiment: Experiment,
    trial: Trial,
    on_pair: Callable[[Trial], None] = lambda trial: None,
    enough: Enough | None = None,
) -> Trial:
    """Carry on from `trial.pairs`. A trial that has to wait says for what, in its reason.

    ModelUnavailable and Yielded pass through; `on_pair` has then seen every whole pair.
    """
    pairs = list(trial.pairs)
    tasks = choose_tasks(project, experiment, pairs)
    notes: list[str] = []

    def so_far() -> Trial:
        has_control = any(candidate.control for candidate in tasks) or is_control_unpaid
        result = verdict_of(pairs, has_control)
        said = [result.reason if pairs else "", *_undelivered(experiment, pairs)]
        seeks_control = experiment.tasks is None and not experiment.unasked
        is_unchecked = seeks_control and not any(pair.control for pair in pairs)
        if result.verdict in ("checked", "better"):
            said += [result.limits, _NO_CONTROL if is_unchecked else ""]
        said += [_OF_CLAUDE] if pairs and has_codex(project) else []
        return result.model_copy(
            update={"reason": " ".join(filter(None, dict.fromkeys(said + notes)))}
        )

    replays, why_no_sandbox = Pairs(runner, project, experiment), cache(sandbox_fault)
    unpaid = unusable = ""
    is_control_unpaid, aside = False, SetAside(runner.home, project)

    def run(candidate: Candidate) -> Pair | None:
        nonlocal unpaid, unusable, is_control_unpaid
        task = tasks[candidate]
        if not task.moment and (fault := why_no_sandbox()):
            if not candidate.guard:
                unusable = unusable or f"There is no working sandbox for full replays. {fault}"
            del tasks[candidate]
            return None
        # The edit may be what a model refuses, so the task stays open to other edits.
        key = f"{task.name} {crc32(experiment.about.encode(errors='replace'))}"
        try:
            if key in aside.now():
                raise TaskFault(_PUT_ASIDE)
            return replays.run(task, pairs)
        except CutShort as stopped:
            _expect_more(runner, project, task, replays.working.name, stopped.usd)
            notes.append(f"A run of '{task.name}' hit its spending limit, so it does not count.")
        except (TaskFault, UnusableReply) as fault:
            if isinstance(fault, UnusableReply):
                aside.add(
                    "replay" if isinstance(fault, ReplayRefused) else "judge", "task", [key], fault
                )
            unusable = unusable or f"The task '{task.name}' cannot be used. {fault}"
            del tasks[candidate]
        except CannotSpend as error:
            unpaid, is_control_unpaid = str(error), is_control_unpaid or candidate.control
            del tasks[candidate]
            # Cheaper tasks go on, but not past a control, or a loss that is yet to be looked into.
            has_lost = next((p.gain < 0 for p in reversed(pairs) if p.task == task.name), False)
            if has_lost or candidate.control or isinstance(error, QuotaFull):
                tasks.clear()
        return None

    run_pairs(pairs, tasks, run, lambda: on_pair(so_far()), enough)
    if not (so_far().finished or (enough and enough(pairs, tasks) and not is_control_unpaid)):
        notes += filter(None, [unusable, unpaid])
        if not unpaid and (pairs or not unusable):
            notes.append(_waiting_for(project, experiment, list(tasks), pairs))
    return so_far()


def expected_cost(
    home: Home, project: Project, experiment: Experiment, trial: Trial | None = None
) -> Estimate:
    """What `run_trial` is likely to spend from here, if the budget allows."""
    pairs = trial.pairs if trial else []
    tasks = choose_tasks(project, experiment, pairs)
    evidence = [task for candidate, task in tasks.items() if not candidate.guard]
    if not next_task(pairs, list(tasks)):
        return Estimate(len(evidence), 0, 0, 0)
    costs = Costs(home, project, experiment)
    each = [2 * costs.of(task, pairs, warm=True) for task in evidence or tasks.values()]
    can_prove = sum(candidate.held_out for candidate in tasks) >= TASKS_NEEDED
    usual = max(USUAL_PAIRS - len(pairs), 1) if can_prove else 1
    return Estimate(len(evidence), usual, usual * mean(each), (MAX_PAIRS - len(pairs)) * mean(each))


def _expect_more(runner: Runner, project: Sendable, task: Task, model: str, usd: float) -> None:
    """Kept with the task, so that no later trial pays to be stopped at the same place."""
    task.cut_short_usd[runner.home.settings().replay.model or model] = usd
    with project.change(f"Expect more cost of {task.name}") as files:
        for stored in read_tasks(files):
            if stored.name == task.name:
                stored.cut_short_usd |= task.cut_short_usd
                write_record(files, task_path(task.name), stored)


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
        more = "" if experiment.unasked else _ADD_TASKS
        return f"There is no task to replay. {_why_none(project, experiment)}{more}".strip()
    if experiment.unasked:
        return ""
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
    more = " (`hardwon tasks --dropped` says more)" if details else ""
    opening = "Hardwon could not make one from the last time that this mistake was made."
    return f"{opening} {why.rstrip('.')}{more}. "
