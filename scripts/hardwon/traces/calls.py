"""What a call was and how it ended, also when a pipe hid its exit code."""

import functools
import os
import re
from itertools import islice

from hardwon.actions.programs import base_command, only_looks, purpose
from hardwon.actions.shell import Command, only_shows
from hardwon.disk.locations import is_within
from hardwon.traces.error_output import advice, each_line, lines_of, misuse, shows_red
from hardwon.traces.events import Call

_HIDES_EXIT_CODE = re.compile(r"[|;\n]")
_GREEN = re.compile(r"\bpass(?:ed|ing)\b|\bsuccess|^ok\b", re.I | re.M)
_UNMATCHED = re.compile(r"(?:\(eval\)|zsh):\d*:? no matches found: (\S+)")
_ONLY_READS = re.compile(r"get|list|read|search|find|fetch|view|ask|resolve|query", re.I)
_SEARCH_HIT = re.compile(r"\s{0,8}\d+[:\t-]|\S{1,300}\.\w+[:-]")
_SHORT_OUTPUT = 600


def is_edit(call: Call, top: str = "") -> bool:
    """Whether the call changed a file of the project, whose checkout may be given as `top`."""
    action = call.action
    if action.is_editing and (call.status != "ok" or not top):
        return call.status == "ok"
    folders = [folder for folder in (top, call.cwd) if folder]
    if not folders:
        return any(not path.startswith(("/", "..", "~", "$")) for path in action.edited)
    return any(is_within(path, folder) for path in action.edited for folder in folders)


def main_commands(call: Call) -> list[Command]:
    """The commands of a shell line that do its work: not `cd`, `echo`, `| tail` and the like."""
    return [command for command in call.action.commands if not only_shows(command)]


def runs(call: Call, command: Command) -> bool:
    """Whether it has the same program and subcommands, with any arguments."""
    return base_command(command) in map(base_command, call.action.commands)


def acts(call: Call) -> bool:
    """Whether the call sets out to do something, and not just to find something out."""
    kind = call.action.kind
    return kind in ("skill", "delegate") or (kind != "mcp" and has_effect(call))


def has_effect(call: Call) -> bool:
    """Whether the call itself changes something. Of an MCP tool, only its name can tell."""
    if call.action.kind == "mcp":
        return not _ONLY_READS.search(call.tool.rpartition("__")[2])
    return bool(call.action.written) or not all(map(only_looks, main_commands(call)))


def folder_of(call: Call) -> str:
    """Where the shell is once it has made the call's `cd`s."""
    folder = call.cwd
    for command in call.action.commands:
        if command.name == "cd" and command.words[1:]:
            folder = os.path.normpath(os.path.join(folder, command.words[-1]))
    return folder


def checks(call: Call) -> list[Command]:
    return [command for command in call.action.commands if purpose(command)]


def has_run(call: Call) -> bool:
    """Whether its result is the tool's own, and no complaint of the host's or of a hook's."""
    return call.status == "ok" or call.output.startswith("Exit code")


def is_seen_to_work(call: Call) -> bool:
    """Stricter than `not went_wrong`: behind a pipe, any command's errors count against it."""
    if call.status != "ok" or went_wrong(call):
        return False
    is_hidden = call.exit_unknown or "|" in call.action.line
    is_hidden = is_hidden and not all(map(only_looks, main_commands(call)))
    return not (is_hidden and _shows_red(call.output))


def went_wrong(call: Call) -> bool:
    if call.status != "ok":
        return call.status == "error"
    line = call.action.line
    # zsh gives up on a pattern that matches no file, and the host may not flag that.
    if line and (unmatched := _UNMATCHED.match(call.output)) and unmatched[1] in line:
        return True
    is_hidden = call.exit_unknown or bool(_HIDES_EXIT_CODE.search(line))
    return is_hidden and _failed_unseen(call.action.commands, call.output)


@functools.lru_cache(maxsize=256)
def _shows_red(output: str) -> bool:
    return shows_red(lines_of(output))


@functools.lru_cache(maxsize=256)
def _failed_unseen(parts: tuple[Command, ...], output: str) -> bool:
    if all(map(only_shows, parts)):  # The output is a file's, unless it opens with a refusal.
        first = list(islice(each_line(output[:_SHORT_OUTPUT]), 1))
        return not _SEARCH_HIT.match(output) and misuse(parts, first) is not None
    if any(map(purpose, parts)):
        lines = lines_of(output)
        refused = len(output) < _SHORT_OUTPUT and advice(lines) and not _GREEN.search(output)
        if refused or shows_red(lines):
            return True
    # Further down, such words are more likely in a file or a diff that the command printed.
    return misuse(parts, list(islice(each_line(output), 5))) is not None
