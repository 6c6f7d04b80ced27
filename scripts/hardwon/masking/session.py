"""Secrets that their origin gives away, masked wherever they turn up in a session.

Each hook is a process of its own, and the next one must know a secret that may not be stored. So
what is kept of one is its length, two of its characters, and a checksum.
"""

from __future__ import annotations

import os
from zlib import crc32

from hardwon.disk import jsonl, locations
from hardwon.masking.by_shape import LOWER, MASKED, looks_random

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Event = dict[str, Any]
    Checksum = tuple[str, int, int, int]  # Two characters, their place, the length, and the sum.

FREE_TEXT = ("text", "thinking", "input", "output", "report")
_MOST_KEPT = 1_000  # Every text of the session is searched for each of them.
_MAX_DEPTH = 32
_JOINERS = "_-/"


def mask_session(events: list[Event], state: str = "") -> list[Event]:
    """`events` of one session. In the folder `state`, a call leaves what later ones must know."""
    path = os.path.join(state, "masked")
    known = _load(path) if state else []
    found: dict[Checksum, None] = {}
    if any("input" in event for event in events):
        from hardwon.masking import by_origin

        calls = [by_origin.mask_call(event) for event in events]
        events = [event for event, _ in calls]
        found = dict.fromkeys(_checksum(secret) for _, secrets in calls for secret in secrets)
    new = [checksum for checksum in found if checksum not in known]
    if new and state:
        os.makedirs(state, exist_ok=True)
        jsonl.append(path, b"".join(map(jsonl.line, new)))
    if not (known or new):
        return events
    # The longest first, since one secret may be a part of another.
    known = sorted((known + new)[-_MOST_KEPT:], key=lambda checksum: -checksum[2])
    return [e | {n: _mask(e[n], known) for n in FREE_TEXT if n in e} for e in events]


def _checksum(secret: str) -> Checksum:
    # The rarer the characters, the fewer places have to be tried.
    place = next((n for n, c in enumerate(secret[:-1]) if c not in LOWER + " "), 0)
    return secret[place : place + 2], place, len(secret), _sum(secret)


def _sum(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


def _load(path: str) -> list[Checksum]:
    known = []
    for line in locations.read_line(path).splitlines():
        try:
            pair, place, length, checksum = jsonl.loads(line)
        except ValueError:
            continue  # Torn by a kill.
        known.append((pair, place, length, checksum))
    return known


def _mask(value: Any, known: list[Checksum], depth: int = 0) -> Any:
    if isinstance(value, str):
        for checksum in known:
            value = _mask_text(value, *checksum)
    elif isinstance(value, dict) and depth <= _MAX_DEPTH:
        return {name: _mask(item, known, depth + 1) for name, item in value.items()}
    elif isinstance(value, list) and depth <= _MAX_DEPTH:
        return [_mask(item, known, depth + 1) for item in value]
    return value


def _mask_text(text: str, pair: str, place: int, length: int, checksum: int) -> str:
    parts, position = [], 0
    at = text.find(pair, place)
    while at >= 0:
        start, end = at - place, at - place + length
        if _sum(text[start:end]) == checksum and _stands_alone(text, start, end):
            parts += [text[position:start], MASKED]
            position = end
        at = text.find(pair, max(at + 1, position + place))
    return "".join(parts) + text[position:]


def _stands_alone(text: str, start: int, end: int) -> bool:
    """A password that is also a word says nothing in `docker-postgres.yml`."""
    if not text[start:end].isalpha() or looks_random(text[start:end]):
        return True
    around = text[max(start - 1, 0) : start] + text[end : end + 1]
    return not any(c.isalnum() or c in _JOINERS for c in around)
