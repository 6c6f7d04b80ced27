"""Codex's transcripts: where they are, and the events that hooks would have written."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hardwon.hosts.codex import NAME, folder, prompts
from hardwon.hosts.codex.calls import Calls
from hardwon.hosts.fields import (
    Fields,
    Record,
    count_in,
    mapping_in,
    seconds,
    text_in,
    texts_in,
)

_FOLDERS = ("sessions", "archived_sessions")
_IMPORTED_TURN, _IMPORTED_UP_TO_HERE = "external-import-turn", "<EXTERNAL SESSION IMPORTED>"
_IMPORTED = "stretch that Codex imported from another agent"
_SUBAGENT = re.compile(
    rb'(?:agent_thread_id|receiver_thread_ids|agent_id)\\?": ?\[?\\?"([0-9a-f-]{36})'
)
_ENDED = {
    **dict.fromkeys(("CommandExecution", "exec_command_end"), Calls.command_ended),
    **dict.fromkeys(("FileChange", "patch_apply_end"), Calls.patch_ended),
    **dict.fromkeys(("McpToolCall", "mcp_tool_call_end"), Calls.mcp_ended),
    **dict.fromkeys(("WebSearch", "web_search_end"), Calls.search_ended),
}
# These repeat what another record has, or are about Codex itself.
_OF_NO_USE = frozenset(
    """
    AgentMessage CollabAgentToolCall ContextCompaction DynamicToolCall EnteredReviewMode
    ExitedReviewMode FunctionCallOutput HookPrompt ImageGeneration ImageView Plan Reasoning
    SubAgentActivity additional_tools agent_message agent_reasoning agent_reasoning_raw_content
    collab_agent_interaction_end collab_agent_spawn_end collab_close_end collab_waiting_end
    compaction context_compacted dynamic_tools_updated entered_review_mode error
    exited_review_mode ghost_snapshot inter_agent_communication inter_agent_communication_metadata
    task_complete thread_goal_updated thread_name_updated thread_rolled_back
    thread_settings_applied token_usage_record tool_search_call tool_search_output
    view_image_tool_call web_search_call world_state
    """.split()  # noqa: SIM905
)


def folders() -> list[Path]:
    return [Path(folder(), name) for name in _FOLDERS]


def subagent_files(transcript: Path) -> list[Path]:
    """They lie among all others, by the day, and a thread names those that it started."""
    top = next((p.parent for p in transcript.parents if p.name in _FOLDERS), None)
    if top is None or not transcript.name.startswith("rollout-"):
        return []
    found, seen = [transcript], {transcript.stem[-36:]}
    for path in found:
        with suppress(OSError), path.open("rb") as file:
            ids = {id.decode() for line in file for id in _SUBAGENT.findall(line)} - seen
            if ids:
                seen |= ids
                everything = (p for name in _FOLDERS for p in (top / name).rglob("rollout-*.jsonl"))
                found += sorted(p for p in everything if p.stem[-36:] in ids)
    return found[1:]


def about(path: Path, first: Record) -> Fields:
    """Whose transcript a file is, if this record begins a conversation."""
    meta = mapping_in(first, "payload")
    if first.get("type") != "session_meta" or not text_in(meta, "id"):
        return {}
    spawn = _spawn(meta)
    parent = text_in(meta, "parent_thread_id") or text_in(spawn or {}, "parent_thread_id")
    root = text_in(meta, "session_id")
    return {
        "host": NAME,
        "session": meta["id"] if spawn is None else root or parent or meta["id"],
        "thread": meta["id"],
        "is_subagent": spawn is not None,
        "is_fork": bool(meta.get("forked_from_id")),
        "cwd": text_in(meta, "cwd"),
        "branch": text_in(mapping_in(meta, "git"), "branch"),
        "remote": text_in(mapping_in(meta, "git"), "repository_url"),
        "headless": meta.get("source") in ("exec", "mcp") or spawn is not None,
    }


def events(files: Iterable[Iterable[Record]]) -> Iterator[Fields]:
    """Each event of one session once, not yet masked, and in no particular order."""
    taken: set[tuple[str, str]] = set()
    for records in files:
        thread = _Thread()
        for record in records:
            thread.read(record)
        for event in thread.events():
            if (key := (event["type"], event.get("id", ""))) not in taken or not key[1]:
                taken.add(key)
                yield event


def _spawn(meta: Record) -> Record | None:
    """How a subagent was started. None if the thread is no subagent's."""
    source = mapping_in(meta, "source")
    if source.keys().isdisjoint(("subagent", "internal")):
        return None
    return mapping_in(mapping_in(source, "subagent"), "thread_spawn")


