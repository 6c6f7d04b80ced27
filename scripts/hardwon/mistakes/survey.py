"""A whole project at a glance: its sessions, and what keeps going wrong in them."""

from functools import cached_property
from itertools import takewhile
from typing import Any

from pydantic import BaseModel, Field

from hardwon.hosts import CLAUDE_CODE, COMMAND_SIGNS
from hardwon.mistakes import groups
from hardwon.mistakes.find import find_mistakes, find_successes
from hardwon.mistakes.groups import Group
from hardwon.mistakes.mistake import Mistake, Success
from hardwon.mistakes.occasions import mark_resent
from hardwon.mistakes.reader_answers import ReaderAnswers
from hardwon.mistakes.routines import routines, without_routines
from hardwon.mistakes.user_lessons import with_stated
from hardwon.mistakes.user_messages import Message, message_of, said_in
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.calls import has_effect
from hardwon.traces.episodes import Episode, episodes
from hardwon.traces.events import Handover, Reply, Usage
from hardwon.traces.trace import Trace, read_trace


class SessionSummary(BaseModel):
    id: str
    started_at: float
    ended_at: float
    headless: bool
    imported: bool
    host: str = CLAUDE_CODE
    model: str
    effort: str
    episodes: list[str] = Field(description="Their refs, in order.")
    times: list[float] = Field(description="When each of them began.")
    questions: list[str] = Field(description="Those that only wanted an answer, before any change.")
    commands: dict[str, str] = Field({}, description="By ref, the slash command that began one.")
    handovers: list[Handover]
    usage: Usage
    successes: list[Success]


class Survey:
    """Everything is oldest first, and is worked out when it is first asked for."""

    def __init__(self, project: Project, summaries: dict[str, Any]) -> None:
        self._project = project
        self._summaries = summaries

    @cached_property
    def sessions(self) -> dict[str, SessionSummary]:
        found = (SessionSummary.model_validate_json(s["session"]) for s in self._summaries.values())
        return {s.id: s for s in sorted(found, key=lambda s: (s.started_at, s.id))}

    @property
    def worked(self) -> list[SessionSummary]:
        return [session for session in self.sessions.values() if session.episodes]

    @cached_property
    def hosts(self) -> list[str]:
        """The agents that have worked on the project."""
        return sorted({s["host"] for s in self._summaries.values() if s["active"]})

    def host_of(self, ref: str) -> str:
        """Of a session or an episode."""
        return str(self._summaries.get(ref.partition("/")[0], {}).get("host", CLAUDE_CODE))

    @property
    def active_sessions(self) -> int:
        return sum(summary["active"] for summary in self._summaries.values())

    @cached_property
    def successes(self) -> list[Success]:
        return [success for session in self.sessions.values() for success in session.successes]

    @cached_property
    def messages(self) -> list[Message]:
        return sorted(map(Message._make, self._all("messages")), key=lambda m: (m.at, m.ref))

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """Noise too."""
        weighed, noise = self._weighed
        return _in_order([*weighed, *map(Mistake.model_validate_json, noise)])

    @property
    def noise_count(self) -> int:
        weighed, noise = self._weighed
        return len(noise) + sum(bool(mistake.noise) for mistake in weighed)

    def groups(self) -> list[Group]:
        """What may hold a lesson: what recurs before what does not, and the costliest first."""
        return groups.entries([mistake for mistake in self._weighed[0] if not mistake.noise])

    def routines(self) -> list[Group]:
        """Those that recur, the most typed lately first."""
        return [group for group in groups.grouped(self._routines) if group.recurs]

    def noise(self) -> list[Group]:
        return groups.by_reason([mistake for mistake in self.mistakes if mistake.noise])

    @cached_property
    def _weighed(self) -> tuple[list[Mistake], list[str]]:
        """What may hold a lesson once all sessions are compared, and the other noise, unparsed."""
        found = list(map(Mistake.model_validate_json, self._all("mistakes")))
        cured, noise = {mistake.id for mistake in found if mistake.cure.way}, self._all("noise")
        found += [Mistake.model_validate_json(text) for id, text in noise if id in cured]
        groups.promote_cured(found)
        found = with_stated(found, self.messages, self._answers)
        found = without_routines(found, self._routines)
        mark_resent(found, self.messages)
        for mistake in found:
            if self._summaries[mistake.session]["headless"]:
                mistake.headless = True
        return _in_order(found), [text for id, text in noise if id not in cured]

    @cached_property
    def _answers(self) -> ReaderAnswers:
        return ReaderAnswers(self._project)

    @cached_property
    def _routines(self) -> list[Mistake]:
        """A script that sends one prompt each time needs no command."""
        typed = [m for m in self.messages if not self._summaries[m.session]["headless"]]
        return routines(typed, self._answers)

    def _all(self, name: str) -> list[Any]:
        return [item for summary in self._summaries.values() for item in summary[name]]


def read_survey(project: Project) -> Survey:
    def summary(session: str) -> dict[str, Any]:
        return summarise(read_trace(project.whole, session, skim=True))

    found = cache.per_session(project, "survey", summary)
    return Survey(project, {id: one for id, one in found.items() if not project.withholds(id)})


def _in_order(mistakes: list[Mistake]) -> list[Mistake]:
    return sorted(mistakes, key=lambda mistake: (mistake.at, mistake.session))


def _changes_nothing(episode: Episode) -> bool:
    """After a change, even a question may be the right time for a rule: "are we done?"."""
    return not any(map(has_effect, episode.calls))


def _is_question(episode: Episode) -> bool:
    """The user asked, and the agent answered with no question of its own."""
    marks = ("?", "\uff1f")
    if not episode.typed.endswith(marks) or episode.typed.startswith("/"):
        return False
    return bool(episode.final_reply) and not episode.final_reply.endswith(marks)


def _as_text(mistake: Mistake) -> str:
    return mistake.model_dump_json(exclude_defaults=True, exclude={*Mistake.model_computed_fields})


def summarise(trace: Trace) -> dict[str, Any]:
    """As plain data, for the cache. Models are JSON text, which costs little until it is parsed."""
    parts, sign = episodes(trace), COMMAND_SIGNS[trace.host]
    mistakes = find_mistakes(trace)
    used = [event.usage for event in trace.events if isinstance(event, Reply)]
    summary = SessionSummary(
        id=trace.session,
        started_at=trace.started_at,
        ended_at=trace.ended_at,
        headless=trace.headless,
        imported=trace.imported,
        host=trace.host,
        model=trace.model,
        effort=trace.effort,
        episodes=[episode.ref for episode in parts],
        times=[episode.at for episode in parts],
        questions=[e.ref for e in takewhile(_changes_nothing, parts) if _is_question(e)],
        commands={e.ref: e.typed.split()[0][1:] for e in parts if e.typed.startswith(sign)},
        handovers=[event for event in trace.events if isinstance(event, Handover)],
        usage=Usage(**{name: sum(getattr(u, name) for u in used) for name in Usage.model_fields}),
        successes=find_successes(parts, mistakes, trace.headless),
    )
    # Most failures are noise that shows no cure, and that few commands look at.
    plain = [m for m in mistakes if m.noise and not (m.cure.way or m.message)]
    rest = [m for m in mistakes if not m.noise or m.cure.way or m.message]
    return {
        "session": summary.model_dump_json(exclude_defaults=True),
        "active": bool(parts),
        "headless": trace.headless,
        "host": trace.host,
        "mistakes": [_as_text(mistake) for mistake in rest],
        "noise": [[m.id, _as_text(m)] for m in plain],
        "messages": [list(message_of(said)) for said in said_in(parts)],
    }
