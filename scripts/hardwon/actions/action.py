"""What a tool call does, whichever host made it. Each part is worked out once, on demand."""

from __future__ import annotations

import os

from hardwon import hosts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hardwon.actions.shell import Command

_MAX_CHARACTERS = 100_000
_NOT_DONE = ("description", *hosts.OLD_TEXT_FIELDS)
# A line with none of these writes no file, and the hook of such a call loads no parser.
_SIGNS_OF_WRITING = (">", "tee", "sed ", "perl ", "cp ", "mv ")


class Action:
    def __init__(self, tool: str, input: dict[str, Any], cwd: str = "") -> None:
        self.tool, self.input, self.cwd = tool, input, cwd
        self.kind = hosts.kind_of(tool)
        self.is_editing = self.kind in hosts.EDITING  # By a tool that does nothing else.
        line = input.get(hosts.COMMAND_FIELD) if self.kind == "shell" else ""
        self.line = line[:_MAX_CHARACTERS] if isinstance(line, str) else ""
        # The file or folder that a tool other than the shell is given.
        self.path = _field(input, hosts.PATH_FIELDS)
        self._commands: tuple[Command, ...] | None = None if self.line else ()
        self._all_commands: tuple[Command, ...] | None = self._commands
        self._writes: list[tuple[str, bool, int]] | None = None

    @property
    def commands(self) -> tuple[Command, ...]:
        """The simple commands of its line, as they were typed."""
        if self._commands is None:
            from hardwon.actions.shell import commands

            self._commands = commands(self.line)
        return self._commands

    @property
    def all_commands(self) -> tuple[Command, ...]:
        """Those too that run inside them: in `$(...)`, or as a script that a shell is given."""
        if self._all_commands is None:
            from hardwon.actions.programs import all_commands

            self._all_commands = all_commands(self.line)
        return self._all_commands

    @property
    def written(self) -> list[str]:
        """The files that it sets out to write, in any way. They are absolute if `cwd` is."""
        return [path for path, _, _ in self.writes]

    @property
    def edited(self) -> list[str]:
        """Those of them that get the agent's own text. A program's saved output is no edit."""
        return [path for path, is_edit, _ in self.writes if is_edit]

    @property
    def edits(self) -> list[tuple[str, str, bool]]:
        """Of an editing tool: each old text, the new one, and whether all its places are meant."""
        several = self.input.get(hosts.EDITS_FIELD)
        parts = [e for e in several if isinstance(e, dict)] if isinstance(several, list) else []
        return [_edit(part) for part in parts or [self.input]]

    @property
    def new_text(self) -> str:
        """What it puts into a file. For the shell, that is somewhere in this part of its line."""
        if self.is_editing:
            return "\n".join(new for _, new, _ in self.edits)
        if not self.written:
            return ""
        from hardwon.actions.files import text_written

        return text_written(self.all_commands)

    @property
    def old_text(self) -> str:
        """What an editing tool is to replace."""
        return "\n".join(old for old, _, _ in self.edits)

    @property
    def new_lines(self) -> list[str]:
        """Those of its new text that the old one lacks."""
        kept = set(self.old_text.splitlines())
        return [line for line in self.new_text.splitlines() if line not in kept]

    @property
    def text(self) -> str:
        """Its line, or what another tool is given, without the text that an edit takes out."""
        return self.line or _text_of(self.input)[:_MAX_CHARACTERS]

    @property
    def writes(self) -> list[tuple[str, bool, int]]:
        """Each path, whether it is edited, and the place of its writer in `all_commands`."""
        if self._writes is None:
            found = [(self.path, True, 0)] if self.is_editing and self.path else []
            if any(map(self.line.replace("2>&1", "").__contains__, _SIGNS_OF_WRITING)):
                from hardwon.actions.files import writes

                found = writes(self.all_commands)
            self._writes = [(self._whole(path), is_edit, at) for path, is_edit, at in found]
        return self._writes

    def _whole(self, path: str) -> str:
        is_unknown = path.startswith(("~", "$"))
        return path if is_unknown else os.path.normpath(os.path.join(self.cwd, path))


def typed(line: str) -> Action:
    """A shell line that no host has run, such as one that a rule names."""
    return Action(hosts.SHELL, {hosts.COMMAND_FIELD: line})


def _field(given: dict[str, Any], names: tuple[str, ...]) -> str:
    return next((text for text in map(given.get, names) if isinstance(text, str)), "")


def _edit(given: dict[str, Any]) -> tuple[str, str, bool]:
    old, new = _field(given, hosts.OLD_TEXT_FIELDS), _field(given, hosts.NEW_TEXT_FIELDS)
    return old, new, bool(given.get(hosts.EVERYWHERE_FIELD))


def _text_of(value: object) -> str:
    if isinstance(value, dict):
        given = (item for item in value.items() if item[0] not in _NOT_DONE)
        # Of a number, such as a limit on the lines to read, what tells is that it was given.
        value = [name if type(item) is int else item for name, item in given]
    if isinstance(value, list):
        return "\n".join(map(_text_of, value))
    return value if isinstance(value, str) else ""
