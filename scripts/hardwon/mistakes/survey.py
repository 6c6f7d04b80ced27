"""A whole project at a glance: its sessions, and what keeps going wrong in them.

`totals` is on the path of `status`, so this file loads pydantic only when `survey` runs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from hardwon.store.project import Project
from hardwon.traces import cache

if TYPE_CHECKING:
    from hardwon.mistakes.mistake import Cost, Kind, Mistake, Success
    from hardwon.mistakes.summaries import SessionSummary


class Group(NamedTuple):
    """The same mistake, wherever it was made."""

    signature: str
    kind: Kind
    sessions: int
    occurrences: list[Mistake]  # Oldest first.
    example: Mistake
    cost: Cost

    @property
    def recurs(self) -> bool:
        return self.sessions > 1


class Survey:
    def __init__(self, sessions: list[SessionSummary]) -> None:
        """Sessions, mistakes (noise too) and successes are each kept oldest first."""
        self.sessions = {s.id: s for s in sorted(sessions, key=lambda s: (s.started_at, s.id))}
        ordered = self.sessions.values()
        self.mistakes: list[Mistake] = [m for s in ordered for m in s.mistakes]
        self.mistakes.sort(key=lambda mistake: mistake.at)
        self.successes: list[Success] = [success for s in ordered for success in s.successes]

    def groups(self) -> list[Group]:
        """What may hold a lesson: what recurs before what does not, and the costliest first."""
        return grouped([mistake for mistake in self.mistakes if not mistake.noise])

    def noise(self) -> list[Group]:
        return grouped([mistake for mistake in self.mistakes if mistake.noise])


def grouped(mistakes: list[Mistake]) -> list[Group]:
    by_signature: dict[str, list[Mistake]] = {}
    for mistake in mistakes:
        by_signature.setdefault(mistake.signature, []).append(mistake)
    groups = []
    for signature, same in by_signature.items():
        example = max(same, key=lambda m: (bool(m.fix), bool(m.user_said), m.at))
        cost = sum((mistake.cost for mistake in same[1:]), same[0].cost)
        sessions = len({mistake.session for mistake in same})
        groups.append(Group(signature, example.kind, sessions, same, example, cost))
    return sorted(groups, key=lambda group: (not group.recurs, -group.cost.weight, group.signature))


def survey(project: Project) -> Survey:
    from hardwon.mistakes.summaries import SessionSummary, summarise
    from hardwon.traces.reader import read_trace

    def derive(session: str) -> object:
        return summarise(read_trace(project, session)).model_dump(exclude_defaults=True)

    summaries = cache.per_session(project, "survey", derive).values()
    return Survey([SessionSummary.model_validate(s) for s in summaries])
