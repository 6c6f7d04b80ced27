"""The hosts' transcript files: finding them, sorting them into sessions, reading their lines."""

import codecs
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import orjson

from hardwon import hosts
from hardwon.disk import jsonl, locations
from hardwon.errors import HardwonError
from hardwon.hosts.codex import transcript as codex_transcript
from hardwon.model.host import claude_folder
from hardwon.text import decode

Record = dict[str, Any]

MAX_LINE_BYTES = 32_000_000
_VALUE = re.compile(r"[^\s,\x00]")
_LENIENT = json.JSONDecoder(strict=False)


@dataclass
class Skipped:
    """What an import passed over: for each reason, the file or line of each case."""

    reasons: dict[str, list[str]] = field(default_factory=dict)

    def add(self, reason: str, where: object) -> None:
        self.reasons.setdefault(reason, []).append(str(where))


@dataclass
class Source:
    """The files of one session."""

    session: str
    cwd: str = ""
    branch: str = ""
    remote: str = ""  # The URL of its repository.
    headless: bool = False
    host: str = hosts.CLAUDE_CODE
    is_fork: bool = False
    files: list[Path] = field(default_factory=list)  # The subagents' own come first.
    threads: list[str] = field(default_factory=list)  # The subagents' own ids, if they have any.
    size: int = 0
    changed_at: float = 0
    reader: ModuleType | None = None  # Its host's, if that is known yet.


def default_transcripts() -> Path:
    return claude_folder() / "projects"


def default_folders() -> list[Path]:
    """Where the hosts keep their transcripts. Some may not be there."""
    return [default_transcripts(), *codex_transcript.folders()]


def subagent_files(transcript: Path | str) -> list[Path]:
    readers = hosts.transcript_readers()
    return [file for reader in readers for file in reader.subagent_files(Path(transcript))]


def transcript_events(source: Source, skipped: Skipped) -> Iterator[Record]:
    """Each event once, not yet masked, and in no particular order."""

    def opened(path: Path) -> Iterator[Record]:
        try:
            yield from records(path, skipped)
        except OSError:
            skipped.add("file that could not be opened", path)

    for event in source.reader.events(map(opened, source.files)) if source.reader else ():
        if event["type"] == "skipped":
            skipped.add(event["reason"], source.files[-1])
        else:
            yield event


def hooked_source(session: str, cwd: str, transcript: Path) -> Source:
    """The files of a session that hooks saw. It has no reader if they hold no conversation."""
    source = Source(session, cwd, files=[*subagent_files(transcript), transcript])
    main_first = (record for path in source.files[::-1] for record in records(path, Skipped()))
    with suppress(OSError):
        for record in main_first:
            source.reader, about = _host_of(transcript, record)
            if about:
                source.host, source.headless = about["host"], about["headless"]
                break
    return source


def find_sources(paths: Iterable[Path], skipped: Skipped) -> list[Source]:
    """The sessions at `paths`, oldest first, so that an original comes before its copies."""
    files: dict[Path, None] = {}
    for path in paths:
        if not path.exists():
            raise HardwonError(f"There is no {path}. Name a transcript, or a folder of them.")
        path = path.resolve()
        found = _transcripts_under(path) if path.is_dir() else [path, *subagent_files(path)]
        files |= dict.fromkeys(found)
    sources: dict[str, Source] = {}
    for path in files:
        try:
            _add(path, sources, skipped)
        except OSError:
            skipped.add("file that could not be opened", path)
    _join_nested(sources)
    return sorted(sources.values(), key=lambda s: (s.is_fork, s.changed_at, s.size, s.session))


def _join_nested(sources: dict[str, Source]) -> None:
    """A subagent's subagent may name only its parent, and not the session."""
    for source in [*sources.values()]:
        for thread in source.threads if source.session in sources else []:
            if thread != source.session and (inner := sources.pop(thread, None)):
                source.files[:0] = inner.files
                source.threads += inner.threads
                source.size += inner.size


