"""Dates and amounts, as the report and `why` write them."""

import math
from collections.abc import Iterable
from datetime import date

_LAST_MOMENT = 32_503_680_000  # The year 3000. A hand-edited time may be anything.


def day(at: float) -> date:
    return date.fromtimestamp(at if 0 <= at < _LAST_MOMENT else 0)


def short_day(when: float | date) -> str:
    when = when if isinstance(when, date) else day(when)
    return f"{when.day} {when:%b %Y}"


def usd(amount: float) -> str:
    return f"${amount:.3f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def adding_up(amounts: Iterable[float]) -> list[str]:
    """As `usd` has their sum, but rounded so that they add up to it: the nearest go up."""
    amounts = list(amounts)
    digits = 3 if 0 < sum(amounts) < 0.01 else 2
    exact = [amount * 10**digits for amount in amounts]
    units = [math.floor(one) for one in exact]
    missing = int(f"{sum(amounts):.{digits}f}".replace(".", "")) - sum(units)
    for number in sorted(range(len(units)), key=lambda n: units[n] - exact[n])[:missing]:
        units[number] += 1
    return [f"${unit / 10**digits:,.{digits}f}" for unit in units]
