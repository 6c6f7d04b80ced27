"""All that is worth knowing about one session without reading it again."""

from pydantic import BaseModel, ConfigDict, Field

from hardwon.mistakes.find import find_mistakes
from hardwon.mistakes.mistake import Mistake, Success
from hardwon.mistakes.successes import find_successes
from hardwon.traces.episodes import episodes
from hardwon.traces.events import Handover, Reply, Usage
from hardwon.traces.reader import Trace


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
    mistakes: list[Mistake]
    successes: list[Success]


def summarise(trace: Trace) -> SessionSummary:
    parts = episodes(trace)
    mistakes = find_mistakes(trace)
    used = [event.usage for event in trace.events if isinstance(event, Reply)]
    return SessionSummary(
        id=trace.session,
        started_at=trace.started_at,
        ended_at=trace.ended_at,
        headless=trace.headless,
        model=trace.model,
        episodes=[episode.ref for episode in parts],
        handovers=[event for event in trace.events if isinstance(event, Handover)],
        usage=Usage(**{name: sum(getattr(u, name) for u in used) for name in Usage.model_fields}),
        mistakes=mistakes,
        successes=find_successes(parts, mistakes, trace.headless),
    )
