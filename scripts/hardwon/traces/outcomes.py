"""What a call was and how it ended, also when a pipe hid its exit code."""

import re

from hardwon.traces.events import Call
from hardwon.traces.shell import Command, commands

EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_PATH_FIELDS = ("file_path", "notebook_path", "path")


def shell_line(call: Call) -> str:
    line = call.input.get("command") if call.tool == "Bash" else ""
    return line if isinstance(line, str) else ""


def path_of(call: Call) -> str:
    return next((p for name in _PATH_FIELDS if isinstance(p := call.input.get(name), str)), "")


def is_check(command: Command) -> bool:
    return any(re.search(r"test|check|lint|build", word) for word in command.words[:3])


def went_wrong(call: Call) -> bool:
    return call.status == "error"


def checks(call: Call) -> list[Command]:
    return [command for command in commands(shell_line(call)) if is_check(command)]
