"""What the rules have saved, estimated from each mistake's rate before and after.

A rule is accepted just after its mistake was made, often after a run of bad luck. The rate would
then fall with no rule at all. So the last stretch before the rule is left out of "before".
"""

import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import mean
from typing import Any

from hardwon.disk import locations
from hardwon.mistakes.survey import Survey
from hardwon.model.budget import Ledger
from hardwon.proposals.origins import rules_in_force
from hardwon.record.audit_record import AUDIT_RECORD, read_audit_record
from hardwon.record.counting import with_records
from hardwon.record.rates import wilson
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.news import leave_news
from hardwon.store.project import Project
from hardwon.store.records import write_record
from hardwon.text import count, usd

FEWEST_CHANCES = 10  # On each side.
_LAST_MISTAKES = 3
_LAST_SHARE = 1 / 3
_WEEK = 7 * 86_400


@dataclass(frozen=True)
class Range:
    estimate: float = 0
    low: float = 0
    high: float = 0

    def plus(self, other: "Range", each: float = 1) -> "Range":
        ours, theirs = asdict(self), asdict(other)
        return Range(**{end: ours[end] + each * theirs[end] for end in ours})

    def words(self, noun: str) -> str:
        ends = f"{math.floor(self.low):,} to {math.ceil(self.high):,}"
        return f"{count(round(self.estimate), noun)} ({ends})"


@dataclass
class Savings:
    spent_usd: float
    rules: int = 0  # Those with enough data to tell.
    mistakes: Range = Range()
    calls: Range = Range()
    requests: Range = Range()

    def describe(self) -> str:
        spent = f"{usd(self.spent_usd)} was spent"
        if not self.rules:
            return f"There is too little data to say what the rules saved. {spent}."
        if not self.mistakes.estimate:
            return f"No rule's mistake has become clearly rarer yet. {spent}."
        parts = {
            "mistake": self.mistakes,
            "wasted call": self.calls,
            "repeated request": self.requests,
        }
        saved = ", ".join(part.words(noun) for noun, part in parts.items() if part.estimate >= 0.5)
        return f"An estimated {saved} avoided; {spent}. This is observation, not proof."

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"summary": self.describe()}


def avoided(before: Sequence[bool], after: Sequence[bool]) -> Range | None:
    """Each is a rule's chances in order, true where the mistake was made. None: too little data.

    Nothing is claimed unless the whole 95% range of the fall (Newcombe's) is above zero.
    """
    made = [number for number, was_made in enumerate(before) if was_made]
    cut = min([int(len(before) * (1 - _LAST_SHARE)), *made[-_LAST_MISTAKES:][:1]])
    if min(cut, len(after)) < FEWEST_CHANCES or not any(before[:cut]):
        return None
    old, new = (wilson(mean(side), len(side)) for side in (before[:cut], after))
    fall = old.minus(new)
    return Range().plus(Range(*fall), len(after)) if fall.low > 0 else Range()


def savings(home: Home, project: Project, files: Files, survey: Survey) -> Savings:
    entries = (e for e in Ledger(home).entries() if e.kind != "allowance")
    total = Savings(sum(entry.usd for entry in entries if entry.project == project.name))
    rules = [rule for rule in rules_in_force(files) if rule.lessons]
    rules.sort(key=lambda rule: rule.lessons[0].decided)
    counted: set[str] = set()
    for rule, record in with_records(project, files, survey, rules):
        ids = rule.mistakes
        before, after = ([mark == "x" for mark in side] for side in record.course.split("|"))
        # Two rules against one mistake save it once.
        if counted & ids or (saved := avoided(before, after)) is None:
            continue
        counted |= ids
        costs = [mistake.cost for mistake in survey.mistakes if mistake.id in ids]
        total.rules += 1
        total.mistakes = total.mistakes.plus(saved)
        total.calls = total.calls.plus(saved, mean([cost.calls for cost in costs] or [0]))
        total.requests = total.requests.plus(saved, mean([cost.prompts for cost in costs] or [0]))
    return total


def tell_weekly(home: Home, project: Project, survey: Survey) -> None:
    """Only a saving is worth a line, and only while there is no other news."""
    news = project.path / locations.NEWS
    if news.exists() or time.time() - read_audit_record(project.files()).told_savings < _WEEK:
        return
    total = savings(home, project, project.files(), survey)
    if total.mistakes.estimate:
        with project.change("Tell what was saved") as files:
            record = read_audit_record(files).model_copy(update={"told_savings": time.time()})
            write_record(files, AUDIT_RECORD, record)
        leave_news(project, total.describe())
