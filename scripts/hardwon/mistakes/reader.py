"""The reader: a model sorts what the user said into lessons, by meaning and in any language."""

import functools
import re
import time
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, Field

from hardwon.base.masking import mask
from hardwon.mistakes.mistake import mistake_id
from hardwon.mistakes.reader_answers import Batch, Lesson, LessonKind, ReaderAnswers, Scope
from hardwon.mistakes.survey import Survey
from hardwon.mistakes.user_lessons import sentence
from hardwon.mistakes.user_messages import Said, said_in, terms_of
from hardwon.model.ask import Form, Question, ask
from hardwon.model.profile import profile
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.store.project import Project
from hardwon.text import one_line, shorten
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import acts
from hardwon.traces.episodes import episodes
from hardwon.traces.events import Call
from hardwon.traces.trace import read_trace

READER_USD = 0.10
_KNOWN = 100
_SAME_RULE = 0.5  # Of the terms of two sentences.
_MESSAGE_CHARACTERS = 700
_QUOTE_CHARACTERS = 300
_SMALL_FORM: Form = {
    "lessons": {"maxItems": 1},
    "quotes": {"minItems": 1, "maxItems": 1},
    "message": {"enum": [1]},
    "words": {"maxLength": 200},
    "rule": {"maxLength": 160},
    "kind": {},
    "scope": {},
}


class Quote(BaseModel):
    message: int
    words: str = Field(description="Copied exactly from what the developer said.")


class Taught(BaseModel):
    quotes: list[Quote]
    known: int = Field(0, description="The number of the known lesson that it is. 0: a new one.")
    rule: str = ""
    kind: LessonKind
    scope: Scope


class ReaderReply(BaseModel):
    lessons: list[Taught]


def unread_batches(
    runner: Runner, project: Project, survey: Survey, put_off: Collection[str] = ()
) -> Iterator[list[Said]]:
    """What the reader has not read, newest first. A small model takes any task for a lesson."""
    read, settings = ReaderAnswers(project).read, runner.home.settings()
    traits = profile(runner.home, "reader")

    @functools.lru_cache(maxsize=32)
    def said(session: str) -> dict[str, Said]:
        return {one.ref: one for one in said_in(episodes(read_trace(project, session)))}

    unread = (
        said(message.session)[message.ref]
        for message in reversed(survey.messages)
        if message.ref not in read
        and message.ref not in put_off
        and not (traits.wording_only and message.opens)
        and (settings.learn_from_headless or not survey.sessions[message.session].headless)
        and message.ref in said(message.session)
    )
    while batch := list(islice(unread, traits.messages_a_batch)):
        yield batch


def read_batch(runner: Runner, project: Project, batch: list[Said], reply_cache: Path) -> None:
    """The answer is stored at once, so a kill loses nothing that was paid for."""
    answers, small = ReaderAnswers(project), profile(runner.home, "reader").wording_only
    commonest = sorted(answers.lessons.values(), key=lambda known: len(known.quotes))[::-1]
    # A small model files everything under a lesson that it is shown, so code groups its sentences.
    known = [] if small else commonest[:_KNOWN]
    sessions = list(dict.fromkeys(said.about.session for said in batch))
    described = (
        _describe(number, sessions.index(said.about.session) + 1, said)
        for number, said in enumerate(batch, 1)
    )
    prompt = sections(
        data("Known lessons", "\n".join(f"{n}. {sentence(k)}" for n, k in enumerate(known, 1))),
        data("Messages, newest first", "\n\n".join(described)),
    )
    form = _SMALL_FORM if small else None
    question = Question(
        "reader", instructions(__file__), prompt, ReaderReply, READER_USD, form=form
    )
    reply = ask(runner, question, reply_cache=reply_cache)
    lessons = [found for t in reply.value.lessons if (found := _lesson(t, batch, known))]
    lessons = [_filed(lesson, commonest) for lesson in lessons] if small else lessons
    refs = [said.ref for said in batch]
    answers.add(Batch(at=time.time(), model=reply.model, small=small, read=refs, lessons=lessons))


def _describe(number: int, session: int, said: Said) -> str:
    """A line to a part, so that no text can pass for another message."""
    top = said.about.worktree

    def done(calls: list[Call]) -> str:
        return "; ".join(dict.fromkeys(call_line(call, top, 60) for call in calls))

    before = done([call for call in said.before if acts(call)][-3:])
    reply = "" if said.about.ref == said.ref else relative(said.about.final_reply[-160:], top)
    parts = {
        "Agent did": before,
        "Agent ended": one_line(reply),
        "Developer": _shown(said),
        "Agent then": done(list(islice(filter(acts, said.after), 2))),
    }
    head = f"Message {number}, session {session}{', sets a task' * said.opens}"
    return "\n".join([head, *(f"{label}: {text}" for label, text in parts.items() if text)])


def _shown(said: Said) -> str:
    text = " ".join(shorten(said.text, 20 * _MESSAGE_CHARACTERS).split())
    return shorten(text, _MESSAGE_CHARACTERS)


def _as_said(quote: Quote, batch: list[Said]) -> dict[str, str]:
    """The message and the quotation, in the user's own spelling. Nothing if they did not say it.

    A wrong number is put right where one message alone has the words. Asking again would pay for
    the whole batch anew.
    """
    words = re.compile(re.escape(" ".join(quote.words.split())), re.IGNORECASE)
    for among in (batch[max(quote.message, 1) - 1 : quote.message], batch):
        found = {said.ref: match[0] for said in among if (match := words.search(_shown(said)))}
        if len(found) == 1:
            return {ref: one_line(text, _QUOTE_CHARACTERS) for ref, text in found.items() if text}
    return {}


def _lesson(taught: Taught, batch: list[Said], known: list[Lesson]) -> Lesson | None:
    quotes = {ref: text for q in taught.quotes for ref, text in _as_said(q, batch).items()}
    if quotes and 1 <= taught.known <= len(known):
        return known[taught.known - 1].model_copy(update={"rule": "", "quotes": quotes})
    rule = one_line(mask(taught.rule))
    if not (quotes and rule):
        return None
    id = mistake_id("lesson", min(quotes), rule)
    return Lesson(id=id, rule=rule, kind=taught.kind, scope=taught.scope, quotes=quotes)


def _filed(lesson: Lesson, known: list[Lesson]) -> Lesson:
    """Under the first known lesson that is worded much the same."""
    own = set(terms_of(lesson.rule))
    for other in known:
        terms = set(terms_of(other.rule))
        if len(own & terms) > _SAME_RULE * len(own | terms):
            return other.model_copy(update={"rule": "", "quotes": lesson.quotes})
    return lesson
