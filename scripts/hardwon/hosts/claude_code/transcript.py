"""Claude Code's transcripts: where they are, and the events that hooks would have written."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from hardwon.hosts.claude_code import NAME, prompts
from hardwon.hosts.claude_code.rejections import is_rejection
from hardwon.hosts.fields import Fields, Record, blocks_in, count_in, mapping_in, seconds, text_in

USAGE = {
    "input": "input_tokens",
    "output": "output_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
}
_UNNAMED_AGENT = "sidechain"  # Before 2.0, subagents had no id.
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def subagent_files(transcript: Path) -> list[Path]:
    walk = os.walk(os.path.join(os.path.splitext(transcript)[0], "subagents"))
    files = (Path(at, name) for at, _, names in walk for name in names)
    return sorted(file for file in files if file.suffix.lower() == ".jsonl")


def about(path: Path, first: Record) -> Fields:
    """Whose transcript a file is, if this record begins a conversation."""
    if first.get("type") not in ("user", "assistant"):
        return {}
    # A resumed session opens with records of the one before, so the file's name is the better id.
    named = path.stem if _UUID.fullmatch(path.stem) else text_in(first, "sessionId")
    return {
        "host": NAME,
        "session": named or path.stem,
        "is_subagent": path.name.startswith("agent-"),
        "cwd": text_in(first, "cwd"),
        "branch": text_in(first, "gitBranch"),
        "headless": text_in(first, "entrypoint").startswith("sdk"),
    }


def events(files: Iterable[Iterable[Record]]) -> Iterator[Fields]:
    """Each event of one session once, not yet masked, and in no particular order."""
    session = _Session()
    for record in chain.from_iterable(files):
        yield from session.read(record)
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
        uuid = text_in(record, "uuid")
        if uuid and uuid in self._records:
            return []
        self._records.add(uuid)
        self._at = seconds(text_in(record, "timestamp")) or self._at
        uuid = uuid or f"{self._at}-{len(self._taken)}"
        agent = ""
        if record.get("isSidechain"):
            agent = text_in(record, "agentId") or _UNNAMED_AGENT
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
        data = mapping_in(record, "data")
        if data.get("type") != "agent_progress":
            return {}
        outer = {name: record.get(name) for name in ("cwd", "version", "timestamp")}
        return (
            outer
            | mapping_in(data, "message")
            | {"isSidechain": True, "agentId": data.get("agentId")}
        )

    def _assistant(self, record: Record, uuid: str, agent: str) -> list[Fields]:
        message = mapping_in(record, "message")
        model = text_in(message, "model")
        if model == "<synthetic>":  # The host's own notices.
            return []
        shared = {"agent": agent, "model": model}
        id = text_in(message, "id") or uuid
        reply = self._replies.get(id) or self._event("reply", id, text="", thinking="", **shared)
        for block in blocks_in(message):
            kind = block.get("type")
            if kind in ("text", "thinking") and (text := text_in(block, kind)):
                if text not in reply[kind]:
                    reply[kind] = f"{reply[kind]}\n{text}" if reply[kind] else text
            elif kind == "tool_use" and (call := text_in(block, "id")) not in self._taken:
                self._taken.add(call)
                self._waiting[call] = self._event(
                    "call",
                    call,
                    tool=text_in(block, "name"),
                    input=mapping_in(block, "input"),
                    status="unanswered",
                    cwd=text_in(record, "cwd"),
                    **shared,
                )
        # Every line of a message repeats its usage, and only the output count grows.
        usage, earlier = mapping_in(message, "usage"), reply.get("usage", {})
        reply["usage"] = {
            ours: max(count_in(usage, theirs), earlier.get(ours, 0))
            for ours, theirs in USAGE.items()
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
        blocks = blocks_in(mapping_in(record, "message"))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        events = [call for block in results if (call := self._answered(record, block))]
        texts = [text_in(block, "text") for block in blocks if block.get("type") == "text"]
        if agent:
            if texts == ["Warmup"] and agent != _UNNAMED_AGENT:
                self._warmups.add(agent)
            else:
                self._agents.setdefault(agent, self._event("subagent", agent))
        elif any(text.startswith(prompts.INTERRUPTED) for text in texts):
            events.append(self._event("interrupt", uuid))
        elif results:
            pass
        elif blocks and (text := prompts.typed_text(record, texts or ["[an image]"])):
            prompt = self._prompt(record, uuid, text)
            # A slash command is a prompt only if the model answers it: /review, but not /model.
            self._command = prompt if any(map(prompts.is_command, texts)) else None
            events += [] if self._command else [self._claimed(prompt)]
        elif not record.get("isMeta"):
            self._command = None
        return events

    def _queued(self, record: Record, uuid: str) -> list[Fields]:
        """What the user typed while the agent was working."""
        queued = mapping_in(record, "attachment")
        if queued.get("type") != "queued_command" or queued.get("commandMode") != "prompt":
            return []
        texts = [text_in(block, "text") for block in blocks_in({"content": queued.get("prompt")})]
        text = prompts.typed_text(queued, texts)
        return [self._prompt({"cwd": record.get("cwd")}, uuid, text)] if text else []

    def _prompt(self, record: Record, uuid: str, text: str) -> Fields:
        # A fork stamps its own `promptId` on every record that it copies.
        id = text_in(record, "turnPromptId") or text_in(record, "promptId") or uuid
        return self._event("prompt", id, text=text, cwd=text_in(record, "cwd"), record=uuid)

    def _claimed(self, prompt: Fields) -> Fields:
        """Prompts that were typed within one turn share its id. The first one keeps it."""
        if prompt["id"] in self._taken:
            prompt["id"] = prompt["record"]
        self._taken.add(prompt["id"])
        return prompt

    def _answered(self, record: Record, block: Record) -> Fields | None:
        call = self._waiting.pop(text_in(block, "tool_use_id"), None)
        if call is None:
            return None
        output = "\n".join(text for part in blocks_in(block) if (text := text_in(part, "text")))
        details = mapping_in(record, "toolUseResult")
        call["status"] = "ok"
        if block.get("is_error"):
            version = text_in(record, "version")
            rejected = is_rejection(version, call["tool"], output, self._at - call["at"])
            call["status"] = "rejected" if rejected else "error"
        elif "structuredPatch" in details:
            output = ""  # As the hooks have it: the edit is in the input.
        elif content := text_in(mapping_in(details, "file"), "content"):
            output = content  # Likewise: without line numbers.
        if agent := self._agents.get(text_in(details, "agentId")):
            asked_for = text_in(call["input"], "subagent_type")
            agent["agent_type"] = text_in(details, "agentType") or asked_for
        call["output"] = output
        return call
