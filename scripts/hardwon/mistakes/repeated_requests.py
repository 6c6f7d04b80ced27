"""What the user keeps asking for, found by its wording and with no model.

Wording alone would find "go ahead". A request is wording that recurs and that the agent answers
each time with the same activity, one that it had left out until then.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from hardwon.mistakes.cure import Cure
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.user_messages import Message, terms_of
from hardwon.text import one_line
from hardwon.wording import is_exception

# Requests are looked for among the latest messages, and then followed back through all.
LATEST = 1_500
_ACTIVITIES_TRIED = 3
_SHARED = 0.5  # Of a sentence's terms, for it to say the same as the others.
_RELIABLE = 0.4  # Of the sessions in which it is said, those in which it brings the activity.
_ORDINARY = 0.1  # An activity that follows more of all other messages shows nothing, unless named.
_SHORT, _LONG = 6, 12  # A sentence's terms. The longer it is, the likelier a chance mention.
_QUOTED = 300
# A sentence of only these lets the agent carry on or publish.
_GO_AHEAD = frozenset(
    terms_of(
        "go ahead on continue proceed resume keep going carry next start begin retry try again "
        "yeah yep sure fine good great perfect nice cool right correct looks sounds lgtm agree "
        "approved confirm done finish implement apply fix make work plan option step one lets get "
        "commit push ship merge create open pr pull request change issue "
        "继续 繼續 好的 可以 开始 開始 没问题 沒問題 続けて 進めて お願いします 계속 진행 "
        "давай продолжай хорошо weiter continua continuar adelante dale vas-y d'accord"
    )
)

# A sentence with one of these reports a fault, which is another one each time.
_REPORT = frozenset(terms_of("fails failure broken crash flaky"))


class _Sentence(NamedTuple):
    terms: frozenset[str]
    text: str
    message: Message
    session: str
    is_task: bool  # It is what a task's prompt begins with.


class _Request(NamedTuple):
    activity: str
    terms: frozenset[str]  # Those that most of its sentences have.
    sentences: list[_Sentence]

    @property
    def sessions(self) -> int:
        return len({sentence.session for sentence in self.sentences})

    @property
    def is_named(self) -> bool:
        return not self.terms.isdisjoint(named_by(self.activity))

    def is_in(self, terms: Iterable[str]) -> bool:
        return 4 * len(self.terms.intersection(terms)) >= 3 * len(self.terms)


def repeated_requests(messages: list[Message]) -> list[Mistake]:
    """One mistake for each time that the user had to ask. `messages` are oldest first."""
    messages = list(map(_without_exceptions, messages))
    index: dict[str, list[_Sentence]] = defaultdict(list)
    for sentence in _sentences(messages[-LATEST:]):
        for term in sentence.terms:
            index[term].append(sentence)
    answered: dict[str, list[Message]] = defaultdict(list)
    for message in messages:
        for activity in message.activities:
            answered[activity].append(message)

    found: dict[str, Mistake] = {}  # By message.
    heads: dict[str, _Request] = {}  # By id, the request that others with the same aim joined.
    for request in _requests(messages[-LATEST:], index):
        id = next((id for id, head in heads.items() if _is_same(head, request)), "")
        free = [s for s in request.sentences if s.message.ref not in found]
        asking = [s.message for s in free if not (id and s.message.opens)]
        if not id:
            if 2 * len(free) < len(request.sentences) or _is_template(free):
                continue
            request = request._replace(sentences=free)
            # Where the words are that alike, they count also when the agent did not do it.
            alike = index[min(request.terms)] if len(request.terms) > 3 else []
            others = (*answered[request.activity], *(sentence.message for sentence in alike))
            asking += [message for message in others if _asks(message, request)]
        new = list({m.ref: m for m in asking if m.ref not in found}.values())
        if not id and len({message.session for message in new}) > 1:
            id = mistake_id("request", request.activity)
            if id in heads:  # Another use of a general tool.
                id = mistake_id("request", request.activity, *sorted(request.terms))
            heads[id] = request
        if id:
            found |= {m.message: m for m in _mistakes(id, heads[id], request, new)}
    return list(found.values())


@functools.lru_cache(maxsize=4096)
def named_by(activity: str) -> frozenset[str]:
    """The terms with which a user would name the activity itself."""
    name = activity.partition(" ")[2]
    if activity.startswith("write") and name.isupper():
        return frozenset(terms_of(name))  # CHANGES is a name, although "change" says nothing.
    name = name.rpartition(".")[0] or name if activity.startswith("write") else name
    return frozenset(terms_of(name.rpartition(" ")[2])) - _GO_AHEAD


def _without_exceptions(message: Message) -> Message:
    """A bare "Only this time." speaks for the whole message."""
    if not (once := [sentence for sentence in message.sentences if is_exception(sentence[1])]):
        return message
    is_bare = any(" " not in joined for joined, _ in once)
    return message._replace(sentences=[s for s in message.sentences if not (is_bare or s in once)])


def _sentences(messages: list[Message]) -> Iterator[_Sentence]:
    """Without go-aheads, and without what an app adds, which is in most prompts or sessions."""
    openers = [message for message in messages if message.opens]
    added = set()
    for prompts in (openers, messages):
        times = Counter(t for m in prompts if m.sentences[1:] for t in {t for t, _ in m.sentences})
        added |= {text for text, n in times.items() if n > max(len(prompts) / 2, 1)}
    for message in messages:
        session = message.session
        for place, (joined, text) in enumerate(message.sentences):
            terms = frozenset(joined.split())
            if joined not in added and not terms <= _GO_AHEAD and terms.isdisjoint(_REPORT):
                yield _Sentence(terms, text, message, session, message.opens and not place)


def _requests(messages: list[Message], index: dict[str, list[_Sentence]]) -> list[_Request]:
    """All that look like one, the best supported first. Many are the same request."""
    usual = Counter(chain.from_iterable(message.activities for message in messages))
    limit = max(_ORDINARY * len(messages), 3)
    # For each activity, how often one wording has to bring it for it not to be an ordinary one.
    needed = {activity: times - limit for activity, times in usual.items()}
    names = set().union(*map(named_by, usual))
    # The terms of a pasted sentence all lead to the same sentences, so one of them will do.
    distinct = {
        term if term in names else tuple(map(id, having)): (term, having)
        for term, having in sorted(index.items())
        if having[1:] and (term in names or term not in _GO_AHEAD)
    }
    found = {
        (request.activity, request.terms): request
        for term, having in distinct.values()
        for request in _candidates(term, having, needed)
        if request.is_named or len(request.sentences) >= needed[request.activity]
    }

    def support(request: _Request) -> tuple[object, ...]:
        sessions = request.sessions * (2 if request.is_named else 1)
        return (
            -sessions,
            not request.activity.endswith("/"),
            request.activity,
            sorted(request.terms),
        )

    return sorted(found.values(), key=support)


def _candidates(term: str, having: list[_Sentence], needed: dict[str, float]) -> Iterator[_Request]:
    having = [sentence for sentence in having if not sentence.is_task]
    if len(having) < 2:
        return
    followed = Counter(chain.from_iterable(sentence.message.activities for sentence in having))
    for place, (activity, times) in enumerate(followed.most_common()):
        if times < 2:
            break
        is_named = term in named_by(activity)
        if is_named or place < _ACTIVITIES_TRIED:
            answered = [sentence for sentence in having if activity in sentence.message.activities]
            naming = sum(not named_by(activity).isdisjoint(s.terms) for s in answered)
            is_possible = times >= needed[activity] or naming >= max(2, times / 2)
            if is_possible and (request := _same_words(activity, answered, having)):
                yield request
            if is_named and (request := _same_subject(term, activity, answered, having)):
                yield request


def _same_subject(
    term: str, activity: str, answered: list[_Sentence], having: list[_Sentence]
) -> _Request | None:
    """In other words each time, the user names the very thing that the agent then does."""

    def follow_ups(sentences: list[_Sentence], terms: set[str], longest: int) -> _Request:
        brief = (s for s in sentences if not s.message.opens and len(s.terms) <= longest)
        return _Request(activity, frozenset(terms), [s for s in brief if terms <= s.terms])

    # A word as common as "test" needs a second one: "add a test".
    beside = Counter(chain.from_iterable(sorted(s.terms - {term}) for s in answered))
    for terms in ({term}, *({term, other} for other, _ in beside.most_common(2))):
        request = follow_ups(answered, terms, _LONG)
        short = follow_ups(answered, terms, _SHORT * len(terms))
        saying = follow_ups(having, terms, _LONG).sessions
        is_often = request.sessions >= max(3, _RELIABLE * saying)
        if is_often or (short.sessions > 1 and saying <= 3):
            return request
    return None


def _same_words(
    activity: str, answered: list[_Sentence], having: list[_Sentence]
) -> _Request | None:
    core: frozenset[str] = frozenset()
    for _ in range(2):  # The second time, without the sentences that only share a word.
        if len({sentence.session for sentence in answered}) < 2:
            return None
        times = Counter(chain.from_iterable(sentence.terms for sentence in answered))
        core = frozenset(t for t, n in times.items() if n >= max(2, len(answered) / 2))
        answered = [s for s in answered if len(s.terms & core) >= max(2, _SHARED * len(s.terms))]
    request = _Request(activity, core, answered)
    if not request.is_named:
        # A few words in answer to the agent's own question are a go-ahead in any language.
        own = [s for s in answered if not (s.message.answers and len(s.terms) <= 4)]
        request = request._replace(sentences=own)
        if len(core - _GO_AHEAD) < (2 if request.sessions > 2 else 3):
            return None
    if request.sessions < 2:
        return None
    if request.sessions < _RELIABLE * len({s.session for s in having if request.is_in(s.terms)}):
        return None
    return None if _is_template(request.sentences) else request


def _is_template(sentences: list[_Sentence]) -> bool:
    """A standing instruction comes with different tasks. A script sends one prompt each time."""
    openers = [sentence.message for sentence in sentences if sentence.message.opens]
    tasks = {message.sentences[0][0] for message in openers}
    return len(sentences) - len(openers) < 2 and len(tasks) < max(2, len(openers) / 2)


def _is_same(head: _Request, request: _Request) -> bool:
    shared = (head.terms & request.terms) - _GO_AHEAD
    is_related = 2 * len(shared) >= min(len(head.terms), len(request.terms))
    if head.activity == request.activity and (is_related or head.activity.startswith("write")):
        return True
    if is_related and len(shared) > 1:
        return True
    if request.is_named:
        return 2 * sum(request.is_in(s.terms) for s in head.sentences) >= len(head.sentences)
    # With no activity of its own, it is a rider on the request that it comes with.
    riding = sum(_comes_with(sentence.message, head) for sentence in request.sentences)
    return 2 * riding >= len(request.sentences)


def _comes_with(message: Message, request: _Request) -> bool:
    """A long request is often cut short, so a few of its terms are enough."""
    shared = (request.terms.intersection(joined.split()) for joined, _ in message.sentences)
    return _asks(message, request) or any(len(terms - _GO_AHEAD) >= 3 for terms in shared)


def _asks(message: Message, request: _Request) -> bool:
    """One word is enough only in a remark of some brevity, and not in the midst of a task."""
    longest = 1000 if len(request.terms) > 1 else 3 if message.opens else _LONG
    for joined, _ in message.sentences:
        terms = joined.split()
        if request.is_in(terms) and len(terms) <= longest and _REPORT.isdisjoint(terms):
            return True
    return False


def _mistakes(
    id: str, head: _Request, request: _Request, messages: list[Message]
) -> Iterator[Mistake]:
    times = Counter(chain.from_iterable(sentence.terms for sentence in head.sentences))
    plainest = max(
        head.sentences,
        key=lambda s: (
            not s.message.opens,
            sum(times[t] - 1 for t in s.terms) / (len(s.terms) + 4),
        ),
    )
    # An item of a list says little without the others.
    words = plainest.text if len(plainest.text) > 40 else _quoted([plainest.message], head)[0]
    signature = f'you keep asking: "{one_line(words, 120)}"'
    # In messages that ask for many things, the activity may answer any of them.
    brief = sum(len(sentence.message.sentences) <= 2 for sentence in request.sentences)
    is_its_answer = request.is_named or 2 * brief > len(request.sentences)
    for message, said in zip(messages, _quoted(messages, request), strict=True):
        call = message.activities.get(request.activity, "") if is_its_answer else ""
        yield message.mistake("request", id, signature, user_said=said, cure=Cure(call))


def _quoted(messages: list[Message], request: _Request) -> list[str]:
    """Of each, the sentence that asks, and those that mostly come with it, as in a pasted list."""
    own = {(sentence.message.ref, sentence.text) for sentence in request.sentences}
    known = {sentence.message.ref: sentence.message for sentence in request.sentences}
    times = Counter(j for message in known.values() for j in {j for j, _ in message.sentences})
    usual = {joined for joined, n in times.items() if n > max(len(known) / 2, 1) and " " in joined}
    found = []
    for message in messages:
        asks = [
            text
            for joined, text in message.sentences
            if (message.ref, text) in own or request.is_in(joined.split())
        ]
        along = (text for joined, text in message.sentences if joined in usual)
        found.append(one_line(" ".join(dict.fromkeys([*asks[:1], *along])), _QUOTED))
    return found
