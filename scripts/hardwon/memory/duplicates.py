"""Rules that say the same thing."""

import re
from collections import Counter
from collections.abc import Sequence

from hardwon.base.shell import has_word
from hardwon.memory.similarity import says_the_same, words

_FEWEST_WORDS = 3
_MOST_COMPARED = 30
_CODE = re.compile(r"`([^`\n]+)`")
# One of these sets two rules apart, however much else they share.
_DECISIVE = re.compile(r"n['\u2019]t\b|\b(?:not|never|no|avoid|before|after)\b|\d+", re.IGNORECASE)
_LIST_MARK = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+", re.MULTILINE)


def same_rule(first: str, second: str) -> bool:
    """Either one can go, and nothing is lost."""
    first, second = bare(first), bare(second)
    differ = _names_more(first, second) or _names_more(second, first)
    return not differ and _decisive(first) == _decisive(second) and says_the_same(first, second)


def reworded(first: str, second: str) -> bool:
    """The same sentence about another command or file is another rule."""
    swapped = _names_more(first, second) and _names_more(second, first)
    return not swapped and says_the_same(first, second)


def repeats(texts: Sequence[str]) -> dict[int, int]:
    """For each text that repeats an earlier one, that one's position."""
    vocabulary = [set(words(bare(text))) for text in texts]
    frequency = Counter(word for found in vocabulary for word in found)
    holders: dict[str, list[int]] = {}
    found = {}
    for position, own in enumerate(vocabulary):
        if len(own) < _FEWEST_WORDS:
            continue
        # Texts that are this alike share one of their rarest words, so few need comparing.
        rarest = sorted(own, key=lambda word: (frequency[word], word))[: len(own) // 4 + 2]
        near = Counter(i for word in rarest for i in holders.get(word, [])[-_MOST_COMPARED:])
        alike = (
            other
            for other, _ in near.most_common(_MOST_COMPARED)
            if 2 * len(own & vocabulary[other]) > len(own | vocabulary[other])
            and same_rule(texts[other], texts[position])
        )
        if (original := next(alike, None)) is not None:
            found[position] = original
            continue
        for word in rarest:
            holders.setdefault(word, []).append(position)
    return found


def bare(text: str) -> str:
    return _LIST_MARK.sub("", text).strip()


def _decisive(text: str) -> list[str]:
    return ["not" if word[0] in "nN" else word.lower() for word in _DECISIVE.findall(text)]


def _names_more(text: str, other: str) -> bool:
    return not all(has_word(other.lower(), code) for code in _CODE.findall(text.lower()))
