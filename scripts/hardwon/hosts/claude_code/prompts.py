"""Telling the user's words from all else that Claude Code files under their name.

The prompt hook loads this, so `re` is imported only for a prompt that needs it.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INTERRUPTED = "[Request interrupted by user"
SAVED_TIMERS = ".claude/scheduled_tasks.json"
_TIMER_TOOLS = ("ScheduleWakeup", "CronCreate")
_FROM_AN_AGENT = (
    "<cross-session-message",
    # The host writes these itself: for a timer with no prompt of its own, and to sum a session up.
    "# Autonomous loop check",
    "# Autonomous loop tick",
    "Context: This summary will be shown in a list",
)
_ADDED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
_FROM_THE_HOST = (
    "<local-command-",
    "<bash-input",
    "<bash-stdout",
    "<bash-stderr",
    "<bash-notification",
    "<task-notification",
    "<tick>",
    "<agent-notification",
    "<teammate-message",
    "<user-memory-input",
    "<user-prompt-submit-hook",
    "Caveat: The messages below",
    "This session is being continued from",
    "Stop hook feedback:",
    "Unknown slash command: ",
    "Unknown skill: ",
    "Unknown command: ",
    "/hardwon:",
)
# A paste's closing tag repeats its id, so a tag inside the pasted text does not end it.
_PASTE = r"(?s)<pasted_content( [^<>\n]{0,200})?>(.*?)(?:</pasted_content(?(1)\1)>|\Z)"
_OPENING_TAG = r"\s*<([A-Za-z][\w-]*)(?: [^<>\n]{0,200})?>"
_CLOSING_TAG = r"</([A-Za-z][\w-]*)>\Z"
_ATTACHMENT = r"\[(?:an image|(?:Image|Pasted text) #\d+[^]\n]{0,40})\] ?"
_PLAN = "Implement the following plan:"  # What follows is the model's own text.
_BLOCKS = 20


def is_notice(prompt: str) -> bool:
    """The host submits these as prompts, but nobody wrote them as work for the agent."""
    return prompt.startswith(_FROM_THE_HOST)


def is_from_an_agent(prompt: str) -> bool:
    """As far as its text tells. Most timers' prompts are known only by `timer_key`."""
    return prompt.lstrip().startswith(_FROM_AN_AGENT)


def timer_key(prompt: str) -> str:
    """The same for a timer's prompt when it is set and when it fires, also if one was cut."""
    return " ".join(prompt[:1000].split())[:200]


def timer_set_by(tool: str, fields: dict[str, Any]) -> str:
    """The key of the prompt that this call schedules, if any."""
    return timer_key(str(fields.get("prompt", ""))) if tool in _TIMER_TOOLS else ""


def timers_in(saved: Any) -> list[str]:
    """The keys of the prompts in `SAVED_TIMERS`."""
    return [timer_key(task["prompt"]) for task in saved.get("tasks", [])]


def typed_text(record: dict[str, Any], texts: list[str]) -> str:
    """What the user typed, if this record is that; a slash command as `/name arguments`."""
    origin = record.get("origin")
    is_human = not isinstance(origin, dict) or origin.get("kind") in (None, "human")
    if not is_human or any(map(record.get, ("isMeta", "isCompactSummary", "scheduledTaskId"))):
        return ""
    text = "\n".join(filter(None, map(_without_additions, texts)))
    if is_command(text):
        text = f"/{_between(text, 'command-name').lstrip('/')} {_between(text, 'command-args')}"
    return "" if is_notice(text) else text.strip()


def own_words(prompt: str) -> str:
    """A prompt without what was pasted, and the tagged blocks that an app puts round it."""
    import re

    if is_from_an_agent(prompt):
        return ""
    text = re.sub(_PASTE, "\n", prompt).strip()
    for _ in range(_BLOCKS):
        if (tag := re.match(_OPENING_TAG, text)) and f"</{tag[1]}>" in text:
            text = text.partition(f"</{tag[1]}>")[2].strip()
        elif (tag := re.search(_CLOSING_TAG, text[-100:])) and f"\n<{tag[1]}" in text:
            text = text.rpartition(f"\n<{tag[1]}")[0].strip()
        else:
            break
    return "" if text.startswith(_PLAN) else re.sub(_ATTACHMENT, "", text).strip()


def pasted(prompt: str) -> str:
    import re

    return "\n".join(text for _, text in re.findall(_PASTE, prompt))


def is_command(text: str) -> bool:
    return text.lstrip().startswith(("<command-name>", "<command-message>"))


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
