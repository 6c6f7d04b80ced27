"""Routines that show with no model: words that bring the same step, and prompts pasted again."""

import functools
from collections import Counter, defaultdict
from itertools import chain, pairwise

from hardwon.mistakes.steps import DELETE, OPEN, PUBLISHING, PULL
from hardwon.mistakes.user_messages import Message, terms_of

SESSIONS = 3
_BRIEF = 12  # Terms. In a longer sentence, a word is more likely there by chance.
_RELIABLE = 0.5  # Of the messages with a word, those in which it has to bring the step.
_PASTED, _PASTED_SENTENCE = 8, 4  # Terms.
# Where a message brought several steps, it was for the first of these.
_AIMS = (*PUBLISHING[:2], PULL, DELETE, *PUBLISHING[2:], "git rebase", "git merge")
_ON_THE_WAY = ("git add", "git checkout", "git stash", "git branch", "git reset")
# Any other program is the agent's own means to something, unless the user names it.
_KNOWN_BY_THEIR_WORDS = ("git ", "gh ", "glab ", "/")

Asked = dict[str, str]  # By a message's ref, the words that ask.


def repeated_steps(messages: list[Message]) -> dict[str, Asked]:
    """By the step that each is for, or by its pasted words. `messages` are oldest first."""
    found = _by_step(messages)
    placed = {ref for asked in found.values() for ref in asked}
    found |= _pasted([message for message in messages if message.ref not in placed])
    return {key: asked for key, asked in found.items() if _sessions(asked) >= SESSIONS}


def _sessions(asked: Asked) -> int:
    return len({ref.partition("/")[0] for ref in asked})


def _by_step(messages: list[Message]) -> dict[str, Asked]:
    brief = {message.ref: _cues_by_sentence(message) for message in messages}
    cues = {ref: set().union(*sentences.values()) for ref, sentences in brief.items()}
    said = Counter(chain.from_iterable(cues.values()))
    brought: dict[tuple[str, str], list[str]] = defaultdict(list)
    for message in messages:
        for step in _aims(message):
            for cue in cues[message.ref] if step.startswith(_KNOWN_BY_THEIR_WORDS) else ():
                brought[step, cue].append(message.session)
    calling: dict[str, set[str]] = defaultdict(set)
    for (step, cue), sessions in brought.items():
        if len(set(sessions)) >= SESSIONS and len(sessions) >= _RELIABLE * said[cue]:
            calling[step].add(cue)

    aims: dict[str, tuple[str, str]] = {}
    for message in messages:
        for step in _aims(message):
            sentences = brief[message.ref].items()
            if asking := [
                text for text, own in sentences if own & calling[step] or own & _names(step)
            ]:
                aims[message.ref] = PULL if step == DELETE else step, " ".join(asking)
                break
    _join_those_in_a_row(messages, aims)
    found: dict[str, Asked] = defaultdict(dict)
    for ref, (step, words) in aims.items():
        found[step][ref] = words
    return dict(found)


def _cues_by_sentence(message: Message) -> dict[str, set[str]]:
    """What is added to a task says how to work, and starts nothing."""
    sentences = message.sentences[: 1 if message.opens else None]
    return {text: _cues(terms) for terms, text in sentences if terms.count(" ") < _BRIEF}


def _cues(terms: str) -> set[str]:
    """Each term, and each two in a row: "code review" says more than "review"."""
    return {*terms.split(), *map(" ".join, pairwise(terms.split()))}


def _aims(message: Message) -> list[str]:
    others = [step for step in message.steps if step not in (*_AIMS, *_ON_THE_WAY)]
    return [step for step in _AIMS if step in message.steps] + others[:3]


@functools.lru_cache(maxsize=4096)
def _names(step: str) -> set[str]:
    """What names the step outright: "push" for `git push`, and "deploy" for `./deploy.sh`."""
    if step == OPEN:
        return {"pr", "mr", "pul request", "merg request"}
    if step in _AIMS or not step.startswith(_KNOWN_BY_THEIR_WORDS[:-1]):
        is_program = step.isalpha()  # To say which tool to use is no routine.
        return set() if is_program else {" ".join(terms_of(step.split()[-1].split(".")[0])[-2:])}
    return set()


def _join_those_in_a_row(messages: list[Message], aims: dict[str, tuple[str, str]]) -> None:
    """With "commit", "push" and "open a PR" in turn, all three were for the pull request."""
    backwards = sorted(messages, key=lambda message: message.session)[::-1]
    for later, earlier in pairwise(backwards):
        if later.session == earlier.session and later.ref in aims and earlier.ref in aims:
            (last, _), (first, words) = aims[later.ref], aims[earlier.ref]
            if last in PUBLISHING and first in PUBLISHING[PUBLISHING.index(last) :]:
                aims[earlier.ref] = last, words


def _pasted(messages: list[Message]) -> dict[str, Asked]:
    """Most of such a message is sentences that other sessions have too."""
    sessions: dict[str, set[str]] = defaultdict(set)
    for message in messages:
        for terms, _ in message.sentences:
            sessions[terms].add(message.session)
    found: dict[str, Asked] = defaultdict(dict)
    for message in messages:
        sizes = {terms: len(terms.split()) for terms, _ in message.sentences}
        known = {terms: n for terms, n in sizes.items() if n and len(sessions[terms]) >= SESSIONS}
        is_pasted = sum(known.values()) >= max(_PASTED, sum(sizes.values()) / 2)
        if is_pasted and (long := [terms for terms, n in known.items() if n >= _PASTED_SENTENCE]):
            key = max(long, key=lambda terms: (len(sessions[terms]), terms))
            found[key][message.ref] = " ".join(
                t for terms, t in message.sentences if terms in known
            )
    return dict(found)
