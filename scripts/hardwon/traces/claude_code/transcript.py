"""Turning one session's transcript records into the events that hooks would have written."""

from collections.abc import Iterator
from datetime import datetime, timezone
from typing import Any

from hardwon.hosts.claude_code import prompts
from hardwon.hosts.claude_code.rejections import is_rejection
from hardwon.traces.claude_code.transcript_files import Record, Skipped, Source, records, text_field
from hardwon.traces.raw_files import Fields

_USAGE = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
}
_UNNAMED_AGENT = "sidechain"  # Before 2.0, subagents had no id.


def transcript_events(source: Source, skipped: Skipped) -> Iterator[Fields]:
    """Each event once, not yet masked, and in no particular order."""
    session = _Session()
    for path in source.files:
        try:
            for record in records(path, skipped):
                yield from session.read(record)
        except OSError:
            skipped.add("file that could not be opened", path)
    yield from session.rest()


class _Session:
    def __init__(self) -> None:
        self._at = 0.0
        self._records: set[str] = set()
        self._taken = {""}  # The ids of calls and prompts.
        self._waiting: dict[str, Fields] = {}  # Calls with no result yet.
        self._replies: dict[str, Fields] = {}
        self._agents: dict[str, Fields] = {}
        self._reports: dict[str, str] = {}
        self._warmups: set[str] = set()
        self._command: Fields | None = None

    def read(self, record: Record) -> list[Fields]:
        kind = record.get("type")
        if kind == "progress":
            record = self._nested(record)
            kind = record.get("type")
        if kind not in ("user", "assistant", "system", "attachment"):
            return []
        uuid = text_field(record, "uuid")
        if uuid and uuid in self._records:
            return []
        self._records.add(uuid)
        self._at = _seconds(text_field(record, "timestamp")) or self._at
        uuid = uuid or f"{self._at}-{len(self._taken)}"
        agent = ""
        if record.get("isSidechain"):
            agent = text_field(record, "agentId") or _UNNAMED_AGENT
        if kind == "assistant":
            return self._assistant(record, uuid, agent)
        if kind == "user":
            return self._user(record, uuid, agent)
        if agent:
            return []
        if record.get("subtype") == "compact_boundary":
            return [self._event("compaction", uuid, record=uuid)]
        return self._queued(record, uuid)

    def rest(self) -> Iterator[Fields]:
        yield from self._waiting.values()
        yield from self._replies.values()
        for agent, event in self._agents.items():
            if agent != _UNNAMED_AGENT:
                yield event | {"report": self._reports.get(agent, "")}

    def _event(self, kind: str, id: str, **fields: Any) -> Fields:
        return {"type": kind, "id": id, "at": self._at, **fields}

    @staticmethod
    def _nested(record: Record) -> Record:
        """The subagent's record inside a progress record. Often it is the only copy."""
        data = _mapping(record, "data")
        if data.get("type") != "agent_progress":
            return {}
        outer = {name: record.get(name) for name in ("cwd", "version", "timestamp")}
        return (
            outer
            | _mapping(data, "message")
            | {"isSidechain": True, "agentId": data.get("agentId")}
        )

    def _assistant(self, record: Record, uuid: str, agent: str) -> list[Fields]:
        message = _mapping(record, "message")
        model = text_field(message, "model")
        if model == "<synthetic>":  # The host's own notices.
            return []
        shared = {"agent": agent, "model": model}
        id = text_field(message, "id") or uuid
        reply = self._replies.get(id) or self._event("reply", id, text="", thinking="", **shared)
        for block in _blocks(message):
            kind = block.get("type")
            if kind in ("text", "thinking") and (text := text_field(block, kind)):
                if text not in reply[kind]:
                    reply[kind] = f"{reply[kind]}\n{text}" if reply[kind] else text
            elif kind == "tool_use" and (call := text_field(block, "id")) not in self._taken:
                self._taken.add(call)
                self._waiting[call] = self._event(
                    "call",
                    call,
                    tool=text_field(block, "name"),
                    input=_mapping(block, "input"),
                    status="unanswered",
                    cwd=text_field(record, "cwd"),
                    **shared,
                )
        # Every line of a message repeats its usage, and only the output count grows.
        usage, earlier = _mapping(message, "usage"), reply.get("usage", {})
        reply["usage"] = {
            ours: max(n if type(n := usage.get(theirs)) is int else 0, earlier.get(ours, 0))
            for ours, theirs in _USAGE.items()
        }
        if agent in self._warmups:
            return []
        self._replies[id] = reply
        if agent:
            self._agents.setdefault(agent, self._event("subagent", agent))
            self._reports[agent] = reply["text"]
            return []
        command, self._command = self._command, None
        return [self._claimed(command)] if command else []

    def _user(self, record: Record, uuid: str, agent: str) -> list[Fields]:
        blocks = _blocks(_mapping(record, "message"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        events = [call for block in results if (call := self._answered(record, block))]
        texts = [text_field(block, "text") for block in blocks if block.get("type") == "text"]
        if agent:
            if texts == ["Warmup"] and agent != _UNNAMED_AGENT:
                self._warmups.add(agent)
            else:
                self._agents.setdefault(agent, self._event("subagent", agent))
        elif any(text.startswith(prompts.INTERRUPTED) for text in texts):
            events.append(self._event("interrupt", uuid))
        elif results:
            pass
        elif text := prompts.typed_text(record, texts or ["[an image]"] * bool(blocks)):
            prompt = self._prompt(record, uuid, text)
            # A slash command is a prompt only if the model answers it: /review, but not /model.
            self._command = prompt if any(map(prompts.is_command, texts)) else None
            events += [] if self._command else [self._claimed(prompt)]
        elif not record.get("isMeta"):
            self._command = None
        return events

    def _queued(self, record: Record, uuid: str) -> list[Fields]:
        """What the user typed while the agent was working."""
        queued = _mapping(record, "attachment")
        if queued.get("type") != "queued_command" or queued.get("commandMode") != "prompt":
            return []
        texts = [text_field(block, "text") for block in _blocks({"content": queued.get("prompt")})]
        text = prompts.typed_text(queued, texts)
        return [self._prompt({"cwd": record.get("cwd")}, uuid, text)] if text else []

    def _prompt(self, record: Record, uuid: str, text: str) -> Fields:
        # A fork stamps its own `promptId` on every record that it copies.
        id = text_field(record, "turnPromptId") or text_field(record, "promptId") or uuid
        return self._event("prompt", id, text=text, cwd=text_field(record, "cwd"), record=uuid)

    def _claimed(self, prompt: Fields) -> Fields:
        """Prompts that were typed within one turn share its id. The first one keeps it."""
        if prompt["id"] in self._taken:
            prompt["id"] = prompt["record"]
        self._taken.add(prompt["id"])
        return prompt

    def _answered(self, record: Record, block: Record) -> Fields | None:
        call = self._waiting.pop(text_field(block, "tool_use_id"), None)
        if call is None:
            return None
        output = "\n".join(text for part in _blocks(block) if (text := text_field(part, "text")))
        details = _mapping(record, "toolUseResult")
        call["status"] = "ok"
        if block.get("is_error"):
            version = text_field(record, "version")
            rejected = is_rejection(version, call["tool"], output, self._at - call["at"])
            call["status"] = "rejected" if rejected else "error"
        elif "structuredPatch" in details:
            output = ""  # As the hooks have it: the edit is in the input.
        elif content := text_field(_mapping(details, "file"), "content"):
            output = content  # Likewise: without line numbers.
        if agent := self._agents.get(text_field(details, "agentId")):
            asked_for = text_field(call["input"], "subagent_type")
            agent["agent_type"] = text_field(details, "agentType") or asked_for
        call["output"] = output
        return call


def _mapping(record: Record, name: str) -> Record:
    value = record.get(name)
    return value if isinstance(value, dict) else {}


def _blocks(message: Record) -> list[Record]:
    content = message.get("content")
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []


def _seconds(stamp: str) -> float:
    try:
        moment = datetime.fromisoformat(stamp.replace("Z", "+00:00"))
    except ValueError:
        return 0
    if not 1970 < moment.year < 2999:
        return 0
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()
