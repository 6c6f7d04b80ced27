"""A command as a task's check: what it protects, and whether it can tell good work from bad."""

import os
import re
from collections.abc import Collection

from hardwon.actions.shell import commands
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.workspace import Check, Start
from hardwon.tasks.task import Unusable
from hardwon.text import one_line

TEST_FILES = (
    *("test", "tests", "__tests__", "spec", "testdata", "conftest.py", "pytest.ini"),
    *("test_*", "*_test.*", "*_spec.*", "*.test.*", "*.spec.*", "*Test.java", "*Tests.cs"),
)
# What these are given is the work itself. With that protected, no agent could pass.
_INSPECTORS = (
    *("grep", "egrep", "rg", "test", "[", "[[", "ruff", "mypy", "flake8", "black", "pylint"),
    *("eslint", "prettier", "tsc", "gofmt", "shellcheck"),
)
# Where a runner looks up what a word such as `test` stands for.
_RECIPES = {
    "make": ("Makefile", "makefile"),
    "just": ("justfile", "Justfile"),
    "mise": ("mise.toml", ".mise.toml"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("package.json",)),
}
_NOT_FOUND = 127


def named_files(command: str, subfolder: str, files: Collection[str]) -> list[str]:
    """The files of a tree that a check names, as patterns that match only at that place."""
    named = []
    for part in commands(command):
        if part.name == "cd" and part.words[1:]:
            subfolder = os.path.join(subfolder, part.words[1])
        elif part.name not in _INSPECTORS:
            words = [*part.words, *_RECIPES.get(part.name, ())]
            words += [f"{word.replace('.', '/')}.py" for word in words if "-m" in words]
            for word in words:
                path = re.split("=|::", word)[-1 if word.startswith("-") else 0]
                named.append(os.path.normpath(os.path.join(subfolder, path)))
    return [f"./{path}" for path in dict.fromkeys(named) if path in files]


def require_red(start: Start, check: Check, result: CheckResult) -> None:
    """Refuse a check that passes before any work is done, or that cannot run in the copy."""
    shown = f"`{one_line(check.command, 100)}`"
    if result.passed:
        raise Unusable(
            f"The check passes before any work is done: {shown} cannot tell a good run from a "
            "bad one. Use one that fails until the task is done."
        )
    if result.timed_out:
        raise Unusable(
            f"The check takes too long: {shown} ran for over {check.seconds:.0f} seconds."
        )
    if result.exit_code == _NOT_FOUND and not _runs_a_missing_file(start, check):
        raise Unusable(
            f"The check cannot run in a copy of the project: {shown} printed "
            f"{one_line(result.output)!r}. Install what it needs, or give a set-up command."
        )


def require_green(check: Check, result: CheckResult) -> None:
    """Refuse a check that even the session's own solution does not pass."""
    if not result.passed:
        raise Unusable(
            f"Its check fails in a copy of the finished work: `{one_line(check.command, 80)}` "
            f"printed {one_line(result.output[-160:])!r}"
        )


def _runs_a_missing_file(start: Start, check: Check) -> bool:
    """The task may be to write the script that the check runs."""
    folder = os.path.join(start.worktree, start.subfolder)
    scripts = [part.program for part in commands(check.command) if part.program.startswith("./")]
    return any(not os.path.exists(os.path.join(folder, script)) for script in scripts)
