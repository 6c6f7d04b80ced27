"""The files in `raw/` as plain data. It loads no pydantic, so `status` and `import` stay quick."""

import fcntl
import gzip
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from hardwon import hosts
from hardwon.disk import locations, trace_lines
from hardwon.errors import HardwonError
from hardwon.recording import EVENT_FORMAT
from hardwon.store.project import Project

Fields = dict[str, Any]
Stored = dict[tuple[str, str], Fields]
TOTALS = ("sessions", "prompts", "tool_calls", "tool_errors")
FAILED = ("error", "rejected")
_YEAR_3000 = 32_503_680_000


def versions(project: Project) -> dict[str, str]:
    """For each session, a text that changes whenever its trace does."""
    found: dict[str, str] = {}
    with suppress(FileNotFoundError), os.scandir(project.raw) as entries:
        for entry in entries:
            session, _, ending = entry.name.partition(".")
            if ending in ("jsonl", "jsonl.gz") and session == locations.safe_name(session) != "":
                try:
                    status = entry.stat()
                except FileNotFoundError:
                    continue
                mine, other = f"{status.st_size}@{status.st_mtime_ns} ", found.get(session, "")
                found[session] = other + mine if ending == "jsonl" else mine + other
    return found


def sessions(project: Project) -> list[str]:
    return sorted(versions(project))


def trace_files(project: Project, session: str) -> list[Path]:
    """A session's files, oldest first: one that is resumed after it was compressed has two."""
    plain = locations.trace_path(str(project.path), session)
    return [Path(path) for path in (plain + ".gz", plain) if os.path.exists(path)]


def host_in(stored: Stored) -> str:
    """Release 0.2.0 named no host, also where it ran in Codex."""
    start = stored.get(("session", "start"), {})
    return str(start.get("host") or hosts.host_of(start.get("transcript") or ""))


def stored_events(project: Project, session: str, having: bytes = b"") -> Stored:
    """Each event by type and id, with its amendments applied. Damaged lines are passed over.

    So are lines without `having`, which saves parsing them.
    """
    events: Stored = {}
    for path in trace_files(project, session):
        for line in trace_lines.read(str(path)):
            if having not in line or (fields := _parse(line, path)) is None:
                continue
            earlier = events.setdefault((fields["type"], fields["id"]), fields)
            if earlier is not fields:
                # Hooks see a call when it ends and the transcript when it starts, in either order.
                earlier.update(fields, at=min(earlier["at"], fields["at"]))
    return events


def tally(events: Stored) -> list[int]:
    """One session's share of the `TOTALS`. A session in which nothing happened is not counted."""
    names = [name for event in events.values() for name in counted(event)]
    return [int(bool(names)), *map(names.count, TOTALS[1:])]


def counted(event: Fields) -> list[str]:
    """Which of the `TOTALS` it adds one to."""
    if event.get("type") == "call":
        return ["tool_calls", "tool_errors"] if event.get("status") in FAILED else ["tool_calls"]
    return ["prompts"] if event.get("type") == "prompt" else []


def _parse(line: bytes, path: Path) -> Fields | None:
    try:
        fields = orjson.loads(line.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError:
        return None
    if not isinstance(fields, dict):
        return None
    if isinstance(version := fields.get("v"), int) and version > EVENT_FORMAT:
        raise HardwonError(
            f"{path} has events of format {version}, from a newer Hardwon; this one reads format "
            f"{EVENT_FORMAT}. Nothing was changed. Update Hardwon to read it."
        )
    named = isinstance(fields.get("type"), str) and isinstance(fields.get("id"), str)
    timed = isinstance(fields.get("at"), int | float) and 0 <= fields["at"] < _YEAR_3000
    return fields if named and timed else None


def compress_old(project: Project, days: float = 30) -> int:
    """Gzip the traces that nothing has been added to for `days`. Returns how many."""
    cutoff = time.time() - days * 86_400
    compressed = 0
    for path in project.raw.glob("*.jsonl"):
        with suppress(FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # The lock that writers take.
            status = os.fstat(file.fileno())
            if status.st_nlink == 0 or status.st_mtime > cutoff:
                continue
            packed = Path(f"{path}.gz")
            earlier = packed.read_bytes() if packed.exists() else b""
            # If we are killed before the unlink, lines are there twice, which changes no event.
            locations.replace_file(str(packed), earlier + gzip.compress(file.read() + b"\n", 6))
            path.unlink()
            compressed += 1
    return compressed
