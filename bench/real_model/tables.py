"""The results as Markdown."""

import random
from collections.abc import Iterator
from statistics import NormalDist, mean, quantiles

from real_model.arms import ARMS, Results, Row, read

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 10_000


def tables(results: Results, split: str) -> str:
    arms = {arm: rows for arm in ARMS if (rows := read(results.runs, arm=arm, split=split))}
    kinds = sorted({row["kind"] for rows in arms.values() for row in rows})
    lines = [
        "| Arm | Passed | 95% interval | Tokens a run | Seconds a run | Training |",
        "|---|---|---|---|---|---|",
        *(_arm_line(results, arm, rows) for arm, rows in arms.items()),
        "",
        f"| Kind | {' | '.join(arms)} |",
        "|---" * (len(arms) + 1) + "|",
        *(f"| {k} | {' | '.join(_score(rows, k) for rows in arms.values())} |" for k in kinds),
        "",
    ]
    for other in ("none", "notes", "untested", "no-tripwires"):
        if arms.keys() >= {"hardwon", other}:
            lines.append(f"hardwon minus {other}: {_difference(arms['hardwon'], arms[other])}")
    if arms.keys() >= {"none", "hardwon", "untested"}:
        lines += ["", *_agreement(read(results.lessons), arms)]
    return "\n".join(lines)


def _agreement(lessons: list[Row], arms: dict[str, list[Row]]) -> Iterator[str]:
    """Each lesson's verdict, beside its kinds of task in the nearest arms without and with it."""
    yield "| Lesson | Verdict | Pairs | Passed without it | With it |\n" + "|---" * 5 + "|"
    agreed = []
    for lesson in lessons:
        compared = ("none", "hardwon") if lesson["accepted"] else ("hardwon", "untested")
        own = {(lesson["project"], kind) for kind in lesson["kinds"]}
        without, with_it = (
            [row["passed"] for row in arms[arm] if (row["project"], row["kind"]) in own]
            for arm in compared
        )
        if lesson["pairs"]:
            has_helped = sum(with_it) > sum(without)
            agreed.append(has_helped == (lesson["verdict"] in ("checked", "better")))
        name = f"`{lesson['name']}`" + " (planted)" * lesson["planted"]
        scores = " | ".join(f"{sum(passes)}/{len(passes)}" for passes in (without, with_it))
        yield f"| {name} | {lesson['verdict']} | {lesson['pairs']} | {scores} |"
    yield f"\nThe tasks agree with {sum(agreed)} of {len(agreed)} verdicts from replays."


def wilson(passed: int, runs: int) -> tuple[float, float]:
    centre = (passed + _Z**2 / 2) / (runs + _Z**2)
    spread = _Z * (passed * (runs - passed) / runs + _Z**2 / 4) ** 0.5 / (runs + _Z**2)
    return max(centre - spread, 0), min(centre + spread, 1)


def _arm_line(results: Results, arm: str, rows: list[Row]) -> str:
    passed = sum(row["passed"] for row in rows)
    low, high = wilson(passed, len(rows))
    training = read(results.runs, arm=arm, split="train")
    training += read(results.rounds) if arm == "hardwon" else []
    minutes = sum(row.get("seconds", 0) for row in training) / 60
    cells = (
        f"`{arm}`",
        f"{passed}/{len(rows)} ({passed / len(rows):.0%})",
        f"{low:.0%} to {high:.0%}",
        f"{mean(map(_tokens, rows)):,.0f}",
        f"{mean(row['seconds'] for row in rows):.1f}",
        f"{sum(map(_tokens, training)):,} tokens, {minutes:.0f} min" if training else "none",
    )
    return f"| {' | '.join(cells)} |"


def _tokens(row: Row) -> int:
    return sum(row.get(name, 0) for name in ("tokens", "input_tokens", "output_tokens"))


def _score(rows: list[Row], kind: str) -> str:
    passes = [row["passed"] for row in rows if row["kind"] == kind]
    return f"{sum(passes)}/{len(passes)}"


def _difference(first: list[Row], second: list[Row]) -> str:
    """Tasks of one kind share a lesson, so the interval resamples whole kinds, paired by task."""
    others = {row["task"]: row["passed"] for row in second}
    gains: dict[tuple[str, str], list[int]] = {}
    for row in (row for row in first if row["task"] in others):
        gain = row["passed"] - others[row["task"]]
        gains.setdefault((row["project"], row["kind"]), []).append(100 * gain)
    groups, draw = list(gains.values()), random.Random(0)
    samples = (draw.choices(groups, k=len(groups)) for _ in range(_RESAMPLES))
    low, *_, high = quantiles(map(_pooled, samples), n=40)
    return f"{_pooled(groups):+.0f} points (95%: {low:+.0f} to {high:+.0f})"


def _pooled(groups: list[list[int]]) -> float:
    return sum(map(sum, groups)) / sum(map(len, groups))