def _transcripts_under(folder: Path) -> list[Path]:
    walk = os.walk(folder)
    return sorted(
        Path(at, n) for at, _, names in walk for n in names if n.lower().endswith(".jsonl")
    )


def _add(path: Path, sources: dict[str, Source], skipped: Skipped) -> None:
    status = path.stat()
    if not status.st_size or not path.is_file():
        return skipped.add("empty file", path)
    for first in records(path, Skipped()):
        reader, about = _host_of(path, first)
        if reader:
            break
        if agent := other_agent(first):
            return skipped.add(f"transcript of {agent}, which Hardwon does not read", path)
    else:
        return skipped.add("file with no conversation", path)
    session, is_subagent = locations.safe_name(about["session"]), about["is_subagent"]
    source = sources.setdefault(session, Source(session, host=about["host"], reader=reader))
    if not is_subagent or not source.cwd:
        source.cwd = about["cwd"].replace("\0", "") or source.cwd
        source.branch, source.headless = about["branch"], about["headless"]
        source.is_fork, source.remote = about.get("is_fork", False), about.get("remote", "")
    if is_subagent and "thread" in about:
        source.threads.append(about["thread"])
    source.files.insert(0 if is_subagent else len(source.files), path)
    source.size += status.st_size
    source.changed_at = max(source.changed_at, status.st_mtime)
    return None


def _host_of(path: Path, record: Record) -> tuple[ModuleType | None, Record]:
    """The reader for which the record begins a conversation, and what it says of the session."""
    for reader in hosts.transcript_readers():
        if about := reader.about(path, record):
            return reader, about
    return None, {}


def records(path: Path, skipped: Skipped) -> Iterator[Record]:
    for number, line in enumerate(_lines(path), 1):
        if line is None:
            skipped.add(f"line over {MAX_LINE_BYTES // 1_000_000} MB", f"{path}:{number}")
            continue
        try:
            values = [orjson.loads(line)]
        except orjson.JSONDecodeError:
            values = _salvage(line)
        yield from (value for value in values if isinstance(value, dict))
        if not all(isinstance(value, dict) for value in values):
            skipped.add("line that is damaged or unfinished", f"{path}:{number}")


def _lines(path: Path) -> Iterator[bytes | None]:
    """Each line; None for one past the limit, which is never held in memory."""
    with path.open("rb", buffering=1 << 18) as file:
        if os.pread(file.fileno(), 2, 0) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            yield from decode(file.read(MAX_LINE_BYTES)).encode("utf-8", "replace").splitlines()
            if file.read(1):
                yield None
            return
        while line := file.readline(MAX_LINE_BYTES):
            too_long = False
            while len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
                too_long, line = True, file.readline(MAX_LINE_BYTES)
            yield None if too_long else line


def _salvage(line: bytes) -> list[Any]:
    """The records of a line that strict JSON refuses: glued together, or with half an emoji."""
    text = line.decode("utf-8-sig", "replace")
    values, position = [], 0
    try:
        while start := _VALUE.search(text, position):
            value, position = _LENIENT.raw_decode(text, start.start())
            values.append(orjson.loads(jsonl.line(value)))
    except (ValueError, RecursionError):
        values.append(None)  # Stands for the rest, so that the loss is reported.
    return values


def other_agent(record: dict[str, Any]) -> str:
    kind = str(record.get("type", ""))
    if kind.startswith(("session.", "user.", "assistant.")) and "data" in record:
        return "Copilot CLI"
    if kind == "gemini" or ("projectHash" in record and "sessionId" in record):
        return "Gemini CLI"
    if not kind and record.get("role") in ("user", "assistant") and "message" in record:
        return "Cursor"
    message = record.get("message", record)
    # Claude Code's own records of a conversation have the type `user` or `assistant`.
    return "another agent" if isinstance(message, dict) and "role" in message else ""
