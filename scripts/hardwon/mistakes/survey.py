"""A whole project at a glance: its sessions, and what keeps going wrong in them."""

from functools import cached_property
from typing import Any

from hardwon.mistakes import groups
from hardwon.mistakes.answers import Answers
from hardwon.mistakes.groups import Group
from hardwon.mistakes.messages import Message
from hardwon.mistakes.mistake import Mistake, Success
from hardwon.mistakes.searches import Search, repeated_searches
from hardwon.mistakes.stated import with_stated
from hardwon.mistakes.summaries import SessionSummary, summarise
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.reader import read_trace


class Survey:
    """Everything is oldest first, and is worked out when it is first asked for."""

    def __init__(self, project: Project, summaries: dict[str, Any]) -> None:
        self._project = project
        self._summaries = summaries

    @cached_property
    def sessions(self) -> dict[str, SessionSummary]:
        found = (SessionSummary.model_validate(s["session"]) for s in self._summaries.values())
        return {s.id: s for s in sorted(found, key=lambda s: (s.started_at, s.id))}

    @property
    def active_sessions(self) -> int:
        return sum(bool(summary["session"]["episodes"]) for summary in self._summaries.values())

    @cached_property
    def successes(self) -> list[Success]:
        return [success for session in self.sessions.values() for success in session.successes]

    @cached_property
    def messages(self) -> list[Message]:
        return sorted(map(Message._make, self._all("messages")), key=lambda m: (m.at, m.ref))

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """Noise too."""
        found = [Mistake.model_validate(mistake) for mistake in self._all("mistakes")]
        groups.promote_cured(found)
        found = with_stated(found, self.messages, Answers(self._project))
        found += repeated_searches(map(Search._make, self._all("searches")))
        for mistake in found:
            if not mistake.headless and self._summaries[mistake.session]["session"]["headless"]:
                mistake.headless = True
        return sorted(found, key=lambda mistake: (mistake.at, mistake.session))

    def groups(self) -> list[Group]:
        """What may hold a lesson: what recurs before what does not, and the costliest first."""
        return groups.entries([mistake for mistake in self.mistakes if not mistake.noise])

    def noise(self) -> list[Group]:
        return groups.by_reason([mistake for mistake in self.mistakes if mistake.noise])

    def _all(self, name: str) -> list[Any]:
        return [item for summary in self._summaries.values() for item in summary[name]]


def survey(project: Project) -> Survey:
    summaries = cache.per_session(project, "survey", lambda id: summarise(read_trace(project, id)))
    return Survey(project, summaries)
