"""How often the gate's verdict is right, on simulated runs, beside the paper's rule.

    python bench/verdict_simulation.py [--trials 4000]

The verdict and the choice of task are the product's own code. Each run passes at random. The
paper's rule runs every task once in each arm, and keeps the edit if the score went up.
Exits 1 if a target is missed.
"""

import argparse
import random
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.gate.verdict import Candidate, enough_to_review, run_pairs, verdict_of
from hardwon.proposals.trial_record import Attempt, Pair

TASK_COUNTS = (2, 3, 5, 10)
PAPER_TASK_COUNTS = (10, 40)
OUTCOMES = {passed: Attempt(passed=passed) for passed in (False, True)}


@dataclass(frozen=True)
class Row:
    before: float
    after: float
    better: tuple[float, float] = (0, 1)
    worse: float = 1
    pairs: float = 20
    spread: float = 0  # Tasks differ: every other one is this much easier, the rest harder.
    sources: int = 0  # Tasks that the proposer had seen. They use pairs and earn no `better`.
    # Tested only up to `checked`; or first so, and then through the whole gate, as when the user
    # turns `auto_accept` on.
    way: Literal["", "unasked", "unasked, then whole"] = ""

    def __str__(self) -> str:
        spread = f", tasks ±{self.spread:.0%}" if self.spread else ""
        how = f"{', checked first' * self.sources}{f', {self.way}' if self.way else ''}"
        return f"{self.before:.0%} to {self.after:.0%}{spread}{how}"

    def run(self, rng: random.Random, task: int) -> tuple[bool, bool]:
        shift = self.spread if task % 2 else -self.spread
        return rng.random() < self.before + shift, rng.random() < self.after + shift


@dataclass(frozen=True)
class Result:
    better: float
    worse: float
    pairs: float

    def meets(self, row: Row) -> bool:
        low, high = row.better
        return low <= self.better <= high and self.worse <= row.worse and self.pairs <= row.pairs


TARGETS = [
    *(Row(rate, rate, (0, 0.05), pairs=12) for rate in (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)),
    Row(0.5, 0.5, (0, 0.05), pairs=12, spread=0.4),
    Row(0.7, 0.5, (0, 0.01)),
    Row(0.4, 0.8, (0.65, 1), worse=0.02),
    Row(0.2, 0.9, (0.95, 1), pairs=10),
    *(Row(rate, rate, (0, 0.05), pairs=4, sources=1, way="unasked") for rate in (0.1, 0.5)),
    Row(0.2, 0.9, pairs=2, sources=1, way="unasked"),
    Row(0.5, 0.5, (0, 0.05), pairs=12, way="unasked, then whole"),
]
WITHOUT_TARGET = [
    Row(0.5, 0.5, sources=1),
    Row(0.4, 0.8, sources=1),
    Row(0.2, 0.9, sources=1),
    Row(0.9, 0.2),
]


def simulate(row: Row, held_out: int, trials: int) -> Result:
    rng = random.Random(f"{row} {held_out}")
    tasks = [Candidate(str(n), held_out=n < held_out) for n in range(held_out + row.sources)]
    verdicts: Counter[str] = Counter()
    used = 0

    def run(task: Candidate) -> Pair:
        before, after = (OUTCOMES[passed] for passed in row.run(rng, int(task.name)))
        return Pair(task=task.name, before=before, after=after)

    for _ in range(trials):
        pairs: list[Pair] = []
        if row.way:
            run_pairs(pairs, tasks, run, enough=enough_to_review)
        if row.way != "unasked":
            run_pairs(pairs, tasks, run)
        verdicts[verdict_of(pairs).verdict] += 1
        used += len(pairs)
    return Result(verdicts["better"] / trials, verdicts["worse"] / trials, used / trials)


def paper_keeps(row: Row, tasks: int, trials: int) -> float:
    rng = random.Random(f"paper {row} {tasks}")
    kept = 0
    for _ in range(trials):
        runs = [row.run(rng, task) for task in range(tasks)]
        kept += sum(after - before for before, after in runs) > 0
    return kept / trials


def span(values: list[float], form: str) -> str:
    low, high = format(min(values), form), format(max(values), form)
    return low if low == high else f"{low} to {high}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000, help="For each row and task count.")
    trials = parser.parse_args().trials
    print(f"Ranges are over {TASK_COUNTS} held-out tasks, with {trials:,} trials each.\n")
    print("| Pass rate | `better` | `worse` | Pairs | Target | Paper keeps it (10, 40 tasks) |")
    print("|---|---|---|---|---|---|")
    missed = False
    for row in TARGETS + WITHOUT_TARGET:
        results = [simulate(row, tasks, trials) for tasks in TASK_COUNTS]
        met = all(result.meets(row) for result in results)
        missed |= not met
        cells = (
            str(row),
            span([result.better for result in results], ".1%"),
            span([result.worse for result in results], ".1%"),
            span([result.pairs for result in results], ".1f"),
            ("met" if met else "MISSED") if row in TARGETS else "none",
            ", ".join(f"{paper_keeps(row, tasks, trials):.0%}" for tasks in PAPER_TASK_COUNTS),
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
