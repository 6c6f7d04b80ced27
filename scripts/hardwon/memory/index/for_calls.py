"""Globs and tripwires as hooks read them, and the words by which the shell knows to wake a hook."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from zlib import crc32

from hardwon.base.tools import SHELL_TOOLS
from hardwon.memory.skills import Skill, expand_braces
from hardwon.memory.tripwires import Tripwire, declared
from hardwon.text import one_line

_MOST = 100  # The shell would take as long over more as Python takes to start.
_GLOBS = ("files", "changed", "needs", "after_writing")
# What a payload spells as the call does: JSON may escape the rest, and spaces vary.
_LITERAL = re.compile(r"[!#-.0-\[\]-~]+")
_A_COMMAND = '"command"'


def with_pieces(patterns: list[str]) -> list[list[str]]:
    """Each glob after a piece that every match must contain."""
    globs = expand_braces(patterns)
    return [[max(re.split(r"[*?/]", glob), key=len).strip("."), glob] for glob in globs]


def tripwire_id(skill: Skill, wire: Tripwire) -> str:
    return f"{crc32(ascii([skill.name, declared(wire)]).encode()):08x}"


def compile_tripwire(skill: Skill, wire: Tripwire) -> dict[str, Any]:
    fields = declared(wire)
    return {
        **fields,
        **{name: with_pieces(fields[name]) for name in _GLOBS if name in fields},
        "fix": one_line(wire.fix, 1000),
        "id": tripwire_id(skill, wire),
        "skill": skill.name,
        "agent": skill.agent,
        "models": skill.only_models,
        "globs": with_pieces(skill.paths),
    }


def watchwords(calls: dict[str, Any]) -> bytes:
    """From the index's entry `calls`. Python is started for a call with all words of one line."""
    needed = [[]] if calls["needs_model"] else list[list[str]]()
    later = (globs for name, globs in calls["files"] if name not in calls["at_start"])
    needed += [_pieces([piece]) for globs in later for piece, _ in globs]
    needed += [words for wire in calls["tripwires"] for words in _signs(wire)]
    lines = sorted({" ".join(words) for words in needed})
    return "".join(f"{line}\n" for line in (lines if len(lines) <= _MOST else [""])).encode()


def _signs(wire: dict[str, Any]) -> Iterator[list[str]]:
    """Edits need none: the shell notes them by itself."""
    if "has" in wire:
        is_shell = {*wire["tool"].lower().split("|")} <= {tool.lower() for tool in SHELL_TOOLS}
        yield _pieces(wire["has"]) + [_A_COMMAND] * is_shell
    texts = wire.get("text") or [piece for piece, _ in wire.get("files", [])]
    yield from (_pieces([text]) for text in texts)
    first = [*wire.get("after_running", []), *(p for p, _ in wire.get("after_writing", []))]
    for command in (*first, *([" ".join(wire["check"])] if "check" in wire else [])):
        yield [*_pieces([command]), _A_COMMAND]


def _pieces(words: Iterable[str]) -> list[str]:
    """Texts that are in the payload of any call that has all of `words`."""
    return [piece for word in words for piece in _LITERAL.findall(word)]
