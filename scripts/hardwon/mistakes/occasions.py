"""Two sessions are not always two occasions: one message may have been sent to both."""

from collections import defaultdict

from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.user_messages import Message

_ALIKE = 0.8  # Of the terms of two messages.
_AT_ONCE = 15 * 60
# Nobody types this many terms twice by chance, so such a message counts once in a day.
_LONG = 12
_DAY = 86_400
_COMPARED = 10


def mark_resent(mistakes: list[Mistake], messages: list[Message]) -> None:
    """An objection to a call is an occasion of its own, whatever its words."""
    by_ref = {message.ref: message for message in messages}
    earlier: dict[str, list[Message]] = defaultdict(list)
    for mistake in sorted(mistakes, key=lambda m: (m.at, m.session)):
        if mistake.noise or not (message := by_ref.get(mistake.message)):
            continue
        others = (m for m in earlier[mistake.id][-_COMPARED:] if m.session != message.session)
        if mistake.call or not any(is_resent(other, message) for other in others):
            earlier[mistake.id].append(message)
        elif not mistake.needs_no_second:
            mistake.said_as = "repeated"


def occasions(mistakes: list[Mistake]) -> int:
    return len({m.session for m in mistakes if m.said_as != "repeated"}) or len(mistakes[:1])


def is_resent(first: Message, second: Message) -> bool:
    if (apart := abs(second.at - first.at)) > _DAY:
        return False
    old, new = ({t for terms, _ in m.sentences for t in terms.split()} for m in (first, second))
    return len(old & new) >= _ALIKE * len(old | new) and (apart <= _AT_ONCE or len(new) >= _LONG)
