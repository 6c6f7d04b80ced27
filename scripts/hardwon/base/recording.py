"""Writing events to `raw/`. Hooks and the importer both mask and cut through here."""

from __future__ import annotations

import os
import time

from hardwon.base import jsonl, locations
from hardwon.base.masking import mask_value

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


def scrub(value: Any, limit: int = TEXT_LIMIT, key: str = "", depth: int = 0) -> Any:
    """`value` with secrets masked, and every long text cut to its head and tail."""
    if isinstance(value, str):
        return _scrub_text(value, limit, key)
    if depth > _MAX_DEPTH:
        return f"[deeply nested {CUT_MARK}]"
    if isinstance(value, dict):
        return {name: scrub(item, limit, name, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [scrub(item, limit, key, depth + 1) for item in value]
    return value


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
