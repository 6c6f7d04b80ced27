"""The times that the user started a routine: what they said, and what the agent then did."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

from hardwon.mistakes.steps import DELETE, MERGE, PUSH, first_steps, steps_of
from hardwon.record.turn_text import turn_text
from hardwon.store.project import Project
from hardwon.text import whole_sentences
from hardwon.traces.call_text import relative
from hardwon.traces.calls import went_wrong
from hardwon.traces.episodes import Episode, read_episodes
from hardwon.wording import agrees

HARD_TO_UNDO = (PUSH, MERGE, DELETE, "git merge", "git reset", "git clean", "git worktree", "rm")
_TURNS = 3
_LATER = 2
_SAID = 400


@dataclass(frozen=True)
class Occurrence:
    turns: list[Episode]  # Those in a row that ask for it, with each yes to the agent's question.
    before: str  # How the agent had ended.
    later: list[Episode]  # What the user went on to say.

    @property
    def ref(self) -> str:
        return self.turns[0].ref

    @property
    def steps(self) -> dict[str, bool]:
        """Each that worked, and whether it had waited for the user's word."""
        found: dict[str, bool] = {}
        for number, turn in enumerate(self.turns):
            has_asked = bool(number) and _confirms(turn, self.turns[number - 1])
            for call in turn.calls:
                has_asked = has_asked or call.action.kind == "ask"
                if call.status == "ok" and not went_wrong(call):
                    found = dict.fromkeys(steps_of(call), has_asked) | found
        return found

    def describe(self, about: str) -> str:
        """A line to a part, so that no text can pass for another occurrence."""
        about = " ".join([about, *first_steps(self.turns[0].calls)])
        lines = [f"The agent had ended: {self.before}"] if self.before else []
        lines += [turn_text(turn, about) for turn in self.turns]
        lines += [f"Later, developer: {_short(turn.typed, turn)}" for turn in self.later]
        return "\n".join(lines)


def occurrences_in(project: Project, session: str, refs: Collection[str]) -> list[Occurrence]:
    """`refs` are the prompts that ask for it."""
    return list(_runs([turn for turn in read_episodes(project, session) if turn.typed], refs))


def described(occurrences: list[Occurrence], about: str) -> str:
    parts = (f"Time {n}\n{one.describe(about)}" for n, one in enumerate(occurrences, 1))
    return "\n\n".join(parts)


def _runs(turns: list[Episode], refs: Collection[str]) -> Iterator[Occurrence]:
    for asks, run in groupby(range(len(turns)), lambda at: turns[at].ref in refs):
        if asks:
            places = list(run)[-_TURNS:]
            first, rest = places[0], turns[places[-1] + 1 :]
            pairs = zip(rest[:_LATER], turns[places[-1] :], strict=False)
            agreed = [turn for turn, _ in takewhile(lambda pair: _confirms(*pair), pairs)]
            before = _short(turns[first - 1].final_reply, turns[first]) if first else ""
            own = [turns[at] for at in places] + agreed
            yield Occurrence(own, before, rest[len(agreed) :][:_LATER])


def _confirms(turn: Episode, last: Episode) -> bool:
    """After a question, also a yes that goes on: "yes, as a draft"."""
    was_asked = any(mark in last.final_reply[-_SAID:] for mark in "?\uff1f")
    opening = re.split("[,.;\uff0c\u3002]", turn.typed)[0]
    return agrees(turn.typed) or (was_asked and agrees(opening))


def _short(text: str, turn: Episode) -> str:
    return whole_sentences(relative(text, turn.worktree), _SAID)
