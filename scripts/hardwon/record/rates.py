"""A rate and the difference of two, each with its 95% range."""

from math import hypot, sqrt
from typing import NamedTuple

_Z = 1.959964


class Rate(NamedTuple):
    estimate: float
    low: float
    high: float

    def minus(self, other: "Rate") -> "Rate":
        """Newcombe's interval. It takes the two as independent, which errs on the wide side."""
        estimate = self.estimate - other.estimate
        down = hypot(self.estimate - self.low, other.high - other.estimate)
        up = hypot(self.high - self.estimate, other.estimate - other.low)
        return Rate(estimate, estimate - down, estimate + up)


def wilson(rate: float, n: int) -> Rate:
    centre = rate + _Z**2 / (2 * n)
    spread = _Z * sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2))
    low, high = ((centre + sign * spread) / (1 + _Z**2 / n) for sign in (-1, 1))
    return Rate(rate, round(low, 6) + 0.0, round(high, 6))
