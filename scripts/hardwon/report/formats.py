"""Dates and amounts, as the report and `why` write them."""

import math
from collections.abc import Iterable
from datetime import date

from hardwon.text import usd

_LAST_MOMENT = 32_503_680_000  # The year 3000. A hand-edited time may be anything.


def day(at: float) -> date:
    """The report prints it as it is, since the wiki that it shows has its dates in that form."""
    return date.fromtimestamp(at if 0 <= at < _LAST_MOMENT else 0)


def short_day(at: float) -> str:
    when = day(at)
    return f"{when.day} {when:%b %Y}"


def adding_up(amounts: Iterable[float]) -> list[str]:
    """Rounded so that they add up to their sum: the nearest go up. None reads as nothing."""
    amounts = list(amounts)
    digits = 3 if any(0 < amount < 0.01 for amount in amounts) else 2
    exact = [amount * 10**digits for amount in amounts]
    units = [math.floor(one) for one in exact]
    missing = int(f"{sum(amounts):.{digits}f}".replace(".", "")) - sum(units)
    for number in sorted(range(len(units)), key=lambda n: units[n] - exact[n])[:missing]:
        units[number] += 1
    return [
        f"${unit / 10**digits:,.{digits}f}" if unit else usd(amount)
        for unit, amount in zip(units, amounts, strict=True)
    ]
