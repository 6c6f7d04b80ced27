"""Finding things in the session in which a mistake was made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from hardwon.mistakes.mistake import Mistake
from hardwon.recording import scrub
from hardwon.tasks.task import Unusable
from hardwon.traces.call_text import relative
from hardwon.traces.detectors import Detector, derived
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call

_CALLS_TO_FIX = 80
INPUT_KEPT = 8_000


@dataclass
class Occurrence:
    mistake: Mistake
    session: list[Episode]

    @cached_property
    def episode(self) -> Episode:
        if found := self.turn(self.mistake.episode):
            return found
        raise Unusable("The session's record changed while the task was being made")

    @property
    def top(self) -> str:
        return self.episode.worktree

    @property
    def has_call(self) -> bool:
        return any(call.id == self.mistake.call for call in self.episode.calls)

    @cached_property
    def wrong(self) -> Call:
        """Only where it `has_call`."""
        return next(call for call in self.episode.calls if call.id == self.mistake.call)

    def turn(self, ref: str) -> Episode | None:
        return next((episode for episode in self.session if episode.ref == ref), None)

    def after(self, call: Call) -> list[Call]:
        """The same agent's next calls, also those for later prompts."""
        calls = [c for episode in self.session for c in episode.calls if c.agent == call.agent]
        start = next(number for number, other in enumerate(calls, 1) if other is call)
        return calls[start : start + _CALLS_TO_FIX]


def as_attempts(calls: Sequence[Call]) -> list[Call]:
    """As a replay would show them: asked for, with no result."""
    return [
        Call(id=c.id, at=c.at, tool=c.tool, input=scrub(c.input, INPUT_KEPT), cwd=c.cwd)
        for c in calls
    ]


def same_edit(call: Call, top: str) -> Detector | None:
    """Matches another try at this edit. A new file may get another name."""
    path = PurePosixPath(relative(call.action.path or next(iter(call.action.written), ""), top))
    if call.action.kind == "write" and path.parent.name:
        return derived(writes=f"{path.parent.name}/")
    return derived(writes=path.name)
