"""The words that `hooks/before-call.sh` looks for. No rule acts on a call that has none of them."""

import re
from collections.abc import Iterable
from typing import Any

from hardwon.base.tools import EDIT_TOOLS

WATCHWORDS = "cache/watchwords"
_EVERY_CALL = ""
_MOST = 100  # The shell would take as long over more as Python takes to start.
# What a payload spells as the call does: JSON may escape the rest, and spaces vary.
_LITERAL = re.compile(r"[!#-.0-\[\]-~]+")


def watchwords(calls: dict[str, Any]) -> bytes:
    """A word a line, from the index's entry `calls`."""
    words = {_EVERY_CALL} if calls["needs_model"] else set()
    words |= {_sure_piece([piece]) for _, globs in calls["files"] for piece, _ in globs}
    for wire in calls["tripwires"]:
        if "check" in wire:
            words |= {_sure_piece(wire["check"]), *(f'"{tool}"' for tool in EDIT_TOOLS)}
        else:
            words.add(_sure_piece(wire["has"]))
    listed = sorted(words) if len(words) <= _MOST else [_EVERY_CALL]
    return "".join(f"{word}\n" for word in listed).encode()


def _sure_piece(needed: Iterable[str]) -> str:
    """The longest text that is in the payload of any call that has all of `needed`."""
    pieces = (piece for word in needed for piece in _LITERAL.findall(word))
    return max(pieces, key=len, default=_EVERY_CALL)
