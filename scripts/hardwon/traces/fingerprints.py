"""Knowing an event again when a resumed or forked session repeats it under another id."""

from collections.abc import Iterable
from hashlib import blake2b

from hardwon.base import jsonl, locations
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.raw_files import Fields, stored_events

_REPEATED = ("prompt", "call", "reply", "subagent", "interrupt", "compaction")
_UNIQUE_ID_LENGTH = 16
_FORGOTTEN_SESSIONS, _FORGOTTEN_EVENTS = "forgotten", "forgotten-events"


def fingerprints(event: Fields) -> list[str]:
    """Short hashes that a copy of `event` shares. They tell nothing of its content."""
    if event["type"] not in _REPEATED:
        return []
    ids = {event["id"], str(event.get("record") or event["id"])}
    # Local models number their calls from 1 in every session; there, the time tells them apart.
    names = (id if len(id) >= _UNIQUE_ID_LENGTH else f"{id}@{event['at']}" for id in ids)
    return [blake2b(f"{event['type']}{n}".encode(), digest_size=8).hexdigest() for n in names]


def known_fingerprints(project: Project) -> set[str]:
    """Those of every event that the project has, or had before the user erased it."""
    known = set(locations.read_line(str(project.path / _FORGOTTEN_EVENTS)).split())
    for prints in cache.per_session(project, "events", lambda s: _of(project, s)).values():
        known.update(prints.split())
    return known


def forgotten(project: Project) -> set[str]:
    """The sessions that the user had erased. Their transcripts are never read again."""
    return set(locations.read_line(str(project.path / _FORGOTTEN_SESSIONS)).split())


def mark_forgotten(project: Project, ids: Iterable[str]) -> None:
    """Call it before the traces are erased: their copies in forked sessions then stay out too."""
    project.path.mkdir(parents=True, exist_ok=True)
    new = sorted({locations.safe_name(session) for session in ids} - forgotten(project))
    prints = "".join(f"{_of(project, session)}\n" for session in new)
    jsonl.append(str(project.path / _FORGOTTEN_EVENTS), prints.encode())
    jsonl.append(str(project.path / _FORGOTTEN_SESSIONS), "".join(f"{s}\n" for s in new).encode())
    for name in (_FORGOTTEN_EVENTS, _FORGOTTEN_SESSIONS):
        locations.sync_file(project.path / name)


def _of(project: Project, session: str) -> str:
    events = stored_events(project, session).values()
    return " ".join(mark for event in events for mark in fingerprints(event))
