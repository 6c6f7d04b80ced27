"""What a tool call touches and says. Plain string work: no pattern of a skill's can be slow."""

from __future__ import annotations

import os
from zlib import crc32

from hardwon.disk import locations
from hardwon.hosts.tools import EDIT_TOOLS, PATH_FIELDS, SHELL_TOOLS, new_text, old_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from hardwon.live.session import Session

_MAX_CHARACTERS = 100_000
_MAX_WORDS = 50
_MAX_DEPTH = 64


class Action:
    """A tool call, as a hook or a trace has it. Its paths are absolute."""

    def __init__(
        self, tool: str, input: dict[str, Any], cwd: str, agent: str = "", agent_type: str = ""
    ) -> None:
        self.tool, self.input, self.cwd = tool, input, cwd
        self.agent, self.agent_type = agent, agent_type
        self.on_disk = False  # Whether the files are now as the call finds them.
        line = input.get("command") if tool in SHELL_TOOLS else ""
        self.line = line[:_MAX_CHARACTERS] if isinstance(line, str) else ""

    @classmethod
    def of(cls, session: Session) -> Action:
        cwd, kind = session.cwd or session.start_folder, session.text("agent_type")
        call = cls(session.text("tool_name"), session.tool_input, cwd, session.agent, kind)
        call.on_disk = True
        return call

    @property
    def checksum(self) -> str:
        return f"{crc32(self.text.encode('utf-8', 'replace')):08x}"

    def texts(self) -> tuple[str, str]:
        """What it writes, and what that replaces."""
        if self.line:
            from hardwon.live.command_matching import text_written

            return text_written(self.line), ""
        old = old_text(self.input)
        if self.tool == "Write" and self.on_disk:
            for path in filter(os.path.isfile, self.written()):
                with open(path, encoding="utf-8", errors="replace") as file:
                    old = file.read(_MAX_CHARACTERS)
        return new_text(self.input)[:_MAX_CHARACTERS], old[:_MAX_CHARACTERS]

    @property
    def text(self) -> str:
        """A command, or the path and the new text of another call."""
        fields = self.input.items()
        texts = (
            v for k, v in fields if isinstance(v, str) and k not in ("description", "old_string")
        )
        return "\n".join(text[:_MAX_CHARACTERS] for text in texts)

    def named(self) -> list[str]:
        """The files that it names, in a field or as a word of its command."""
        given = (self.input.get(field) for field in PATH_FIELDS)
        paths = [os.path.join(self.cwd, path) for path in given if isinstance(path, str) and path]
        words = self.line.split(None, _MAX_WORDS)[:_MAX_WORDS]
        mentioned = (os.path.join(self.cwd, word.strip("\"'<>();")) for word in words)
        return paths + list(filter(os.path.isfile, mentioned))

    def written(self) -> list[str]:
        """The files that it sets out to write, as far as its words tell."""
        if self.tool in EDIT_TOOLS:
            return self.named()
        if not any(sign in self.line for sign in (">", "tee", " -i", " -pi", "cp ", "mv ")):
            return []
        from hardwon.actions.shell import commands, files_written  # Most calls never get this far.

        folder, paths = self.cwd, []
        for command in commands(self.line):
            if command.name == "cd" and command.words[1:]:
                folder = os.path.join(folder, command.words[-1])
            copied = command.words[2:][-1:] if command.name in ("cp", "mv") else ()
            paths += [os.path.join(folder, path) for path in (*files_written(command), *copied)]
        return [os.path.normpath(path) for path in paths]


def in_project(session: Session, path: str) -> str:
    """A path from the top of whichever of the project's worktrees holds it, or else ""."""
    if "\0" in path:
        return ""
    path = os.path.realpath(path)
    start = locations.find_worktree(session.start_folder) or os.path.realpath(session.start_folder)
    top = locations.find_worktree(path)
    if not top or top == start or locations.project_root(top) != locations.project_root(start):
        top = start  # Also for a submodule, and for a project that is no repository.
    return os.path.relpath(path, top) if locations.is_within(path, top) else ""


def matches_any(globs: list[list[str]], paths: list[str]) -> bool:
    """As the lines of a `.gitignore`, in any letter case. `memory.globs` makes the pairs."""
    for path in map(str.lower, paths):
        possible = [glob for piece, glob in globs if piece in path]
        if possible and _is_chosen(possible, path):
            return True
    return False


def matches(glob: str, path: str) -> bool:
    return _is_chosen([glob], path)


def _is_chosen(globs: list[str], path: str) -> bool:
    """For the file and each folder above it, the last glob that fits decides."""
    names = path.split("/", _MAX_DEPTH)
    for depth in range(1, len(names) + 1):
        for glob in reversed(globs):
            bare = glob.removeprefix("!")
            if bare.endswith("/") and depth == len(names):
                continue
            anywhere = "" if "/" in bare.rstrip("/") else "**/"
            if fits_whole(anywhere + bare, names[:depth]):
                if bare == glob:
                    return True
                break
    return False


def fits_whole(glob: str, names: Sequence[str]) -> bool:
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    return _fits(parts, names, "**", _name_fits)


def _name_fits(pattern: str, name: str) -> bool:
    if "[" not in pattern and "\\" not in pattern:
        return _fits(pattern, name, "*", lambda wanted, found: wanted in ("?", found))
    import re  # Few globs get this far.
    from fnmatch import fnmatchcase

    def same(wanted: str, found: str) -> bool:
        if wanted[0] == "\\":
            return wanted[-1] == found
        return fnmatchcase(found, wanted.replace("[^", "[!"))

    return _fits(re.findall(r"\\.|\[[^]]*\]|.", pattern), name, "*", same)


def _fits(
    pattern: Sequence[str], items: Sequence[str], star: str, same: Callable[[str, str], bool]
) -> bool:
    """Only the last star is ever tried again, so the time is at most the two lengths' product."""
    wanted = found = 0
    retry = None
    while found < len(items):
        if wanted < len(pattern) and pattern[wanted] == star:
            wanted += 1
            retry = wanted, found
        elif wanted < len(pattern) and same(pattern[wanted], items[found]):
            wanted, found = wanted + 1, found + 1
        elif retry:
            wanted, found = retry = retry[0], retry[1] + 1
        else:
            return False
    return all(rest == star for rest in pattern[wanted:])
