"""Adding to a session's trace what its transcript has and the trace lacks."""

import os
from collections import Counter
from functools import cached_property

from hardwon import hosts, recording
from hardwon.disk import locations
from hardwon.masking.session import mask_session
from hardwon.store.project import Project
from hardwon.traces.fingerprints import fingerprints, known_fingerprints
from hardwon.traces.other_ids import SAME_MOMENT_SECONDS, give_stored_ids
from hardwon.traces.raw_files import Fields, Stored, counted, stored_events, tally
from hardwon.traces.seals import sealed
from hardwon.traces.transcript_files import Skipped, Source, transcript_events

_BATCH = 500


class TraceMerge:
    """Files sessions under one project. Doing it twice writes nothing the second time."""

    def __init__(self, project: Project, skipped: Skipped) -> None:
        self.project = project
        self.skipped = skipped
        self._pauses = project.pauses()

    @cached_property
    def _known(self) -> set[str]:
        return known_fingerprints(self.project)

    def file(self, source: Source) -> Counter[str]:
        """Returns how much the project's totals grew."""
        stored = stored_events(self.project, source.session)
        start = stored.get(("session", "start"), {})
        # What came after the hooks began is this session's own, so most never load `_known`.
        own_from = start["at"] if start.get("transcript") else float("inf")
        unmatched = [e for e in stored.values() if e["type"] in ("prompt", "compaction")]
        twins = {(e["type"], str(e["record"])): e for e in unmatched if e.get("record")}
        unmatched = [event for event in unmatched if not event.get("record")]
        added: Counter[str] = Counter()
        left_out: set[str] = set()
        lines = _mended_starts(source, stored)
        has_start = bool(start)
        state = locations.session_state(str(self.project.path), source.session)
        events = mask_session([*transcript_events(source, self.skipped)], state)
        if source.host == hosts.CODEX:
            give_stored_ids(events, stored)
        for found in events:
            earlier = (
                twins.get((found["type"], found.get("record", "")))
                or stored.get((found["type"], found["id"]))
                or _nearest(found, unmatched, state)
            )
            if earlier and earlier in unmatched:
                unmatched.remove(earlier)
            if not earlier and (reason := self._reason_to_leave_out(found, own_from)):
                left_out.add(reason)
                continue
            event = recording.event(found.pop("type"), **found)
            if line := _amendment(earlier, event) if earlier else sealed(event):
                lines.append(line)
                added.update(counted(event))
                added.subtract(counted(earlier or {}))
            if len(lines) >= _BATCH:
                has_start = self._write(source, lines, has_start)

        is_active = bool(tally(stored)[0])
        if is_active or added["prompts"] or added["tool_calls"]:
            self._write(source, lines, has_start)
            added["sessions"] = int(not is_active)
        elif not left_out:
            left_out.add("session in which nothing happened")
        for reason in left_out:
            self.skipped.add(reason, source.files[-1])
        return added

    def _reason_to_leave_out(self, event: Fields, own_from: float) -> str:
        if any(begin <= event["at"] <= end for begin, end in self._pauses):
            return "stretch while recording was paused"
        if event["at"] < own_from:
            prints = fingerprints(event)
            if not self._known.isdisjoint(prints):
                return "stretch that repeats another session"
            self._known.update(prints)
        return ""

    def _write(self, source: Source, lines: list[Fields], has_start: bool) -> bool:
        if lines:
            if not has_start:
                lines.insert(0, _start(source, min(line["at"] for line in lines)))
            self.project.create()
            recording.record(str(self.project.path), source.session, *lines)
            locations.sync_file(locations.trace_path(str(self.project.path), source.session))
            lines.clear()
        return True


def _start(source: Source, at: float) -> Fields:
    # For a folder that is gone, a checkout further up would be another worktree than its own.
    worktree = locations.find_worktree(source.cwd) if os.path.isdir(source.cwd) else ""
    place = {"cwd": source.cwd, "worktree": worktree}
    about = {"headless": source.headless, "imported": True, "host": _host(source)}
    return recording.event("session", "start", at, **place, **about)


def _mended_starts(source: Source, stored: Stored) -> list[Fields]:
    """Hooks that knew only Claude Code took every session for one of its own."""
    return [
        recording.event("session", id, start["at"], host=source.host, headless=source.headless)
        for (kind, id), start in stored.items()
        if kind == "session" and _host(source) and not start.get("host")
    ]


def _host(source: Source) -> str:
    """A session's start that names no host is Claude Code's."""
    return "" if source.host == hosts.CLAUDE_CODE else source.host


def _nearest(found: Fields, unmatched: list[Fields], state: str) -> Fields | None:
    """The hooks' event for `found`, where they could not know the transcript's id for it."""
    alike = [
        event
        for event in unmatched
        if event["type"] == found["type"]
        and abs(event["at"] - found["at"]) < SAME_MOMENT_SECONDS
        and recording.mask_again(str(mask_session([event], state)[0].get("text", "")).strip())
        == recording.scrub(found.get("text", ""))
    ]
    return min(alike, key=lambda event: abs(event["at"] - found["at"]), default=None)


def _amendment(earlier: Fields, event: Fields) -> Fields | None:
    """The fields of `event` that differ from what is stored."""
    if event.get("status") == "unanswered":
        # The transcript is still growing, and the hook may know more.
        event |= {"status": earlier.get("status", "ok"), "output": earlier.get("output", "")}
    elif event["type"] == "call":
        event.setdefault("output", "")
        if earlier.get("exit_unknown"):
            event.setdefault("exit_unknown", False)
    event |= {"id": earlier["id"], "at": min(earlier["at"], event["at"])}
    changed = {name: value for name, value in event.items() if value != earlier.get(name, "")}
    return {name: event[name] for name in ("v", "type", "id", "at")} | changed if changed else None
