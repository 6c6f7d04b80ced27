"""Telling the user's words from what Codex and its app file under their name."""

from hardwon.hosts.codex import COMMANDS

_REQUEST = "## My request for Codex:"  # Before it are files, tabs, comments and the browser's page.
_PLAN = "PLEASE IMPLEMENT THIS PLAN:"  # What follows is the model's own text.


def is_notice(prompt: str) -> bool:
    """Whether nobody wrote it as work for the agent."""
    return _request(prompt).startswith(COMMANDS)


def own_words(prompt: str) -> str:
    """Tagged blocks are left in, since they are taken off any host's prompts."""
    text = _request(prompt)
    is_scheduled = text.startswith("Automation: ") and "\nAutomation ID: " in text[:500]
    return "" if is_scheduled or text.startswith((_PLAN, *COMMANDS)) else text


def _request(prompt: str) -> str:
    text = prompt.lstrip()
    return text.rpartition(_REQUEST)[2].lstrip() if text.startswith("#") else text
