"""Recognising another coding agent's transcript by one of its records, in order to say so."""

from typing import Any


def other_agent(record: dict[str, Any]) -> str:
    kind = str(record.get("type", ""))
    if kind in ("session_meta", "response_item", "event_msg") and "payload" in record:
        return "Codex"
    if kind.startswith(("session.", "user.", "assistant.")) and "data" in record:
        return "Copilot CLI"
    if kind == "gemini" or ("projectHash" in record and "sessionId" in record):
        return "Gemini CLI"
    if not kind and record.get("role") in ("user", "assistant") and "message" in record:
        return "Cursor"
    message = record.get("message", record)
    # Claude Code's own records of a conversation have the type `user` or `assistant`.
    return "another agent" if isinstance(message, dict) and "role" in message else ""
