"""Rules that cannot both be kept, as far as their words show. No model reads them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from hardwon.base.shell import Command, commands
from hardwon.memory.similarity import bare, telling_words
from hardwon.upkeep.bans import banned_commands, breaks

_SENTENCES = re.compile(r"(?<=[.;!?])\s+|\n")
_NO = re.compile(r"\b(?:never|not|no|avoid\w*|without|wrong|bad)\b|n['\u2019]t\b|\u274c", re.I)
_OPENS_WITH_NO = re.compile(
    r"\W*(?:you |we )?(?:never|(?:do|must|should) ?n[o'\u2019]t|avoid)\b", re.I
)
_INSTEAD = re.compile(
    r",? (?:and )?(?:not|never|instead of|rather than) | over (?=\S+ ?\S*$)", re.I
)
_TELLS_TO = re.compile(r"\b(?:use|run|prefer|with|via)(?: only| just)?:? `([^`\n]{1,200})`", re.I)
# "It gives `a` instead of `b`" forbids nothing.
_ORDERS = re.compile(r"\b(?:use|run|prefer|never|do not|don.t|must|avoid)\b", re.I)
_MANNER = {"always", "ever", "use", "using", "prefer", "must", "should", "do", "we", "please"}
_MOST_COMPARED = 20

Stance = tuple[tuple[str, ...], bool]


def contradictions(rules: Sequence[tuple[str, str]]) -> dict[int, int]:
    """`rules` are (path, text). For each that contradicts another, that one's position."""
    holders: dict[Stance, list[int]] = {}
    told: dict[str, list[tuple[int, Command]]] = {}
    stances = [set(_stances(text)) for _, text in rules]
    for position, (_, text) in enumerate(rules):
        for stance in stances[position]:
            holders.setdefault(stance, []).append(position)
        for command in _prescribed(text):
            told.setdefault(command.words[0], []).append((position, command))

    found: dict[int, int] = {}
    for position, (path, text) in enumerate(rules):
        others = [
            n
            for key, wanted in stances[position]
            for n in holders.get((key, not wanted), [])[:_MOST_COMPARED]
        ]
        orders = (sentence for sentence in _sentences(text) if _ORDERS.search(sentence))
        for banned in (command for sentence in orders for command in banned_commands(sentence)):
            near = told.get(banned.words[0], [])[:_MOST_COMPARED]
            others += [other for other, command in near if breaks(command, banned, text)]
        for other in sorted(others):
            if other != position and _meet(path, rules[other][0]):
                found.setdefault(position, other)
                found.setdefault(other, position)
    return found


def _stances(text: str) -> Iterator[Stance]:
    """What each sentence is for and against. Only the very same words count as the same thing."""
    for sentence in _sentences(text):
        if opening := _OPENS_WITH_NO.match(sentence):
            parts = [(sentence[opening.end() :], False)]
        else:
            parts = list(zip(_INSTEAD.split(sentence, 1), (True, False), strict=False))
        for part, wanted in parts:
            key = tuple(w.removesuffix("s") for w in telling_words(part) if w not in _MANNER)
            is_said = len(key) > 1 or _MANNER & {*sentence.lower().split()[:2]}
            if key and is_said and not _NO.search(part):
                yield key, wanted


def _prescribed(text: str) -> Iterator[Command]:
    for sentence in _sentences(text):
        for match in _TELLS_TO.finditer(sentence):
            if not _NO.search(sentence[: match.start()]):
                yield from commands(match[1])


def _sentences(text: str) -> list[str]:
    prose = " ".join(text.replace("**", "").split("```")[::2])
    return [sentence.strip()[:500] for sentence in _SENTENCES.split(bare(prose))]


def _meet(first: str, second: str) -> bool:
    """The instructions of two folders side by side are each for their own."""
    a, b = (PurePosixPath(path) for path in (first, second))
    are_nested = all(
        p.name.lower().startswith("claude.") and p.parts[0] not in ("/", ".claude") for p in (a, b)
    )
    return not are_nested or a.is_relative_to(b.parent) or b.is_relative_to(a.parent)
