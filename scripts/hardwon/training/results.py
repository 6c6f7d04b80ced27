"""What a training came to."""

from pydantic import BaseModel

from hardwon.proposals.trial_record import Attempt
from hardwon.record.rates import Rate, wilson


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
            interval=wilson(passed / len(attempts), tasks)[1:],
            cost_usd=round(sum(attempt.cost_usd for attempt in attempts), 6),
            tokens=sum(attempt.tokens for attempt in attempts),
        )


class Gain(BaseModel):
    rate: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, before: Score, after: Score) -> "Gain":
        gain = Rate(after.rate, *after.interval).minus(Rate(before.rate, *before.interval))
        return cls(rate=gain.estimate, interval=(gain.low, gain.high))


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
