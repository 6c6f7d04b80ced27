"""One training from end to end: check the suite, learn, test, and hand over to review."""

import threading
from collections.abc import Callable

from hardwon.errors import HardwonError
from hardwon.gate.pairs import task_fault
from hardwon.gate.verdict import TASKS_NEEDED
from hardwon.sandbox.self_test import sandbox_fault
from hardwon.store.project import Project
from hardwon.tasks.task import Task
from hardwon.text import count, one_line
from hardwon.training import emma, wikiskill
from hardwon.training.plan import Plan
from hardwon.training.results import Gain, Result, Score
from hardwon.training.suite import BadSuite, Suite
from hardwon.training.suite_tasks import Tasks
from hardwon.training.task_runs import Job, Show, TrainingRunner, in_parallel
from hardwon.training.to_review import deliver, learned
from hardwon.training.trainer import Done, Trainer


def require_validation(suite: Suite, plan: Plan) -> None:
    needed = 0 if plan.schedule == "emma" else 1 if plan.gate == "paper" else TASKS_NEEDED
    if (found := len(suite.entries["validation"])) < needed:
        cause = f"it has {count(found, 'validation task')}, and testing an edit needs {needed}."
        raise BadSuite(suite.file, "", f"{cause} Add some, or use `--schedule emma`.")


def require_red_checks(project: Project, suite: Suite, tasks: Tasks, jobs: int, show: Show) -> None:
    """Try each set-up and each check on untouched files. It calls no model."""
    stop, tried = threading.Event(), list[Task]()
    distinct = {
        repr((task.start, task.check)): task
        for split in reversed(tasks.values())
        for task in reversed(split)
        if task.check or task.start.setup
    }

    def try_out(task: Task) -> None:
        if fault := task_fault(project, task, stop.is_set):
            raise BadSuite(suite.file, f"task '{one_line(task.name, 80)}'", fault)
        tried.append(task)
        show(len(tried), len(distinct), "Trying the checks")

    in_parallel(try_out, list(distinct.values())[::-1], jobs, stop)


def require_sandbox() -> None:
    if fault := sandbox_fault():
        raise HardwonError(
            f"Training runs its tasks in a sandbox, and there is no working one here. {fault}"
        )


def train(
    runner: TrainingRunner,
    suite: Suite,
    tasks: Tasks,
    repeats: int,
    test_model: str,
    say: Callable[[str], None],
) -> Result:
    store, plan = runner.store, runner.plan

    def check_suite(*_: object) -> Done:
        require_red_checks(store.project, suite, tasks, runner.jobs, runner.show)
        return Done()

    store.step("Try the checks", Done, check_suite)
    # A schedule cannot show the test tasks to anyone, since it is not given them.
    trainer = Trainer(runner, tasks | {"test": []}, say)
    ended = emma.run(trainer) if plan.schedule == "emma" else wikiskill.run(trainer)
    say(ended)
    training = list(runner.outcomes.values())
    training_usd = runner.learning_usd + sum(run.attempt.cost_usd for run in training)

    model = runner.models["replay"] = test_model or store.beginning.model
    arms = ["before", "after"] if learned(store) else ["before"]
    jobs = [
        Job(f"Test {number} {arm} on {model}", "test", task, untrained=arm == "before")
        for number in range(repeats)
        for task in tasks["test"]
        for arm in arms
    ]
    tests = runner.play(jobs, "Running the test tasks")
    by_arm = [[run.attempt for run in tests[n :: len(arms)]] for n in range(len(arms))]
    before, after = (Score.of(by_arm[n], len(tasks["test"])) for n in (0, -1))
    overall = (
        f"With all of the training's edits, {after.passed} of {count(after.runs, 'test run')} "
        f"passed on {tests[0].model}. Without them, {before.passed} passed."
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
        lessons=deliver(store, suite.name, plan.all_skills, overall),
        folder=str(store.project.path),
    )
