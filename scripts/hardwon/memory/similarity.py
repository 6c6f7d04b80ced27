"""How alike two rules or pages are, by their words, and which rules say the same thing."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from hardwon.actions.shell import has_word
from hardwon.wording import CODE, DO_NOT, NEGATION

T = TypeVar("T")

# Scripts that put no spaces between words are compared character by character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|-{0,2}[^\W\u3040-\u30ff\u3400-\u9fff]+")
_FILLER = frozenset(
    _WORD.findall("a an and are as at be by for from in is it of on or that the this to with you")
)
_SAME = 0.8
_FEWEST_WORDS = 3
_MOST_COMPARED = 30
# One of these sets two rules apart, however much else they share.
_DECISIVE = re.compile(rf"({NEGATION})|(\b(?:before|after)\b|\d+)", re.IGNORECASE)
_CLAUSE = re.compile(r",\s|(?=\b(?:before|after|when|if|unless)\b)", re.IGNORECASE)
_TOKEN = re.compile(r"`[^`\n]+`|[^\s`]*[^\s`.,;:!?]")
_NEGATION = re.compile(DO_NOT, re.IGNORECASE)
_CONDITIONS = ("befor", "after", "when", "if", "unles")  # As `_stem` has them.
_GRAMMAR = frozenset(("a", "an", "the", "you", "alway", "every", "each", "pleas"))
_LIST_MARK = re.compile(r"^\s*(?:[-*+]|\d+[.)])\s+", re.MULTILINE)


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def likeness(first: str, second: str) -> float:
    """From 0, no telling word in common, to 1, the same words."""
    a, b = set(words(first)) - _FILLER, set(words(second)) - _FILLER
    return len(a & b) / len(a | b) if a and b else 0


def says_the_same(first: str, second: str) -> bool:
    """Nearly the same words in nearly the same order: "A, not B" is not "B, not A"."""
    if likeness(first, second) < _SAME:
        return False
    return SequenceMatcher(None, words(first), words(second), autojunk=False).ratio() >= _SAME


def closest(text: str, items: Iterable[T], text_of: Callable[[T], str]) -> list[T]:
    return sorted(items, key=lambda item: -likeness(text, text_of(item)))


def same_rule(first: str, second: str) -> bool:
    """Either one can go, and nothing is lost."""
    first, second = bare(first), bare(second)
    differ = _names_more(first, second) or _names_more(second, first)
    return not differ and _decisive(first) == _decisive(second) and says_the_same(first, second)


def wording(text: str) -> tuple[tuple[str, ...], ...]:
    """The same for two rules that differ only in grammar, and in where their condition stands."""
    clauses = []
    for clause in _CLAUSE.split(bare(text).replace("\u2019", "'")):
        spelled = _TOKEN.findall(_NEGATION.sub(" not ", clause))
        plain = (_stem(word.lower()) if word.isalpha() else word.strip("`") for word in spelled)
        clauses.append(tuple(w for word in plain for w in word.split() if w not in _GRAMMAR))
    return tuple(sorted(filter(None, clauses), key=lambda clause: clause[0] in _CONDITIONS))


def same_wording(texts: Sequence[str]) -> dict[int, int]:
    """For each text with the `wording` of an earlier one, the position of the first."""
    firsts: dict[object, int] = {}
    return {
        position: first
        for position, text in enumerate(texts)
        if (first := firsts.setdefault(wording(text), position)) != position
    }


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


def _stem(word: str) -> str:
    """Commit, commits and committing are one word. A short one is left as it is."""
    stem = re.sub(r"(?<=\w{3})(?:ing|es|e|s)$", "", word)
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", stem)


def _decisive(text: str) -> list[str]:
    return [other.lower() for _, other in _DECISIVE.findall(text)]  # Any negation is as any other.


def _names_more(text: str, other: str) -> bool:
    codes = (code.strip("`") for code in re.findall(CODE, text.lower()))
    return not all(has_word(other.lower(), code) for code in codes)
