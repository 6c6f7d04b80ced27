"""Finding a passage again in a text that has changed since, and replacing only its own lines."""

import re
from itertools import takewhile
from typing import NamedTuple

from hardwon.proposals.proposal import Change

CONTEXT_LINES = 2
_LINE = re.compile(r"(?!\Z)([^\r\n]*)(\r\n|\r|\n|\Z)")


class Lines(NamedTuple):
    words: list[str]
    ends: list[str]  # Only the last can be empty.

    @classmethod
    def of(cls, text: str) -> "Lines":
        found = _LINE.findall(text)
        return cls([words for words, _ in found], [end for _, end in found])

    @property
    def text(self) -> str:
        return "".join(map(str.__add__, self.words, self.ends))


class _Place(NamedTuple):
    """The better of two is the greater."""

    sides: int  # On how many the nearest line with words is the one expected.
    same_lines: int  # Its own, and those around it.
    nearness: int
    at: int


class Passage:
    """The lines that a change replaces, told apart from those that it only quotes around them."""

    def __init__(self, change: Change) -> None:
        old, new = ((text or "").split("\n") for text in (change.before, change.after))
        if old[0] and old[-1] and new == [""]:
            new = []  # It was all that the file had.
        elif new[0] and new[-1] and old == [""]:
            old = []
        # The lines below come first, or an added empty line would be taken for one of them.
        below = min(_shared(old[::-1], new[::-1]), CONTEXT_LINES)
        above = _shared(old[: len(old) - below], new[: len(new) - below])
        below = _shared(old[above:][::-1], new[above:][::-1])
        self._above, self._below = old[:above], old[len(old) - below :]
        self.old, self.new = old[above : len(old) - below], new[above : len(new) - below]
        self._expected = max((change.line or 1) - 1 - CONTEXT_LINES, 0) + above

    def is_made(self, lines: Lines) -> bool:
        old, new = self._find(lines, self.old), self._find(lines, self.new)
        return bool(new and (not old or new[:2] > old[:2]))

    def place(self, lines: Lines) -> int | None:
        """Where to make it. None if the lines that it replaces are not there."""
        if not self.old:
            return max(self._places(lines, [])).at
        found = self._find(lines, self.old)
        return found.at if found else None

    def _find(self, lines: Lines, wanted: list[str]) -> _Place | None:
        best = max(self._places(lines, wanted), default=None)
        if not best or best.sides == 2:
            return best
        # If other words stand between its neighbours, it was edited there, and this is a copy.
        starts = range(len(lines.words) - len(wanted) + 1)
        is_edited = any(self._place(lines, at, len(wanted)).sides == 2 for at in starts)
        return best if wanted and not is_edited else None

    def _places(self, lines: Lines, wanted: list[str]) -> list[_Place]:
        words, size = lines.words, len(wanted)
        starts = (at for at in range(len(words) + 1) if words[at : at + size] == wanted)
        return [self._place(lines, at, size) for at in starts]

    def _place(self, lines: Lines, at: int, size: int) -> _Place:
        above = lines.words[max(at - CONTEXT_LINES, 0) : at][::-1]
        below = lines.words[at + size : at + size + CONTEXT_LINES]
        pairs = (above, self._above[::-1]), (below, self._below)
        return _Place(
            sum(
                _nearest(found[: len(quoted) or None]) == _nearest(quoted)
                for found, quoted in pairs
            ),
            size + sum(sum(map(str.__eq__, found, quoted)) for found, quoted in pairs),
            -abs(at - self._expected),
            at,
        )

    def ends_at(self, lines: Lines, at: int) -> list[str]:
        """Of the old lines, and of one more on each side. Where there is no line, it is empty."""
        return ["", *lines.ends, ""][at : at + len(self.old) + 2]

    def made_at(self, lines: Lines, at: int, earlier: list[str] | None = None) -> Lines:
        """`earlier` is what `ends_at` gave when the new lines last stood here."""
        above, *own, below = self.ends_at(lines, at)
        usual = next(filter(None, [*own, above, *lines.ends]), "\n")
        ends = [*own[:-1], *[usual] * len(self.new)][: len(self.new) - 1] + (own[-1:] or [usual])
        # Once the whole file has been converted, the earlier ends would be the odd ones.
        if earlier and all(
            now == then or "" in (now, then)
            for now, then in ((above, earlier[0]), (below, earlier[-1]))
        ):
            above, ends = above if below or earlier[0] else "", earlier[1:-1]
        stop = at + len(self.old)
        words = [*lines.words[:at], *self.new, *lines.words[stop:]]
        head = [*lines.ends[: at - 1], above] if at else []
        ends = [*head, *ends[: len(self.new)], *lines.ends[stop:]]
        return Lines(words, [end or usual for end in ends[:-1]] + ends[-1:])


def _shared(one: list[str], other: list[str]) -> int:
    """How many lines they both begin with."""
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _nearest(context: list[str]) -> str:
    return next(filter(str.strip, context[:CONTEXT_LINES]), "")
