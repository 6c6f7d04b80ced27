"""Telling from an error message which failures have one cause."""

import re

from hardwon.mistakes.mistake import mistake_id
from hardwon.traces.call_text import generalised
from hardwon.traces.error_output import HOOK_REFUSAL

# Who passes the message on: "gh: ", "failed to run git: fatal: ", "Tool Error: ".
_MESSENGERS = re.compile(
    r"^.{0,60}?\b(?:error|fatal)\b[^:]{0,12}: +(?:\[[^]]*\]: +)?|^(?:E +|[\w./-]+(?<!Error): +)",
    re.I,
)
# What is missing is the cause itself. Any other name is just where it struck this time.
_KEPT_NAME = re.compile(
    r"(?<![\w-])(?:module(?: named)?|package|executable|script|skill|agent type)"
    r":? +['\"`]?([@\w][\w@/.-]*)"
    r"|(?-i:\b([A-Z][A-Z\d]*_[A-Z\d_]+)\b)",
    re.I,
)
_NAME = re.compile(
    r"(?<!\w)(?:'.*'|\".*\"|`.*`|\u2018.*\u2019)(?!\w)|\(.*\)|\S*(?:[/_\d]|\w\.\w)\S*"
    r"|\b(?:column|table|relation|branch|ref|revision)(?::| named)? \S+",
    re.I,
)
# One cause in several wordings: by git's version, or with the whole command quoted.
_WORDINGS = {
    re.compile(r"already (?:checked out|used by worktree) at"): "the branch is in another worktree",
    re.compile(r"^Blocked: sleep \d"): "Claude Code blocks waiting with sleep",
}
_HOOK = re.compile(f"^{HOOK_REFUSAL}")
_WORDS = 8
_WORDS_OF_ITS_OWN = 4


def gist(message: str) -> str:
    """The message for a heading, without what changes from one time to the next."""
    known = (words for wording, words in _WORDINGS.items() if wording.search(message))
    return next(known, "") or generalised(_HOOK.sub("a hook says: ", message))


def cause_id(program: str, message: str) -> str:
    """The same across file, branch and column names, and across the commands that hit it."""
    for wording in _WORDINGS:
        if wording.search(message):
            return mistake_id("error", wording.pattern)
    text = _MESSENGERS.sub("", _MESSENGERS.sub("", message))
    sentence = re.split(r"(?<=[.!]) +(?=[A-Z])", text)[0]
    if kept := _KEPT_NAME.search(sentence):
        return mistake_id("lacks", (kept[1] or kept[2]).rstrip("."))
    words = re.findall(r"[^\W\d]+", _NAME.sub(" ", sentence).lower())[:_WORDS]
    is_general = len(words) < _WORDS_OF_ITS_OWN  # "Permission denied" could come from anywhere.
    return mistake_id("error", program if is_general else "", *words)
