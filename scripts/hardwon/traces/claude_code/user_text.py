"""Telling the user's words from all else that the host files under their name."""

import re

from hardwon.hosts.tools import SHELL_TOOLS
from hardwon.traces.claude_code.transcript_files import Record, text_field

INTERRUPTED = "[Request interrupted by user"
_REJECTED = ("The user doesn't want to", INTERRUPTED, "User rejected", "Tool use rejected")
_REASON = re.compile(r"(?:the user said|reason for the rejection|with user message):\s*", re.I)
_ADDED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
_FROM_THE_HOST = re.compile(
    r"<(?:local-command-|bash-(?:input|stdout|stderr|notification)|task-notification|tick>"
    r"|agent-notification|teammate-message|user-memory-input|user-prompt-submit-hook)"
    r"|Caveat: The messages below|This session is being continued from|Stop hook feedback:"
    r"|Unknown (?:slash command|skill|command): |/hardwon:"
)
_MACHINE_WORDS = re.compile(
    r"^<|^\S+: |exit code|error|fail|permission|approval|denied|blocked|hook|timed out|abort"
    r"|not found|no such|cannot|unavailable|classifier|sandbox|command (?:contains|was|is)",
    re.I,
)
_SECONDS_TO_TYPE = 3
_OPENING_TAG = re.compile(r"\s*<([A-Za-z][\w-]*)(?: [^<>\n]{0,200})?>")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w-]*)>\Z")
_ATTACHMENT = re.compile(r"\[(?:an image|(?:Image|Pasted text) #\d+[^]\n]{0,40})\] ?")
_PLAN = "Implement the following plan:"  # What follows is the model's own text.
_BLOCKS = 20


def typed_text(record: Record, texts: list[str]) -> str:
    """What the user typed, if this record is that; a slash command as `/name arguments`."""
    origin = record.get("origin")
    is_human = not isinstance(origin, dict) or origin.get("kind") in (None, "human")
    if not is_human or record.get("isMeta") or record.get("isCompactSummary"):
        return ""
    text = "\n".join(filter(None, map(_without_additions, texts)))
    if is_command(text):
        text = f"/{_between(text, 'command-name').lstrip('/')} {_between(text, 'command-args')}"
    return "" if _FROM_THE_HOST.match(text) else text.strip()


def own_words(prompt: str) -> str:
    """A prompt without the tagged blocks that an app or an editor puts round it."""
    text = prompt.strip()
    for _ in range(_BLOCKS):
        if (tag := _OPENING_TAG.match(text)) and f"</{tag[1]}>" in text:
            text = text.partition(f"</{tag[1]}>")[2].strip()
        elif (tag := _CLOSING_TAG.search(text[-100:])) and f"\n<{tag[1]}" in text:
            text = text.rpartition(f"\n<{tag[1]}")[0].strip()
        else:
            break
    return "" if text.startswith(_PLAN) else _ATTACHMENT.sub("", text).strip()


def is_command(text: str) -> bool:
    return text.lstrip().startswith(("<command-name>", "<command-message>"))


def is_rejection(record: Record, tool: str, output: str, waited: float) -> bool:
    """Whether a result that is flagged as an error is the user turning the call down."""
    if output.startswith(_REJECTED):
        return True
    # Some 2.x versions pass on the user's reason bare. Their failed commands start "Exit code".
    return (
        tool in SHELL_TOOLS
        and text_field(record, "version").startswith("2.")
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
    return parts[1].partition("\n\nNote: ")[0].strip() if parts[1:] else ""


def _without_additions(text: str) -> str:
    text, start = text.strip(), 0
    while tag := next((tag for tag in _ADDED_TAGS if text.startswith(f"<{tag}>", start)), ""):
        if (end := text.find(f"</{tag}>", start)) < 0:
            return ""
        start = end + len(f"</{tag}>")
        while text[start : start + 1].isspace():
            start += 1
    return text[start:]


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
