"""Running one pair: the same task in both arms, as dry replays or as full ones."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from hardwon.errors import CannotSpend, HardwonError, ModelUnavailable, Refused, Yielded
from hardwon.gate import cost
from hardwon.gate.experiment import Arm, Experiment, working_model
from hardwon.gate.scoring import score, score_dry
from hardwon.memory.agent_context import AgentContext, as_text, project_variables
from hardwon.memory.skills import slug
from hardwon.model.prices import prices
from hardwon.proposals.trial_record import Attempt, Pair
from hardwon.sandbox.self_test import run_check
from hardwon.sandbox.workspace import Check
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.tasks.checks import require_green, require_red
from hardwon.tasks.task import Task, Unusable
from hardwon.text import one_line
from hardwon.traces.sendable import Sendable

if TYPE_CHECKING:
    from hardwon.gate.judge import Judge
    from hardwon.model.budget import LedgerEntry
    from hardwon.model.run import Run
    from hardwon.model.runner import Runner

Replayed = TypeVar("Replayed")
_CACHE_SECONDS = 240  # A little under the five minutes that the prompt cache lasts.


class CutShort(Exception):
    """A run met its dollar cap. The budget stopped it, so it is no result."""

    def __init__(self, usd: float) -> None:
        self.usd = usd


class ReplayRefused(Refused):
    """The model would not go on with a run, so it is no result."""


class TaskFault(Exception):
    """Why a task cannot be used today."""


class Costs:
    """What one run of a task is expected to cost in this experiment."""

    def __init__(self, home: Home, project: Project, experiment: Experiment) -> None:
        self._home, self.working = home, working_model(project, experiment.model)
        context = AgentContext(project.root, experiment.after_instructions)
        self._standing = len((as_text(context.files) + context.skill_listing()).encode()) // 4

    def of(self, task: Task, earlier: list[Pair], warm: bool) -> float:
        settings = self._home.settings().replay
        model = settings.model or self.working.name
        if settings.free:
            return 0
        if task.moment:
            return cost.dry_usd(task, model, prices(self._home, model), self._standing, warm)
        return cost.expected_usd(task, model, prices(self._home, model), earlier)


class Pairs:
    """The replays are imported where they run, since they load the SDK."""

    def __init__(self, runner: Runner, project: Sendable, experiment: Experiment) -> None:
        self._runner, self._project, self._experiment = runner, project, experiment
        self._costs = Costs(runner.home, project, experiment)
        self.working = self._costs.working
        self._last_dry = 0.0
        self._checked: set[str] = set()

    def run(self, task: Task, earlier: list[Pair]) -> Pair:
        """Raises CutShort, TaskFault, ReplayRefused, CannotSpend, or the judge's UnusableReply."""
        pair = self._dry(task, earlier) if task.moment else self._full(task, earlier)
        delivered = {slug(rule) for run in (pair.before, pair.after) for rule in run.delivered}
        rules = self._experiment.rules
        pair.reached = not rules or not delivered.isdisjoint(map(slug, rules))
        pair.session, pair.at, pair.asked = task.session, time.time(), one_line(task.prompt, 300)
        return pair

    def _dry(self, task: Task, earlier: list[Pair]) -> Pair:
        from hardwon.gate.dry.replay import DryReplay, dry_replay

        moment, judge = task.moment, self._judge if task.moment and task.moment.judged else None
        assert moment

        def run(arm: Arm, reserved: LedgerEntry) -> DryReplay:
            done = dry_replay(self._runner, reserved, self._project, task, arm, self.working)
            self._last_dry = time.time()
            _require_result(done.run, moment.is_decided(done.attempts, done.top))
            return done

        def attempt(done: DryReplay, other: DryReplay) -> Attempt:
            spent = self._runner.spent_usd
            scored = score_dry(task, done, judge, other)
            scored.cost_usd += self._runner.spent_usd - spent
            return scored

        before, after = self._in_both_arms(task, earlier, self._dry_fault, run)
        asked = f'the judge says yes to "{judge.question(task)}"' if judge else ""
        return Pair(
            task=task.name,
            replay="dry",
            stated=moment.stated,
            passes_if=asked or moment.passes_if,
            model=after.run.model,
            before=attempt(before, after),
            after=attempt(after, before),
        )

    def _full(self, task: Task, earlier: list[Pair]) -> Pair:
        from hardwon.gate.replay import Replay, as_today, replay

        def run(arm: Arm, reserved: LedgerEntry) -> Replay:
            context = AgentContext(self._project.root, arm.instructions)
            instructions, extra_context = as_today(context, arm.instructions)
            done = replay(
                *(self._runner, reserved, self._project, task.start, task.prompt, arm.memory),
                check=task.check,
                max_turns=task.max_turns,
                working=self.working,
                instructions=instructions,
                extra_context=extra_context,
            )
            _require_result(done.run)
            return done

        def fault(task: Task) -> str:
            return task_fault(self._project, task, self._runner.should_yield)

        before, after = self._in_both_arms(task, earlier, fault, run)
        return Pair(
            task=task.name,
            passes_if=f"`{one_line(task.check.command)}` succeeds" if task.check else "",
            model=after.run.model,
            before=score(task, before, self._experiment.detectors, after),
            after=score(task, after, self._experiment.detectors, before),
        )

    def _in_both_arms(
        self,
        task: Task,
        earlier: list[Pair],
        fault_of: Callable[[Task], str],
        run: Callable[[Arm, LedgerEntry], Replayed],
    ) -> tuple[Replayed, Replayed]:
        with ExitStack() as stack:
            reserved = self._reserve(stack, task, earlier)
            if task.name not in self._checked and (fault := fault_of(task)):
                raise TaskFault(fault)
            self._checked.add(task.name)
            # The second run finds the cache warm, so the arms take turns to go first.
            order = (1, 0) if len(earlier) % 2 else (0, 1)
            runs = {side: run(self._experiment.arms[side], reserved[side]) for side in order}
        return runs[0], runs[1]

    def _reserve(self, stack: ExitStack, task: Task, earlier: list[Pair]) -> list[LedgerEntry]:
        """Both runs at once, and alike. Twice the need if there is room, so none is cut short."""
        is_warm = time.time() - self._last_dry < _CACHE_SECONDS
        usd = cost.reservation_usd(self._costs.of(task, earlier, is_warm))
        # The judge's calls are reserved apart, so they must not find the budget all taken.
        if not (task.moment and task.moment.judged):
            try:
                return stack.enter_context(self._runner.reserve("replay", 2 * usd, 2 * usd))
            except CannotSpend:
                pass
        return stack.enter_context(self._runner.reserve("replay", usd, usd))

    def _dry_fault(self, task: Task) -> str:
        from hardwon.gate.dry.replay import session_until

        moment = task.moment
        assert moment
        try:
            top = session_until(self._project, moment)[-1].worktree
        except Unusable as error:
            return str(error)
        missing = moment.mistake.input_lacks if moment.mistake else []
        if missing and project_variables(self._project.root).keys() >= {*missing}:
            return f"The project's `env` now sets {missing[0]}, so the mistake cannot happen."
        return self._judge.fault(task, top) if moment.judged else ""

    @cached_property
    def _judge(self) -> Judge:
        from hardwon.gate.judge import Judge

        return Judge(self._runner, self._project, self._experiment)


def _require_result(run: Run, is_decided: bool = False) -> None:
    from hardwon.model.run import REFUSED

    if run.stopped_for == REFUSED:
        raise ReplayRefused("The replay's model refused, as it may on harmless text.")
    if run.cut_short and not is_decided:
        raise CutShort(run.cost_usd)


def task_fault(project: Project, task: Task, should_yield: Callable[[], bool]) -> str:
    """Why a full replay cannot be run today, if so: snapshots expire, and dependencies change."""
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
