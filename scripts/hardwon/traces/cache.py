"""Files under a project's `cache/`. One that is missing, old or damaged reads as empty."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import orjson

from hardwon.live.layout import replace_file
from hardwon.store.project import Project
from hardwon.traces.stored import versions


def load(path: Path) -> dict[str, Any]:
    with suppress(OSError):
        seal, _, content = path.read_bytes().partition(b"\n")
        if seal == _seal(content):
            entries: dict[str, Any] = orjson.loads(content)
            return entries
    return {}


def save(path: Path, entries: dict[str, Any]) -> None:
    content = orjson.dumps(entries)
    with suppress(OSError):  # A full or read-only store can still be read, only more slowly.
        replace_file(str(path), _seal(content) + b"\n" + content)


def per_session(project: Project, name: str, derive: Callable[[str], Any]) -> dict[str, Any]:
    """`derive(session)` for every session, worked out again only where the trace has changed."""
    path = project.cache / "traces" / name
    cached = load(path)
    current = versions(project)
    stale = [s for s, version in current.items() if s not in cached or cached[s][0] != version]
    if stale or len(cached) != len(current):
        cached |= {session: [current[session], derive(session)] for session in stale}
        cached = {session: cached[session] for session in current}
        save(path, cached)
    return {session: entry[1] for session, entry in cached.items()}


def _seal(content: bytes) -> bytes:
    return b"%08x" % crc32(content, _code_version())


@functools.cache
def _code_version() -> int:
    """Changes with the rules, so that an update never shows what the old ones found."""
    return crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
