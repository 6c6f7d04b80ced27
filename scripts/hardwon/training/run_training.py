"""One training from end to end: check the suite, learn, test, and hand over to review."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from hardwon.errors import HardwonError, ModelUnavailable, Yielded
from hardwon.gate.verdict import TASKS_NEEDED
from hardwon.sandbox.self_test import run_check, sandbox_fault
from hardwon.sandbox.workspace import Check
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.tasks.checks import require_red
from hardwon.tasks.task import Task
from hardwon.text import count, one_line
from hardwon.training import emma, wikiskill
from hardwon.training.checkpoints import TrainingStore
from hardwon.training.plan import Plan
from hardwon.training.results import Gain, Result, Score
from hardwon.training.suite import BadSuite, Suite
from hardwon.training.suite_tasks import Tasks
from hardwon.training.task_runs import Job, TrainingRunner, in_parallel
from hardwon.training.to_review import deliver, learned
from hardwon.training.trainer import Done, Trainer


@dataclass(frozen=True)
class RunOptions:
    """What may change from one command to the next without making it another training."""

    jobs: int
    budget_usd: float
    repeats: int
    test_model: str


def require_validation(suite: Suite, plan: Plan) -> None:
    needed = 0 if plan.schedule == "emma" else 1 if plan.gate == "paper" else TASKS_NEEDED
    if (found := len(suite.entries["validation"])) < needed:
        cause = f"it has {count(found, 'validation task')}, and the gate needs {needed}."
        raise BadSuite(suite.file, "", f"{cause} Add some, or use `--schedule emma`.")


def require_red_checks(
    project: Project, suite: Suite, tasks: Tasks, jobs: int, show: Callable[[int, int, str], None]
) -> None:
    """Try each set-up and each check on untouched files. It calls no model."""
    stop, tried = threading.Event(), list[Task]()
    distinct = {
        repr((task.start, task.check)): task
        for split in reversed(tasks.values())
        for task in reversed(split)
        if task.check or task.start.setup
    }

    def try_out(task: Task) -> None:
        try:
            check = task.check or Check(command="false")
            require_red(task.start, check, run_check(project, task.start, check, stop.is_set))
        except (ModelUnavailable, Yielded):
            raise
        except HardwonError as error:
            raise BadSuite(suite.file, f"task '{one_line(task.name, 80)}'", str(error)) from error
        tried.append(task)
        show(len(tried), len(distinct), "Trying the checks")

    in_parallel(try_out, list(distinct.values())[::-1], jobs, stop)


def require_sandbox() -> None:
    if fault := sandbox_fault():
        raise HardwonError(f"Training runs its tasks in a sandbox, and none works here. {fault}")


def train(
    home: Home,
    training_store: TrainingStore,
    suite: Suite,
    tasks: Tasks,
    plan: Plan,
    means: RunOptions,
    say: Callable[[str], None],
    show: Callable[[int, int, str], None],
) -> Result:
    def check_suite(*_: object) -> Done:
        require_red_checks(training_store.project, suite, tasks, means.jobs, show)
        return Done()

    training_store.step("Try the checks", Done, check_suite)
    runner = TrainingRunner(home, training_store, plan, means.jobs, means.budget_usd)
    # A schedule cannot show the test tasks to anyone, since it is not given them.
    trainer = Trainer(training_store, runner, plan, tasks | {"test": []}, say, show)
    ended = emma.run(trainer) if plan.schedule == "emma" else wikiskill.run(trainer)
    say(ended)
    training = list(trainer.outcomes.values())
    training_usd = runner.learning_usd + sum(run.attempt.cost_usd for run in training)

    runner.use_model(model := means.test_model or training_store.beginning.model)
    arms = ["before", "after"] if learned(training_store) else ["before"]
    jobs = [
        Job(f"Test {number} {arm} on {model}", "test", task, untrained=arm == "before")
        for number in range(means.repeats)
        for task in tasks["test"]
        for arm in arms
    ]
    tests = trainer.play(jobs, "Running the test tasks")
    by_arm = [[run.attempt for run in tests[n :: len(arms)]] for n in range(len(arms))]
    before, after = (Score.of(by_arm[n], len(tasks["test"])) for n in (0, -1))
    overall = (
        f"With all that was learned there, {after.passed} of {count(after.runs, 'test run')} "
        f"passed on {tests[0].model}, against {before.passed} without."
    )
    return Result(
        suite=str(suite.file),
        schedule=plan.schedule,
        ended=ended,
        model=training[0].model,
        test_model=tests[0].model,
        test_tasks=len(tasks["test"]),
        before=before,
        after=after,
        gain=Gain.of(before, after) if arms[1:] else None,
        training_runs=len(training),
        training_cost_usd=round(training_usd, 6),
        runs=len(training) + len(tests),
        cost_usd=round(training_usd + sum(run.attempt.cost_usd for run in tests), 6),
        spent_now_usd=round(runner.spent_usd, 6),
        lessons=deliver(training_store, suite.name, plan.all_skills, overall),
        folder=str(training_store.project.path),
    )
