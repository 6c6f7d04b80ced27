"""Putting together what patterns, wording and the reader make of the user's messages."""

from collections import Counter
from collections.abc import Iterator

from hardwon.mistakes import noise
from hardwon.mistakes.answers import Answers, Lesson
from hardwon.mistakes.messages import Message, terms_of
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.requests import named_by, repeated_requests
from hardwon.store.text import one_line

# These rest on nothing but what the user said.
_STATED = ("rejection", "correction", "disputed", "note")


def with_stated(found: list[Mistake], messages: list[Message], answers: Answers) -> list[Mistake]:
    """`found` is what each session shows by itself. The reader's word replaces any guess."""
    guesses = {mistake.message: mistake for mistake in found if mistake.message}
    times = Counter(guess.id for guess in guesses.values())
    # A correction that names its call, or that recurs already, needs no grouping by wording.
    settled = {r for r, g in guesses.items() if not g.noise and (g.call or times[g.id] > 1)}
    unread = [m for m in messages if m.ref not in answers.read and m.ref not in settled]
    stated = repeated_requests(unread)
    by_ref = {message.ref: message for message in messages}
    for lesson in answers.lessons.values():
        stated += _occurrences(lesson, by_ref, guesses)

    replaced = set()
    for number, mistake in enumerate(stated):
        if (guess := guesses.get(mistake.message)) and guess.kind in _STATED:
            stated[number] = _merged(guess, mistake)
            replaced.add(id(guess))
    for ref in guesses.keys() & answers.read:
        if guesses[ref].kind in _STATED and guesses[ref].kind != "note":
            guesses[ref].noise = guesses[ref].noise or noise.NO_LESSON
    return [mistake for mistake in found if id(mistake) not in replaced] + stated


def sentence(lesson: Lesson) -> str:
    return lesson.rule or one_line(next(iter(lesson.quotes.values()), ""))


def _occurrences(
    lesson: Lesson, messages: dict[str, Message], guesses: dict[str, Mistake]
) -> Iterator[Mistake]:
    own = [messages[ref] for ref in lesson.quotes if ref in messages]
    # The user told the agent how to get past a failure, which is listed with their words already.
    if all(m.ref in guesses and guesses[m.ref].kind not in _STATED for m in own):
        return
    followed = Counter(action for message in own for action in message.actions)
    for message in own:
        said = lesson.quotes[message.ref]
        terms = set(terms_of(said))
        # What the agent did next is the cure if the user named it, or it was done most times.
        cures = (
            call
            for action, call in sorted(message.actions.items(), key=lambda a: -followed[a[0]])
            if terms & named_by(action) or followed[action] > max(len(own) / 2, 2)
        )
        yield message.mistake(
            lesson.kind,
            lesson.id,
            sentence(lesson),
            user_said=said,
            fix=next(cures, ""),
            scope=lesson.scope,
        )


def _merged(guess: Mistake, stated: Mistake) -> Mistake:
    """The lesson's identity, with what code knows of the call that was meant."""
    if guess.noise:
        return stated
    kind = guess.kind if guess.kind in ("note", "rejection") else stated.kind
    kept = {"id": stated.id, "signature": stated.signature, "scope": stated.scope, "kind": kind}
    fix = guess.fix if guess.change else guess.fix or stated.fix
    return guess.model_copy(update=kept | {"fix": fix})
