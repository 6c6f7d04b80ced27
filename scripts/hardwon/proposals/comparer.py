"""The comparer: the reader's model finds rules that repeat or contradict each other in meaning."""

from functools import partial
from typing import Literal

from pydantic import BaseModel

from hardwon.errors import UnusableReply
from hardwon.model.ask import Question, ask
from hardwon.model.prompts import data, instructions
from hardwon.model.runner import Runner
from hardwon.model.set_aside import SetAside
from hardwon.proposals.overlaps import Finding, mark_compared, read_compared
from hardwon.proposals.told import nearest, own_rules, users_rules
from hardwon.traces.sendable import Sendable

COMPARER_USD = 0.05
_NEW_AT_ONCE = 30
_CHARACTERS = 50_000


class Pair(BaseModel):
    first: int
    second: int
    relation: Literal["repeats", "contradicts"]


class Pairs(BaseModel):
    overlaps: list[Pair]


def compare_new_rules(runner: Runner, project: Sendable) -> bool:
    """Each text is asked about once. Returns whether anything was found."""
    own, aside = own_rules(project.files()), SetAside(runner.home, project)
    done = {*read_compared(project.files()).rules, *aside.now()}
    if not (waiting := [one for one in own if one.key not in done]):
        return False
    if len(told := [*own, *users_rules(project)]) < 2:
        return False
    found = False
    for start in range(0, len(waiting), _NEW_AT_ONCE):
        new = waiting[start : start + _NEW_AT_ONCE]
        others = [one for one in told if one not in new]
        shown = [*nearest(others, " ".join(one.text for one in new), _CHARACTERS), *new]
        lines = (
            f"{n}. {'NEW: ' if one in new else ''}{one.shown}" for n, one in enumerate(shown, 1)
        )
        prompt = data("The rules", "\n".join(lines))
        question = Question("reader", instructions(__file__), prompt, Pairs, COMPARER_USD)
        try:
            pairs = ask(runner, question, partial(_refusal, len(shown))).value.overlaps
        except UnusableReply as error:
            aside.add("reader", "new rule", [one.key for one in new], error)
            continue
        keys = {number: one.key for number, one in enumerate(shown, 1)}
        findings = [
            Finding(relation=pair.relation, first=keys[pair.first], second=keys[pair.second])
            for pair in pairs
            if keys[pair.first] != keys[pair.second]
        ]
        with project.change("Compare rules") as files:
            mark_compared(files, [one.key for one in new], findings)
        found = found or bool(findings)
    return found


def _refusal(rules: int, reply: Pairs) -> str:
    numbers = (number for pair in reply.overlaps for number in (pair.first, pair.second))
    return "" if all(1 <= n <= rules for n in numbers) else f"The rules go from 1 to {rules}."
