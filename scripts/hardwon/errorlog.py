"""Errors that had nobody to tell when they happened. `status` shows the last one."""

from __future__ import annotations

import os
import time

from hardwon.disk import jsonl, locations
from hardwon.masking import mask

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_BYTES = 500_000


def log(source: str, message: str, detail: str = "") -> str:
    """Add an error to the log if that is possible, and return the log's path. Never raises."""
    path = os.path.join(locations.home(), locations.ERRORS)
    try:
        locations.create_home(locations.home())
        if os.path.exists(path) and os.path.getsize(path) > _MAX_BYTES:
            os.replace(path, path + ".old")
        entry = {"v": 1, "at": time.time(), "source": source, "message": mask(message)[:2000]}
        jsonl.append(path, jsonl.line({**entry, "detail": mask(detail)[-8000:]}))
    except (OSError, ValueError):
        pass  # The store itself is what is broken, and `status` finds that out by itself.
    return path


def log_exception(source: str) -> str:
    """Log the exception that is being handled."""
    import traceback

    detail = traceback.format_exc()
    return log(source, detail.strip().rpartition("\n")[2], detail)


def erase() -> None:
    """An error may quote any session, and does not say which."""
    for ending in ("", ".old"):
        locations.remove_file(os.path.join(locations.home(), locations.ERRORS + ending))


def last(home: str) -> dict[str, Any] | None:
    for line in reversed(locations.read_line(os.path.join(home, locations.ERRORS)).split("\n")):
        try:
            entry = jsonl.loads(line)
            return {name: entry[name] for name in ("at", "source", "message")}
        except (ValueError, KeyError, TypeError):
            continue
    return None
