"""All that is worth knowing about one session without reading it again."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from hardwon.mistakes.find import find_mistakes
from hardwon.mistakes.mistake import Success
from hardwon.mistakes.repeated_searches import searches_in
from hardwon.mistakes.successes import find_successes
from hardwon.mistakes.user_messages import message_of, said_in
from hardwon.traces.episodes import episodes
from hardwon.traces.events import Handover, Reply, Usage
from hardwon.traces.trace import Trace


class SessionSummary(BaseModel):
    model_config = ConfigDict(defer_build=True)

    id: str
    started_at: float
    ended_at: float
    headless: bool
    model: str
    episodes: list[str] = Field(description="Their refs, in order.")
    handovers: list[Handover]
    usage: Usage
    successes: list[Success]


def summarise(trace: Trace) -> dict[str, Any]:
    """As plain data, for the cache. Models are JSON text, which costs little until it is parsed."""
    parts = episodes(trace)
    mistakes = find_mistakes(trace)
    used = [event.usage for event in trace.events if isinstance(event, Reply)]
    summary = SessionSummary(
        id=trace.session,
        started_at=trace.started_at,
        ended_at=trace.ended_at,
        headless=trace.headless,
        model=trace.model,
        episodes=[episode.ref for episode in parts],
        handovers=[event for event in trace.events if isinstance(event, Handover)],
        usage=Usage(**{name: sum(getattr(u, name) for u in used) for name in Usage.model_fields}),
        successes=find_successes(parts, mistakes, trace.headless),
    )
    # Most failures are noise that shows no cure, and that few commands look at.
    plain = [m for m in mistakes if m.noise and not (m.change or m.message)]
    rest = [m for m in mistakes if not m.noise or m.change or m.message]
    return {
        "session": summary.model_dump_json(exclude_defaults=True),
        "active": bool(parts),
        "headless": trace.headless,
        "mistakes": [mistake.model_dump_json(exclude_defaults=True) for mistake in rest],
        "noise": [[m.id, m.model_dump_json(exclude_defaults=True)] for m in plain],
        "messages": [list(message_of(said)) for said in said_in(parts)],
        "searches": [list(search) for search in searches_in(parts)],
    }
