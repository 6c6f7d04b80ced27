"""Writing events to `raw/`. Hooks and the importer both mask and cut through here."""

from __future__ import annotations

import os
import sys
import time

from hardwon.disk import jsonl, locations
from hardwon.masking import mask_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVENT_FORMAT = 1
OUTPUT_LIMIT = 16_000
# Inputs get more room, because a replay rebuilds files from the recorded edits.
TEXT_LIMIT = 200_000
CUT_MARK = "characters cut by Hardwon"
# Masked along with what is kept, so that a secret lying across a cut is still recognised.
_MARGIN = 8_000
_MAX_DEPTH = 32
_NAME_FIELDS = ("name", "key", "Name", "Key")


def scrub(value: Any, limit: int = TEXT_LIMIT, key: str = "", depth: int = 0) -> Any:
    """`value` with secrets masked, and every long text cut to its head and tail."""
    if isinstance(value, str):
        return _scrub_text(value, limit, key)
    if depth > _MAX_DEPTH:
        return f"[deeply nested {CUT_MARK}]"
    if isinstance(value, dict):
        return {
            name: scrub(item, limit, _name_of_field(value, name), depth + 1)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [
            scrub(item, limit, before if _is_flag(before, item) else key, depth + 1)
            for before, item in zip(["", *value], value)
        ]
    return value


def mask_again(stored: Any) -> Any:
    """Masks what was stored when less was recognised. It cuts nothing, since that was done."""
    return scrub(stored, sys.maxsize)


def _name_of_field(fields: dict[str, Any], name: str) -> str:
    """In `{"name": "DB_PASSWORD", "value": ...}`, another field says what the value is."""
    if name in ("value", "Value"):
        return next((fields[n] for n in _NAME_FIELDS if isinstance(fields.get(n), str)), name)[-80:]
    return str(name)  # YAML has other keys than text.


def _is_flag(before: object, item: object) -> bool:
    """In `["--password", ...]`, the item before says what this one is."""
    is_value = isinstance(item, str) and not item.startswith("-")
    return is_value and isinstance(before, str) and before.startswith("--") and "=" not in before


def _scrub_text(text: str, limit: int, key: str) -> str:
    if len(text) <= limit:
        return mask_value(key, text)
    half = limit // 2
    head = mask_value(key, text[: half + _MARGIN])
    tail = mask_value(key, text[-half - _MARGIN :])
    return f"{head[:half]}\n[... {len(text) - limit} {CUT_MARK} ...]\n{tail[-half:]}"


def event(kind: str, id: str, at: float | None = None, **fields: Any) -> dict[str, Any]:
    """An event that is safe to store. Fields that are empty are left out."""
    stored = {"v": EVENT_FORMAT, "type": kind, "id": id, "at": time.time() if at is None else at}
    for name, value in fields.items():
        if value:
            stored[name] = scrub(value, OUTPUT_LIMIT if name == "output" else TEXT_LIMIT)
    return stored


def record(project: str, session: str, *events: dict[str, Any]) -> None:
    path = locations.trace_path(project, session)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    jsonl.append(path, b"".join(map(jsonl.line, events)))
