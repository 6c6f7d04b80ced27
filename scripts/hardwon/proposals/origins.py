"""The lessons behind each rule, and when the user last stood behind it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hardwon.memory.rulebook import RULE_LISTS, Rule, Rulebook, line_id
from hardwon.proposals.proposal import Change, Proposal, read_proposals
from hardwon.store.files import Files


@dataclass(frozen=True)
class TracedRule(Rule):
    lessons: list[Proposal] = field(default_factory=list)  # Oldest first.
    since: float = 0  # When the user last accepted, typed or edited it.
    typed: float = 0  # The last time that it was in their own words, if ever.

    @property
    def model(self) -> str:
        """The one that it was written for."""
        return self.purpose.model if self.skill or not self.lessons else self.lessons[-1].model

    @property
    def mistakes(self) -> set[str]:
        return {id for lesson in self.lessons for id in lesson.mistakes}


class Origins:
    """The accepted proposals, followed from the first. Rules are known by their ids.

    A rule that is reworded, renamed or merged takes its lessons along. One that replaces another
    starts afresh, since what happened before a change of mind is no evidence about the new wish.
    """

    def __init__(self, proposals: Iterable[Proposal]) -> None:
        self.accepted = sorted(
            (p for p in proposals if p.status == "accepted"), key=lambda p: p.decided
        )
        self.outdated: set[str] = set()  # The ids of the lessons that a change of mind has ended.
        self.ended_by: dict[str, Proposal] = {}
        self._lessons: dict[str, list[Proposal]] = {}
        self._edits: dict[str, list[Proposal]] = {}
        for proposal in self.accepted:
            self._follow(proposal)

    def lessons_of(self, name: str) -> list[Proposal]:
        """For a rule that is gone, as they were at its end. For a list, those of all its rules."""
        if name not in RULE_LISTS:
            return self._lessons.get(name, [])
        own = (p for p in self.accepted if (p.action, p.name) == ("lesson", name))
        return [lesson for lesson in own if lesson.id not in self.outdated]

    def traced(self, rule: Rule, files: Files) -> TracedRule:
        # A rule of a list is proposed as one line, whatever a person has nested in it since.
        id = rule.name if rule.skill else line_id(rule.path, rule.text.partition("\n")[0])
        edits = self._edits.get(id, [])
        texts = (c.after for p in edits[-1:] for c in p.changes if c.path == rule.path)
        typed = max((p.decided for p in edits if p.author == "user"), default=0.0)
        if not edits or (rule.skill and f"\n{rule.text}\n" not in (next(texts, "") or "")):
            file = files.folder / rule.path  # It was added or edited with no proposal.
            typed = (file if file.exists() else files.folder).stat().st_mtime
        since = max([typed, *(p.decided for p in edits if p.action in ("lesson", "adopt"))])
        return TracedRule(**vars(rule), lessons=self._lessons.get(id, []), since=since, typed=typed)

    def _follow(self, proposal: Proposal) -> None:
        gone = [id for change in proposal.changes for id in _brought(change.reversed())]
        holder = _holder(proposal)
        for id in proposal.replaces:
            self.outdated.update(lesson.id for lesson in self._lessons.get(id, []))
        self.ended_by |= dict.fromkeys(gone, proposal)
        if holder is None:
            return
        self.ended_by.pop(holder, None)
        own = [proposal] if proposal.action == "lesson" else []
        self._lessons[holder] = self._gathered(self._lessons, [holder, *gone]) + own
        self._edits[holder] = [*self._gathered(self._edits, [holder, *gone]), proposal]

    def _gathered(self, by_id: dict[str, list[Proposal]], ids: list[str]) -> list[Proposal]:
        found = {p.id: p for id in ids for p in by_id.get(id, []) if p.id not in self.outdated}
        return sorted(found.values(), key=lambda proposal: proposal.decided)


class RuleAgainst(NamedTuple):
    rule: str
    since: float


def rules_in_force(files: Files) -> list[TracedRule]:
    origins = Origins(read_proposals(files))
    return [origins.traced(rule, files) for rule in Rulebook(files).rules]


def rules_by_mistake(files: Files) -> dict[str, RuleAgainst]:
    """Which rule in force answers which mistake."""
    origins = Origins(read_proposals(files))
    if not origins.accepted:
        return {}
    book = Rulebook(files)
    held = [(r.name, p) for r in book.rules for p in origins.traced(r, files).lessons]
    held += [(s.name, p) for s in book.specialists for p in origins.lessons_of(s.name)]
    held += [
        (p.name, p) for p in origins.accepted if p.level == "instructions" and p.action != "routine"
    ]
    held.sort(key=lambda pair: pair[1].decided, reverse=True)
    return {
        id: RuleAgainst(name, lesson.decided) for name, lesson in held for id in lesson.mistakes
    }


def _brought(change: Change) -> list[str]:
    """The ids of the rules that it adds."""
    if change.path in RULE_LISTS.values():
        return [line_id(change.path, line) for line in change.added.splitlines() if line.strip()]
    return [change.skill] if change.skill and change.before is None else []


def _holder(proposal: Proposal) -> str | None:
    """The rule that it leaves in force, if any."""
    if proposal.action in ("retire", "routine"):
        return None
    if proposal.level in RULE_LISTS:
        return next(iter(_brought(proposal.changes[0])), None)
    return proposal.name
