"""The reader: a model sorts what the user said into lessons and routines, in any language."""

import functools
import time
from collections.abc import Collection, Iterator, Mapping
from datetime import date
from itertools import islice
from pathlib import Path
from types import MappingProxyType

from hardwon.errors import Refused, UnusableReply
from hardwon.mistakes.reader_answers import Batch, Lesson, ReaderAnswers
from hardwon.mistakes.reader_reply import (
    GivenRule,
    ReaderReply,
    lesson_from,
    misread_by,
    routine_from,
)
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.mistakes.user_lessons import last_said, outdated_until, sentence
from hardwon.mistakes.user_messages import Said, said_in, terms_of
from hardwon.model.ask import Answer, Form, Question, ask
from hardwon.model.profile import profile
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.model.set_aside import SetAside
from hardwon.store.project import Project
from hardwon.text import one_line, shorten, whole_sentences
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import acts
from hardwon.traces.episodes import read_episodes
from hardwon.traces.events import Call
from hardwon.traces.excerpts import reply_excerpt
from hardwon.traces.sendable import Sendable
from hardwon.wording import without_fences

READER_USD = 0.10
_KNOWN_CHARACTERS = 50_000
_KNOWN_ROUTINES = 40
_SAME_RULE = 0.5  # Of the terms of two sentences.
_BATCH_CHARACTERS = 60_000
_REPLY_CHARACTERS = 400
_RECENT_SECONDS = 2 * 86_400
_CONTEXT = "lessons and rules"
_AGAIN = (
    "An earlier answer about these messages failed its check. Copy each quotation from its "
    "message, in whole words. Give a `rule` unless it is `known`, and only numbers that are listed."
)
_MISREAD = UnusableReply("The reader misquoted, or named a lesson or a rule that there is not.")
_SMALL_FORM: Form = {
    "lessons": {"maxItems": 1},
    "quotes": {"minItems": 1, "maxItems": 1},
    "message": {"enum": [1]},
    "words": {"maxLength": 200},
    "rule": {"maxLength": 160},
    "kind": {},
    "scope": {},
}


def unread_batches(
    runner: Runner, project: Sendable, survey: Survey, put_off: Collection[str] = ()
) -> Iterator[list[Said]]:
    """What the reader has not read, the newest batch first, and each in the order it was said.

    A small model takes any task for a lesson, so it gets none.
    """
    read, settings = ReaderAnswers(project).read, runner.home.settings()
    traits = profile(runner.home, "reader")

    @functools.lru_cache(maxsize=32)
    def said(session: str) -> dict[str, Said]:
        return {one.ref: one for one in said_in(read_episodes(project, session))}

    unread = (
        one._replace(text=_shown(one.text, traits.message_characters))
        for message in reversed(survey.messages)
        if message.ref not in read
        and message.ref not in put_off
        and not (traits.wording_only and message.opens)
        and (settings.learn_from_headless or not survey.sessions[message.session].headless)
        and (one := said(message.session).get(message.ref))
    )
    batch: list[Said] = []
    for one in unread:
        batch.insert(0, one)
        is_long = sum(len(said.text) for said in batch) >= _BATCH_CHARACTERS
        if is_long or len(batch) == traits.messages_a_batch:
            yield batch
            batch = []
    if batch:
        yield batch


def read_batch(
    runner: Runner,
    project: Sendable,
    batch: list[Said],
    reply_cache: Path,
    rules: Mapping[str, GivenRule] = MappingProxyType({}),
) -> int:
    """Returns how many were read. The others are put aside. `rules` are those in force, by key."""
    aside = SetAside(runner.home, project)

    def read(part: list[Said], advice: str = "") -> int:
        try:
            misread = _read(runner, project, part, reply_cache, rules, advice)
        except Refused as error:
            if half := len(part) // 2:  # Until the message that was refused stands alone.
                return read(part[:half], advice) + read(part[half:], advice)
            aside.add("reader", "message", [part[0].ref], error)
            return 0
        except UnusableReply as error:
            aside.add("reader", "message", [said.ref for said in part], error)
            raise
        if misread and advice:
            aside.add("reader", "message", [said.ref for said in misread], _MISREAD)
        again = read(misread, _AGAIN) if misread and not advice else 0
        return len(part) - len(misread) + again

    return read(batch)


