"""Mending a passage of the project's own instructions. Only `accept` and `undo` write it.

A proposal holds the passage and a checksum, and not the file. All other bytes stay as they are.
"""

import hashlib
import os
import re
from pathlib import Path

from hardwon.base import locations
from hardwon.base.masking import mask
from hardwon.errors import HardwonError
from hardwon.memory.instructions import InstructionFile
from hardwon.proposals.proposal import Change

MAX_CHARACTERS = 1_000  # Of what is replaced, and of what replaces it.
_CONTEXT_LINES = 2


def is_editable(file: InstructionFile) -> bool:
    return not os.path.isabs(file.path) and file.path.lower().endswith(".md")


def passage_change(root: Path, path: str, old: str, new: str) -> Change:
    """Raises HardwonError, in words for the proposer, if `old` cannot be replaced in the file."""
    text, old, new = _plain(_read(root, path)), old.strip("\n"), new.strip("\n")
    if not old.strip() or text.count(old) != 1:
        raise HardwonError(f"`replaces` must be text that stands in {path} exactly once.")
    if max(len(old), len(new)) > MAX_CHARACTERS:
        raise HardwonError(f"Change no more than {MAX_CHARACTERS:,} characters.")
    start = text.index(old)
    if not new and f"\n{old}\n" in f"\n{text}":
        old += "\n"  # A line that goes leaves no empty one.
    head, tail = text[:start].split("\n"), text[start + len(old) :].split("\n")
    edited = text.replace(old, new)
    for lines in range(_CONTEXT_LINES + 1, 50):  # Until `undo` can find the place again.
        above, below = "\n".join(head[-lines:]), "\n".join(tail[:lines])
        if edited.count(after := above + new + below) == 1:
            break
    before = above + old + below
    if mask(before) != before or not before.replace("\n", "").replace("\t", "").isprintable():
        raise HardwonError("That passage holds a secret or hidden characters. Write a skill.")
    return Change(path=path, before=before, after=after, line=len(head), checksum=_checksum(text))


def texts(root: Path, change: Change) -> tuple[str, str]:
    """Today's file without the edit and with it, whichever of them is on disk."""
    now = _plain(_read(root, change.path))
    if _checksum(now) == change.checksum:
        return now, _replaced(now, change)
    return _replaced(now, change.reversed()), now


def write(root: Path, change: Change) -> None:
    text = _read(root, change.path)
    if _checksum(_plain(text)) == change.checksum:
        _write(root, change.path, _replaced(text, change))
    # A kill may have come between writing the file and storing the decision.
    elif (
        _checksum(_plain(text).replace(change.after or "", change.before or "")) != change.checksum
    ):
        raise HardwonError(
            f"{root / change.path} has changed since this edit was written, so nothing was "
            "written. Make the edit by hand if it still fits, and reject this proposal."
        )


def take_back(root: Path, change: Change) -> None:
    """What was changed elsewhere in the file since then stays."""
    text = _read(root, change.path)
    is_back = (change.before or "") in _plain(text) and (change.after or "") not in _plain(text)
    if not is_back and _checksum(_plain(text)) != change.checksum:
        _write(root, change.path, _replaced(text, change.reversed()))


def _replaced(text: str, change: Change) -> str:
    pattern = r"\r?\n".join(map(re.escape, (change.before or "").split("\n")))
    found = list(re.finditer(pattern, text))
    if len(found) != 1:
        raise HardwonError(
            f"{change.path} has changed near line {change.line} since then, so nothing was "
            "written. Put the old words back by hand, and try again."
        )
    new = (change.after or "").replace("\n", "\r\n" if "\r\n" in found[0][0] else "\n")
    return text[: found[0].start()] + new + text[found[0].end() :]


def _file(root: Path, path: str) -> Path:
    file = (root / path).resolve()
    if not (file.is_relative_to(root.resolve()) and file.is_file()):
        raise HardwonError(f"{root / path} is no file of the project, so nothing was written.")
    return file


def _read(root: Path, path: str) -> str:
    return _file(root, path).read_bytes().decode(errors="surrogateescape")


def _write(root: Path, path: str, text: str) -> None:
    file = _file(root, path)
    mode = file.stat().st_mode
    locations.replace_file(str(file), text.encode(errors="surrogateescape"))
    file.chmod(mode)


def _plain(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:24]
