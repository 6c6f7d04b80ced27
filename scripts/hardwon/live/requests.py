"""Whether the user asked for something, going by the words that a tripwire lists for it.

In doubt they did not: a needless stop costs the agent one more call.
"""

from __future__ import annotations

import re

from hardwon.actions.shell import has_word

_MAX_CHARACTERS = 20_000
_SENTENCES = re.compile(r"[.;!?]\s|[\n\u3002\uff01\uff1f]|\b(?:but|then)\b")
_FORBIDS = re.compile(
    r"\b(?:do ?n['\u2019o]?t|never|no need|without|i['\u2019]ll|i will)\b|[不别別勿]"
)
_NO_JUST_BEFORE = re.compile(r"(?:\bno|\bnot|n['\u2019]t)(?: \w+){0,2} $")
_FORGET = re.compile(r"(?:do ?n['\u2019o]?t|never) forget")
_YES = re.compile(
    r"\W*(?:(?:y|yes|yep|yeah|sure|ok|okay|please|go ahead|do it|ja|oui|si)\b|[好是可行对對])"
)
_SHORT_ANSWER = 40


def asks_for(prompt: str, words: list[str]) -> bool:
    """A prompt that says "don't commit" does not ask for a commit."""
    for sentence in _SENTENCES.split(_FORGET.sub("", prompt[-_MAX_CHARACTERS:].lower())):
        for word in (word.lower() for word in words if _names(sentence, word.lower())):
            before = sentence.partition(word)[0]
            is_denied = _FORBIDS.search(before) or _NO_JUST_BEFORE.search(before[-60:])
            if not (is_denied or "myself" in sentence):
                return True
    return False


def offers(reply: str, words: list[str]) -> bool:
    """Whether the agent ended by asking if it should."""
    last = reply.rstrip()[-400:].rpartition("\n")[2].lower()
    return ("?" in last or "\uff1f" in last) and any(_names(last, word.lower()) for word in words)


def agrees(answer: str) -> bool:
    answer = answer.strip().lower()
    return len(answer) <= _SHORT_ANSWER and bool(_YES.match(answer)) and not _FORBIDS.search(answer)


def _names(text: str, word: str) -> bool:
    return any(has_word(text, word + ending) for ending in ("", "s", "ing", f"{word[-1]}ing"))
