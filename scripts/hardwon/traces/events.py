"""The trace format: one event a line, one file a session. `raw/event.schema.json` is made from it.

Files are append-only. A later line with the same `type` and `id` amends the earlier one, which is
how a transcript completes what the hooks streamed. The event keeps the earliest `at`.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from hardwon import hosts
from hardwon.actions.action import Action


class _Event(BaseModel):
    v: Literal[1] = 1
    id: str
    at: float = Field(description="Seconds since 1970, UTC.")


class SessionStart(_Event):
    """A session started, resumed or was cleared."""

    type: Literal["session"] = "session"
    cwd: str = Field("", description="The folder that the session was started in.")
    worktree: str = Field("", description="The top of its git checkout, if it has one.")
    transcript: str = ""
    headless: bool = False
    imported: bool = False
    host: str = Field(hosts.CLAUDE_CODE, description="The agent: `claude-code` or `codex`.")
    model: str = ""


class Prompt(_Event):
    """Something that the user typed. It opens an episode."""

    type: Literal["prompt"] = "prompt"
    text: str = ""
    cwd: str = ""
    record: str = Field("", description="Its id in the transcript, which a copy of it keeps.")


class Call(_Event):
    """A tool call and its result. The id is the host's `tool_use_id`."""

    type: Literal["call"] = "call"
    tool: str = ""
    input: dict[str, Any] = {}
    output: str = ""
    status: Literal["ok", "error", "rejected", "unanswered"] = "ok"
    exit_unknown: bool = Field(False, description="The transcript lacks the command's exit code.")
    agent: str = Field("", description="A subagent's id; empty for the main agent.")
    cwd: str = ""
    model: str = ""

    @cached_property
    def action(self) -> Action:
        return Action(self.tool, self.input, self.cwd)

    def __copy__(self) -> "Call":
        """A copy may be given another input, so it works its action out anew."""
        copy = super().__copy__()
        copy.__dict__.pop("action", None)
        return copy


class Usage(BaseModel):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Reply(_Event):
    """One message of the model, from the transcript. The id is the message's."""

    type: Literal["reply"] = "reply"
    text: str = ""
    thinking: str = ""
    usage: Usage = Usage()
    agent: str = ""
    model: str = ""


class Stop(_Event):
    """The agent ended its turn with this text."""

    type: Literal["stop"] = "stop"
    text: str = ""
    model: str = ""
    effort: str = Field("", description="The effort level that the model ran at.")


class Subagent(_Event):
    """A subagent started; amended with its report when it ends. The id is the agent's."""

    type: Literal["subagent"] = "subagent"
    agent_type: str = ""
    report: str = ""
    transcript: str = ""


class Interrupt(_Event):
    """The user pressed Esc."""

    type: Literal["interrupt"] = "interrupt"


class Compaction(_Event):
    type: Literal["compaction"] = "compaction"
    record: str = Field("", description="Its id in the transcript.")


class Snapshot(_Event):
    """The working tree before or after a prompt, saved at `at`, or why it was not."""

    type: Literal["snapshot"] = "snapshot"
    prompt: str = ""
    when: Literal["before", "after"] = "before"
    tree: str = Field("", description="A git tree in the project's `snapshots/`.")
    head: str = Field("", description="The commit that the user had checked out.")
    worktree: str = Field("", description="Where it was taken, if not where the session began.")
    skipped: str = ""


class Handover(_Event):
    """Rules were given to an agent, a tripwire of theirs fired, or the agent overrode one."""

    type: Literal["handover"] = "handover"
    rules: list[str] = []
    via: Literal["start", "prompt", "file", "failure", "subagent", "tripwire", "override"] = "start"
    agent: str = ""
    call: str = Field("", description="The id of the call that a tripwire turned back.")
    tripwires: list[str] = Field([], description="The ids of those that fired or were overridden.")


class Note(_Event):
    """What the user said with `/hardwon:note`. The agent never saw it."""

    type: Literal["note"] = "note"
    text: str = ""


class End(_Event):
    type: Literal["end"] = "end"
    reason: str = ""


Event = Annotated[
    SessionStart
    | Prompt
    | Call
    | Reply
    | Stop
    | Subagent
    | Interrupt
    | Compaction
    | Snapshot
    | Handover
    | Note
    | End,
    Field(discriminator="type"),
]


def turned_back(events: Iterable[Event]) -> set[str]:
    """The ids of the calls that a tripwire stopped."""
    return {event.call for event in events if isinstance(event, Handover)}


def handed_over(events: Iterable[Event]) -> list[str]:
    return list(dict.fromkeys(r for e in events if isinstance(e, Handover) for r in e.rules))


def schema() -> dict[str, Any]:
    """What `raw/event.schema.json` holds."""
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "Hardwon event"} | TypeAdapter(Event).json_schema()
