"""A patch as one edit for each of its files. Hooks and the import must give them the same ids."""

from __future__ import annotations

import os
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Edit = tuple[str, dict[str, Any]]  # A tool, and its input.


def edits_of(patch: str, cwd: str) -> list[Edit]:
    files: list[tuple[str, str, list[str]]] = []
    for line in patch.replace("\r\n", "\n").split("\n"):
        # Codex takes an indented header too, except among an update's lines.
        is_in_update = files and files[-1][0] in ("*** Update File", "*** Move to")
        does, _, name = (line if is_in_update else line.lstrip()).partition(": ")
        path = os.path.normpath(os.path.join(cwd, name.strip())) if does[:4] == "*** " else ""
        if does in ("*** Add File", "*** Update File", "*** Delete File", "*** Move to"):
            files.append((does, path, []))
        elif files and not path:
            files[-1][2].append(line)
    return [
        added(path, "".join(f"{line[1:]}\n" for line in lines if line[:1] == "+"))
        if does == "*** Add File"
        else changed(path, lines)
        for does, path, lines in files
    ]


def added(path: str, content: str) -> Edit:
    return "Write", {"file_path": path, "content": content}


def changed(path: str, diff: list[str]) -> Edit:
    """`diff` has hunks, each after a line with `@@`. A file that goes away has none."""
    hunks: list[list[str]] = [[]]
    for line in diff:
        if line.startswith("@@"):
            hunks.append([])
        elif not line.startswith("\\"):  # "\ No newline at end of file"
            hunks[-1].append(line)
    edits = [
        {"old_string": _side(hunk, "+"), "new_string": _side(hunk, "-")}
        for hunk in hunks
        if any(hunk)
    ]
    if len(edits) > 1:
        return "MultiEdit", {"file_path": path, "edits": edits}
    return "Edit", {"file_path": path, **(edits[0] if edits else {})}


def id_of(call: str, edit: Edit) -> str:
    """By the path, since a transcript lists a patch's files in another order."""
    return f"{call}-{crc32(ascii(edit[1]['file_path']).encode()):08x}"


def _side(hunk: list[str], other_side: str) -> str:
    return "\n".join(line[1:] for line in hunk if not line.startswith(other_side)).rstrip("\n")
