"""Routines: steps that the user starts when they choose. They are nobody's mistake."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

from hardwon.mistakes.cure import Cure
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.occasions import mark_resent
from hardwon.mistakes.reader_answers import ReaderAnswers
from hardwon.mistakes.repeated_requests import LATEST
from hardwon.mistakes.repeated_steps import Asked, repeated_steps
from hardwon.mistakes.user_lessons import sentence
from hardwon.mistakes.user_messages import Message, terms_of
from hardwon.text import one_line

_QUOTED = 300
_STEPS_SHOWN = 6


def routines(messages: list[Message], answers: ReaderAnswers) -> list[Mistake]:
    """One for each message that asks for one. `messages` are oldest first."""
    by_ref = {message.ref: message for message in messages}
    asked = {id: dict(routine.quotes) for id, routine in answers.routines.items()}
    read_as = {ref: id for id, own in asked.items() for ref in own}
    taught = {ref for lesson in answers.lessons.values() for ref in lesson.quotes}
    for key, found in repeated_steps(messages[-LATEST:]).items():
        # The reader may have seen only some of them, or have read them before it knew of routines.
        votes = Counter(read_as[ref] for ref in found if ref in read_as)
        unread = {ref: words for ref, words in found.items() if ref not in answers.sorted_whole}
        if votes:
            asked[votes.most_common(1)[0][0]] |= unread
        elif 2 * len(unread.keys() - taught) > len(found):
            asked[mistake_id("routine", key)] = found
    made: list[Mistake] = []
    for id, own in asked.items():
        if own := {ref: words for ref, words in own.items() if ref in by_ref}:
            name = sentence(answers.routines[id]) if id in answers.routines else _plainest(own)
            made += _occurrences(id, name, own, by_ref)
    mark_resent(made, messages)
    return sorted(made, key=lambda one: (one.at, one.session))


def without_routines(mistakes: list[Mistake], routines: list[Mistake]) -> list[Mistake]:
    """Without the requests that only their wording made look like something left out."""
    placed = {one.message for one in routines}
    requests: dict[str, list[bool]] = defaultdict(list)
    for mistake in mistakes:
        if mistake.kind == "request" and not mistake.scope:
            requests[mistake.id].append(mistake.message in placed)
    ids = {id for id, own in requests.items() if 2 * sum(own) >= len(own)}
    return [mistake for mistake in mistakes if mistake.id not in ids]


def _plainest(asked: Asked) -> str:
    """The words that have most in common with the others, and least besides."""
    terms = {words: terms_of(words) for words in asked.values()}
    times = Counter(chain.from_iterable(terms[words] for words in asked.values()))

    def fit(words: str) -> float:
        return sum(times[term] - 1 for term in terms[words]) / (len(terms[words]) + 4)

    return f'you keep typing: "{one_line(max(terms, key=fit), 120)}"'


def _occurrences(id: str, name: str, asked: Asked, by_ref: dict[str, Message]) -> Iterator[Mistake]:
    places: dict[str, list[int]] = defaultdict(list)
    for ref in asked:
        for place, step in enumerate(by_ref[ref].steps):
            places[step].append(place)
    usual = [step for step, own in places.items() if len(own) >= max(2, len(asked) / 3)]
    usual.sort(key=lambda step: sum(places[step]) / len(places[step]))
    cure = Cure(", ".join(usual[:_STEPS_SHOWN]))
    for ref, words in asked.items():
        said = one_line(words, _QUOTED)
        yield by_ref[ref].mistake("request", id, name, user_said=said, cure=cure, routine=True)
