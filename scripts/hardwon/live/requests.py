"""Whether the user asked for something, going by the words that a tripwire lists for it."""

from __future__ import annotations

import re

from hardwon.base.shell import has_word

_MAX_CHARACTERS = 20_000
_CLAUSES = re.compile(r"[.,;:!?]\s|[\n\u3002\uff0c\uff01\uff1f]|\b(?:but|then)\b")
_NO = re.compile(r"\b(?:no|not|never|without|dont|nicht|pas)\b|n['\u2019]t\b|[不别別勿]")
_FORGET = re.compile(r"(?:n['\u2019]?t|not|never) forget")
_NEAR = 25  # How far before a word its negation may stand, in characters.
_SHORT_ANSWER = 40


def asks_for(prompt: str, words: list[str]) -> bool:
    """ "Don't commit" does not ask for a commit."""
    for clause in _CLAUSES.split(_FORGET.sub("", prompt[-_MAX_CHARACTERS:].lower())):
        for word in map(str.lower, words):
            if _names(clause, word) and not _NO.search(clause.partition(word)[0][-_NEAR:]):
                return True
    return False


def offers(reply: str, words: list[str]) -> bool:
    """Whether the agent ended by asking if it should."""
    last = reply.rstrip()[-400:].rpartition("\n")[2].lower()
    return ("?" in last or "\uff1f" in last) and any(_names(last, word.lower()) for word in words)


def agrees(answer: str) -> bool:
    return len(answer.strip()) <= _SHORT_ANSWER and not _NO.search(answer.lower())


def _names(text: str, word: str) -> bool:
    return any(has_word(text, word + ending) for ending in ("", "s", "ing", f"{word[-1]}ing"))
