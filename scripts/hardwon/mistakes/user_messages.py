"""All that the user said in a session: prompts, reasons for turning a call down, and notes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hardwon.hosts import reason_given
from hardwon.live.terms import terms
from hardwon.mistakes.activities import activities, activity_names
from hardwon.mistakes.mistake import Cost, Kind, Mistake
from hardwon.mistakes.steps import first_steps
from hardwon.text import one_line
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call
from hardwon.wording import without_fences

# What the agent does first answers the message. The rest is the task again.
_FIRST_ACTIVITIES = 6
_SENTENCES = 12
_SENTENCE_CHARACTERS = 240
_PASTE = 1_500  # In a longer message, only how it begins and ends was typed.
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s+|$)")
_END = re.compile(r"(?<=[.!?;])\s+|(?<=[\u3002\uff01\uff1f\uff1b])|\\?\n")
_PLACE = re.compile(r"https?://\S+|(?<![\w.])[@~./]?(?:[\w.-]{1,80}/){2,}", re.ASCII)


class Said(NamedTuple):
    """One message, whole, in its place in the trace."""

    ref: str
    at: float
    text: str
    about: Episode  # The work that it comments on. For a session's first prompt, its own.
    before: list[Call]
    after: list[Call]
    opens: bool = False  # It sets a task, and comments on nothing.


class Message(NamedTuple):
    """What is kept of a message for comparing it with others. It is cached as a plain list."""

    ref: str
    at: float
    episode: str
    model: str
    opens: bool
    answers: bool  # The agent had ended on a question.
    sentences: list[list[str]]  # Each as its terms, joined by spaces, and its text.
    activities: dict[str, str]  # What the agent did next and had not done before, with the call.
    steps: list[str]  # Those that it began with, new or not.

    @property
    def session(self) -> str:
        return self.ref.partition("/")[0]

    def mistake(self, kind: Kind, id: str, signature: str, **fields: Any) -> Mistake:
        return Mistake(
            kind=kind,
            id=id,
            signature=signature,
            session=self.session,
            episode=self.episode,
            at=self.at,
            model=self.model,
            message=self.ref,
            cost=Cost(prompts=1),
            **fields,
        )


def said_in(episodes: list[Episode]) -> Iterator[Said]:
    """In order. A bare slash command and a picked option ("2", "y") say nothing."""
    for last, episode in zip([None, *episodes], episodes, strict=False):
        command = _SLASH_COMMAND.match(episode.typed)
        text = episode.typed[command.end() :] if command else episode.typed
        if len(text) > 3 or not text.isascii():
            about = episode if command or last is None else last
            before = [] if about is episode else about.calls
            yield Said(
                episode.ref, episode.at, text, about, before, episode.calls, about is episode
            )
        for number, call in enumerate(episode.calls):
            if call.status == "rejected" and (text := reason_given(call.output)):
                around = episode.calls[: number + 1][-50:], episode.calls[number + 1 :][:50]
                yield Said(f"{episode.session}/{call.id}", call.at, text, episode, *around)
        for note in episode.notes:
            yield Said(
                f"{episode.session}/{note.id}", note.at, note.text, episode, episode.calls, []
            )


def message_of(said: Said) -> Message:
    top = said.about.worktree
    done = activity_names(said.before, top)
    new: dict[str, str] = {}
    for names in activities(said.after, top):
        new |= {name: new.get(name) or call for name, call in names.items() if name not in done}
        if len(new) >= _FIRST_ACTIVITIES:
            break
    sentences = [[" ".join(terms_of(text)), text] for text in sentences_of(said.text)]
    about = said.about
    answers = not said.opens and any(mark in about.final_reply[-100:] for mark in "?\uff1f")
    steps = first_steps(said.after)
    return Message(
        said.ref, said.at, about.ref, about.model, said.opens, answers, sentences, new, steps
    )


def terms_of(text: str) -> list[str]:
    """Without addresses and folders, which make unrelated sentences look alike."""
    return list(dict.fromkeys(term for term, _ in terms(_PLACE.sub(" ", text))))


def sentences_of(text: str) -> list[str]:
    is_paste = len(text) > _PASTE
    if is_paste:
        text = f"{text[: _PASTE // 5].rpartition(' ')[0]}\n{text[-_PASTE // 5 :].partition(' ')[2]}"
    parts = (one_line(part.strip(" -*\\"), 1000) for part in _END.split(without_fences(text)))
    found = [part for part in parts if 1 < len(part) <= _SENTENCE_CHARACTERS]
    if is_paste:
        return list(dict.fromkeys(found[:1] + found[-1:]))
    return found[:_SENTENCES]
