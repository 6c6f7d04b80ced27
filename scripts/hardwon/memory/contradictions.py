"""Rules that cannot both be kept, as far as their words show. No model reads them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from hardwon.actions.shell import Command, commands
from hardwon.memory.bans import as_action, banned_commands
from hardwon.memory.similarity import bare
from hardwon.wording import DO_NOT, FORBIDS, NEGATION, NO_LONGER, NOT, RATHER_THAN, WITHOUT

_SENTENCES = re.compile(r"(?<=[.;!?])\s+|\n")
_NO = re.compile(rf"{NEGATION}|{WITHOUT}|\b(?:wrong|bad)\b|\u274c", re.I)
_OPENS_WITH_NO = re.compile(
    rf"\W*(?:you |we |please )?(?:{FORBIDS}|{NO_LONGER}|stop(?= using))", re.I
)
_INSTEAD = re.compile(rf",? (?:and )?(?:{NOT}|{DO_NOT}|{RATHER_THAN}) | over (?=\S+ ?\S*$)", re.I)
_TELLS_TO = re.compile(r"\b(?:use|run|prefer|with|via)(?: only| just)?:? `([^`\n]{1,200})`", re.I)
# "It gives `a` instead of `b`" forbids nothing.
_ORDERS = re.compile(rf"\b(?:use|run|prefer|must)\b|{FORBIDS}", re.I)
_MANNER = {"always", "ever", "use", "using", "prefer", "must", "should", "do", "we", "please"}
# These say that a wish is new, and nothing of what it is.
_FROM_NOW = re.compile(
    r"^\W*(?:no|actually),|\bfrom now on\b,?"
    r"|\b(?<!for )(?<!right )(?:now|any ?more|instead)\b(?=\W*$)",
    re.I,
)
_FILLER = {"a", "an", "the", "this", "that", "you", "is", "are", "be", "it"}
_WORD = re.compile(r"-{0,2}\w+[+#]*")
_MOST_COMPARED = 20

Stance = tuple[tuple[str, ...], bool]


def contradictions(rules: Sequence[tuple[str, str]]) -> dict[int, int]:
    """`rules` are (path, text). For each that contradicts another, that one's position."""
    found: dict[int, int] = {}
    for first, second in contradicting_pairs(rules):
        found.setdefault(first, second)
        found.setdefault(second, first)
    return found


def contradict(first: str, second: str) -> bool:
    return bool(contradicting_pairs([("", first), ("", second)]))


def reverses(new: str, old: str) -> bool:
    """Whether `new` contradicts `old` in words of `old` alone, so that it is no exception to it."""
    return _subject(new) <= _subject(old) and contradict(new, old)


def turned(old: str, sentence: str) -> str:
    """`old` with `sentence` in place of the one that it reverses, or nothing if there is none.

    Other sentences about the same things go too, and the rest stay.
    """
    parts = [part for part in sentences(old) if part]
    first = next((part for part in parts if reverses(sentence, part)), None)
    if first is None or not all(part in old for part in parts):
        return ""
    for part in parts:
        if part != first and _subject(sentence) & _subject(part) & _subject(first):
            old = re.sub(rf"(?m)(?:^\s*(?:[-*+]|\d+[.)]) +)?{re.escape(part)}\s*", "", old)
    return old.replace(first, _as_of_today(sentence), 1).strip()


def _as_of_today(sentence: str) -> str:
    """ "From now on use npm" as "Use npm."."""
    text = re.sub(r"\s+(?=[.,;!]|$)", "", " ".join(_FROM_NOW.sub("", sentence).split()))
    first, _, _ = text.partition(" ")
    return (text[0].upper() + text[1:] if first.isalpha() else text).rstrip(".;!") + "."


