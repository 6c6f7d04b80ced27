"""The record of testing one edit: its pairs of replays, and the verdict that they support."""

from typing import Literal

from pydantic import BaseModel

from hardwon.text import count, usd

Verdict = Literal["better", "checked", "inconclusive", "untested", "worse"]
_WORDS = {
    "better": "Proved to help",
    "checked": "Checked, not yet proved",
    "inconclusive": "No difference shown",
    "untested": "Untested",
    "worse": "Does harm",
}


class Attempt(BaseModel):
    """One replay of one task."""

    passed: bool
    recurred: bool = False  # The mistake that the edit should cure was made.
    idle: bool = False  # The step was left undone, which is no way to avoid a mistake.
    undecided: bool = False  # A dry replay that went a way of which nothing is known.
    turns: int = 0
    tokens: int = 0
    cost_usd: float = 0
    delivered: list[str] = []  # The rules that were handed to the agent.
    steps: list[str] = []  # What the agent did: a few short lines, masked.
    why: str = ""  # Why it passed or failed.

    @property
    def outcome(self) -> str:
        return "passed" if self.passed else "undecided" if self.undecided else "failed"


class Pair(BaseModel):
    """The same task with today's memory and with the edit."""

    task: str
    session: str = ""  # Where the task came from. Empty: the user wrote it.
    held_out: bool = False  # The edit's authors had not seen the task: it can earn `better`.
    guard: bool = False  # Unrelated work, run to catch harm: it can earn only `worse`.
    control: bool = False  # A guard at a moment where the rule should not apply.
    replay: Literal["dry", "full"] = "full"
    stated: bool = False  # Only the user's word makes the task's mistake one.
    asked: str = ""  # The start of what the agent was asked.
    passes_if: str = ""
    reached: bool = True  # False: a rule of the edit was never handed to the agent.
    at: float = 0
    model: str = ""
    before: Attempt
    after: Attempt

    @property
    def gain(self) -> int:
        """1 for a win, -1 for a loss, 0 for a tie. Passing comes first, then not giving up.

        A full replay that did the work then wins by avoiding the mistake. A dry one that did
        something else has avoided it too, so there that counts for nothing.
        """
        if self.before.undecided or self.after.undecided:
            return 0
        before, after = (
            (a.passed, not a.idle, self.replay == "full" and not (a.recurred or a.idle))
            for a in (self.before, self.after)
        )
        return (after > before) - (after < before)

    @property
    def part(self) -> str:
        """Its part in the verdict, in words."""
        if self.guard:
            return (
                "a moment where the rule should not apply"
                if self.control
                else "unrelated work, to check for harm"
            )
        if self.held_out:
            return "held out: not seen when the edit was written"
        return "the failure that the edit was written for"

    def without_words(self) -> "Pair":
        """Its scores, with nothing that quotes a session."""
        runs = {
            side: getattr(self, side).model_copy(update={"steps": [], "why": ""})
            for side in ("before", "after")
        }
        return self.model_copy(update={"asked": "", "passes_if": "", **runs})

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
    def replay(self) -> Literal["dry", "full", "both"] | None:
        """Which kind of replay the verdict rests on."""
        kinds = {pair.replay for pair in self.pairs}
        return "both" if len(kinds) > 1 else next(iter(kinds), None)

    @property
    def is_only_followed(self) -> bool:
        """Its wins show that the agent does as the user said, and not that this helps."""
        return any(pair.stated for pair in self._dry_wins)

    @property
    def words(self) -> str:
        if self.verdict == "better" and self._dry_wins:
            return "Followed" if self.is_only_followed else "Avoids the mistake"
        return _WORDS[self.verdict]

    @property
    def limits(self) -> str:
        """What a good verdict does not show."""
        if self.is_only_followed:
            return "Dry replays show that it is needed and followed, not that it is what you meant."
        changes = "Dry replays show that it changes what the agent tries, not that the code works."
        return changes if self._dry_wins else ""

    @property
    def _dry_wins(self) -> list[Pair]:
        return [p for p in self.pairs if p.replay == "dry" and p.gain > 0 and not p.guard]

    @property
    def cost_usd(self) -> float:
        return sum(pair.cost_usd for pair in self.pairs)

    def score(self) -> str:
        kind = "dry and full" if self.replay == "both" else self.replay
        ties = len(self.pairs) - self.wins - self.losses
        pairs = f"{count(len(self.pairs), 'pair')} of {kind} replays"
        return f"{pairs}: {self.wins} won, {self.losses} lost, {ties} tied"

    def summary(self) -> str:
        if not self.pairs:
            return "No replays."
        return (
            f"{self.score()}. "
            f"Without the edit: {_totals([pair.before for pair in self.pairs])}. "
            f"With it: {_totals([pair.after for pair in self.pairs])}."
        )


def needs_no_replay() -> Trial:
    return Trial(reason="You changed your mind, and that needs no replay.", finished=True)


def _totals(attempts: list[Attempt]) -> str:
    turns = count(sum(attempt.turns for attempt in attempts), "turn")
    spent = sum(attempt.cost_usd for attempt in attempts)
    cost = usd(spent) if spent else count(sum(attempt.tokens for attempt in attempts), "token")
    return f"{sum(attempt.passed for attempt in attempts)} passed, {turns}, {cost}"
