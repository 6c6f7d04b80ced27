"""Reading text as people really save it."""

import codecs
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hardwon.errors import HardwonError

MAX_TEXT_BYTES = 5_000_000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Control characters, and those that would make a text read in another order than it has.
_CONTROL = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_SENTENCE_END = re.compile(r"[.!?;] |[\u3002\uff01\uff1f\uff1b]")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The file's text with LF line ends and no BOM, whatever editor saved it."""
    size = path.stat().st_size
    if size > limit:
        raise HardwonError(
            f"{path} has {size:,} bytes, and the limit is {limit:,}. Split or shorten it."
        )
    return decode(path.read_bytes())


def read_json_object(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or holds anything else. Claude Code passes over those too."""
    with suppress(OSError, ValueError, HardwonError):
        if isinstance(found := json.loads(read_text(path, 100_000_000)), dict):
            return found
    return {}


def without_controls(text: str) -> str:
    return _CONTROL.sub("\ufffd", _COLOUR.sub("", text))


def decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", "replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def shorten(text: str, limit: int) -> str:
    """At most about `limit` characters, keeping the head and the tail."""
    if len(text) <= limit:
        return text
    tail = limit // 3
    return f"{text[: limit - tail]} [...] {text[len(text) - tail :]}"


def whole_sentences(text: str, limit: int) -> str:
    """As `shorten`, on one line. What a person said is cut between sentences where it has any."""
    text = " ".join(text.split())
    if len(text) <= limit:
        return text
    head, tail = text[: limit - limit // 3 + 1], text[len(text) - limit // 3 :]
    ends, start = list(_SENTENCE_END.finditer(head)), _SENTENCE_END.search(tail)
    head = head[: ends[-1].end()] if ends else head
    return f"{head.strip()} [...] {(tail[start.end() :] if start else tail).strip()}".strip()


def has_conflict_markers(text: str) -> bool:
    """Those that git leaves. In a block of code they are an example."""
    prose = "".join(text.split("```")[::2])
    return all(re.search(f"^{mark * 7}( |$)", prose, re.MULTILINE) for mark in "<>")


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_id(session: str) -> str:
    """A UUID of version 7, as Codex's are, has the same first part for a whole minute."""
    return session[: 13 if session[13:15] == "-7" else 8]


def usd(amount: float) -> str:
    """What cost anything never reads as nothing."""
    if 0 < amount < 0.001:
        return "<$0.001"
    return f"${amount:.3f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def first_few(names: list[str], most: int) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")


def did_you_mean(typed: str, names: Iterable[str]) -> str:
    """Empty if no name is close."""
    close = get_close_matches(typed, names, n=1)
    return f"Did you mean '{close[0]}'?" if close else ""
