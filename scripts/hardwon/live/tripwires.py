"""Tripwires: the parts of skills that hooks enforce. Each fires once, and none runs a command."""

from __future__ import annotations

import os

from hardwon.base import locations
from hardwon.base.index_file import Index
from hardwon.live import triggers
from hardwon.live.context_window import ContextWindow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hardwon.live.session import Session

EDITING_TOOLS = ("Edit", "MultiEdit", "NotebookEdit", "Write")
_MOST_FIXES = 5


def turn_back(session: Session) -> str:
    """Before a call: the reason to deny it with, or "". Also notes edits and checks."""
    with Index(session.project) as index:
        if not index:
            return ""
        context = ContextWindow(session, index)
        wires = [wire for wire in context.calls.get("tripwires", []) if context.is_meant(wire)]
    # All that match fire together, so that the second try meets none of them.
    agent = locations.safe_name(session.agent)
    fired = [
        wire
        for wire in wires
        if "has" in wire
        and _trips(wire, session)
        and session.first_time(f"tripped-{wire['id']}-{agent}")
    ]
    if not fired:
        _note_edit_or_check(session, context)
        return ""
    return _fire(session, fired, "If the call is right as it is, make it again and it will run.")


def hold_stop(session: Session) -> str:
    """When the agent stops: the reason to go on, or ""."""
    if session.payload.get("stop_hook_active"):
        return ""
    with Index(session.project) as index:
        wires = index.get("calls", {}).get("tripwires", [])
    fired = [wire for wire in wires if "check" in wire and _settle(session, wire)]
    if not fired:
        return ""
    checks = ", ".join(f"`{' '.join(wire['check'])[:200]}`" for wire in fired[:_MOST_FIXES])
    return _fire(
        session, fired, f"{checks} has not run since the last edit. If it cannot run, say why."
    )


def _trips(wire: dict[str, Any], session: Session) -> bool:
    tool = session.text("tool_name")
    if tool.lower() not in wire["tool"].lower().split("|"):
        return False
    text = triggers.call_text(session)
    whole = " ".join(text.split())
    if any(triggers.has_word(whole, word) for word in wire["lacks"]):
        return False
    if tool == "Bash":
        return bool(_commands_with(wire["has"], text))
    return all(triggers.has_word(whole, word) for word in wire["has"])


def _runs(check: list[str], script: str) -> bool:
    """`grep pytest` only mentions the check `pytest`."""
    only_searches = triggers.only_shows(" ".join(check))
    return any(only_searches or not triggers.only_shows(c) for c in _commands_with(check, script))


def _commands_with(words: list[str], script: str) -> list[str]:
    """The script's commands that have all the words."""
    whole = " ".join(script.replace("\\\n", " ").split())
    if not all(word in whole for word in words):
        return []
    commands = [whole] if triggers.spans_commands(words) else triggers.commands(script)
    return [c for c in commands if all(triggers.has_word(c, word) for word in words)]


def _note_edit_or_check(session: Session, context: ContextWindow) -> None:
    """Kept from calls about to run: post-tool hooks may still be running when Stop comes."""
    wires = [wire for wire in context.calls.get("tripwires", []) if "check" in wire]
    tool = session.text("tool_name")
    if wires and tool == "Bash":
        for wire in wires:
            if _runs(wire["check"], triggers.call_text(session)):
                _settle(session, wire)
    elif wires and tool in EDITING_TOOLS:
        paths = triggers.touched_files(session, context.worktree)
        for wire in filter(context.is_meant, wires):
            if triggers.matches_any(wire["globs"], paths) if wire["globs"] else paths:
                session.first_time(f"unchecked-{wire['id']}")


def _settle(session: Session, wire: dict[str, Any]) -> bool:
    """Forget the edits that wait for this check. True if there were any."""
    try:
        os.remove(os.path.join(session.state, f"unchecked-{wire['id']}"))
    except FileNotFoundError:
        return False
    return True


def _fire(session: Session, wires: list[dict[str, Any]], ending: str) -> str:
    rules = list(dict.fromkeys(wire["skill"] for wire in wires))
    session.record("handover", rules=rules, via="tripwire", agent=session.agent)
    fixes = [f"The user's rule '{w['skill']}' says: {w['fix']}" for w in wires[:_MOST_FIXES]]
    return "\n".join([*fixes, ending])
