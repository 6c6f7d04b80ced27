"""What an agent is told, and when. Each function returns text for the model, or ""."""

from __future__ import annotations

import os
from zlib import crc32

from hardwon.base import locations
from hardwon.base.index_file import MEMORY, Index
from hardwon.live import triggers
from hardwon.live.context_window import HOOK_ROOM, ContextWindow
from hardwon.live.session import Session
from hardwon.live.triggers import Action

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# No folder's name holds a slash, so no skill can be taken for one of these.
ROUTING = "/routing"
GENERALIST = "/generalist"
MOST_AT_ONCE = 3
_READ_FIRST = "\n\nNothing was written yet. Make the call again, in keeping with these rules."


def at_start(session: Session) -> str:
    with Index(session.project) as index:
        start = index.get("start")
        if not start:
            return ""
        context = ContextWindow(session, index)
        names = [*([] if session.agent else [ROUTING]), GENERALIST, *start["skills"]]
        source = session.text("source")
        # A resumed session still holds what it was given; a cleared or compacted one does not.
        held = context.empty() if source in ("clear", "compact") else []
        again = [name for name in held if name not in names] if source == "compact" else []
        return context.give(names + again, "start", HOOK_ROOM if again else start["room"])


def for_prompt(session: Session) -> str:
    with Index(session.project) as index:
        if not index:
            return ""
        from hardwon.live.prompt_matching import match

        context = ContextWindow(session, index)
        meant = [
            name for name, _, _ in match(index, session.text("prompt")) if context.can_have(name)
        ]
        # Cut before what is held is left out, or asking again would bring ever weaker matches.
        # A standing rule may be newer than the session.
        standing = index.get("start", {}).get("by_prompt", [])
        return context.give(meant[:MOST_AT_ONCE] + standing, "prompt")


def for_subagent(session: Session) -> str:
    with Index(session.project) as index:
        start = index.get("start")
        if not start or not session.agent:
            return ""
        context = ContextWindow(session, index)
        own = index.get(f"own:{session.text('agent_type')}", [])
        inherited = [name for name in context.held_by_main_agent() if name != ROUTING]
        return context.give([GENERALIST, *own, *start["skills"], *inherited], "subagent")


def before_writing(session: Session) -> str:
    """The rules for a file that is about to be written. With the result they would be too late."""
    with Index(session.project) as index:
        if not index:
            return ""
        context = ContextWindow(session, index)
        names = _for_files(session, context, Action.written)
        if not names or os.path.exists(denied := _denied_before(session)):
            return ""  # Rules that did not fit at the first try come with the result.
        room, call = HOOK_ROOM - len(_READ_FIRST), session.text("tool_use_id")
        if rules := context.give(names, "file", room, call=call):
            locations.touch(denied)
        return rules + _READ_FIRST if rules else ""


def for_call(session: Session) -> str:
    with Index(session.project) as index:
        if not index:
            return ""
        context = ContextWindow(session, index)
        names = _for_files(session, context, Action.named)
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
        if names and not session.text("error"):
            from hardwon.live.command_matching import does_work

            if not does_work(session.tool_input["command"][:60_000]):
                return ""
        return ContextWindow(session, index).give(names, "failure", most=MOST_AT_ONCE)


def index_is_missing(project_folder: str) -> bool:
    """Whether there is memory that hooks cannot hand over until the index is built again."""
    with Index(project_folder) as index:
        if index.is_whole():
            return False
    for name in MEMORY:
        path = os.path.join(project_folder, name)
        if os.path.isfile(path) or any(names for _, _, names in os.walk(path)):
            return True
    return False


def _denied_before(session: Session) -> str:
    files = crc32(ascii([session.agent, Action.of(session).written()]).encode())
    return os.path.join(session.state, f"denied-{files:08x}")


def _for_files(
    session: Session, context: ContextWindow, files_of: Callable[[Action], list[str]]
) -> list[str]:
    by_file = context.calls.get("files", [])
    found = files_of(Action.of(session)) if by_file else []
    paths = list(filter(None, (triggers.in_project(session, path) for path in found)))
    return [name for name, globs in by_file if triggers.matches_any(globs, paths)]


def _failing_output(session: Session) -> str:
    """The head and tail of an error, or of what a command printed when a pipe hid its status."""
    output, response = session.text("error"), session.payload.get("tool_response")
    script = session.tool_input.get("command")
    if isinstance(response, dict) and isinstance(script, str) and "|" in script:
        output = f"{response.get('stdout', '')}\n{response.get('stderr', '')}"
    return output if len(output) <= 60_000 else f"{output[:30_000]}\n{output[-30_000:]}"
