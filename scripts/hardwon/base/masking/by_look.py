"""Secrets that no name comes directly before: long noise, and a password near the word for it."""

from __future__ import annotations

from hardwon.base.masking.by_shape import (
    ALNUM,
    DIGITS,
    HEX,
    LOWER,
    UPPER,
    WORD,
    Span,
    looks_random,
    run_end,
    runs,
)
from hardwon.base.masking.names import is_about_ids, kind_of
from hardwon.base.masking.values import is_issued

_SHORTEST = 32
_LONGEST = 130  # Longer ones are data, such as a picture.
_BEFORE = 40
_NEAR = 400
_BETWEEN_WORDS = str.maketrans(dict.fromkeys("\"'`|,()[]{}=;\\", " "))
_SIGNS = "!#$%^&*@"


def find(text: str) -> list[Span]:
    spans, lower = _noise(text), text.lower()
    at = lower.find("pass")
    while at >= 0:
        before, end = text[max(at - _BEFORE, 0) : at], run_end(text, at, ALNUM)
        if kind_of(before[len(before.rstrip(WORD)) :] + text[at:end]) == "password":
            spans += _near_name(text, end)
        at = lower.find("pass", end)
    return spans


def _noise(text: str) -> list[Span]:
    spans = []
    has_certificate = "-----BEGIN " in text  # The lines of a private key are masked already.
    for start, end in runs(text, WORD + "+/", _SHORTEST):
        word, before = text[start:end], text[max(start - _BEFORE, 0) : start]
        if len(word) > _LONGEST or is_about_ids(before.rpartition("\n")[2] + " " + word[:7]):
            continue
        if has_certificate and before.endswith("\n"):
            continue
        digits = word.removeprefix("0x")
        if digits.strip(HEX):
            is_secret = _is_mixed(word) and before[-1:] != "." and is_issued(word)
        else:
            # Hashes look the same, but are mostly printed bare, and git's have 40 digits.
            is_given = before.endswith(('"', "'", "="))
            is_secret = is_given and len(digits) != 40 and looks_random(digits)
        if is_secret:
            spans.append((start, end, "credential"))
    return spans


def _near_name(text: str, name_end: int) -> list[Span]:
    """As in a table's column, a form that a test fills in, or a row that SQL inserts."""
    spans, at = [], name_end
    window = text[at : at + _NEAR].translate(_BETWEEN_WORDS)
    for word in window.split()[: -1 if len(window) == _NEAR else None]:
        at = text.index(word, at) + len(word)
        is_first_line = "\n" not in text[name_end:at]
        is_quoted = text[at - len(word) - 1] in "\"'`" and text[at : at + 1] in "\"'`\\"
        if _is_strong(word) or (is_first_line and is_quoted and _is_weak(word)):
            spans.append((at - len(word), at, "password"))
    return spans


def _is_mixed(word: str) -> bool:
    """A name in code has hardly a digit, and a path has a folder with a plain name."""
    is_path = any(len(part) > 3 and not part.strip(LOWER) for part in word.split("/"))
    has_cases = word.lower() != word != word.upper()
    return has_cases and sum(map(str.isdigit, word)) >= 2 and not is_path


def _is_strong(word: str) -> bool:
    """Made as forms ask: a capital, a small letter, a digit and a sign."""
    kinds = (UPPER, LOWER, DIGITS, _SIGNS)
    is_word = 8 <= len(word) <= 40 and word[0] in ALNUM and not word.strip(WORD + _SIGNS + "+~")
    return is_word and all(any(c in kind for c in word) for kind in kinds)


def _is_weak(word: str) -> bool:
    letters = word.rstrip(_SIGNS).rstrip(DIGITS)
    return (
        len(letters) >= 6 and letters.replace("-", "").isalpha() and len(word) - len(letters) >= 2
    )
