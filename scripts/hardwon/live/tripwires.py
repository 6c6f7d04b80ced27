"""Tripwires: the parts of skills that hooks enforce. Each fires once, and none runs a command."""

from __future__ import annotations

import os

from hardwon.base import locations
from hardwon.base.index_file import Index
from hardwon.base.tools import EDIT_TOOLS, SHELL_TOOLS, is_one_of
from hardwon.live import triggers
from hardwon.live.context_window import ContextWindow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hardwon.live.session import Session

_MOST_FIXES = 5
_BETWEEN_COMMANDS = ("&&", "||", ";", "\n")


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
    tool, text = session.text("tool_name"), triggers.call_text(session)
    if not is_one_of(tool, wire["tool"]):
        return False
    has_them = _parts_with(wire["has"], text, is_script=tool in SHELL_TOOLS)
    return bool(has_them) and not any(_parts_with([word], text) for word in wire["lacks"])


def _runs(check: list[str], script: str) -> bool:
    """`grep pytest` only mentions the check `pytest`, unless the check is itself a search."""
    found = _parts_with(check, script, is_script=True)
    return any(triggers.does_work(p) or not triggers.does_work(" ".join(check)) for p in found)


def _parts_with(words: list[str], text: str, is_script: bool = False) -> list[str]:
    """A script's pipelines that have all the words. Any other text is one part."""
    whole = " ".join(text.replace("\\\n", " ").split())
    if not all(word in whole for word in words):
        return []
    from hardwon.base.shell import has_word, pipelines  # Most calls never get this far.

    spans_commands = any(separator in word for word in words for separator in _BETWEEN_COMMANDS)
    parts = pipelines(text) if is_script and not spans_commands else [whole]
    return [part for part in parts if all(has_word(part, word) for word in words)]


def _note_edit_or_check(session: Session, context: ContextWindow) -> None:
    """Kept from calls about to run: post-tool hooks may still be running when Stop comes."""
    wires = [wire for wire in context.calls.get("tripwires", []) if "check" in wire]
    tool = session.text("tool_name")
    if wires and tool in SHELL_TOOLS:
        for wire in wires:
            if _runs(wire["check"], triggers.call_text(session)):
                _settle(session, wire)
    elif wires and tool in EDIT_TOOLS:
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
    call = session.text("tool_use_id")
    session.record("handover", rules=rules, via="tripwire", agent=session.agent, call=call)
    fixes = [f"The user's rule '{w['skill']}' says: {w['fix']}" for w in wires[:_MOST_FIXES]]
    return "\n".join([*fixes, ending])
