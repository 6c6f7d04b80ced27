"""`hardwon train`: the papers' loops on a task suite."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from hardwon.cli.consent import budget_option, require_learning
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import confirm, echo, how_to, progress, style
from hardwon.errors import CannotSpend, Misuse, ModelUnavailable
from hardwon.model.account import payers
from hardwon.model.budget import Ledger
from hardwon.store.project import Project
from hardwon.text import count
from hardwon.training.checkpoints import open_training_store, trees_folder
from hardwon.training.plan import ROUNDS, Plan
from hardwon.training.suite import Suite, read_suite
from hardwon.training.suite_tasks import Tasks, make_tasks

if TYPE_CHECKING:
    from hardwon.training.results import Result, Score

Command = TypeVar("Command", bound=Callable[..., Any])


def _choice(name: str, values: list[str], help: str) -> Callable[[Command], Command]:
    kind = click.Choice(values, case_sensitive=False)
    return click.option(name, type=kind, default=values[0], show_default=True, help=help)


def _number(name: str, default: int, most: int, help: str) -> Callable[[Command], Command]:
    kind = click.IntRange(1, most)
    return click.option(name, type=kind, default=default, show_default=True, metavar="N", help=help)


@click.command()
@click.argument("path", metavar="SUITE", type=click.Path(path_type=Path))
@_choice("--schedule", ["wikiskill", "emma"], "Learn in rounds, or in one pass over the tasks.")
@_number("--rounds", ROUNDS, 100, "WikiSkill: at most this many rounds.")
@_choice("--gate", ["sequential", "paper"], "WikiSkill: how to decide if an edit is kept.")
@_choice("--levels", ["all", "skills+agents", "skills"], "Which kinds of rule may be learned.")
@click.option("--routing/--no-routing", default=True, help="Learn and use routing notes.")
@click.option(
    "--proposer-wiki/--no-proposer-wiki", default=True, help="Show the proposer the wiki."
)
@click.option("--agent-wiki", is_flag=True, help="Show the agent the wiki, on training tasks.")
@click.option("--all-skills", is_flag=True, help="Put every skill into the prompt.")
@click.option("--model", default="", metavar="NAME", help="The agent's model.")
@click.option("--test-model", default="", metavar="NAME", help="Another model for the test tasks.")
@_number("--repeats", 1, 100, "Runs of each test task, before and after.")
@_number("--jobs", 2, 64, "Runs at a time.")
@budget_option
@click.option("--restart", is_flag=True, help="Drop this training's progress, and begin anew.")
@click.option("--dry-run", is_flag=True, help="Only check the suite. Calls no model.")
@invoked
def train(
    run: Invocation,
    path: Path,
    test_model: str,
    repeats: int,
    jobs: int,
    budget: float | None,
    restart: bool,
    dry_run: bool,
    **choices: Any,
) -> None:
    """Learn from a suite of tasks, and measure the result on its test split.

    SUITE is a YAML or JSON file, or a folder with a suite.yaml. What is learned waits in
    `review`. The same command carries on after a stop, from where it was. `examples/suite` comes
    with Hardwon, and works from any folder.

    \b
    Examples:
      hardwon train examples/suite --dry-run
      hardwon train examples/suite --budget 5
      hardwon train examples/suite --schedule emma --levels skills
    """
    plan, limit = Plan(**choices), math.inf if budget is None else budget
    _require_sense(plan)
    suite, project, settings = read_suite(path), run.project, run.home.settings()

    from hardwon.training import run_training, task_runs  # They load the SDK.

    run_training.require_validation(suite, plan)
    project.create()
    tasks = make_tasks(suite, trees_folder(project), project.root)
    if not dry_run:
        require_learning(run, from_sessions=False)
    run_training.require_sandbox()
    if not dry_run:
        _announce(run, suite, tasks, limit)
    with progress("Trying the checks") as show:
        if dry_run:
            empty = Project(trees_folder(project).parent, trees_folder(project))
            run_training.require_red_checks(empty, suite, tasks, jobs, show)
            sizes = {split: len(listed) for split, listed in tasks.items()}
            return run.answer(sizes, f"The suite is valid. It has {_sizes(tasks)}.\n{suite.file}")
        with open_training_store(project, suite.name, tasks, plan, settings, restart) as store:
            runner = task_runs.TrainingRunner(run.home, store, plan, jobs, limit, show)
            try:
                result = run_training.train(runner, suite, tasks, repeats, test_model, run.say)
            except (CannotSpend, ModelUnavailable) as error:
                again = "the same command without `--restart`" if restart else "the same command"
                raise type(error)(f"{error} Progress is saved, and {again} carries on.") from error
    return run.answer(result.model_dump(), _table(result))


def _require_sense(plan: Plan) -> None:
    source = click.get_current_context().get_parameter_source
    for name in ("rounds", "gate"):
        if plan.schedule == "emma" and source(name) != ParameterSource.DEFAULT:
            raise Misuse(f"--{name} applies only to `--schedule wikiskill`. Leave it out.")


def _announce(run: Invocation, suite: Suite, tasks: Tasks, limit: float) -> None:
    settings = run.home.settings()
    paid = [r for r in (settings.replay, settings.proposer, settings.maintainer) if not r.free]
    lines = [f"Training on {suite.name}: {_sizes(tasks)}."]
    if paid:
        left = min(Ledger(run.home).balance().available_usd, limit)
        who = payers(settings, run.project.root)
        lines.append(f"It may spend up to ${left:.2f}, the rest of the budget, billed to {who}.")
    echo("\n".join(lines), err=run.as_json)
    if paid and run.can_ask:
        confirm("Start?", default=True, abort=True)


def _sizes(tasks: Tasks) -> str:
    train, validation, test = map(len, tasks.values())
    return f"{train} training, {validation} validation and {count(test, 'test task')}"


def _table(result: Result) -> str:
    def row(
        label: str, passed: str = "", interval: str = "", runs: object = "", usd: str = ""
    ) -> str:
        return f"{label:<10}{passed:>14}{interval:>18}{runs!s:>7}{usd:>10}".rstrip()

    def scored(label: str, score: Score) -> str:
        low, high = score.interval
        passed = f"{score.passed}/{score.runs} {score.rate:4.0%}"
        return row(label, passed, f"{low:.0%} to {high:.0%}", score.runs, f"${score.cost_usd:.2f}")

    model = result.test_model
    if result.model != model:
        model += f", learned on {result.model}"
    lines = [
        "",
        f"{count(result.test_tasks, 'test task')}, on {model}",
        style(row("", "Passed", "95% interval", "Runs", "Cost"), dim=True),
        scored("Before", result.before),
    ]
    if gain := result.gain:
        low, high = (f"{100 * end:+.0f}" for end in gain.interval)
        change = row("Change", f"{100 * gain.rate:+.0f} points", f"{low} to {high}")
        lines += [scored("After", result.after), style(change, bold=True)]
    else:
        lines.append(f"{'After':<10}The same as before, because no edit was kept.")
    lines += [
        row("Training", runs=result.training_runs, usd=f"${result.training_cost_usd:.2f}"),
        row("Total", runs=result.runs, usd=f"${result.cost_usd:.2f}"),
        "",
    ]
    if gain and gain.interval[0] <= 0 <= gain.interval[1]:
        lines.append("The change could be chance. More test tasks would narrow its interval.")
    for lesson in result.lessons:
        what = " ".join(dict.fromkeys((lesson.level, lesson.name)))
        lines.append(
            f"Proposed {lesson.proposal}: {what} ({lesson.verdict})."
            if lesson.proposal
            else f"Not proposed: {what}. {lesson.held_back}"
        )
    lines.append(f"This command spent ${result.spent_now_usd:.2f}.")
    lines.append(f"The training's wiki and runs are in {result.folder}")
    if any(lesson.proposal for lesson in result.lessons):
        lines.append(f"This command did not change your rules. Next: {how_to('review')}")
    return "\n".join(lines)
