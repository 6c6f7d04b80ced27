"""What an agent is told, and when. Each function returns text for the model, or ""."""

from __future__ import annotations

import os
from zlib import crc32

from hardwon.disk import locations
from hardwon.live.context_window import HOOK_ROOM, ContextWindow, size_of
from hardwon.live.index_file import Index, index_is_missing
from hardwon.live.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from hardwon.actions.action import Action

# The host caps each hook's output, so this many hooks share a start. `hooks.json` lists them.
PARTS = 5
MOST_AT_ONCE = 3
_MOST_WORDS = 50
_READ_FIRST = "\n\nNothing was written yet. Make the call again, in keeping with these rules."


def at_start(session: Session, part: int | None = None) -> str:
    """One hook's part of the rules that a session or a subagent starts with, or else all parts.

    The hooks run at the same time, so each sees only to its own part. The last one also sees to
    the rules that the agent got in other ways.
    """
    if part is None:
        return "\n\n".join(filter(None, (at_start(session, part) for part in range(PARTS))))
    with Index(session.project) as index:
        parts = index.get(f"parts:{session.hook.agent_type}") or index.get("parts:", [[]])
        if part >= len(parts):
            return ""
        context, own, is_last = ContextWindow(session, index), parts[part], part == len(parts) - 1
        of_others = {key for keys in parts if keys is not own for key in keys}

        def is_mine(key: str) -> bool:
            return key not in of_others if is_last else key in own

        if session.hook.event == "subagent_start":
            inherited = [key for key, _ in reversed(context.held_by_main_agent().values())]
            more = list(filter(is_mine, inherited))
            return context.give(own, "subagent", if_room=more) if session.agent else ""
        # A resumed session still holds what it was given; a cleared or compacted one does not.
        is_anew = session.hook.is_cleared or session.hook.is_compacted
        had = context.forget(lambda _, key: is_mine(key)) if is_anew else []
        return context.give(own, "start", if_room=had if session.hook.is_compacted else [])


def for_prompt(session: Session) -> str:
    """What has changed in the rulebook since the agent was last told, and skills that match."""
    with Index(session.project) as index:
        context, standing = ContextWindow(session, index), index.get("standing", {})
        held, in_force = context.held_by_main_agent(), set(standing.values())
        ended = {
            checksum: (key, quote)
            for checksum, (key, quote) in held.items()
            if quote and checksum not in in_force
            if checksum != index.get(f"rule:{key}", {}).get("sum")
        }
        # An index that is damaged says nothing about what is in force.
        told = context.take_back(ended) if ended and not index_is_missing(session.project) else ""
        if not index:
            return told
        from hardwon.live.prompt_matching import match

        meant = [key for key, _, _ in match(index, session.hook.prompt) if context.can_have(key)]
        # Cut before what is held is left out, or asking again would bring ever weaker matches.
        matched = [key for key in meant if key not in standing][:MOST_AT_ONCE]
        new = [key for key, checksum in standing.items() if checksum not in held]
        given = context.give(new, "prompt", HOOK_ROOM - size_of(told) - 1, if_room=matched)
        return "\n\n".join(filter(None, [told, given]))


def before_writing(session: Session) -> str:
    """The rules for a file that is about to be written. With the result they would be too late."""
    with Index(session.project) as index:
        if not index:
            return ""
        context = ContextWindow(session, index)
        names = _for_files(session, context, lambda: session.action.written)
        if not names or os.path.exists(denied := _denied_before(session)):
            return ""  # Rules that did not fit at the first try come with the result.
        room, call = HOOK_ROOM - len(_READ_FIRST), session.hook.call
        if rules := context.give(names, "file", room, call=call):
            locations.touch(denied)
        return rules + _READ_FIRST if rules else ""


def for_call(session: Session) -> str:
    with Index(session.project) as index:
        if not index:
            return ""
        context = ContextWindow(session, index)
        names = _for_files(session, context, lambda: _named(session.action))
        # A first call is often the first payload that names the model.
        late = context.calls.get("by_model", [])
        return context.give(names, "file", most=MOST_AT_ONCE) or context.give(late, "start")


def for_failure(session: Session) -> str:
    with Index(session.project) as index:
        cures = index.get("errors")
        output = " ".join(_failing_output(session).lower().split()) if cures else ""
        names = [
            name
            for name, phrases in cures or ()
            if output and any(" ".join(phrase.lower().split()) in output for phrase in phrases)
        ]
        if names and not session.hook.error:
            from hardwon.actions.running import does_work

            if not does_work(session.action):
                return ""
        return ContextWindow(session, index).give(names, "failure", most=MOST_AT_ONCE)


def _denied_before(session: Session) -> str:
    files = crc32(ascii([session.agent, session.action.written]).encode())
    return os.path.join(session.state, f"denied-{files:08x}")


def _for_files(
    session: Session, context: ContextWindow, files: Callable[[], list[str]]
) -> list[str]:
    if not (by_file := context.calls.get("files", [])):
        return []
    from hardwon.actions.globs import matches_any

    paths = list(filter(None, map(session.in_project, files())))
    return [name for name, globs in by_file if matches_any(globs, paths)]


def _named(action: Action) -> list[str]:
    """The files that a call is given, or that are words of its line."""
    words = action.line.split(None, _MOST_WORDS)[:_MOST_WORDS]
    mentioned = (os.path.join(action.cwd, word.strip("\"'<>();")) for word in words)
    given = [os.path.join(action.cwd, action.path)] if action.path else []
    return [*given, *filter(os.path.isfile, mentioned)]


def _failing_output(session: Session) -> str:
    """The head and tail of an error, or of what a command printed when a pipe hid its status."""
    output = session.hook.output if "|" in session.action.line else session.hook.error
    return output if len(output) <= 60_000 else f"{output[:30_000]}\n{output[-30_000:]}"
