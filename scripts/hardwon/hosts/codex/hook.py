"""What Codex tells a hook. Its payloads and answers are Claude Code's, but for what is here."""

from __future__ import annotations

import os

from hardwon.hosts.claude_code import hook
from hardwon.hosts.codex import NAME, PATCH_TOOL, patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hardwon.hosts.claude_code.hook import Answer

# The app writes a command that was picked from its menu as a link.
_COMMAND = r"(?s)\s*(?:\[\$([\w:-]+)\]\([^\n]*?\)|[$/]([\w:-]+))(?:\s+(.*)|\Z)"
_SECONDS_FOR_A_RESULT = 2
_TAIL_BYTES = 8_000_000


class Hook(hook.Hook):
    host = NAME
    can_ask = False  # It takes such an answer for a failed hook, and runs the call.
    caps_output = False  # `hooks/codex.json` lifts the cap.

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        # The payload's `cwd` is the command's. Claude Code's variables may be an outer session's.
        self.start_folder, self.shell_script = os.getcwd(), ""
        self.is_from_program = _is_from_program(self.transcript)
        self.is_attended = not self.is_from_program
        self._status = ""
        if self.event == "prompt" and not self.agent and self.prompt.lstrip()[:1] in "$/[":
            import re

            if typed := re.match(_COMMAND, self.prompt):
                self.command, self.arguments = typed[1] or typed[2], typed[3] or ""
            if self.command.startswith("hardwon:"):
                self.event = "command"
        if self.event == "after_call" and self.tool == "Bash":
            self._status = _status_of(self.call, self.transcript)
            self.error = super().output if self._status == "error" else ""

    @property
    def is_notice(self) -> bool:
        """A prompt to a subagent is the main agent's text."""
        return bool(self.agent)

    @property
    def status(self) -> str:
        return self._status or "ok"  # After a patch that failed, no hook runs.

    @property
    def output(self) -> str:
        """A terminal's is left to the transcript, which alone says what was typed into it."""
        text = super().output
        return "" if "\r\n" in text else text

    def calls(self) -> list[hook.Hook]:
        if self.tool == PATCH_TOOL:
            edits = patches.edits_of(str(self.input.get("command", "")), self.cwd)
            return [self._about(edit) for edit in edits]
        # Only the transcript says how the other tools' calls ended.
        return [self] if self.tool == "Bash" or self.event == "before_call" else []

    def tell(self, agent: str, user: str = "") -> Answer:
        return super().tell(agent, _for_the_user(user))

    def answer_command(self, text: str) -> Answer:
        return {"decision": "block", "reason": _for_the_user(text)}

    def _about(self, edit: patches.Edit) -> Hook:
        call = {"tool_name": edit[0], "tool_input": edit[1], "tool_response": ""}
        return Hook(self.payload | call | {"tool_use_id": patches.id_of(self.call, edit)})


def _for_the_user(text: str) -> str:
    """Codex has another sign for commands, and prints colours as junk."""
    if not text:
        return ""
    import re

    return re.sub(r"\x1b\[[\d;]*m", "", text).replace("/hardwon:", "$hardwon:")


def _is_from_program(transcript: str) -> bool:
    try:
        with open(transcript, "rb") as file:
            return b'"source":"exec"' in file.readline(8_000)
    except OSError:
        return not transcript  # `codex exec --ephemeral` keeps none.


def _status_of(call: str, transcript: str) -> str:
    """The payload has no exit code. The transcript gets it a moment before the hook, or after."""
    import time

    deadline = time.monotonic() + (_SECONDS_FOR_A_RESULT if os.path.isfile(transcript) else 0)
    while time.monotonic() < deadline:
        if item := _finished(call, transcript):
            if item.get("status") == "declined":
                return "rejected"
            return "ok" if item.get("exit_code") == 0 else "error"
        time.sleep(0.02)
    return "unanswered"  # Until the transcript is read whole.


def _finished(call: str, transcript: str) -> dict[str, Any]:
    import mmap

    from hardwon.disk import jsonl

    with open(transcript, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
        mark = f'"type":"CommandExecution","id":"{call}"'.encode()
        at = text.rfind(mark, max(len(text) - _TAIL_BYTES, 0))
        if at < 0 or (end := text.find(b"\n", at)) < 0:
            return {}
        line = text[text.rfind(b"\n", 0, at) + 1 : end]
    item: dict[str, Any] = jsonl.loads(line.decode(errors="replace"))["payload"]["item"]
    return item
