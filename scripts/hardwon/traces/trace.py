"""Reading a session back from `raw/`, as typed events in order."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from hardwon import hosts
from hardwon.masking.session import FREE_TEXT, mask_session
from hardwon.recording import mask_again
from hardwon.store.project import Project
from hardwon.traces.events import Call, Event, Prompt, Reply, SessionStart, Stop
from hardwon.traces.raw_files import Fields, host_in, stored_events
from hardwon.traces.seals import needs_masking

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


@dataclass(frozen=True)
class Trace:
    session: str
    events: list[Event]
    cwd: str = ""
    worktree: str = ""
    headless: bool = False
    imported: bool = False  # No hook saw it, so no rule can have been handed over in it.
    model: str = ""
    effort: str = ""
    started_at: float = 0
    ended_at: float = 0
    host: str = hosts.CLAUDE_CODE


def read_trace(project: Project, session: str, skim: bool = False) -> Trace:
    """A session's events, merged and in order. An unknown session has none.

    `raw/` is never rewritten, so older traces are masked here, before anything cuts or quotes them.
    With `skim`, what is slow to mask and shows no mistake may come back as blanks.
    """
    by_id = {} if project.withholds(session) else stored_events(project, session)
    stored, host = [*by_id.values()], host_in(by_id)
    if any(map(needs_masking, stored)):
        stored = [_masked(fields, skim) for fields in mask_session(stored)]
    events: list[Event] = []
    for fields in stored:
        with suppress(ValidationError):
            events.append(_EVENT.validate_python(fields))
    if not events:
        return Trace(session, [])
    # A message and the calls in it can share a time.
    events.sort(key=lambda event: (event.at, isinstance(event, Call)))
    start = next((e for e in events if isinstance(e, SessionStart)), SessionStart(id="", at=0))
    folders = (e.cwd for e in events if isinstance(e, Prompt | Call) and e.cwd)
    return Trace(
        session,
        events,
        cwd=start.cwd or next(folders, ""),
        worktree=start.worktree,
        headless=start.headless,
        imported=start.imported and not start.transcript,
        model=working_model(events) or start.model,
        effort=next((e.effort for e in reversed(events) if isinstance(e, Stop) and e.effort), ""),
        started_at=events[0].at,
        ended_at=events[-1].at,
        host=host,
    )


def _masked(fields: Fields, skim: bool) -> Fields:
    """A blank is as long as its text, since a mistake's cost is estimated from that."""
    texts = {name: fields[name] for name in FREE_TEXT if name in fields}
    return fields | {
        name: " " * len(text)
        if skim and isinstance(text, str) and _shows_no_mistake(fields, name)
        else mask_again(text)
        for name, text in texts.items()
    }


def _shows_no_mistake(fields: Fields, name: str) -> bool:
    """Only the shell can fail with no sign but its output."""
    if name == "output":
        is_shell = hosts.kind_of(str(fields.get("tool"))) == "shell"
        return fields.get("status", "ok") == "ok" and not is_shell
    return name in ("thinking", "report")


def working_model(events: list[Event]) -> str:
    """The model that the main agent used last."""
    for event in reversed(events):
        is_main = isinstance(event, Stop) or (isinstance(event, Call | Reply) and not event.agent)
        if is_main and (model := getattr(event, "model", "")):
            return str(model)
    return ""
