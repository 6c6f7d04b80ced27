"""Files under a project's `cache/`. One that is missing, old or damaged reads as empty."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

from hardwon.store import sealed
from hardwon.store.project import Project
from hardwon.traces.stored import versions


def load(path: Path) -> dict[str, Any]:
    return sealed.load(path, _code_version())


def save(path: Path, entries: dict[str, Any]) -> None:
    sealed.save(path, _code_version(), entries)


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


@functools.cache
def _code_version() -> int:
    """Changes with the rules, so that an update never shows what the old ones found."""
    package = Path(__file__).parents[1]
    rules = [
        *package.glob("traces/*.py"),
        *package.glob("mistakes/*.py"),
        package / "live/terms.py",
    ]
    return crc32(b"".join(path.read_bytes() for path in sorted(rules)))
