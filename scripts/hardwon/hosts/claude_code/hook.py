"""What Claude Code tells a hook, in Hardwon's words, and how the hook answers."""

from __future__ import annotations

import os

from hardwon.disk import jsonl
from hardwon.hosts.claude_code import NAME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Answer = dict[str, Any]

_EVENTS = {
    "SessionStart": "start",
    "UserPromptExpansion": "command",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_call",
    "PostToolUse": "after_call",
    "PostToolUseFailure": "after_call",
    "SubagentStart": "subagent_start",
    "SubagentStop": "subagent_stop",
    "Stop": "stop",
    "StopFailure": "failed_stop",
    "SessionEnd": "end",
    "HardwonMod": "mod",  # Not the host's: `hooks/review.tsx` sends it.
}


class Hook:
    """A field that the payload lacks, or has in another type, is empty."""

    host = NAME
    can_ask = True  # Whether a call can be put to the user.
    caps_output = True  # Whether a start's rules have to be shared among several hooks.

    def __init__(self, payload: dict[str, Any]) -> None:
        def text(field: str) -> str:
            value = payload.get(field)
            return value if isinstance(value, str) else ""

        self.payload, self._name = payload, text("hook_event_name")
        self.event = _EVENTS.get(self._name, "")
        self.session, self.transcript = text("session_id"), text("transcript_path")
        self.cwd = text("cwd")
        # The payload's `cwd` follows the agent's `cd`; the variable does not.
        self.start_folder = os.environ.get("CLAUDE_PROJECT_DIR", "")
        self.shell_script = os.environ.get("CLAUDE_ENV_FILE", "")  # The agent's shell reads it.
        self.is_from_program = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
        attended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED")
        self.is_attended = attended != "0" if attended else not self.is_from_program
        self.model, self.effort = text("model"), _mapping(payload.get("effort")).get("level", "")

        self.is_compacted = text("source") == "compact"
        self.is_cleared = text("source") == "clear"
        self.prompt, self.prompt_id = text("prompt"), text("prompt_id")
        self.command, self.arguments = text("command_name"), text("command_args")
        self.agent, self.agent_type = text("agent_id"), text("agent_type")
        self.agent_transcript = text("agent_transcript_path")
        self.call, self.tool = text("tool_use_id"), text("tool_name")
        self.input, self.error = _mapping(payload.get("tool_input")), text("error")
        took = payload.get("duration_ms")
        self.seconds = took / 1000 if isinstance(took, (int, float)) else None
        self.reply, self.was_held = text("last_assistant_message"), payload.get("stop_hook_active")
        self.reason = text("reason")

    @property
    def is_notice(self) -> bool:
        """Whether the prompt is the host's own, which nobody typed as work for the agent."""
        from hardwon.hosts.claude_code import prompts

        return prompts.is_notice(self.prompt)

    @property
    def status(self) -> str:
        if self._name != "PostToolUseFailure":
            return "ok"
        return "rejected" if self.payload.get("is_interrupt") else "error"

    @property
    def output(self) -> str:
        """A call's result as the model reads it, roughly. The transcript corrects it later."""
        return self.error or _text_of(self.payload.get("tool_response"))

    def calls(self) -> list[Hook]:
        """The call as a trace has it. Another host's may be several."""
        return [self]

    def tell(self, agent: str, user: str = "") -> Answer:
        answer = self._specific(additionalContext=agent) if agent else {}
        if user:
            answer["systemMessage"] = user
        return answer

    def answer_command(self, text: str) -> Answer:
        """In the model's place."""
        return {"decision": "block", "reason": text, **self._specific(suppressOriginalPrompt=True)}

    def deny(self, reason: str) -> Answer:
        return self._specific(permissionDecision="deny", permissionDecisionReason=reason)

    def ask_user(self, question: str) -> Answer:
        return self._specific(permissionDecision="ask", permissionDecisionReason=question)

    def hold_stop(self, reason: str) -> Answer:
        return {"decision": "block", "reason": reason}

    def _specific(self, **fields: object) -> Answer:
        return {"hookSpecificOutput": {"hookEventName": self._name, **fields}}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text_of(response: object) -> str:
    if isinstance(response, list):
        return "\n".join(map(_text_of, response))
    if not isinstance(response, dict):
        return "" if response is None else str(response)
    if "stdout" in response:
        return "\n".join(str(response[s]) for s in ("stdout", "stderr") if response.get(s))
    if "structuredPatch" in response or response.get("type") in ("image", "pdf"):
        return ""  # The edit is in the input, and pictures are not kept.
    for field in ("file", "content", "text"):
        if field in response:
            return _text_of(response[field])
    return jsonl.dumps(response)
