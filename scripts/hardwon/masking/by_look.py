"""Secrets that no name comes directly before: long noise, and what looks like a password."""

from __future__ import annotations

from hardwon.masking.by_shape import (
    ALNUM,
    DIGITS,
    HEX,
    LOWER,
    MARK,
    UPPER,
    WORD,
    Span,
    looks_random,
    run_end,
    runs,
)
from hardwon.masking.names import is_about_ids, kind_of
from hardwon.masking.values import is_issued

_SHORTEST = 32
_LONGEST = 130  # Longer ones are data, such as a picture.
_BEFORE = 40
_NEAR = 400
_BETWEEN_WORDS = str.maketrans(dict.fromkeys("\"'`|,()[]{}=;\\", " "))
_SIGNS = "!#$%^&*@"
_LITERAL = WORD + _SIGNS + "+~=()"
_SHAPE = bytes(
    ord("a" if c in ALNUM else "!" if c in _SIGNS else " ") for c in map(chr, range(256))
)


def find(text: str) -> list[Span]:
    spans, lower = _noise(text) + _in_quotes(text), text.lower()
    at = lower.find("pass")
    while at >= 0:
        before, end = text[max(at - _BEFORE, 0) : at], run_end(text, at, ALNUM)
        name = before[len(before.rstrip(WORD)) :] + text[at:end]
        if name != "pass" and not before.endswith(MARK) and kind_of(name) == "password":
            spans += _near_name(text, end)
        at = lower.find("pass", end)
    return spans


def _noise(text: str) -> list[Span]:
    spans = []
    has_certificate = "-----BEGIN " in text  # The lines of a private key are masked already.
    for start, end in runs(text, WORD + "+/", _SHORTEST):
        word, before = text[start:end], text[max(start - _BEFORE, 0) : start]
        # A field that is one such word is an id, by which other records refer to something.
        if len(word) > _LONGEST or word == text:
            continue
        if has_certificate and before.endswith("\n"):
            continue
        digits = word.removeprefix("0x")
        if digits.strip(HEX):
            is_file = text[end : end + 1] == "." and text[end + 1 : end + 2].isalpha()
            is_part = is_file or before.endswith(".")
            is_secret = not is_part and _is_mixed(word) and is_issued(word)
        else:
            # Hashes look the same, but are mostly printed bare, and git's have 40 digits.
            is_labelled = before[-1:].isspace() and before.rstrip().endswith(":")
            is_given = is_labelled or before.endswith(('"', "'", "="))
            is_secret = is_given and len(digits) != 40 and looks_random(digits)
        label = before.rstrip().rpartition("\n")[2]
        if is_secret and not is_about_ids(f"{label} {word[:7]}"):
            spans.append((start, end, "credential"))
    return spans


def _in_quotes(text: str) -> list[Span]:
    """Only those with a sign after a letter or digit are looked at, which few are."""
    spans, shape = [], text.encode().translate(_SHAPE)
    at = shape.find(b"a!")
    while at >= 0:
        before, after = text[max(at - _LONGEST, 0) : at], text[at : at + _LONGEST]
        start, end = (
            at - len(before) + len(before.rstrip(_LITERAL)),
            at + len(after) - len(after.lstrip(_LITERAL)),
        )
        word = text[start:end]
        is_generated = len(word) >= _SHORTEST and looks_random(word)
        if start and _is_quoted(text, start, end) and (is_generated or _is_strong(word, _SIGNS)):
            spans.append((start, end, "password"))
        at = shape.find(b"a!", end)
    return spans


def _near_name(text: str, name_end: int) -> list[Span]:
    """As in a table's column, a form that a test fills in, or a row that SQL inserts."""
    spans, end = [], name_end
    window = text[end : end + _NEAR].translate(_BETWEEN_WORDS)
    for word in window.split()[: -1 if len(window) == _NEAR else None]:
        start = text.index(word, end)
        end = start + len(word)
        if len(word) < 8:
            continue
        if _is_quoted(text, start, end):
            is_first_line = "\n" not in text[name_end:start]
            is_secret = _is_strong(word, _SIGNS + "-") or (is_first_line and _is_weak(word))
        else:
            is_secret = _is_strong(word, _SIGNS) or (len(word) == 32 and not word.strip(HEX))
        if is_secret:
            spans.append((start, end, "password"))
    return spans


def _is_quoted(text: str, start: int, end: int) -> bool:
    return text[start - 1] in "\"'`" and text.startswith((text[start - 1], "\\"), end)


def _is_mixed(word: str) -> bool:
    """A name in code has hardly a digit, and a path has a folder with a plain name."""
    if sum(map(str.isdigit, word)) < 2:
        return False
    has_folder = any(len(part) > 3 and not part.strip(LOWER) for part in word.split("/"))
    has_cases = word.lower() != word != word.upper()
    is_path = has_folder or (word[0] == "/" and word.count("/") > 1)
    return (has_cases or word.isalnum()) and not is_path


def _is_strong(word: str, signs: str) -> bool:
    """Made as forms ask: a capital, a small letter, a digit and a sign."""
    kinds = (UPPER, LOWER, DIGITS, signs)
    is_word = 8 <= len(word) <= 40 and word[0] in ALNUM and not word.strip(WORD + _SIGNS + "+~")
    is_version = word.partition("@")[2].isdigit() and len(word) < 10  # As in `React@18`.
    return is_word and not is_version and all(any(c in kind for c in word) for kind in kinds)


def _is_weak(word: str) -> bool:
    letters = word.rstrip(_SIGNS).rstrip(DIGITS)
    return (
        len(letters) >= 6 and letters.replace("-", "").isalpha() and len(word) - len(letters) >= 2
    )
