"""A task that the user adds: a prompt and a check, on the working tree as it is now."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.sandbox import working_copy
from hardwon.sandbox.self_test import run_check, sandbox_fault
from hardwon.sandbox.workspace import Check, Start
from hardwon.snapshots import snapshots
from hardwon.store.project import Project
from hardwon.store.trees import snapshot_lock
from hardwon.tasks.checks import TEST_FILES, named_files, require_red
from hardwon.tasks.task import Task, remove_task, task_path, write_task


@dataclass(frozen=True)
class Added:
    task: Task
    output: str  # Of its check, which is red.
    fault: str  # Why the check has not been run, if so.


def add_task(
    project: Project,
    folder: Path,
    name: str,
    prompt: str,
    command: str,
    *,
    protect: Sequence[str] = (),
    editable: Sequence[str] = (),
    setup: str = "",
    replace: bool = False,
) -> Added:
    """Store a task on the working tree as it is now."""
    if not replace and project.files().read(task_path(name)) is not None:
        raise HardwonError(f"There is a task '{name}' already. Use another name, or --replace.")
    with snapshot_lock(project):
        start = _start_here(project, folder, setup)
        check = _own_check(project, start, command, protect, editable)
        output = ""
        if not (fault := sandbox_fault()):
            require_red(start, check, result := run_check(project, start, check))
            output = result.output
        task = Task(name=name, prompt=prompt, start=start, check=check, at=time.time())
        with project.change(f"Add the task {name}") as files:
            remove_task(project, files, name)
            write_task(project, files, task)
    return Added(task, output, fault)


def _own_check(
    project: Project, start: Start, command: str, protect: Sequence[str], editable: Sequence[str]
) -> Check:
    def from_top(path: str) -> str:
        inner = os.path.relpath(os.path.join(start.worktree, start.subfolder, path), start.worktree)
        if inner.split("/")[0] == "..":
            raise HardwonError(f"'{path}' is outside {start.worktree}. Name a path inside it.")
        return f"./{inner}"

    files = working_copy.read_snapshot(project.snapshots, start.tree)
    named = named_files(command, start.subfolder, files)
    spared = [from_top(path) for path in editable]
    protected = [*TEST_FILES, *(path for path in named if path not in spared)]
    # A bare name or glob applies at any depth. A path is read from where the user is.
    protected += [from_top(path) if "/" in path else path for path in protect]
    return Check(command=command, protected=protected, editable=spared)


def _start_here(project: Project, folder: Path, setup: str) -> Start:
    worktree = locations.find_worktree(str(folder))
    if worktree is None:
        raise HardwonError(
            f"{folder} is not in a git repository, so its files cannot be saved for a replay. "
            "Run `git init` there first."
        )
    try:
        tree = snapshots.take(project.snapshots, worktree)
    except snapshots.Skipped as reason:
        raise HardwonError(
            f"{worktree} cannot be saved for a replay: {reason}. "
            "Put generated files and data in .gitignore."
        ) from reason
    subfolder = os.path.relpath(folder, worktree) if str(folder) != worktree else ""
    head = snapshots.head(worktree)
    return Start(tree=tree, worktree=worktree, subfolder=subfolder, head=head, setup=setup)
