"""Knowing an event again when a resumed or forked session repeats it under another id."""

import errno
import os
from collections.abc import Iterable
from hashlib import blake2b

from hardwon.disk import jsonl, locations
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.raw_files import Fields, stored_events, trace_files

_REPEATED = ("prompt", "call", "reply", "subagent", "interrupt", "compaction")
_UNIQUE_ID_LENGTH = 16
# A line for each session: its id, and its events' fingerprints.
FORGOTTEN = "forgotten"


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
    known = {mark for _, *marks in _forgotten_rows(project) for mark in marks}
    for prints in cache.per_session(project, "events", lambda s: _of(project, s)).values():
        known.update(prints.split())
    return known


def forgotten(project: Project) -> set[str]:
    """The sessions that the user had erased. Their transcripts are never read again."""
    return {session for session, *_ in _forgotten_rows(project)}


def mark_forgotten(project: Project, ids: Iterable[str]) -> None:
    """Keep these sessions, and their copies in forks, out of imports, and empty their traces."""
    project.path.mkdir(parents=True, exist_ok=True)
    path, names = str(project.path / FORGOTTEN), sorted(map(locations.safe_name, ids))
    lines = "".join(f"{name} {_of(project, name)}\n" for name in names).encode()
    try:
        jsonl.append(path, lines)
        locations.sync_file(path)
        is_noted = True
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        is_noted = False  # The room must come from the traces.
    for trace in (trace for name in names for trace in trace_files(project, name)):
        os.truncate(trace, 0)
    if not is_noted:
        jsonl.append(path, lines)
        locations.sync_file(path)


def _forgotten_rows(project: Project) -> list[list[str]]:
    lines = locations.read_line(str(project.path / FORGOTTEN)).splitlines()
    return [row for line in lines if (row := line.split())]


def _of(project: Project, session: str) -> str:
    events = stored_events(project, session).values()
    return " ".join(mark for event in events for mark in fingerprints(event))