def _read(
    runner: Runner,
    project: Sendable,
    batch: list[Said],
    reply_cache: Path,
    rules: Mapping[str, GivenRule],
    advice: str,
) -> list[Said]:
    """The answer is stored at once, so a kill loses none. Returns those that it got wrong."""
    answers, small = ReaderAnswers(project), profile(runner.home, "reader").wording_only
    aside = SetAside(runner.home, project)
    lessons = [lesson for lesson in answers.lessons.values() if lesson.quotes]
    commonest = sorted(lessons, key=lambda known: len(known.quotes))[::-1]
    # A small model files everything under a lesson that it is shown, so code groups its sentences.
    bare = small or _CONTEXT in aside.now()
    known = [] if bare else _that_fit(_current(project, answers, commonest), batch)
    routines = [] if bare else _known_routines(answers)
    numbered = {} if bare else {f"R{number}": key for number, key in enumerate(rules, 1)}
    keys = numbered | {str(number): lesson.id for number, lesson in enumerate(known, 1)}
    sessions = list(dict.fromkeys(said.about.session for said in batch))
    described = (
        _describe(number, sessions.index(said.about.session) + 1, said)
        for number, said in enumerate(batch, 1)
    )
    given = {number: rules[key] for number, key in numbered.items()}
    context = sections(
        data("Known lessons", "\n".join(_listed(project, known, batch))),
        data("Known routines", "\n".join(f"{n}. {sentence(r)}" for n, r in enumerate(routines, 1))),
        data("Rules in force", "\n".join(f"{n}. {rule.text}" for n, rule in given.items())),
    )

    def ask_about(messages: str) -> Answer[ReaderReply]:
        prompt, form = sections(context, messages), _SMALL_FORM if small else None
        question = Question(
            "reader", instructions(__file__), prompt, ReaderReply, READER_USD, form=form
        )
        return ask(runner, question, reply_cache=reply_cache)

    try:
        reply = ask_about(sections(data("Messages, oldest first", "\n\n".join(described)), advice))
    except Refused:
        try:  # If it refuses what comes with every message, no message is to blame.
            if context:
                ask_about("There is no new message.")
        except Refused as error:
            aside.add("reader", "list of lessons and rules", [_CONTEXT], error)
            return _read(runner, project, batch, reply_cache, rules, advice)
        raise
    lessons = [
        one for t in reply.value.lessons if (one := lesson_from(t, batch, known, keys, given))
    ]
    lessons = [_filed(lesson, commonest) for lesson in lessons] if bare else lessons
    taught = {ref for lesson in lessons for ref in lesson.quotes}
    wrong = {ref for t in reply.value.lessons for ref in misread_by(t, batch, known, keys, taught)}
    refs = [said.ref for said in batch if said.ref not in wrong]
    done = Batch(at=time.time(), model=reply.model, small=small, read=refs, lessons=lessons)
    if not bare:
        started = (routine_from(one, batch, routines) for one in reply.value.routines)
        done.routines = list(filter(None, started))
    answers.add(done)
    return [said for said in batch if said.ref in wrong]


def _known_routines(answers: ReaderAnswers) -> list[Lesson]:
    """The commonest, and of equals the newest."""
    ranked = sorted(answers.routines.values(), key=lambda routine: len(routine.quotes))
    return [routine for routine in reversed(ranked) if routine.quotes][:_KNOWN_ROUTINES]


def _listed(project: Project, known: list[Lesson], batch: list[Said]) -> Iterator[str]:
    """One that was just heard comes with its words, since a message may tell of that incident."""
    messages = read_survey(project).messages if known else []
    recent = {m.ref for m in messages if abs(m.at - batch[0].at) < _RECENT_SECONDS}
    for number, lesson in enumerate(known, 1):
        yield f"{number}. {sentence(lesson)}"
        first, *others = lesson.quotes
        if first in recent and not others:
            yield f'   Said once, lately: "{one_line(lesson.quotes[first])}"'


def _that_fit(commonest: list[Lesson], batch: list[Said]) -> list[Lesson]:
    """All of them, as a rule. Of too many, those that share the most words with the messages."""
    said, room = {term for one in batch for term in terms_of(one.text)}, _KNOWN_CHARACTERS

    def share(lesson: Lesson) -> float:
        terms = terms_of(sentence(lesson))
        return len(said.intersection(terms)) / max(len(terms), 1)

    ranked = sorted(commonest, key=lambda one: (len(one.quotes) < 2, -share(one)))
    chosen = {one.id for one in ranked if (room := room - len(sentence(one))) >= 0}
    return [one for one in commonest if one.id in chosen]


def _current(project: Project, answers: ReaderAnswers, lessons: list[Lesson]) -> list[Lesson]:
    """Without those that the user has turned against. To come back to one is a new lesson."""
    if not any(lesson.against for lesson in lessons):
        return lessons
    messages = read_survey(project).messages
    last, until = last_said(answers, messages), outdated_until(answers, messages)
    return [one for one in lessons if one.id not in last or last[one.id].at >= until.get(one.id, 0)]


def _describe(number: int, session: int, said: Said) -> str:
    """A line to a part, so that no text can pass for another message."""
    top = said.about.worktree

    def done(calls: list[Call]) -> str:
        return "; ".join(dict.fromkeys(call_line(call, top, 60) for call in calls))

    before = done([call for call in said.before if acts(call)][-3:])
    reply = "" if said.about.ref == said.ref else relative(said.about.final_reply, top)
    parts = {
        "Agent did": before,
        "Agent ended": reply_excerpt(reply, said.text, _REPLY_CHARACTERS),
        "Developer": said.text,
        "Agent then": done(list(islice(filter(acts, said.after), 2))),
    }
    head = f"Message {number}, session {session}, {date.fromtimestamp(said.at)}"
    head += ", sets a task" if said.opens else ""
    return "\n".join([head, *(f"{label}: {text}" for label, text in parts.items() if text)])


def _shown(text: str, limit: int) -> str:
    """Pasted code gives way first."""
    text = shorten(text, 20 * limit)
    return whole_sentences(without_fences(text, " [code] ") if len(text) > limit else text, limit)


def _filed(lesson: Lesson, known: list[Lesson]) -> Lesson:
    """Under the first known lesson that is worded much the same."""
    own = set(terms_of(lesson.rule))
    for other in known:
        terms = set(terms_of(other.rule))
        if len(own & terms) > _SAME_RULE * len(own | terms):
            return other.again(lesson.quotes, said_as=lesson.said_as)
    return lesson
