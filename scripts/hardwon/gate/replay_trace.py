"""A replay as a trace, like that of a real session.

It is built from the SDK's messages, since some calls fire no hook and async hooks may be cut off.
"""

import time
import uuid
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    AssistantMessage,
    TextBlock,
    ThinkingBlock,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)
from pydantic import TypeAdapter

from hardwon import hosts, recording
from hardwon.hosts.claude_code.transcript import USAGE
from hardwon.model.run import Run
from hardwon.store.project import Project
from hardwon.traces.events import Call, Event, Handover
from hardwon.traces.trace import Trace, read_trace

_EVENTS: TypeAdapter[list[Event]] = TypeAdapter(list[Event])


def retrace(run: Run, prompt: str, hooks: Project, folder: Path, started: float) -> Trace:
    """`hooks` is the project that the hooks recorded into, and `folder` where the run started."""
    recorded = read_trace(hooks, run.result.session_id).events if run.result else []
    place = {"cwd": str(folder), "worktree": str(hooks.root)}
    steps: dict[tuple[str, str], dict[str, Any]] = {
        ("session", "start"): {**place, "model": run.model},
        ("prompt", "prompt"): {"text": prompt, "cwd": str(folder)},
    }
    # Only a hook is told where the agent has gone with `cd`.
    folders = {event.id: event.cwd for event in recorded if isinstance(event, Call) and event.cwd}
    cwd = str(folder)
    for message in run.messages:
        if isinstance(message, AssistantMessage) and not message.error:
            for call in _add_reply(steps, message):
                steps["call", call]["cwd"] = cwd = folders.get(call, cwd)
        elif isinstance(message, UserMessage) and isinstance(message.content, list):
            for block in message.content:
                if isinstance(block, ToolResultBlock):
                    _add_result(steps, block)
    if run.result and not run.result.is_error:
        steps["stop", "stop"] = {"text": run.result.result, "model": run.model}

    # The messages have an order and no times, so they are spread over the run.
    ended = time.time()
    pace = (ended - started) / len(steps)
    events = _EVENTS.validate_python(
        [
            recording.event(kind, id, started + number * pace, **fields)
            for number, ((kind, id), fields) in enumerate(steps.items())
        ]
    )
    handovers = (event for event in recorded if isinstance(event, Handover))
    events[2:2] = [event.model_copy(update={"at": events[1].at}) for event in handovers]
    return Trace(
        f"replay-{uuid.uuid4().hex}",
        events,
        cwd=place["cwd"],
        worktree=place["worktree"],
        model=run.model,
        started_at=started,
        ended_at=ended,
    )


def _add_reply(
    steps: dict[tuple[str, str], dict[str, Any]], message: AssistantMessage
) -> list[str]:
    """A reply arrives as one message for each of its blocks. Returns the ids of its calls."""
    author = {"agent": message.parent_tool_use_id, "model": message.model}
    reply = steps.setdefault(("reply", message.message_id or ""), {"text": "", "thinking": ""})
    reply |= author
    reply["usage"] = {ours: (message.usage or {}).get(its) or 0 for ours, its in USAGE.items()}
    calls = []
    for block in message.content:
        if isinstance(block, TextBlock):
            reply["text"] += block.text
        elif isinstance(block, ThinkingBlock):
            reply["thinking"] += block.thinking
        elif isinstance(block, ToolUseBlock):
            calls.append(block.id)
            asked = {"tool": block.name, "input": block.input, "status": "unanswered"}
            steps["call", block.id] = asked | author
            if hosts.kind_of(block.name) == "delegate":
                steps["subagent", block.id] = {
                    "agent_type": str(block.input.get("subagent_type", ""))
                }
    return calls


def _add_result(steps: dict[tuple[str, str], dict[str, Any]], result: ToolResultBlock) -> None:
    content = result.content or ""
    text = content if isinstance(content, str) else "\n".join(b.get("text", "") for b in content)
    if call := steps.get(("call", result.tool_use_id)):
        call |= {"output": text, "status": "error" if result.is_error else "ok"}
    if ("subagent", result.tool_use_id) in steps:
        steps["subagent", result.tool_use_id]["report"] = text