def contradicting_pairs(rules: Sequence[tuple[str, str]]) -> list[tuple[int, int]]:
    """Their positions, the earlier one first."""
    holders: dict[Stance, list[int]] = {}
    told: dict[str, list[tuple[int, Command]]] = {}
    stances = [set(_stances(text)) for _, text in rules]
    choices = [list(_choices(text)) for _, text in rules]
    choosers: dict[str, list[tuple[int, set[str], set[str]]]] = {}
    for position, own in enumerate(choices):
        for wanted, unwanted in own:
            choosers.setdefault(min(unwanted), []).append((position, wanted, unwanted))
    for position, (_, text) in enumerate(rules):
        for stance in stances[position]:
            holders.setdefault(stance, []).append(position)
        for command in _prescribed(text):
            told.setdefault(command.words[0], []).append((position, command))

    found: dict[tuple[int, int], None] = {}
    for position, (path, text) in enumerate(rules):
        others = [
            n
            for key, wanted in stances[position]
            for n in holders.get((key, not wanted), [])[:_MOST_COMPARED]
        ]
        # "A for this, never B" and "B for this, never A".
        others += [
            other
            for wanted, unwanted in choices[position]
            for word in wanted
            for other, theirs, not_theirs in choosers.get(word, [])[:_MOST_COMPARED]
            if not_theirs <= wanted and unwanted <= theirs
            if _is_one_case(wanted - not_theirs, theirs - unwanted)
        ]
        orders = (sentence for sentence in sentences(text) if _ORDERS.search(sentence))
        for banned in (
            command for sentence in orders for command in banned_commands(text, sentence)
        ):
            near = told.get(banned.has[0], [])[:_MOST_COMPARED]
            others += [other for other, command in near if banned(as_action(command))]
        for other in sorted(others):
            if other != position and _meet(path, rules[other][0]):
                found[min(position, other), max(position, other)] = None
    return list(found)


def _stances(text: str) -> Iterator[Stance]:
    """What each sentence is for and against. Only the very same words count as the same thing."""
    for sentence in sentences(text):
        sentence = _FROM_NOW.sub("", sentence).strip()
        if opening := _OPENS_WITH_NO.match(sentence):
            parts = [(sentence[opening.end() :], False)]
        else:
            parts = list(zip(_INSTEAD.split(sentence, 1), (True, False), strict=False))
        for part, wanted in parts:
            key = _key(part)
            is_said = len(key) > 1 or _MANNER & {*sentence.lower().split()[:2]}
            if key and is_said and not _NO.search(part):
                yield key, wanted


def _choices(text: str) -> Iterator[tuple[set[str], set[str]]]:
    """The words for what a sentence wants, and for what it does not want in its place."""
    for sentence in sentences(text):
        wanted, *unwanted = _INSTEAD.split(_FROM_NOW.sub("", sentence), 1)
        if unwanted and _key(unwanted[0]) and not _NO.search(wanted):
            yield set(_key(wanted)), set(_key(unwanted[0]))


def _is_one_case(first: set[str], second: set[str]) -> bool:
    """ "In docs" and "in tests" are two."""
    return first <= second or second <= first


def _key(part: str) -> tuple[str, ...]:
    """ "To main" is not "from main", and C++ is not C."""
    found = (word for word in _WORD.findall(part.lower()) if word not in _MANNER | _FILLER)
    return tuple(word.removesuffix("s") for word in found)


def _subject(text: str) -> set[str]:
    """Its words, without those that only say whether it is wanted."""
    plain = (_FROM_NOW.sub("", sentence).strip() for sentence in sentences(text))
    return {word for s in plain for word in _key(_INSTEAD.sub(" ", _OPENS_WITH_NO.sub(" ", s)))}


def _prescribed(text: str) -> Iterator[Command]:
    for sentence in sentences(text):
        for match in _TELLS_TO.finditer(sentence):
            if not _NO.search(sentence[: match.start()]):
                yield from commands(match[1])


def sentences(text: str) -> list[str]:
    prose = " ".join(text.replace("**", "").split("```")[::2])
    return [sentence.strip()[:500] for sentence in _SENTENCES.split(bare(prose))]


def _meet(first: str, second: str) -> bool:
    """The instructions of two folders side by side are each for their own."""
    a, b = (PurePosixPath(path) for path in (first, second))
    are_nested = all(
        p.name.lower().startswith("claude.") and p.parts[0] not in ("/", ".claude") for p in (a, b)
    )
    return not are_nested or a.is_relative_to(b.parent) or b.is_relative_to(a.parent)
