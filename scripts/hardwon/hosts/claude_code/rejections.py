"""Telling a call that the user turned down from one that failed, and finding what they said."""

from __future__ import annotations

import re

from hardwon.hosts.claude_code import KINDS
from hardwon.hosts.claude_code.prompts import INTERRUPTED

_REJECTED = ("The user doesn't want to", INTERRUPTED, "User rejected", "Tool use rejected")
_REASON = re.compile(r"(?:the user said|reason for the rejection|with user message):\s*", re.I)
_MACHINE_WORDS = re.compile(
    r"^<|^\S+: |exit code|error|fail|permission|approval|denied|blocked|hook|timed out|abort"
    r"|not found|no such|cannot|unavailable|classifier|sandbox|command (?:contains|was|is)",
    re.I,
)
_WANTS_TO_TALK = "The user wants to clarify these questions."  # The host says this for them.
_SECONDS_TO_TYPE = 3


def is_rejection(version: str, tool: str, output: str, waited: float) -> bool:
    """Whether a result that is flagged as an error is the user turning the call down."""
    if output.startswith(_REJECTED):
        return True
    # Some 2.x versions pass on the user's reason bare. Their failed commands start "Exit code".
    return (
        KINDS.get(tool) == "shell"
        and version.startswith("2.")
        and waited >= _SECONDS_TO_TYPE
        and len(output) < 1000
        and " " in output
        and not _MACHINE_WORDS.search(output)
    )


def reason_given(output: str) -> str:
    """What the user said as they turned a call down."""
    if not output.startswith(_REJECTED):
        return "" if _MACHINE_WORDS.search(output) else output.strip()
    parts = _REASON.split(output, maxsplit=1)
    said = parts[1].partition("\n\nNote: ")[0].strip() if parts[1:] else ""
    return "" if said.startswith(_WANTS_TO_TALK) else said
