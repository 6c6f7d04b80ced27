"""What a tool call touches and says. Plain string work: no pattern of a skill's can be slow."""

from __future__ import annotations

import os

from hardwon.base import locations
from hardwon.base.tools import PATH_FIELDS, SHELL_TOOLS
from hardwon.live.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_MAX_CHARACTERS = 100_000
_MAX_WORDS = 50
# These quote text. Like what `cat` prints, it has not run and has not failed.
_QUOTING = ("git commit", "git diff", "git grep", "git log", "git show")
_RUN_OTHERS = ("xargs", "source", ".", "command")


def call_text(session: Session) -> str:
    """A command, or the path and the new text of another call."""
    fields = session.tool_input.items()
    texts = (v for k, v in fields if isinstance(v, str) and k not in ("description", "old_string"))
    return "\n".join(text[:_MAX_CHARACTERS] for text in texts)


def does_work(pipeline: str) -> bool:
    """Whether it may run something, and does not just print or search text."""
    from hardwon.base.shell import commands, only_shows

    first = commands(pipeline)[:1]
    shows = any(only_shows(command) and command.name not in _RUN_OTHERS for command in first)
    return not pipeline.startswith(_QUOTING) and ("$(" in pipeline or not shows)


def touched_files(session: Session, worktree: str) -> list[str]:
    """The paths that a call names, relative to the worktree. Others are left out."""
    given = session.tool_input
    named = [given.get(field) for field in PATH_FIELDS]
    cwd = session.cwd or worktree
    paths = [os.path.join(cwd, path) for path in named if isinstance(path, str) and path]
    if session.text("tool_name") in SHELL_TOOLS:
        words = str(given.get("command")).split(None, _MAX_WORDS)[:_MAX_WORDS]
        mentioned = (os.path.join(cwd, word.strip("\"'<>();")) for word in words)
        paths += filter(os.path.isfile, mentioned)
    real = (os.path.realpath(path) for path in paths if "\0" not in path)
    return [os.path.relpath(path, worktree) for path in real if locations.is_within(path, worktree)]


def matches_any(globs: list[list[str]], paths: list[str]) -> bool:
    return any(piece in path and matches(glob, path) for piece, glob in globs for path in paths)


def matches(glob: str, path: str) -> bool:
    """As in `.gitignore`: a glob with no inner slash fits at any depth, and a folder its files."""
    anywhere = [] if "/" in glob.rstrip("/") else ["**"]
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    return _fits([*anywhere, *parts, "**"], path.split("/"), "**", _name_fits)


def _name_fits(pattern: str, name: str) -> bool:
    return _fits(pattern, name, "*", lambda wanted, found: wanted in ("?", found))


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
