"""The record of testing one edit: its pairs of replays, and the verdict that they support."""

from typing import Literal

from pydantic import BaseModel

from hardwon.text import count

Verdict = Literal["better", "checked", "inconclusive", "untested", "worse"]


class Attempt(BaseModel):
    """One replay of one task."""

    passed: bool
    recurred: bool = False  # The mistake that the edit should cure was made.
    idle: bool = False  # A probe's step was left undone, which is no way to avoid a mistake.
    turns: int = 0
    tokens: int = 0
    cost_usd: float = 0
    delivered: list[str] = []  # The rules that were handed to the agent.
    steps: list[str] = []  # What the agent did: a few short lines, masked.


class Pair(BaseModel):
    """The same task with today's memory and with the edit."""

    task: str
    session: str = ""  # Where the task came from. Empty: the user wrote it.
    held_out: bool = False  # The edit's authors had not seen the task: it can earn `better`.
    guard: bool = False  # Unrelated work, run to catch harm: it can earn only `worse`.
    reached: bool = True  # False: a rule of the edit was never handed to the agent.
    at: float = 0
    model: str = ""
    before: Attempt
    after: Attempt

    @property
    def gain(self) -> int:
        """1 for a win, -1 for a loss, 0 for a tie. Passing comes first, then not recurring."""
        before, after = (
            (a.passed, not a.idle, not (a.recurred or a.idle)) for a in (self.before, self.after)
        )
        return (after > before) - (after < before)

    @property
    def cost_usd(self) -> float:
        return self.before.cost_usd + self.after.cost_usd


class Trial(BaseModel):
    version: Literal[1] = 1
    verdict: Verdict = "untested"
    reason: str = "Not tested yet."
    pairs: list[Pair] = []
    finished: bool = False  # No more testing can change the verdict.

    @property
    def wins(self) -> int:
        return sum(pair.gain > 0 for pair in self.pairs)

    @property
    def losses(self) -> int:
        return sum(pair.gain < 0 for pair in self.pairs)

    @property
    def cost_usd(self) -> float:
        return sum(pair.cost_usd for pair in self.pairs)

    def summary(self) -> str:
        if not self.pairs:
            return "No replays."
        ties = len(self.pairs) - self.wins - self.losses
        return (
            f"{count(len(self.pairs), 'pair')}: {self.wins} won, {self.losses} lost, {ties} tied. "
            f"Without the edit: {_totals([pair.before for pair in self.pairs])}. "
            f"With it: {_totals([pair.after for pair in self.pairs])}."
        )


def _totals(attempts: list[Attempt]) -> str:
    turns = count(sum(attempt.turns for attempt in attempts), "turn")
    usd = sum(attempt.cost_usd for attempt in attempts)
    cost = f"${usd:.2f}" if usd else count(sum(attempt.tokens for attempt in attempts), "token")
    return f"{sum(attempt.passed for attempt in attempts)} passed, {turns}, {cost}"
