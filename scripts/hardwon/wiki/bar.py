"""The bar for a proposal. What is below it waits for a second session, and costs nothing."""

from collections.abc import Container

from hardwon.mistakes.groups import Group
from hardwon.mistakes.mistake import Mistake

# A call that fails in this many turns, each time with a cure, needs no second session.
_TURNS_THAT_RECUR = 3


def is_due(group: Group, heard_elsewhere: Container[str] = ()) -> bool:
    """`heard_elsewhere` has the ids of the wishes that the user stated in another project too."""
    is_stated = any(mistake.needs_no_second for mistake in group.occurrences)
    cured = {m.episode for m in group.occurrences if m.cure.way and not m.message}
    is_repeated = group.recurs or len(cured) >= _TURNS_THAT_RECUR
    return is_repeated or is_stated or group.id in heard_elsewhere


def waiting(groups: list[Group], answered: Container[str]) -> list[Mistake]:
    """The latest occurrence of each lesson that the reader heard once, the newest first."""
    once = (g for g in groups if g.example.scope and g.id not in answered and not is_due(g))
    return sorted((group.occurrences[-1] for group in once), key=lambda mistake: -mistake.at)
