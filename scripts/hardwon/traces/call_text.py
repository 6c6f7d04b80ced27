"""Calls and paths as short text, the same in every checkout."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator

from hardwon.actions.shell import Command
from hardwon.text import one_line
from hardwon.traces.calls import main_commands
from hardwon.traces.events import Call

_SUBJECT_FIELDS = ("pattern", "url", "query", "skill", "description")
_NOT_THE_MESSAGE = re.compile(r"^(?:E +|[!=* ]+)|[!= ]+$")
# Absolute paths and addresses, file names with a line, and whatever has a number or a hash in it.
_PARTICULAR = re.compile(
    r"(?<![\w.])[/~][^\s'\"`]{2,}|\b[\w./-]+\.\w+:\d+\S*|\b(?:\d|[a-f]+\d[a-f\d]{5})[\w.:-]*"
)


def relative(text: str, top: str) -> str:
    """`text` with the paths under `top` made relative to it."""
    top = top.rstrip("/")
    if not top or top not in text:
        return text
    return re.sub(rf"(?<![\w.-]){re.escape(top)}(?:(/)(?=[\w.*])|(?![\w-]))", _dot, text)


def _dot(match: re.Match[str]) -> str:
    return "" if match[1] else "."


def call_line(call: Call, top: str = "", limit: int = 200) -> str:
    """A command as it was typed, or another tool's name and subject."""
    text = call.action.line
    if not text:
        named = [str(call.input[name]) for name in _SUBJECT_FIELDS if call.input.get(name)]
        subject = " ".join([*named[:1], call.action.path]).strip()
        given = (
            json.dumps(call.input, ensure_ascii=False, separators=(",", ":")) if call.input else ""
        )
        text = f"{call.tool} {subject or given}"
    # Joined with spaces, the lines of a script would read as one wrong command.
    lines = text[: limit * 10].replace("\\\n", " ").strip().splitlines()
    return one_line(relative("\\n".join(line.strip() for line in lines), top), limit)


def calls_named(
    line: str, calls: Iterable[Call], top: str
) -> Iterator[tuple[Call, Command | None]]:
    """The calls that `line` stands for: as a whole, or by the command that comes with each."""
    size = len(line) if line.endswith("…") else len(line) + 200  # It may have been cut short.
    for call in calls if line else []:
        if call_line(call, top, size) == line:
            yield call, None
        for part in main_commands(call):
            typed = (part.text, shlex.join(part.words), shlex.join([*part.variables, *part.words]))
            if line in (one_line(relative(text, top), size) for text in typed):
                yield call, part


def generalised(message: str) -> str:
    """An error message without what changes from one time to the next."""
    return one_line(_PARTICULAR.sub("…", _NOT_THE_MESSAGE.sub("", message)), 120)


def stable_piece(message: str, output: str) -> str:
    """The longest stretch of `message` that another time would print too, word for word."""
    pieces = _PARTICULAR.split(_NOT_THE_MESSAGE.sub("", message))
    usable = (piece.strip(" '\"`:")[:100].strip() for piece in pieces)
    return max((p for p in usable if p in output and not p.startswith("/")), key=len, default="")
