"""One entry for one cause, with its most reliable cure, ranked by what it costs now."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from hardwon.mistakes.cure import Cure
from hardwon.mistakes.mistake import Cost, Kind, Mistake, mistake_id
from hardwon.mistakes.occasions import occasions
from hardwon.mistakes.user_messages import terms_of
from hardwon.text import one_line

HALF_LIFE_DAYS = 30
_COMPARED = 30
_LINT = mistake_id("lint")
_Key = TypeVar("_Key")


class Group(NamedTuple):
    """The same mistake, wherever it was made."""

    id: str
    signature: str
    sessions: int
    occurrences: list[Mistake]  # Oldest first.
    example: Mistake  # The latest of those with the commonest cure.
    weight: float  # What it costs now. An occurrence counts half after `HALF_LIFE_DAYS`.
    parts: tuple["Group", ...] = ()  # Of the entry for lint, one for each rule.

    @property
    def kind(self) -> Kind:
        return self.example.kind

    @property
    def recurs(self) -> bool:
        return self.sessions > 1 and occasions(self.occurrences) > 1

    @property
    def is_noted(self) -> bool:
        """By the user, or by the agent to no avail. Either comes before all other mistakes."""
        return any(m.kind == "note" or m.said_as == "ignored" for m in self.occurrences)

    @property
    def ids(self) -> list[str]:
        return [part.id for part in self.parts or [self]]

    @property
    def last_at(self) -> float:
        return self.occurrences[-1].at

    @property
    def quotes(self) -> list[str]:
        """What the user said: the example, and then the wordings that are most like it."""
        own = set(terms_of(self.example.user_said))

        def distance(said: str) -> float:
            terms = set(terms_of(said))
            return len(terms ^ own) / max(len(terms | own), 1)

        latest = (m.user_said for m in [self.example, *self.occurrences[: -_COMPARED - 1 : -1]])
        return sorted(dict.fromkeys(filter(None, latest)), key=distance)

    @property
    def cost(self) -> Cost:
        costs = [mistake.cost for mistake in self.occurrences]
        return Cost(**{name: sum(getattr(c, name) for c in costs) for name in Cost.model_fields})


def grouped(mistakes: list[Mistake]) -> list[Group]:
    """A group for each id: what recurs before what does not, and the costliest first."""
    now = max((mistake.at for mistake in mistakes), default=0)
    return _ranked(_group(id, same, now) for id, same in _by(mistakes, lambda m: m.id).items())


def entries(mistakes: list[Mistake]) -> list[Group]:
    """As `grouped`, but with all lint rules in one entry, where they would crowd out the rest."""
    groups = grouped(mistakes)
    if not (rules := tuple(group for group in groups if group.example.lint_rule)):
        return groups
    names = ", ".join(rule.example.lint_rule for rule in rules)
    made = sorted((m for rule in rules for m in rule.occurrences), key=lambda m: m.at)
    lint = Group(
        _LINT,
        f"lint rules fail: {one_line(names, 100)}" if rules[1:] else rules[0].signature,
        _sessions(made),
        made,
        rules[0].example,
        sum(rule.weight for rule in rules),
        rules,
    )
    return _ranked([lint, *(group for group in groups if not group.example.lint_rule)])


def by_reason(noise: list[Mistake]) -> list[Group]:
    found = _by(noise, lambda mistake: mistake.noise).items()
    groups = (_group(mistake_id("noise", why), same, same[-1].at) for why, same in found)
    return _ranked(group._replace(signature=group.example.noise) for group in groups)


def promote_cured(mistakes: list[Mistake]) -> None:
    """Noise that comes back, and that one change cures again and again, is no noise."""
    for same in _by([m for m in mistakes if not m.message], lambda m: m.id).values():
        cured = max(map(_sessions, _by_cure(same).values()), default=0)
        is_reliable = cured >= max(2, _sessions(same) / 3)
        for mistake in same:
            if mistake.noise and is_reliable:
                mistake.noise = ""
            elif mistake.noise:
                mistake.cure = Cure()


def _group(id: str, same: list[Mistake], now: float) -> Group:
    cures = _by_cure(same).values()
    best = max(cures, key=lambda cured: (_sessions(cured), cured[-1].at), default=same)
    example = max(best, key=lambda m: (bool(m.cure.call), bool(m.user_said), _is_title(m), m.at))
    weight = sum(m.cost.weight * 0.5 ** ((now - m.at) / (HALF_LIFE_DAYS * 86_400)) for m in same)
    return Group(id, example.signature, _sessions(same), same, example, weight)


def _is_title(mistake: Mistake) -> bool:
    """Whether a request is named after this time's words, which are the plainest."""
    return mistake.kind == "request" and mistake.user_said[:40] in mistake.signature


def _ranked(groups: Iterable[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (not group.recurs, -group.weight, group.signature))


def _by_cure(mistakes: list[Mistake]) -> dict[Cure, list[Mistake]]:
    return _by([mistake for mistake in mistakes if mistake.cure.way], lambda m: m.cure.in_general)


def _by(mistakes: list[Mistake], key: Callable[[Mistake], _Key]) -> dict[_Key, list[Mistake]]:
    found = defaultdict(list)
    for mistake in mistakes:
        found[key(mistake)].append(mistake)
    return found


def _sessions(mistakes: list[Mistake]) -> int:
    return len({mistake.session for mistake in mistakes})
