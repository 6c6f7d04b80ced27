"""Files under a project's `cache/`. One that is missing, old or damaged reads as empty."""

import functools
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from zlib import crc32

from hardwon.store import cache_file
from hardwon.store.project import Project
from hardwon.traces.raw_files import versions

_RULES = (
    *(f"{folder}/**/*.py" for folder in ("hosts", "actions", "masking", "traces", "mistakes")),
    "recording.py",
    "wording.py",
    "record/counting.py",
)
_SECONDS_BETWEEN_SAVES = 0.25
_WORK_PER_SAVE = 20  # A cache that grows is saved ever less often, so the whole cost stays linear.

_Item = TypeVar("_Item")


def load(path: Path) -> dict[str, Any]:
    return cache_file.load(path, code_version())


def save(path: Path, entries: dict[str, Any]) -> None:
    cache_file.save(path, code_version(), entries)


def saving(path: Path, entries: dict[str, Any], items: Iterable[_Item]) -> Iterator[_Item]:
    """Yield the items that fill `entries`, and save in between, so that a kill loses little."""
    due = time.monotonic() + _SECONDS_BETWEEN_SAVES
    for item in items:
        if (began := time.monotonic()) > due:
            save(path, entries)
            took = time.monotonic() - began
            due = began + max(_SECONDS_BETWEEN_SAVES, _WORK_PER_SAVE * took)
        yield item


def mark(project: Project, name: str) -> None:
    """Note that something is done, until the next update of the rules."""
    save(project.cache / name, {"done": True})


def is_marked(project: Project, name: str) -> bool:
    return bool(load(project.cache / name))


def per_session(project: Project, name: str, derive: Callable[[str], Any]) -> dict[str, Any]:
    """`derive(session)` for every session, worked out again only where the trace has changed."""
    path = project.cache / "traces" / name
    current = versions(project)
    began = time.process_time()
    cached = load(path)
    loaded = time.process_time()
    stale = [s for s, version in current.items() if s not in cached or cached[s][0] != version]
    for session in saving(path, cached, stale):
        cached[session] = [current[session], derive(session)]
    # Writing a large cache for each new prompt would take longer than redoing that one session.
    is_worth_saving = stale and 2 * (time.process_time() - loaded) > loaded - began
    if is_worth_saving or len(cached) != len(current):
        cached = {session: cached[session] for session in current}
        save(path, cached)
    return {session: entry[1] for session, entry in cached.items()}


@functools.cache
def code_version() -> int:
    """Changes with the rules, so that an update never shows what the old ones found."""
    package = Path(__file__).parents[1]
    rules = (path for pattern in _RULES for path in sorted(package.glob(pattern)))
    return crc32(b"".join(path.read_bytes() for path in rules))
