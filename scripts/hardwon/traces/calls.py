"""What a call was and how it ended, also when a pipe hid its exit code."""

import functools
import os
import re

from hardwon.actions.programs import only_looks, purpose
from hardwon.actions.shell import Command, commands, edits_in_place, files_written, only_shows
from hardwon.hosts.tools import EDIT_TOOLS, PATH_FIELDS, SHELL_TOOLS, new_text, old_text
from hardwon.traces.error_output import advice, lines_of, misuse, shows_red
from hardwon.traces.events import Call

_HIDES_EXIT_CODE = re.compile(r"[|;\n]")
_GREEN = re.compile(r"\bpass(?:ed|ing)\b|\bsuccess|^ok\b", re.I | re.M)
_UNMATCHED = re.compile(r"(?:\(eval\)|zsh):\d*:? no matches found: (\S+)")
_ONLY_READS = re.compile(r"get|list|read|search|find|fetch|view|ask|resolve|query", re.I)
_SEARCH_HIT = re.compile(r"\s{0,8}\d+[:\t-]|\S{1,300}\.\w+[:-]")
_SHORT_OUTPUT = 600


def shell_line(call: Call) -> str:
    line = call.input.get("command") if call.tool in SHELL_TOOLS else ""
    return line if isinstance(line, str) else ""


def path_of(call: Call) -> str:
    return next((p for name in PATH_FIELDS if isinstance(p := call.input.get(name), str)), "")


def is_edit(call: Call) -> bool:
    """Whether the call changed a file."""
    if call.tool in EDIT_TOOLS:
        return call.status == "ok"
    line = shell_line(call)
    # A program's output that is saved, or a scratch file somewhere else, is no edit.
    typed = (path for c in commands(line) if c.name in ("echo", "printf") for path in c.writes)
    is_written = any(_is_below(call, path) for path in typed) or line.lstrip().startswith("cat >")
    return is_written or any(map(edits_in_place, commands(line)))


def _is_below(call: Call, path: str) -> bool:
    """Whether the file is under the folder in which the call began."""
    whole = os.path.normpath(os.path.join(folder_of(call), path))
    is_known = not path.startswith(("~", "$"))
    return is_known and (
        whole.startswith(f"{call.cwd}/") if call.cwd else not whole.startswith(("/", ".."))
    )


def written_paths(call: Call) -> list[str]:
    """The files that the call sets out to write, with a tool or through the shell."""
    paths = [path_of(call)] if call.tool in EDIT_TOOLS else []
    paths += [path for command in commands(shell_line(call)) for path in files_written(command)]
    return [path.removeprefix("./") for path in paths if path.rpartition("/")[2]]


def written_text(call: Call) -> str:
    """What the call puts into a file. For the shell, that is somewhere in its line."""
    if call.tool not in EDIT_TOOLS:
        return shell_line(call) if written_paths(call) else ""
    return new_text(call.input)


def replaced_text(call: Call) -> str:
    return old_text(call.input)


def main_commands(call: Call) -> list[Command]:
    """The commands of a shell line that do its work: not `cd`, `echo`, `| tail` and the like."""
    return [command for command in commands(shell_line(call)) if not only_shows(command)]


def acts(call: Call) -> bool:
    """Whether the call sets out to do something, and not just to find something out."""
    is_delegated = call.tool in ("Skill", "Agent", "Task")
    return (
        is_delegated or bool(written_paths(call)) or not all(map(only_looks, main_commands(call)))
    )


def has_effect(call: Call) -> bool:
    """Whether the call itself changes something. Of an MCP tool, only its name can tell."""
    if call.tool.startswith("mcp__"):
        return not _ONLY_READS.search(call.tool.rpartition("__")[2])
    return bool(written_paths(call)) or not all(map(only_looks, main_commands(call)))


def folder_of(call: Call) -> str:
    """Where the shell is once it has made the call's `cd`s."""
    folder = call.cwd
    for command in commands(shell_line(call)):
        if command.name == "cd" and command.words[1:]:
            folder = os.path.normpath(os.path.join(folder, command.words[-1]))
    return folder


def checks(call: Call) -> list[Command]:
    return [command for command in commands(shell_line(call)) if purpose(command)]


def went_wrong(call: Call) -> bool:
    if call.status != "ok":
        return call.status == "error"
    line = shell_line(call)
    # zsh gives up on a pattern that matches no file, and the host may not flag that.
    if line and (unmatched := _UNMATCHED.match(call.output)) and unmatched[1] in line:
        return True
    return bool(_HIDES_EXIT_CODE.search(line)) and _failed_unseen(line, call.output)


@functools.lru_cache(maxsize=256)
def _failed_unseen(line: str, output: str) -> bool:
    parts = commands(line)
    if all(map(only_shows, parts)):  # The output is a file's, unless it opens with a refusal.
        first = lines_of(output[:_SHORT_OUTPUT])[:1]
        return not _SEARCH_HIT.match(output) and misuse(parts, first) is not None
    lines = lines_of(output)
    if any(map(purpose, parts)):
        refused = len(output) < _SHORT_OUTPUT and advice(lines) and not _GREEN.search(output)
        if refused or shows_red(lines):
            return True
    # Further down, such words are more likely in a file or a diff that the command printed.
    return misuse(parts, lines[:5]) is not None
