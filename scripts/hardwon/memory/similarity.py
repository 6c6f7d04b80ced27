"""How alike two rules or pages are, by their words."""

import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import TypeVar

T = TypeVar("T")

# Scripts that put no spaces between words are compared character by character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|-{0,2}[^\W\u3040-\u30ff\u3400-\u9fff]+")
_FILLER = frozenset(
    _WORD.findall("a an and are as at be by for from in is it of on or that the this to with you")
)
_SAME = 0.8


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
