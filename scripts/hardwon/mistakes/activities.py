"""What the agent did, under names that are the same from one session to the next."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from hardwon import hosts
from hardwon.actions.programs import base_command, is_inline_script, only_looks
from hardwon.actions.shell import Command
from hardwon.mistakes.cure_rules import switches_a_check_off, undoes
from hardwon.text import one_line
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import (
    is_seen_to_work,
    main_commands,
)
from hardwon.traces.events import Call

# When to take these steps is the user's call each time, and no lesson.
_PUBLISHING = ("git add", "git commit", "git push", "gh pr create", "gh pr merge", "glab mr create")
_PLUMBING = ("mkdir", "touch", "cp", "mv", "chmod", "kill", "pkill", "wait")
_TEST_FILE = re.compile(r"(?:^|[/._-])(?:tests?|specs?|__tests__)(?:[/._-])(?!.*\.md$)")
# Changing code is the task itself. What users must ask for is the upkeep round it.
_NOT_CODE = ("", ".md", ".mdx", ".rst", ".txt", ".json", ".yaml", ".yml", ".toml", ".lock", ".po")
_CODE_FOLDERS = ("src", "lib", "app", "apps", "packages", "pkg", "cmd", "internal")
_WORD = re.compile(r"\w{3,}")
_SMALL_EDIT = 300
_LINE = 120


def activities(calls: list[Call], top: str) -> Iterator[dict[str, str]]:
    """For each call that does something: its names, such as `run make docs` or `write tests`,
    each with the call in a line. One that failed, or switched a check off, gets no line."""
    for call in calls:
        if call.status != "rejected" and (names := dict(_names(call, top))):
            yield {name: _line(call, command, top) for name, command in names.items()}


def activity_names(calls: list[Call], top: str) -> set[str]:
    """Also of a call that was turned down: making it again is not what the user asked for."""
    return {name for call in calls for name, _ in _names(call, top)}


def publishes(call: Call) -> bool:
    return any(" ".join(base_command(command)) in _PUBLISHING for command in main_commands(call))


def _line(call: Call, command: Command | None, top: str) -> str:
    if not is_seen_to_work(call) or switches_a_check_off(call):
        return ""
    typed = shlex.join([*command.variables, *command.words]) if command else ""
    return one_line(relative(typed[: 10 * _LINE], top), _LINE) or call_line(call, top, _LINE)


def _names(call: Call, top: str) -> Iterator[tuple[str, Command | None]]:
    if call.status == "unanswered" or call.action.kind in ("read", "search", "list"):
        return
    for path in call.action.written:
        yield from ((f"write {name}", None) for name in _kinds_of(relative(path, top)))
    if call.action.is_editing and 0 < len(old := call.action.old_text) <= _SMALL_EDIT:
        gone = set(_WORD.findall(old)) - set(_WORD.findall(call.action.new_text))
        yield from ((f"remove {word}", None) for word in sorted(gone) if len(gone) <= 2)
    for command in main_commands(call):
        name = " ".join(base_command(command))
        if name in ("git checkout", "git switch") and not {"-b", "-c"}.isdisjoint(command.words):
            name = "git new branch"
        is_aside = only_looks(command) or undoes(command) or is_inline_script(command)
        if not (is_aside or name in _PUBLISHING or name in _PLUMBING):
            yield f"run {name}", command
    if helper := hosts.helper_of(call.tool, call.input):
        yield f"use {helper}", None


def _kinds_of(path: str) -> list[str]:
    file = PurePosixPath(path)
    if path.startswith(("/", "~", "$")) or not file.parts:
        return []
    if _TEST_FILE.search(path):
        return ["tests"]
    if file.suffix not in _NOT_CODE:
        return []
    folder = "docs" if "docs" in file.parts else file.parts[0]
    return [file.name] if folder in (file.name, *_CODE_FOLDERS) else [file.name, f"{folder}/"]