class _Thread:
    """One file: the main agent's, or a subagent's."""

    def __init__(self) -> None:
        self._id = self._turn = self._stamp = self._thinking = ""
        self._at = 0.0
        self._place = {"cwd": "", "model": "", "agent": ""}
        self._events: list[Fields] = []
        self._in_turn = 0
        self._is_copied = False
        self._calls = Calls()
        self._subagent: Fields = {}
        self._reply: Fields = {}
        self._total: Record = {}

    def events(self) -> Iterator[Fields]:
        yield from self._events
        yield from self._calls.events()

    def read(self, record: Record) -> None:
        kind, body = text_in(record, "type"), mapping_in(record, "payload")
        if kind in ("event_msg", "response_item"):
            body = mapping_in(body, "item") if body.get("type") == "item_completed" else body
            kind = text_in(body, "type")
        if body.get("message") == _IMPORTED_UP_TO_HERE and kind == "agent_message":
            self._events = []
            self._skip(_IMPORTED)
        if kind in _OF_NO_USE:
            return
        self._stamp = text_in(record, "timestamp") or self._stamp
        if kind == "session_meta":
            self._begin(body)
        elif kind == "task_started":
            self._begin_turn(text_in(body, "turn_id"))
        elif self._is_copied:
            pass
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._calls.ask(body, self._base())
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._calls.answer(body)
        elif kind == "token_count":
            self._count(mapping_in(body, "info"))
        elif kind in _ENDED:
            _ENDED[kind](self._calls, body, self._base())
        else:
            self._read_talk(kind, body)

    def _read_talk(self, kind: str, body: Record) -> None:
        is_main = not self._subagent
        if kind == "turn_context":
            self._place |= {n: text_in(body, n) or self._place[n] for n in ("cwd", "model")}
        elif kind == "reasoning":
            self._thinking = "\n".join(texts_in(body, "summary")) or self._thinking
        elif kind == "message":
            if body.get("role") == "assistant":
                self._say("\n".join(texts_in(body)))
        elif kind in ("user_message", "UserMessage"):
            text = (text_in(body, "message") or "\n".join(texts_in(body))).strip() or "[an image]"
            if is_main and not prompts.is_notice(text):
                prompt = self._add("prompt", text=text, cwd=self._place["cwd"])
                prompt["id"] = prompt["record"] = text_in(body, "id") or prompt["id"]
        elif kind == "turn_aborted":
            if is_main and body.get("reason") == "interrupted":
                self._add("interrupt")
        elif kind == "compacted":
            if is_main:
                compaction = self._add("compaction")
                compaction["record"] = compaction["id"]
        else:
            self._skip("record of an unknown kind")

    def _begin(self, meta: Record) -> None:
        if self._id:
            # A subagent may begin with a copy of its parent's thread. A resume repeats the id.
            self._is_copied |= bool(self._subagent) and meta.get("id") != self._id
            return
        self._id, self._place["cwd"] = text_in(meta, "id"), text_in(meta, "cwd")
        if (spawn := _spawn(meta)) is not None:
            self._place["agent"] = self._id
            self._subagent = self._add("subagent", agent_type=text_in(spawn, "agent_role"))
            self._subagent["id"] = self._id

    def _begin_turn(self, turn: str) -> None:
        if turn and turn != self._turn:
            self._turn, self._in_turn = turn, 0
        self._reply = {}
        if turn.startswith(_IMPORTED_TURN):
            if not self._is_copied:
                self._skip(_IMPORTED)
            self._is_copied = True
        else:
            # Ids sort by time, so a turn with a lower one than its thread is the parent's.
            self._is_copied &= bool(self._subagent) and turn < self._id

    def _say(self, text: str) -> None:
        who = {name: self._place[name] for name in ("agent", "model")}
        usage = dict.fromkeys(("input", "output", "cache_read", "cache_write"), 0)
        self._reply = self._add("reply", text=text, thinking=self._thinking, usage=usage, **who)
        self._thinking = ""
        if self._subagent and text:
            self._subagent["report"] = text

    def _count(self, info: Record) -> None:
        """A request that only calls tools is counted with the last words before it."""
        total, last = mapping_in(info, "total_token_usage"), mapping_in(info, "last_token_usage")
        if not last or total == self._total:
            return
        self._total = total
        if not self._reply:
            self._say("")
        usage, cached = self._reply["usage"], count_in(last, "cached_input_tokens")
        usage["input"] += max(count_in(last, "input_tokens") - cached, 0)
        usage["output"] += count_in(last, "output_tokens")
        usage["cache_read"] += cached

    def _base(self) -> Fields:
        self._at = seconds(self._stamp) or self._at
        return {"at": self._at, **self._place}

    def _add(self, kind: str, **fields: Any) -> Fields:
        """Many records have no id. A fork copies the turn's, so its copies get the same ones."""
        self._in_turn += 1
        id = f"{self._turn or self._id}-{self._in_turn}"
        self._events.append({"type": kind, "id": id, "at": self._base()["at"], **fields})
        return self._events[-1]

    def _skip(self, reason: str) -> None:
        self._events.append({"type": "skipped", "reason": reason})
