"""`hardwon tasks`: the work that the gate replays."""

import re
from collections import defaultdict
from typing import Any

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import for_this_user, from_slash_command, progress, style
from hardwon.errors import HardwonError
from hardwon.migrations.catch_up import catch_up
from hardwon.tasks.checks import TEST_FILES
from hardwon.tasks.derive import derive_tasks, dropped
from hardwon.tasks.own import add_task
from hardwon.tasks.task import Task, remove_task, survey_tasks, task_path
from hardwon.text import count, one_line

_SECONDS = 30
_OUTPUT_LINES = 8


@click.group(invoke_without_command=True)
@click.option("--dropped", "each", is_flag=True, help="List each episode that made no task.")
@click.option("--retry", is_flag=True, help="Examine dropped episodes again.")
@invoked
def tasks(run: Invocation, each: bool, retry: bool) -> None:
    """List the tasks that edits are tested on, after making those that new sessions allow.

    \b
    Examples:
      hardwon tasks
      hardwon tasks --dropped
      hardwon tasks add rounding --prompt "Fix the rounding bug" --check "pytest -q"
    """
    with progress("Making tasks from your sessions") as update:
        catch_up(run.project)
        seconds = _SECONDS / 3 if from_slash_command() else _SECONDS
        derived = derive_tasks(run.project, seconds=seconds, retry=retry, on_progress=update)
    found, damaged = survey_tasks(run.project.files())
    reasons = dropped(run.project)
    lines = [line for task in found for line in _describe(task)] or [
        "No tasks yet. They come from your sessions as you work, or from `hardwon tasks add`."
    ]
    lines += [
        style(f"{run.project.path / path} is not a task: {fault}. Correct or delete it.", "yellow")
        for path, fault in damaged.items()
    ]
    if reasons:
        lines += ["", f"No task could be made from {count(len(reasons), 'episode')}:"]
        lines += (
            [f"  {e}  {one_line(r, 400)}" for e, r in reasons.items()]
            if each
            else _grouped(reasons)
        )
    if derived.fault:
        lines.append(style(f"Only dry tasks can be made here. {derived.fault}", "yellow"))
    elif derived.waiting:
        lines.append(
            f"Run `hardwon tasks` again to try {count(derived.waiting, 'more candidate')}."
        )
    data = {
        "tasks": [_row(task) for task in found],
        "dropped": [{"episode": episode, "reason": reason} for episode, reason in reasons.items()],
        "damaged": damaged,
        "waiting": derived.waiting,
        "fault": derived.fault,
    }
    run.answer(data, for_this_user("\n".join(lines)))


def _filled(context: click.Context, parameter: click.Parameter, value: str) -> str:
    if not value.strip():
        raise click.BadParameter("It cannot be empty.")
    return value


def _name(context: click.Context, parameter: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", value):
        raise click.BadParameter("Use up to 64 letters, digits, - and _, as in fix-rounding.")
    return value


@tasks.command()
@click.argument("name", callback=_name)
@click.option("--prompt", required=True, callback=_filled, help="What the agent is asked.")
@click.option(
    "--check",
    required=True,
    callback=_filled,
    metavar="CMD",
    help="A command that fails now, and passes when the work is done.",
)
@click.option("--protect", multiple=True, metavar="PATH", help="Also restore this for the check.")
@click.option(
    "--editable", multiple=True, metavar="PATH", help="It is the work, so do not restore it."
)
@click.option("--setup", default="", metavar="CMD", help="Runs first in each copy, offline.")
@click.option("--replace", is_flag=True, help="Replace a task of the same name.")
@invoked
def add(run: Invocation, name: str, prompt: str, check: str, **options: Any) -> None:
    """Add a task on the working tree as it is now. It counts as held out.

    Test files and the files that the check names are put back before the check runs.

    \b
    Example:
      hardwon tasks add rounding --prompt "Fix the rounding bug" --check "pytest -q"
    """
    with progress("Running the check in a copy"):
        added = add_task(run.project, run.folder, name, prompt, check, **options)
    patterns = added.task.check.protected if added.task.check else []
    named = [pattern.removeprefix("./") for pattern in patterns if pattern not in TEST_FILES]
    lines = [f"Added the task '{name}'."]
    if added.fault:
        lines.append(style(f"Its check has not been run yet. {added.fault}", "yellow"))
    elif ending := [line for line in added.output.splitlines() if line.strip()][-_OUTPUT_LINES:]:
        # Only the user can tell the bug from something that the copy lacks.
        lines.append("Its check fails in a copy of the project. Is this the failure you mean?")
        lines += [style(f"  {one_line(line, 200)}", dim=True) for line in ending]
    else:
        lines.append("Its check fails in a copy of the project, as it should before the work.")
    lines.append(f"Protected from the agent: {', '.join(['test files', *named])}.")
    lines.append("If the agent must change one, add the task again with --replace --editable PATH.")
    data = {"protected": patterns, "verified": not added.fault, "output": added.output}
    run.answer(_row(added.task) | data, "\n".join(lines))


@tasks.command()
@click.argument("name", callback=_name)
@invoked
def remove(run: Invocation, name: str) -> None:
    """Remove a task. One that came from a session is not made again.

    \b
    Example:
      hardwon tasks remove rounding
    """
    with run.project.change(f"Remove the task {name}") as files:
        if files.read(task_path(name)) is None:
            raise HardwonError(f"There is no task '{name}'. `hardwon tasks` lists them.")
        remove_task(run.project, files, name)
    run.answer({"removed": name}, f"Removed the task '{name}'.")


def _row(task: Task) -> dict[str, Any]:
    fields = {"name", "kind", "prompt", "session", "episode", "mistakes", "signatures"}
    row = task.model_dump(include=fields)
    if moment := task.moment:
        row |= moment.model_dump(include={"lesson", "passes_if", "judged"})
    return row | {"check": task.check.command if task.check else ""}


def _describe(task: Task) -> list[str]:
    kind = f"dry, {task.moment.lesson}" if task.moment else task.kind
    origin = f"{kind}, from session {task.session[:8]}" if task.session else "added by you"
    lines = [f"{style(task.name, bold=True)}  {style(origin, dim=True)}"]
    lines.append("  " + one_line(task.prompt.partition("\n\n")[0], 96))
    if task.moment:
        judge = ", as the judge sees it" if task.moment.judged else ""
        lines.append(f"  passes if {one_line(task.moment.passes_if, 240)}{judge}")
    if task.check:
        lines.append(f"  passes if this succeeds: {one_line(task.check.command, 71)}")
    if task.detector:
        lines.append(f"  fails on this mistake: {one_line(', '.join(task.signatures), 73)}")
    return lines


def _grouped(reasons: dict[str, str]) -> list[str]:
    """By the part of the reason before its colon. The rest is shown if it is the same for all."""
    groups: dict[str, list[str]] = defaultdict(list)
    for reason in reasons.values():
        groups[reason.partition(": ")[0]].append(reason)
    return [
        f"{len(same):6,}  {one_line(head if len({*same}) > 1 else same[0], 300)}"
        for head, same in sorted(groups.items(), key=lambda group: -len(group[1]))
    ] + [style("`hardwon tasks --dropped` lists each.", dim=True)]
