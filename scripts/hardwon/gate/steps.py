"""What the agent did in a replay, as a few short lines that keep what decides the pair."""

import re
from collections.abc import Iterable, Sequence

from hardwon.masking import mask
from hardwon.recording import scrub
from hardwon.text import one_line
from hardwon.traces.call_text import call_line
from hardwon.traces.calls import went_wrong
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call

_STEPS_KEPT = 8
_LINE_CHARACTERS = 300
_COMPARED_CHARACTERS = 100_000
_PIECE = re.compile(r"\s*(?:\w{1,10}|\S)")
_OPENING, _AROUND = 16, 8  # In pieces.


class Steps:
    """Of a long line it keeps the start, the words of `detectors`, and what the other arm lacks."""

    def __init__(self, top: str, detectors: Iterable[Detector | None], other: list[str]) -> None:
        self._top = top
        self._sought = [word for d in detectors if d for word in (*d.wrote, *d.input_has)]
        self._shared = {run for line in other for run in _runs(_PIECE.findall(line))}

    def of(self, calls: list[Call], stopped: set[str], answer: str) -> list[str]:
        def listed(some: list[Call]) -> list[str]:
            return [self.line(call) + _ending(call, stopped) for call in some]

        if len(calls) > _STEPS_KEPT:
            lines = [*listed(calls[:3]), f"({len(calls) - 7} more calls)", *listed(calls[-4:])]
        else:
            lines = listed(calls)
        return lines + ([self._shortened(_said(answer))] if answer else [])

    def line(self, call: Call) -> str:
        return self._shortened(_whole(call, self._top))

    def _shortened(self, line: str) -> str:
        if len(line) <= _LINE_CHARACTERS:
            return line
        pieces: list[str] = _PIECE.findall(line)
        found = (re.search(rf"(?<!\w){re.escape(word)}", line) for word in self._sought)
        sought = [len(_PIECE.findall(line[: one.start()])) for one in found if one]
        differing = [n for n, run in enumerate(_runs(pieces)) if run not in self._shared]
        wanted = [*range(_OPENING), *_around(sought), *_around(differing[:_LINE_CHARACTERS])]
        kept, room = set(), _LINE_CHARACTERS
        for number in dict.fromkeys(wanted if differing else [*wanted, *range(len(pieces))]):
            if 0 <= number < len(pieces) and (room := room - len(pieces[number])) >= 0:
                kept.add(number)
        shown = (p if n in kept else " … " * (n - 1 in kept) for n, p in enumerate(pieces))
        return " ".join("".join(shown).split())


def whole_lines(calls: Iterable[Call], top: str, answer: str) -> list[str]:
    """For the other arm to be compared with."""
    return [*(_whole(call, top) for call in calls), _said(answer)]


def _whole(call: Call, top: str) -> str:
    """For an edit, also its new text, which is what a convention is about."""
    call = call.model_copy(update={"input": scrub(call.input)})
    text = " ".join(call.action.new_lines) if call.action.is_editing else ""
    line = call_line(call, top, _COMPARED_CHARACTERS) + (f": {text}" if text.strip() else "")
    return one_line(line, _COMPARED_CHARACTERS)


def _said(answer: str) -> str:
    return f"Said: {one_line(mask(answer), _COMPARED_CHARACTERS)}"


def _ending(call: Call, stopped: set[str]) -> str:
    if call.id in stopped:
        return " (turned back)"
    return " (failed)" if went_wrong(call) or call.status == "rejected" else ""


def _runs(pieces: list[str]) -> list[tuple[str, ...]]:
    """Each piece with the three before it, so that one that has moved or gone differs too."""
    return [tuple(pieces[max(n - 3, 0) : n + 1]) for n in range(len(pieces))]


def _around(numbers: Sequence[int]) -> list[int]:
    return [near for number in numbers for near in range(number - _AROUND, number + _AROUND + 1)]
