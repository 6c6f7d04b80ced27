"""Finding a model's quotation in what the user said. Models mend typos, quotes and commas."""

import re
from difflib import SequenceMatcher

from hardwon.mistakes.user_messages import terms_of

_ALIKE = 0.85
_SLACK = 8  # Characters by which the quotation may be shorter than what it quotes, at each end.
_PHRASE = 10  # Characters. "Don't do that" has no term, and says something all the same.


def as_said(quoted: str, message: str) -> str:
    """The whole words of `message` that were quoted, in its spelling. Empty if there are none."""
    wanted, text = _plain(quoted).strip(), _plain(message)
    if not wanted:
        return message if quoted.strip() == message.strip() else ""
    exact = [match.span() for match in re.finditer(re.escape(wanted), text)]
    for start, end in exact or [_nearest(wanted, text)]:
        while _is_inside_a_word(text, start):
            start -= 1
        while _is_inside_a_word(text, end):
            end += 1
        ours, theirs = (part.replace(" ", "") for part in (text[start:end], wanted))
        if SequenceMatcher(None, ours, theirs, autojunk=False).ratio() < _ALIKE:
            continue
        # With the marks at its ends, if they were quoted too.
        found = re.search(re.escape(quoted.strip()), message, re.IGNORECASE) if exact else None
        words = found[0] if found and len(found[0]) > end - start else message[start:end].strip()
        if says_something(words) or 2 * len(words) >= len(message):
            return words
    return ""


def says_something(words: str) -> bool:
    return len(words) >= _PHRASE or bool(terms_of(words))


def _plain(text: str) -> str:
    """In lower case, with spaces for all marks, and each character in its place."""
    return "".join(c.lower()[0] if c.isalnum() else " " for c in text)


def _nearest(wanted: str, text: str) -> tuple[int, int]:
    """The stretch that matches, round the longest run that the two share."""
    run = SequenceMatcher(None, wanted, text, autojunk=False).find_longest_match()
    slack = _SLACK + len(wanted) // 10
    start = max(run.b - run.a - slack, 0)
    around = text[start : run.b - run.a + len(wanted) + slack]
    runs = SequenceMatcher(None, wanted, around, autojunk=False).get_matching_blocks()
    if not (shared := [one for one in runs if around[one.b : one.b + one.size].strip()]):
        return 0, 0
    first, last = (around[one.b : one.b + one.size] for one in (shared[0], shared[-1]))
    return (
        start + shared[0].b + len(first) - len(first.lstrip()),
        start + shared[-1].b + len(last.rstrip()),
    )


def _is_inside_a_word(text: str, at: int) -> bool:
    """A script with no capitals may have no spaces, so there a quotation may end anywhere."""
    pair = text[at - 1 : at + 1] if at else ""
    return len(pair) == 2 and all(c.isdigit() or c != c.upper() for c in pair)
