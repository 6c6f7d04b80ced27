"""Putting together what patterns, wording and the reader make of the user's messages."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from hardwon.mistakes import noise
from hardwon.mistakes.cure import Cure
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.reader_answers import Lesson, ReaderAnswers
from hardwon.mistakes.repeated_requests import named_by, repeated_requests
from hardwon.mistakes.user_messages import Message, terms_of
from hardwon.text import one_line

# These rest on nothing but what the user said.
_STATED = ("rejection", "correction", "disputed", "note")


def with_stated(
    found: list[Mistake], messages: list[Message], answers: ReaderAnswers
) -> list[Mistake]:
    """`found` is what each session shows by itself. The reader's word replaces any guess."""
    guesses = {mistake.message: mistake for mistake in found if mistake.message}
    times = Counter(guess.id for guess in guesses.values())
    # A correction that names its call, or that recurs already, needs no grouping by wording.
    settled = {r for r, g in guesses.items() if not g.noise and (g.call or times[g.id] > 1)}
    by_ref = {message.ref: message for message in messages}
    taught = [m for lesson in answers.lessons.values() for m in _occurrences(lesson, by_ref)]
    stated = [mistake for mistake in taught if mistake.message in answers.decided]
    if not answers.decided.issuperset(by_ref.keys() - settled):
        requests = repeated_requests([m for m in messages if m.ref not in settled])
        stated += _unread(requests, stated, answers.decided)
    # A small model only adds what code has not placed, and only if it finds that more than once.
    placed = settled | answers.decided | {mistake.message for mistake in stated}
    added = [mistake for mistake in taught if mistake.message not in placed]
    sessions = Counter(id for id, _ in {(mistake.id, mistake.session) for mistake in added})
    stated += [mistake for mistake in added if sessions[mistake.id] > 1]

    meant: dict[str, Mistake] = {}  # A message may teach two lessons, and the guess is of one.
    for mistake in stated:
        if (guess := guesses.get(mistake.message)) and _is_about(mistake, guess):
            meant.setdefault(mistake.message, mistake)
    # The user told the agent how to get past a failure, which is listed with their words already.
    new = {
        m.id
        for m in stated
        if meant.get(m.message) is not m or guesses[m.message].kind in _STATED or not m.scope
    }
    stated, replaced = [mistake for mistake in stated if mistake.id in new], set()
    for number, mistake in enumerate(stated):
        if meant.get(mistake.message) is mistake and guesses[mistake.message].kind in _STATED:
            stated[number] = _merged(guesses[mistake.message], mistake)
            replaced.add(id(guesses[mistake.message]))
    for ref in guesses.keys() & answers.decided:
        if guesses[ref].kind in _STATED and guesses[ref].kind != "note":
            guesses[ref].noise = guesses[ref].noise or noise.NO_LESSON
    until = outdated_until(answers, messages)
    for mistake in stated:
        if mistake.message in by_ref and by_ref[mistake.message].at < until.get(mistake.id, 0):
            mistake.noise = noise.OUTDATED
    return [mistake for mistake in found if id(mistake) not in replaced] + stated


def last_said(answers: ReaderAnswers, messages: list[Message]) -> dict[str, Message]:
    """By a lesson's id, the newest message that teaches it."""
    by_ref = {message.ref: message for message in messages}
    said = {
        id: [by_ref[r] for r in one.quotes if r in by_ref and r not in one.exceptions]
        for id, one in answers.lessons.items()
    }
    return {id: max(own, key=lambda message: message.at) for id, own in said.items() if own}


def outdated_until(answers: ReaderAnswers, messages: list[Message]) -> dict[str, float]:
    """By a lesson's id, the last time that the user wanted the opposite."""
    last = last_said(answers, messages)
    return {
        id: max(last[other].at for other in last.keys() & others)
        for id, others in answers.opposites().items()
        if last.keys() & others
    }


def sentence(lesson: Lesson) -> str:
    return lesson.rule or one_line(next(iter(lesson.quotes.values()), ""))


def _unread(requests: list[Mistake], taught: list[Mistake], read: set[str]) -> Iterator[Mistake]:
    """Until it is read, a message counts as the reader counted most with the same wording."""
    lessons = {mistake.message: mistake for mistake in reversed(taught)}
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for request in requests:
        if request.message in read:
            lesson = lessons.get(request.message)
            votes[request.id][lesson.id if lesson else ""] += 1
    by_id = {mistake.id: mistake for mistake in taught}
    for request in (request for request in requests if request.message not in read):
        if request.id not in votes:
            yield request
        elif lesson := by_id.get(votes[request.id].most_common(1)[0][0]):
            same = lesson.model_dump(include={"id", "signature", "kind", "scope"})
            yield request.model_copy(update=same)


def _is_about(stated: Mistake, guess: Mistake) -> bool:
    """If the message names the call that was guessed, the quotation has to name it too."""
    named = set(terms_of(f"{guess.failed} {guess.cure.call}")).intersection(
        terms_of(guess.user_said)
    )
    return not (named and named.isdisjoint(terms_of(stated.user_said)))


def _occurrences(lesson: Lesson, messages: dict[str, Message]) -> Iterator[Mistake]:
    own = [messages[ref] for ref in lesson.quotes if ref in messages]
    followed = Counter(activity for message in own for activity in message.activities)
    for message in own:
        said = lesson.quotes[message.ref]
        terms = set(terms_of(said))
        # What the agent did next is the cure if the user named it, or it was done most times.
        cures = (
            call
            for activity, call in sorted(message.activities.items(), key=lambda a: -followed[a[0]])
            if terms & named_by(activity) or followed[activity] > max(len(own) / 2, 2)
        )
        yield message.mistake(
            lesson.kind,
            lesson.id,
            sentence(lesson),
            user_said=said,
            cure=Cure(next(cures, "")),
            scope=lesson.scope,
            said_as=lesson.said_as.get(message.ref, ""),
            noise=noise.NO_LESSON if message.ref in lesson.exceptions else "",
        )


def _merged(guess: Mistake, stated: Mistake) -> Mistake:
    """The lesson's identity, with what code knows of the call that was meant."""
    if guess.noise:
        return stated
    kind = guess.kind if guess.kind in ("note", "rejection") else stated.kind
    kept = stated.model_dump(include={"id", "signature", "scope", "said_as", "noise"})
    cure = guess.cure or stated.cure
    # Code quotes how a message begins, and the wish may come after that.
    said = guess.user_said if stated.user_said in guess.user_said else stated.user_said
    return guess.model_copy(update=kept | {"kind": kind, "cure": cure, "user_said": said})
