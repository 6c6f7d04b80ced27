"""Globs and tripwires as hooks read them, and the words by which the shell knows to wake a hook."""

import glob
import re
from collections.abc import Iterable, Iterator
from typing import Any
from zlib import crc32

from hardwon import hosts
from hardwon.actions.aliases import spellings
from hardwon.memory.path_patterns import as_meant
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import Tripwire, declared
from hardwon.text import one_line

_MOST = 100  # The shell would take as long over more as Python takes to start.
_GLOBS = ("files", "changed", "needs", "after_writing")
# What a payload spells as the call does: JSON may escape the rest, and spaces vary.
_LITERAL = re.compile(r"[!#-.0-\[\]-~]+")
_A_COMMAND = '"command"'
_EDITS_BY_THE_SHELL = (
    ["cat", ">"],
    ["echo", ">"],
    ["printf", ">"],
    ["tee"],
    ["sed", "-", "i"],
    ["perl", "i"],
)


def tripwire_id(skill: Skill, wire: Tripwire) -> str:
    return f"{crc32(ascii([skill.name, declared(wire)]).encode()):08x}"


def compile_tripwire(skill: Skill, wire: Tripwire) -> dict[str, Any]:
    fields = declared(wire)
    return {
        **fields,
        **{name: as_meant(fields[name]) for name in _GLOBS if name in fields},
        "fix": one_line(wire.fix, 1000),
        "prohibition": skill.prohibits(wire),
        "id": tripwire_id(skill, wire),
        "skill": skill.name,
        "agent": skill.agent,
        "host": skill.host,
        "models": skill.only_models,
        "globs": as_meant(skill.paths),
    }


def watchwords(calls: dict[str, Any]) -> bytes:
    """From the index's entry `calls`. Python is started for a call with all words of one line.

    Each word is a pattern of the shell's.
    """
    needed = [[]] if calls["needs_model"] else list[list[str]]()
    later = (globs for name, globs in calls["files"] if name not in calls["at_start"])
    needed += [_pieces([piece], any_case=True) for globs in later for piece, _ in globs]
    needed += [words for wire in calls["tripwires"] for words in _signs(wire)]
    lines = sorted({" ".join(words) for words in needed})
    return "".join(f"{line}\n" for line in (lines if len(lines) <= _MOST else [""])).encode()


def _signs(wire: dict[str, Any]) -> Iterator[list[str]]:
    """Edits by a tool need none: the shell notes them by itself."""
    if "has" in wire:
        is_shell = hosts.kinds_in(wire["tool"]) == {"shell"}
        for words in spellings(wire["has"]):
            yield [*_pieces(words), _A_COMMAND] if is_shell else _pieces(words)
    texts = wire.get("text") or [piece for piece, _ in wire.get("files", [])]
    yield from (_pieces([text]) for text in texts)
    first = [*wire.get("after_running", []), *(p for p, _ in wire.get("after_writing", []))]
    if "check" in wire:
        first.append(" ".join(wire["check"]))
    for command in first:
        yield from ([*_pieces(words), _A_COMMAND] for words in spellings([command]))
    if first:
        yield from ([*words, _A_COMMAND] for words in _EDITS_BY_THE_SHELL)


def _pieces(words: Iterable[str], any_case: bool = False) -> list[str]:
    """Patterns that are in the payload of any call that has all of `words`."""
    pieces = [glob.escape(piece) for word in words for piece in _LITERAL.findall(word)]
    if any_case:
        return [re.sub("[a-z]", lambda c: f"[{c[0]}{c[0].upper()}]", piece) for piece in pieces]
    return pieces
