"""What a training came to."""

from math import hypot, sqrt

from pydantic import BaseModel

from hardwon.proposals.trial_record import Attempt

_Z = 1.959964  # For 95%.


class Score(BaseModel):
    passed: int
    runs: int
    rate: float
    interval: tuple[float, float]
    cost_usd: float
    tokens: int

    @classmethod
    def of(cls, attempts: list[Attempt], tasks: int) -> "Score":
        """Runs of one task tend to agree, so the interval counts tasks, not runs."""
        passed = sum(attempt.passed for attempt in attempts)
        return cls(
            passed=passed,
            runs=len(attempts),
            rate=passed / len(attempts),
            interval=wilson(passed / len(attempts), tasks),
            cost_usd=round(sum(attempt.cost_usd for attempt in attempts), 6),
            tokens=sum(attempt.tokens for attempt in attempts),
        )


class Gain(BaseModel):
    rate: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, before: Score, after: Score) -> "Gain":
        """Newcombe's interval. It takes the two as independent, which errs on the wide side."""
        rate = after.rate - before.rate
        down = hypot(after.rate - after.interval[0], before.interval[1] - before.rate)
        up = hypot(after.interval[1] - after.rate, before.rate - before.interval[0])
        return cls(rate=rate, interval=(rate - down, rate + up))


class LearnedRule(BaseModel):
    level: str
    name: str
    verdict: str
    proposal: str = ""  # Its id in the project's review.
    held_back: str = ""  # Why it has none.


class Result(BaseModel):
    suite: str
    schedule: str
    ended: str
    model: str
    test_model: str
    test_tasks: int
    before: Score
    after: Score  # If nothing was learned, these are the same runs.
    gain: Gain | None
    training_runs: int
    training_cost_usd: float
    runs: int
    cost_usd: float
    spent_now_usd: float  # By this command, which may have resumed.
    lessons: list[LearnedRule]
    folder: str


def wilson(rate: float, n: int) -> tuple[float, float]:
    centre = rate + _Z**2 / (2 * n)
    spread = _Z * sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2))
    low, high = ((centre + sign * spread) / (1 + _Z**2 / n) for sign in (-1, 1))
    return round(low, 6) + 0.0, round(high, 6)
