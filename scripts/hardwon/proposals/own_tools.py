"""A failure of one agent's own tool or sandbox. Its rule is of no use to the other agent."""

from collections.abc import Collection

from hardwon.hosts import CLAUDE_CODE
from hardwon.mistakes.mistake import Mistake
from hardwon.proposals.failure import Failure
from hardwon.traces.events import Call


def owner_of(failure: Failure, working: Collection[str]) -> str:
    """That agent, or nothing. `working` are those that have worked on the project."""
    calls = {call.id: call for episode in failure.episodes for call in episode.calls}
    is_own = all(_is_own(m, calls.get(m.call), working) for m in failure.mistakes)
    return min(failure.hosts) if is_own and len(failure.hosts) == 1 else ""


def _is_own(mistake: Mistake, call: Call | None, working: Collection[str]) -> bool:
    """A wrong path, a failed check and what a hook of the user's refuses are the project's."""
    if not call or mistake.kind != "command" or "PreToolUse" in call.output[:200]:
        return False
    if call.action.kind == "shell":
        return "sandbox" in mistake.error.lower().split()
    # Any agent may have the same server, so only sessions of another can show that it has not.
    return call.action.kind != "mcp" or {*working} != {CLAUDE_CODE}
