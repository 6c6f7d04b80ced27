"""The reader's reply, checked against the messages that it was given."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from hardwon.hosts import CLAUDE_CODE
from hardwon.masking import mask
from hardwon.mistakes.mistake import SaidAs, mistake_id
from hardwon.mistakes.quotations import as_said
from hardwon.mistakes.reader_answers import Lesson, LessonKind, Scope
from hardwon.mistakes.user_messages import Said
from hardwon.text import one_line, whole_sentences
from hardwon.traces.episodes import Episode

_QUOTE_CHARACTERS = 700


class GivenRule(NamedTuple):
    """A rule in force, as the reader is shown it."""

    text: str
    is_auto_memory: bool = False


class Words(BaseModel):
    message: int
    words: str = Field(description="The whole wish, copied exactly from what the developer said.")


class Quote(Words):
    said_as: Literal["", "passing", "standing", "everywhere", "repeated"] = ""


class Taught(BaseModel):
    quotes: list[Quote]
    known: int = Field(0, description="The number of the known lesson that it is. 0: a new one.")
    rule: str = ""
    repeats: list[str] = Field([], description="The numbers of the rules that say it already.")
    against: list[str] = Field(
        [], description="The numbers of known lessons and rules that cannot hold beside it."
    )
    kind: LessonKind
    scope: Scope


class Started(BaseModel):
    quotes: list[Words]
    known: int = Field(0, description="The number of the known routine that it is. 0: a new one.")
    steps: str = ""


class ReaderReply(BaseModel):
    lessons: list[Taught]
    routines: list[Started] = []


def _as_said(quote: Words, batch: list[Said]) -> dict[str, str]:
    """The message and the quotation, in the user's own spelling. Nothing if they did not say it.

    A wrong number is put right where one message alone has the words.
    """
    for among in (batch[max(quote.message, 1) - 1 : quote.message], batch):
        found = {said.ref: words for said in among if (words := as_said(quote.words, said.text))}
        if len(found) == 1:
            return {ref: whole_sentences(text, _QUOTE_CHARACTERS) for ref, text in found.items()}
    return {}


def misread_by(
    taught: Taught, batch: list[Said], known: list[Lesson], keys: dict[str, str], placed: set[str]
) -> Iterator[str]:
    """The messages that a faulty lesson may be about. `placed` are those that have a lesson."""
    is_named = 1 <= taught.known <= len(known) or taught.rule.strip()
    is_sound = is_named and keys.keys() >= {name.strip().upper() for name in taught.against}
    for quote in taught.quotes or [Quote(message=0, words="")]:
        if found := _as_said(quote, batch):
            yield from () if is_sound else found
            continue
        for number, said in enumerate(batch, 1):  # Its number may be as wrong as its words.
            if number == quote.message or said.ref not in placed or as_said(quote.words, said.text):
                yield said.ref


def lesson_from(
    taught: Taught,
    batch: list[Said],
    known: list[Lesson],
    keys: dict[str, str],
    given: dict[str, GivenRule],
) -> Lesson | None:
    found = [(ref, text, q) for q in taught.quotes for ref, text in _as_said(q, batch).items()]
    quotes = {ref: text for ref, text, _ in found}
    said_as: dict[str, SaidAs] = {ref: quote.said_as for ref, _, quote in found if quote.said_as}
    repeated = filter(None, (given.get(name.strip().upper()) for name in taught.repeats))
    for rule in (rule for rule in repeated if rule.is_auto_memory):
        had_it = (s for s in batch if s.about.host == CLAUDE_CODE)
        late = (s.ref for s in had_it if s.ref in quotes and not _was_written_after(rule.text, s))
        said_as |= {ref: "ignored" for ref in late if said_as.get(ref, "") in ("", "passing")}
    named = (name.strip().upper() for name in taught.against)
    against = [keys[name] for name in named if name in keys and name != str(taught.known)]
    text = one_line(mask(taught.rule))
    if quotes and 1 <= taught.known <= len(known):
        return known[taught.known - 1].again(quotes, rule=text, against=against, said_as=said_as)
    if not (quotes and text):
        return None
    return Lesson(
        id=mistake_id("lesson", min(quotes), text),
        rule=text,
        kind=taught.kind,
        scope=taught.scope,
        quotes=quotes,
        said_as=said_as,
        against=against,
    )


def routine_from(started: Started, batch: list[Said], known: list[Lesson]) -> Lesson | None:
    quotes = {ref: text for q in started.quotes for ref, text in _as_said(q, batch).items()}
    if quotes and 1 <= started.known <= len(known):
        return known[started.known - 1].again(quotes)
    if not (quotes and (text := one_line(mask(started.steps)))):
        return None
    id = mistake_id("routine", min(quotes), text)
    return Lesson(id=id, rule=text, kind="request", scope="project", quotes=quotes)


def _was_written_after(line: str, said: Said) -> bool:
    """Whether the agent added this line to its auto memory only once it had been told."""
    episode: Episode | None = said.about
    start = one_line(line)[:40]
    while episode:
        for call in (call for call in episode.calls if call.at >= said.at):
            old, new = (" ".join(t.split()) for t in (call.action.old_text, call.action.new_text))
            if start in f"{new} {call.action.line}" and start not in old:
                return True
        episode = episode.next
    return False
