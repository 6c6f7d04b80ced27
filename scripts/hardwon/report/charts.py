"""The geometry of bar charts over time. Across, all is in percent, so they fit any width."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from hardwon.report.formats import day

_MOST_BARS = 60
_FEWEST_BARS = 14
_BAR_SHARE = 0.72
_HALF_SHARE = 0.32
_WEEK = 7
_SMALLEST_SCALE = 3  # So that a mistake made once does not fill the chart.


@dataclass(frozen=True)
class Bar:
    label: str
    x: float
    width: float
    total: float
    parts: list[tuple[str, float, float]]  # Series, top and height, as shares of the scale.


@dataclass(frozen=True)
class Mark:
    label: str
    x: float


@dataclass(frozen=True)
class Chart:
    timeline: "TimeAxis"
    bars: list[Bar]
    scale: float
    marks: list[Mark]
    busy: str  # An SVG path over the periods with sessions, a unit of width for each period.


def occurrences(times: list[float], accepted: Mapping[str, float], worked: set[date]) -> Chart:
    """From a little before the first time to the last day of work, so that a calm since shows."""
    days = {day(at) for at in (*times, *accepted.values()) if at > 0}
    lead_in = [max(min(days) - timedelta(days=_WEEK), min(worked))] if days and worked else []
    timeline = TimeAxis([*days, *lead_in, *([max(worked)] if worked else [])])
    series = {"count": [(at, 1.0) for at in times]}
    return timeline.chart(series, accepted, _SMALLEST_SCALE, worked)


class TimeAxis:
    """An axis of days, weeks, or several weeks: the shortest that gives few enough bars."""

    def __init__(self, covered: Iterable[date]) -> None:
        days = list(covered) or [date.today()]
        self.last = max(days)
        first = min(*days, self.last - timedelta(days=_FEWEST_BARS - 1))
        if (self.last - first).days < _MOST_BARS:
            self.first, self.step = first, 1
        else:
            self.first = first - timedelta(days=first.weekday())
            self.step = _WEEK * math.ceil(((self.last - self.first).days + 1) / _MOST_BARS / _WEEK)
        self.size = (self.last - self.first).days // self.step + 1
        self.unit = {1: "day", _WEEK: "week"}.get(self.step, f"{self.step // _WEEK} weeks")

    def chart(
        self,
        series: Mapping[str, list[tuple[float, float]]],
        marks: Mapping[str, float],
        smallest_scale: float = 0,
        worked: Iterable[date] = (),
    ) -> Chart:
        """Each series is (when, how much). Series are stacked, the first at the bottom."""
        # A period in which a rule came has two halves, so that a bar is either before it or after.
        parted = {self._bucket(day(at)): at for at in sorted(marks.values(), reverse=True)}
        sums: dict[tuple[int, int], dict[str, float]] = {}
        for name, points in series.items():
            for at, amount in points:
                if at > 0 and amount > 0:
                    number = self._bucket(day(at))
                    half = 0 if number not in parted else 1 if at >= parted[number] else -1
                    bucket = sums.setdefault((number, half), {})
                    bucket[name] = bucket.get(name, 0) + amount
        scale = max([smallest_scale, *(sum(bucket.values()) for bucket in sums.values())])
        bars = [self._bar(*place, sums[place], scale) for place in sorted(sums)]
        ordered = sorted(marks.items(), key=lambda mark: mark[1])
        placed = [Mark(label, self._position(at)) for label, at in ordered]
        return Chart(self, bars, scale, placed, self._path(worked))

    def _path(self, days: Iterable[date]) -> str:
        buckets = {self._bucket(when) for when in days if when >= self.first}
        starts = sorted(n for n in buckets if n - 1 not in buckets)
        ends = sorted(n + 1 for n in buckets if n + 1 not in buckets)
        return "".join(f"M{a} 0H{b}V1H{a}z" for a, b in zip(starts, ends, strict=True))

    def _bar(self, number: int, half: int, amounts: dict[str, float], scale: float) -> Bar:
        start = self.first + timedelta(days=number * self.step)
        label = str(start) if self.step == 1 else f"{self.unit} from {start}"
        parts, top = [], 1.0
        for name, amount in amounts.items():
            top -= amount / scale
            parts.append((name, top, amount / scale))
        width = 100 / self.size
        share = _HALF_SHARE if half else _BAR_SHARE
        x = width * (number + (1 - share) / 2 + half / 4)
        label += ("", ", after the rule", ", before the rule")[half]
        return Bar(label, round(x, 2), round(width * share, 2), sum(amounts.values()), parts)

    def _bucket(self, when: date) -> int:
        return (when - self.first).days // self.step

    def _position(self, at: float) -> float:
        return round(min(max(100 * (self._bucket(day(at)) + 0.5) / self.size, 0), 100), 2)
