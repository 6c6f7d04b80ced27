"""Whether a shell line runs some words, or only mentions them.

The words must be in one pipeline. The first must be something that runs there, a flag must be one
that a program is given, and a subcommand must be the one that its program carries out.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from hardwon.actions.action import Action
from hardwon.actions.aliases import ALIASES
from hardwon.actions.files import files_read
from hardwon.actions.programs import (
    PACKAGE_MANAGERS,
    Invocation,
    is_script,
    read_command,
    script_of,
)
from hardwon.actions.shell import Command, has_word, only_shows

_BETWEEN_COMMANDS = ("&&", "||", ";")
_RUN_OTHERS = ("xargs", "source", ".", "command")
_CLIPBOARDS = ("pbcopy", "xclip", "xsel", "wl-copy", "clip")
_GIT_SHOWS = ("commit", "diff", "grep", "log", "show")
# What follows these is names, and none of it runs.
_NAMING = {"git", "gh", "glab", "chmod", "man"}
_INSTALLS = ("install", "add", "i", "uninstall", "remove", "show")
_SUBCOMMANDS = {
    *("add", "branch", "checkout", "cherry-pick", "clean", "clone", "commit", "config", "diff"),
    *("fetch", "grep", "init", "log", "merge", "mv", "pull", "push", "rebase", "reset", "restore"),
    *("revert", "rm", "show", "stash", "status", "switch", "tag", "worktree"),
    *("pr", "mr", "issue", "release", "repo", "run", "workflow", "api"),
}
_SCRIPTS = ("sh", "py", "js", "mjs", "ts", "rb", "ps1")


def find(words: list[str], action: Action, program: str, covers_reading: bool) -> Iterator[int]:
    """The places in `all_commands` of those that the first word is of.

    `program` is that word, if it must be typed just so.
    """
    tokens = " ".join(words).split()
    tokens[1:2] = [ALIASES.get(tokens[0], {}).get(token, token) for token in tokens[1:2]]
    spans_commands = any(separator in word for word in words for separator in _BETWEEN_COMMANDS)
    if spans_commands or not {"&", "(", ")"}.isdisjoint(tokens):
        if action.commands and all(has_word(" ".join(action.line.split()), w) for w in words):
            yield 0
        return
    places = itertools.count()
    for pipeline in _pipelines(action.all_commands):
        for command, place in zip(pipeline, places):
            if program:
                is_first = _is_typed(program, command)
            else:
                is_first = _runs(tokens, command, pipeline, covers_reading)
            if not (is_first and _is_same_job(tokens, read_command(command))):
                continue
            near = [command] if program else pipeline
            # What `| grep` or `| tail` is given is no word of the command before it.
            others = [c for c in near if c is command or c.name in tokens or not _is_filter(c)]
            sign = "|" if pipeline[1:] else ""
            if all(t == sign or any(_has(c, t) for c in others) for t in tokens[1:]):
                yield place


def does_work(action: Action) -> bool:
    """Whether it may run something. What `cat` or `git log` prints has not run, nor failed."""
    return any(not (command.piped or _quotes(command)) for command in action.all_commands)


def _pipelines(commands: tuple[Command, ...]) -> Iterator[list[Command]]:
    pipeline: list[Command] = []
    for command in commands:
        if pipeline and not command.piped:
            yield pipeline
            pipeline = []
        pipeline.append(command)
    yield pipeline


def _is_typed(program: str, command: Command) -> bool:
    """`pytest` is not `.venv/bin/pytest`, but `./check` is `check` by any other path."""
    is_by_path = "/" in program and is_script(command, program.rpartition("/")[2])
    return is_by_path or command.program == program


def _runs(
    tokens: list[str], command: Command, pipeline: list[Command], covers_reading: bool
) -> bool:
    first, call = tokens[0], read_command(command)
    is_printing = call.program in ("echo", "printf")
    if first == "|":
        return command.piped
    if first.startswith("-"):
        return _has(command, first) and not is_printing
    if first.startswith("./") and is_script(command, first.rpartition("/")[2]):
        return True
    if first in PACKAGE_MANAGERS and call.program in PACKAGE_MANAGERS and first in call.operands:
        return first == call.program  # `uv pip` is not pip.
    readers = (other for other in pipeline if other.piped and other.name not in _CLIPBOARDS)
    feeds_a_program = is_printing and not all(map(_quotes, readers))
    words = [*command.variables, *command.syntax, *call.launchers, call.words[0]]
    words += call.operands if feeds_a_program else _running_operands(call)
    # To show or copy a file of data is to use it.
    if not only_shows(command):
        words += call.operands if _is_data(first) else ()
    elif _is_data(first) or (covers_reading and not tokens[1:]):
        words += files_read(command)
    # Of a text that a program is given, such as a query, only a phrase tells: `DROP TABLE`.
    script = script_of(command)
    return any(
        _is_in(w, first) for w in words if w != script and (tokens[1:] or " " not in w or "/" in w)
    )


def _running_operands(call: Invocation) -> tuple[str, ...]:
    """Those that may name something to run, as in `make lint` and `yarn jest`."""
    shows = only_shows(Command(call.words)) and call.program not in _RUN_OTHERS
    if shows or call.program in _NAMING or call.words[:2] == ("command", "-v"):
        return call.subcommand
    installs = (n for n, word in enumerate(call.operands[:3], 1) if word in _INSTALLS)
    return call.operands[: next(installs, None)]


def _is_same_job(tokens: list[str], call: Invocation) -> bool:
    """`git stash push` is not `git push`, and `git log --grep commit` is not `git commit`."""
    if tokens[0] != call.program or call.program not in ("git", "gh", "glab"):
        return True
    depth = 1 if call.program == "git" or tokens[1:2] == ["api"] else 2
    wanted = [token for token in tokens[1 : 1 + depth] if token[0].isalpha()]
    return (
        not wanted or wanted[0] not in _SUBCOMMANDS or call.subcommand[: len(wanted)] == (*wanted,)
    )


def _has(command: Command, token: str) -> bool:
    call = read_command(command)
    if token.startswith("-") and token.strip("-"):
        flags = {*call.flags, *call.launchers}
        letters = token[1:] if token[1:].isalpha() else ""
        is_bundle = bool(letters) and all(f"-{letter}" in flags for letter in letters)
        return token in flags or is_bundle
    if token in _INSTALLS and call.program in PACKAGE_MANAGERS:
        return token in (*call.subcommand, *itertools.takewhile("--".__ne__, command.words))
    script = script_of(command)
    words = (*command.variables, *command.syntax, *command.words, *call.subcommand, command.input)
    return any(_is_in(word, token) for word in words if word != script)


def _is_in(text: str, token: str) -> bool:
    """`pytest` is not in `pytest.ini` or `pytest/x`, and `test` is not in `test:env`."""
    if token not in text or token in (".", "*", "/"):
        return token == text
    if not (token[0].isalnum() and token[-1].isalnum()):
        return has_word(text, token)
    longer = rf"{re.escape(token)}(?=[.:/]\w)|(?<=\w[.:]){re.escape(token)}"
    return token == text or has_word(re.sub(longer, "_", text), token)


def _is_data(word: str) -> bool:
    _, dot, ending = word.rpartition("/")[2].rpartition(".")
    return bool(dot) and not (word.startswith("./") or ending in _SCRIPTS or ending.isdigit())


def _is_filter(command: Command) -> bool:
    return command.piped and _quotes(command)


def _quotes(command: Command) -> bool:
    call = read_command(command)
    is_git = call.program == "git" and any(verb in _GIT_SHOWS for verb in call.subcommand)
    return is_git or (only_shows(command) and command.name not in _RUN_OTHERS)
