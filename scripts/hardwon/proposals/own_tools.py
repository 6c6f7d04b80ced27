"""A failure of one agent's own tool or sandbox. Its rule is of no use to the other agent."""

from hardwon.hosts import CLAUDE_CODE
from hardwon.mistakes.mistake import Mistake
from hardwon.store.project import Project
from hardwon.traces.episodes import find_episode
from hardwon.traces.sendable import has_codex, session_hosts

_LOOKED_AT = 3


def owner_of(project: Project, made: list[Mistake]) -> str:
    """That agent, or nothing. `made` are the occurrences of one mistake, oldest first."""
    if not made or not all(_is_own(project, mistake) for mistake in made[-_LOOKED_AT:]):
        return ""
    by_session = session_hosts(project)
    owner, *others = {by_session.get(mistake.session, CLAUDE_CODE) for mistake in made}
    return "" if others else owner


def _is_own(project: Project, mistake: Mistake) -> bool:
    """A wrong path, a failed check and what a hook of the user's refuses are the project's."""
    episode = find_episode(project, mistake.episode) if mistake.kind == "command" else None
    call = next((c for c in episode.calls if c.id == mistake.call), None) if episode else None
    if not call or "PreToolUse" in call.output[:200]:
        return False
    if call.action.kind == "shell":
        is_hosts_refusal = call.output.startswith("<tool_use_error>")  # As of a long `sleep`.
        return is_hosts_refusal or "sandbox" in mistake.error.lower().split()
    # Any agent may have the same server, so only sessions of another can show that it has not.
    return call.action.kind != "mcp" or has_codex(project)
