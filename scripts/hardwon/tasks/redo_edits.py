"""Making a session's recorded edits again, on files held in memory."""

import os
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

from hardwon.base.recording import CUT_MARK
from hardwon.base.snapshots import is_key_file
from hardwon.base.tools import EDIT_TOOLS
from hardwon.tasks.task import Unusable
from hardwon.traces.calls import path_of
from hardwon.traces.events import Call

Read = Callable[[str], bytes | None]
Changes = dict[str, bytes | None]


def inside(path: str, top: str) -> str | None:
    """`path` relative to the checkout's top, or None if it lies elsewhere."""
    pure = PurePosixPath(os.path.normpath(path))
    return str(pure.relative_to(top)) if top and pure.is_relative_to(top) else None


def edited_file(call: Call, top: str) -> str:
    """The file of the checkout that this call changed, if any. Key files are never rebuilt."""
    if call.tool not in EDIT_TOOLS or call.status != "ok":
        return ""
    path = inside(os.path.join(call.cwd or top, path_of(call)), top) or "."
    return "" if path == "." or ".git" in path.split("/") or is_key_file(path) else path


def new_texts(call: Call) -> list[str]:
    return [str(part.get("new_string", part.get("content", ""))) for part in _parts(call)]


def shows(content: bytes | None, call: Call) -> bool:
    """Whether a file looks as if this edit has been made to it."""
    text = (content or b"").replace(b"\r\n", b"\n").decode(errors="replace")
    if call.tool == "Write":
        return content is not None and text == new_texts(call)[0]
    changes = [(str(p.get("old_string", "")), str(p.get("new_string", ""))) for p in _parts(call)]
    return all(new in text and (old in new or old not in text) for old, new in changes)


def redo(calls: Iterable[Call], top: str, read: Read, changes: Changes | None = None) -> Changes:
    """The files that differ from `read` after `calls`. Raises Unusable if an edit does not fit."""
    changes = dict(changes or {})
    for call in calls:
        if path := edited_file(call, top):
            changes[path] = _edited(changes[path] if path in changes else read(path), call, path)
    return changes


def _edited(content: bytes | None, call: Call, path: str) -> bytes:
    if call.tool == "NotebookEdit" or any(CUT_MARK in text for text in new_texts(call)):
        raise Unusable(f"An edit was not recorded in full, so it cannot be made again: {path}")
    if call.tool == "Write":
        return new_texts(call)[0].encode(errors="replace")
    for part in _parts(call):
        old, new = (
            str(part.get(f"{n}_string", "")).encode(errors="replace") for n in ("old", "new")
        )
        if content and b"\r\n" in content and b"\r" not in old + new:
            old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
        if not old and not content:
            content = new
        elif old and content and old in content:
            content = content.replace(old, new, -1 if part.get("replace_all") else 1)
        else:
            raise Unusable(f"A file was also changed in a way that was not recorded: {path}")
    return content or b""


def _parts(call: Call) -> list[dict[str, Any]]:
    parts = call.input.get("edits")
    return [p for p in parts if isinstance(p, dict)] if isinstance(parts, list) else [call.input]
