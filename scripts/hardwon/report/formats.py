"""Dates and amounts, as the report and `why` write them."""

from datetime import date

_LAST_MOMENT = 32_503_680_000  # The year 3000. A hand-edited time may be anything.


def day(at: float) -> date:
    return date.fromtimestamp(at if 0 <= at < _LAST_MOMENT else 0)


def short_day(when: float | date) -> str:
    when = when if isinstance(when, date) else day(when)
    return f"{when.day} {when:%b %Y}"


def usd(amount: float) -> str:
    return f"${amount:.3f}" if 0 < amount < 0.01 else f"${amount:,.2f}"
