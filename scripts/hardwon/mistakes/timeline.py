"""A session's calls in a row, indexed so that looking ahead costs the same in any length of it."""

import functools
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from hardwon.mistakes.mistake import Cost, Kind, Mistake
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import has_run, is_edit, is_seen_to_work, went_wrong
from hardwon.traces.episodes import Episode
from hardwon.traces.error_output import error_line, lines_of
from hardwon.traces.events import Call, turned_back

NEAR = 12  # Calls within which one is taken to answer another.
_FAR_CANDIDATES = 6
_CHARACTERS_A_TOKEN = 4


class Step(NamedTuple):
    number: int
    call: Call
    episode: Episode
    failed: bool

    @property
    def worked(self) -> bool:
        return self.call.status == "ok" and not self.failed

    @property
    def line(self) -> str:
        return call_line(self.call, self.episode.worktree)

    @property
    def path(self) -> str:
        return self.relative(self.call.action.path)

    @property
    def error(self) -> str:
        return error_line(lines_of(self.call.output))

    @property
    def goes_to(self) -> str:
        """The folder that its last `cd` names."""
        moves = [part.words[-1] for part in self.call.action.commands if part.name == "cd"]
        return self.relative(moves[-1]) if moves else ""

    def relative(self, text: str) -> str:
        return relative(text, self.episode.worktree)

    def is_near(self, later: "Step", calls: int = NEAR) -> bool:
        return later.number - self.number <= calls and later.episode is self.episode

    def mistake(self, kind: Kind, id: str, signature: str, **fields: Any) -> Mistake:
        where = {"call": self.call.id, "at": self.call.at, "failed": self.line}
        return mistake_in(self.episode, kind, id, signature, **where | fields)


def mistake_in(episode: Episode, kind: Kind, id: str, signature: str, **fields: Any) -> Mistake:
    where = {"session": episode.session, "episode": episode.ref, "model": episode.model}
    return Mistake(kind=kind, id=id, signature=signature, **where, **fields)


class Timeline:
    def __init__(self, episodes: list[Episode]) -> None:
        self.steps: list[Step] = []
        self._edits: list[int] = []
        self._edits_of: dict[str, list[int]] = defaultdict(list)
        self._worked: dict[str, list[int]] = defaultdict(list)
        for episode in episodes:
            for call in _let_through(episode):
                step = Step(len(self.steps), call, episode, went_wrong(call))
                self.steps.append(step)
                if is_edit(call):
                    self._edits.append(step.number)
                    self._edits_of[call.action.path.rpartition("/")[2]].append(step.number)
                if step.worked:
                    words = (w for command in call.action.commands for w in command.words[:12])
                    for key in set(map(_key, (*words, call.action.path))):
                        self._worked[key].append(step.number)

    def worked_after(self, step: Step, words: Iterable[str] = ()) -> list[Step]:
        """Its agent's calls that worked: those soon after `step`, and a few with one of `words`."""
        numbers = set(range(step.number + 1, min(step.number + 1 + NEAR, len(self.steps))))
        for key in {_key(word) for word in words} - {""}:
            having = self._worked.get(key, [])
            first = bisect_right(having, step.number)
            numbers.update(having[first : first + _FAR_CANDIDATES])
        later = (self.steps[number] for number in sorted(numbers))
        own = (other for other in later if other.worked and other.call.agent == step.call.agent)
        return [other for other in own if is_seen_to_work(other.call)]

    def worked_in_turn(self, step: Step, words: Iterable[str] = ()) -> list[Step]:
        return [later for later in self.worked_after(step, words) if later.episode is step.episode]

    def edited_between(self, first: Step, last: Step) -> bool:
        return bisect_right(self._edits, last.number) > bisect_right(self._edits, first.number)

    def edits_around(self, step: Step, file: str = "") -> tuple[Step | None, Step | None]:
        """The last edit before `step` and the first one after it, of `file` or else of any."""
        edits = self._edits_of.get(file.rpartition("/")[2], []) if file else self._edits
        at = bisect_left(edits, step.number)
        before = self.steps[edits[at - 1]] if at else None
        return before, self.steps[edits[at]] if at < len(edits) else None

    def cost(self, step: Step, until: Step | None = None) -> Cost:
        """`step`, and the calls that it then took to get to `until`, if that came soon."""
        soon = until is not None and until.number - step.number <= NEAR
        wasted = self.steps[step.number : until.number] if until and soon else [step]
        size = sum(len(str(s.call.input)) + len(s.call.output) for s in wasted)
        return Cost(calls=len(wasted), tokens=size // _CHARACTERS_A_TOKEN)


def _let_through(episode: Episode) -> list[Call]:
    """A call that a rule turned back, or that the user refused on its account, shows that the
    rule works. One that the user allowed has a result of its own."""
    stopped = turned_back(episode.events)
    return [call for call in episode.calls if call.id not in stopped or has_run(call)]


@functools.lru_cache(maxsize=4096)
def _key(word: str) -> str:
    """A file's name without its folder and ending, which is what a wrong guess gets right."""
    name = word.rstrip("/").rpartition("/")[2].lower()
    return name.rpartition(".")[0] or name
