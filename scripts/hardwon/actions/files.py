"""The files that shell commands read and write."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from hardwon.actions.programs import read_command
from hardwon.actions.shell import Command, only_shows

_TYPE_TEXT = ("cat", "echo", "printf")
_TAKE_A_SCRIPT = ("sed", "perl", "awk", "jq", "yq", "grep", "egrep", "rg", "ag", "ack")
_GIVES_A_SCRIPT = re.compile(r"-[a-z]*e|-f|--expression|--regexp")
_IN_PLACE = re.compile(r"-[a-zA-Z0]{0,3}i|--in-place")
_HERE = re.compile(r"^\$(?:PWD\b|\{PWD\}|\(pwd\))")
_TOP = "$(git rev-parse --show-toplevel)"
_SOUGHT = re.compile(r"\bs([/|#@]).*?\1|/[^/]*/d\b")


def writes(commands: Sequence[Command]) -> list[tuple[str, bool, int]]:
    """Each file, whether writing it is an edit, and the number of the command that does.

    Paths start from the folder in which the line begins.
    """
    found, source = [], ""
    visited: dict[tuple[int, ...], list[str]] = {(): [""]}
    for number, command in enumerate(commands):
        outer = (command.scope[:depth] for depth in range(len(command.scope), -1, -1))
        folders = visited[next(filter(visited.__contains__, outer))]
        folder = folders[-1]
        if command.name == "popd" or command.words == ("cd", "-"):
            visited[command.scope] = folders[:-1] or [""]
        elif command.name in ("cd", "pushd") and command.words[1:]:
            visited[command.scope] = [*folders, _joined(folder, command.words[-1])]
        source = source if command.piped else command.name
        is_edit = source in (*_TYPE_TEXT, "tee") or edits_in_place(command)
        found += [(_joined(folder, path), is_edit, number) for path in files_written(command)]
        call = read_command(command)
        if call.program in ("cp", "mv") and call.operands[1:]:
            found.append((_joined(folder, call.operands[-1]), False, number))
    return found


def files_written(command: Command) -> list[str]:
    """By a redirection, `tee` or an edit in place."""
    is_own = read_command(command).program == "tee" or edits_in_place(command)
    return [*command.writes, *(_files(command) if is_own else [])]


def files_read(command: Command) -> list[str]:
    """Those that it shows, lists or searches."""
    is_reading = only_shows(command) and command.name not in ("echo", "printf")
    return _files(command) if is_reading else []


def edits_in_place(command: Command) -> bool:
    call = read_command(command)
    return call.program in ("sed", "perl") and any(map(_IN_PLACE.match, call.words))


def text_written(commands: Sequence[Command]) -> str:
    """The pipelines that write a file, without what `sed` looks for."""
    texts, pipeline = [], list[str]()
    for command in commands:
        text = f"{command.text}\n{command.input}"
        pipeline = pipeline if command.piped else []
        pipeline.append(_SOUGHT.sub("", text) if edits_in_place(command) else text)
        if files_written(command):
            texts += pipeline
    return "\n".join(texts)


def _files(command: Command) -> list[str]:
    """Its operands, without the script or the pattern."""
    call = read_command(command)
    words = [word for word in call.words[1:] if word]  # BSD's `sed -i ''`.
    if call.program not in _TAKE_A_SCRIPT:
        return [word for word in words if word[0] != "-"]
    scripts = {n + 1 for n, word in enumerate(words) if _GIVES_A_SCRIPT.fullmatch(word)}
    operands = [
        w for n, w in enumerate(words) if w[0] != "-" and n not in scripts and not w.isdigit()
    ]
    return operands if scripts else operands[1:]


def _joined(folder: str, path: str) -> str:
    if path.startswith(_TOP):  # A line mostly begins there.
        return "." + path.partition(")")[2]
    path = _HERE.sub(".", path)
    return path if path.startswith(("~", "$")) else os.path.join(folder, path)
