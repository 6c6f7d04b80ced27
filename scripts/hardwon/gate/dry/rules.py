"""Handing an arm's rules over, by the code that hooks run in a real session."""

from pathlib import Path
from typing import Any

from hardwon import hosts
from hardwon.hosts.claude_code.hook import Hook
from hardwon.live import handover, tripwires
from hardwon.live.session import Session
from hardwon.memory.agent_context import AgentContext, as_text
from hardwon.memory.export import rule_format
from hardwon.memory.index.refresh import build_index
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.tasks.past_files import inside
from hardwon.text import decode
from hardwon.traces.events import Call, handed_over
from hardwon.traces.trace import read_trace

HANDOUTS = Path("/run/handouts")  # Where the agent is told that long rules are.
_SESSION = "replay"
_WORDS = 50


class Rules:
    """Each method is one hook's event, and returns what the agent is told at it."""

    def __init__(
        self, scratch: Path, memory: Files, context: AgentContext, top: str, model: str
    ) -> None:
        self._context, self._top, self._model = context, top, model
        # Hooks look for exported rules in the checkout, so they get an empty one with those.
        self._checkout = scratch / "checkout"
        (self._checkout / ".git").mkdir(parents=True)
        for file in context.files:
            if file.path.startswith(f"{rule_format.RULES}/"):
                self._put(file.path, file.text)
        self._project = Project(scratch / "project", self._checkout)
        self._project.create()
        handouts = scratch / "handouts"
        build_index(memory, self._project.path, handouts, seen_at=HANDOUTS)
        kept = (path for folder in ("skills", "agents") for path in memory.under(folder))
        texts = (memory.read(path) or "" for path in kept if path.endswith(".md"))
        self.text = "\n".join([*texts, as_text(context.files)])
        self.handouts = {
            str(HANDOUTS / file.relative_to(handouts)): decode(file.read_bytes())
            for file in handouts.rglob("*")
            if file.is_file()
        }

    def at_start(self, source: str = "startup") -> str:
        return handover.at_start(self._session("SessionStart", source=source))

    def at_prompt(self, prompt: str) -> str:
        session = self._session("UserPromptSubmit", prompt=prompt)
        tripwires.arm(session)
        return handover.for_prompt(session)

    def at_delegation(self, agent: str, kind: str) -> str:
        session = self._session("SubagentStart", agent_id=agent, agent_type=kind)
        return handover.at_start(session)

    def turn_back(self, call: Call, kind: str = "") -> str:
        return tripwires.turn_back(self._about("PreToolUse", call, kind))[0]

    def after(self, call: Call, kind: str = "") -> str:
        """All that comes with a call's result: rules for its files, and cures for its error."""
        failed = call.status == "error"
        result = {"error": call.output} if failed else {"tool_response": {"stdout": call.output}}
        path = inside(call.action.path, self._top) if call.action.kind == "read" else None
        told = (
            as_text(self._context.for_path(path)) if path else "",
            handover.for_call(self._about("PreToolUse", call, kind)),
            handover.for_failure(self._about("PostToolUse", call, kind, **result)),
        )
        return "\n\n".join(filter(None, told))

    def at_stop(self, again: bool = False, reply: str = "") -> str:
        session = self._session("Stop", stop_hook_active=again, last_assistant_message=reply)
        return tripwires.hold_stop(session, on_disk=False)

    def delivered(self) -> list[str]:
        return handed_over(read_trace(self._project, _SESSION).events)

    def _about(self, event: str, call: Call, kind: str, **fields: Any) -> Session:
        given = dict(call.input)
        for name in hosts.PATH_FIELDS:
            if isinstance(path := given.get(name), str) and (inner := self._inner(call, path)):
                given[name] = str(self._checkout / inner)
        # A hook takes a word of a command for a file if there is such a file.
        for word in call.action.line.split(None, _WORDS)[:_WORDS]:
            inner = self._inner(call, word.strip("\"'<>();"))
            if inner and self._context.has_file(inner):
                self._put(inner, "")
        if line := call.action.line:
            given[hosts.COMMAND_FIELD] = line.replace(f"{self._top}/", f"{self._checkout}/")
        fields |= {"tool_name": call.tool, "tool_input": given, "tool_use_id": call.id}
        folder = self._checkout / (self._inner(call, ".") or "")
        return self._session(event, agent_id=call.agent, agent_type=kind, cwd=str(folder), **fields)

    def _inner(self, call: Call, path: str) -> str | None:
        return inside(path, self._top, call.cwd or self._top)

    def _put(self, path: str, text: str) -> None:
        file = self._checkout / path
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")

    def _session(self, event: str, **fields: Any) -> Session:
        place = str(self._checkout)
        payload = {"hook_event_name": event, "session_id": _SESSION, "model": self._model}
        hook = Hook(payload | {"cwd": place} | fields)
        return Session(hook, str(self._project.path), place)
