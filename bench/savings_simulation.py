"""How often `status` claims a saving, for a rule that is accepted just after a run of bad luck.

.venv/bin/python bench/savings_simulation.py [--runs N]

The mistake has a fixed rate. After at least 20 chances, the rule is accepted as soon as the last
ten are worse than nine stretches in ten. It then has 60 chances, at a rate cut by the effect.
"""

import argparse
import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.record.savings import avoided

BAD_LUCK = {0.1: 3, 0.3: 6, 0.5: 8}  # For each rate, the mistakes in ten chances.
AFTER = 60


def claims(rate, effect, runs):
    """The share of runs with a claim, and with a fall from the plain rate before."""
    draw = random.Random(0)
    ours = plain = 0
    for _ in range(runs):
        before = []
        while len(before) < 20 or sum(before[-10:]) < BAD_LUCK[rate]:
            before.append(draw.random() < rate)
        after = [draw.random() < rate * (1 - effect) for _ in range(AFTER)]
        ours += bool((saved := avoided(before, after)) and saved.estimate)
        plain += sum(before) / len(before) > sum(after) / AFTER
    return ours / runs, plain / runs


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=5_000)
    runs = parser.parse_args().runs
    for effect in (0, 0.9):
        for rate in BAD_LUCK:
            ours, plain = claims(rate, effect, runs)
            print(f"Effect {effect:.0%}, rate {rate:.0%}: claimed {ours:.1%}; plainly {plain:.1%}")


if __name__ == "__main__":
    main()
