"""Mending a passage of the project's own instructions. Only `accept` and `undo` write it.

A proposal holds the passage, and not the file. All other bytes stay as they are.
"""

import codecs
import os
from contextlib import suppress
from pathlib import Path

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.masking import mask
from hardwon.memory.instructions import InstructionFile
from hardwon.proposals.passages import CONTEXT_LINES, Lines, Passage
from hardwon.proposals.proposal import Change
from hardwon.text import one_line

MAX_CHARACTERS = 1_000  # Of what is replaced, and of what replaces it.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def is_editable(file: InstructionFile) -> bool:
    return not os.path.isabs(file.path) and file.path.lower().endswith(".md")


def passage_change(root: Path, path: str, old: str, new: str, line: int = 0) -> Change:
    """`line` is where `old` begins, if that is known.

    Raises HardwonError, in words for the proposer, if `old` cannot be replaced in the file.
    """
    lines, old, new = _File(root, path).lines.words, old.strip("\n"), new.strip("\n")
    text = "\n".join(lines)
    start = text.find(old, sum(len(words) + 1 for words in lines[: max(line - 1, 0)]))
    if not old.strip() or start < 0 or (not line and text.count(old) > 1):
        raise HardwonError(f"`replaces` must be text that stands in {path} exactly once.")
    if max(len(old), len(new)) > MAX_CHARACTERS:
        raise HardwonError(f"Change no more than {MAX_CHARACTERS:,} characters.")
    *above, opening = text[:start].split("\n")
    closing, *below = text[start + len(old) :].split("\n")
    # A line that goes leaves no empty one.
    before, after = (
        "\n".join([*above[-CONTEXT_LINES:], *filter(str.strip, [own]), *below[:CONTEXT_LINES]])
        for own in (opening + old + closing, opening + new + closing)
    )
    if mask(before) != before or not old.replace("\n", "").replace("\t", "").isprintable():
        raise HardwonError("That passage holds a secret or hidden characters. Write a skill.")
    return Change(path=path, before=before, after=after, line=len(above) + 1)


def texts(root: Path, change: Change) -> tuple[str, str]:
    """Today's file without the edit and with it, whichever of them is on disk."""
    file = _File(root, change.path)
    without, made = file.edited(change.reversed()), file.edited(change)
    return "\n".join([*without.words, ""]), "\n".join([*made.words, ""])


def write(root: Path, change: Change) -> None:
    """Notes the line ends that it replaces in `change`."""
    file, passage = _File(root, change.path), Passage(change)
    edited = file.edited(
        change, "Make the edit by hand if it still fits, and reject this proposal."
    )
    # A kill may have come between writing the file and storing the decision.
    if edited != file.lines:
        change.line_ends = passage.ends_at(file.lines, passage.place(file.lines) or 0)
        file.write(edited)


def take_back(checkouts: list[Path], change: Change) -> list[Path]:
    """Out of the first checkout, and any other that has the edit. Returns the files it changed."""
    old = one_line(" ".join(Passage(change).old), 200)
    advice = f'Put back "{old}" by hand' if old else "Delete the added lines by hand"
    written = []
    for root in (root for root in checkouts if (root / change.path).exists()):
        file = _File(root, change.path)
        if root == checkouts[0] or Passage(change).is_made(file.lines):
            edited = file.edited(change.reversed(), f"{advice}, and try again.", change.line_ends)
            if edited != file.lines:
                file.write(edited)
                written.append(file.path)
    return written


class _File:
    """In whichever encoding it was saved."""

    def __init__(self, root: Path, path: str) -> None:
        self.path = (root / path).resolve()
        if not (self.path.is_relative_to(root.resolve()) and self.path.is_file()):
            raise HardwonError(
                f"{root} has no file {path} of its own, so nothing was written. "
                "Run this in a checkout that has it."
            )
        content = self.path.read_bytes()
        self._mark = next(filter(content.startswith, _MARKS), b"")
        self._encoding = _MARKS.get(self._mark, "cp1252")
        with suppress(UnicodeError):
            content.decode()
            self._encoding = "utf-8"
        self._errors = "surrogatepass" if "16" in self._encoding else "surrogateescape"
        try:
            self.lines = Lines.of(content[len(self._mark) :].decode(self._encoding, self._errors))
        except UnicodeError as error:
            raise HardwonError(f"{self.path} is not text. Save it as UTF-8.") from error

    def edited(self, change: Change, advice: str = "", ends: list[str] | None = None) -> Lines:
        """With the change, which it may have already."""
        passage = Passage(change)
        if passage.is_made(self.lines):
            return self.lines
        if (at := passage.place(self.lines)) is None:
            raise HardwonError(
                f"In {self.path}, the passage that was at line {change.line} has changed since, "
                f"so nothing was written. {advice}"
            )
        return passage.made_at(self.lines, at, ends)

    def write(self, lines: Lines) -> None:
        try:
            content = self._mark + lines.text.encode(self._encoding, self._errors)
        except UnicodeError as error:
            raise HardwonError(
                f"The encoding of {self.path} cannot hold the new words, so nothing was written. "
                "Save it as UTF-8, and try again."
            ) from error
        mode = self.path.stat().st_mode
        locations.replace_file(str(self.path), content)
        self.path.chmod(mode)
