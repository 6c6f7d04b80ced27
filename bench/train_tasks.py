"""The tasks of bench/train.py: questions and answers of reasoning-gym (Apache-2.0), unchanged.

The kinds were chosen by a rule. Of the package's arithmetic and algorithmic kinds, at their default
settings, take those whose 20 tasks from seed 900,000 have at most 200 characters, and one word or
number as the answer. In the order of their longest question, run the first three tasks of each with
no skills, and take the first four kinds of which SmolLM3-3B passes at most one.
"""

import json
import subprocess
import sys

PACKAGE = "reasoning-gym==0.1.25"
KINDS = ("lcm", "count_primes", "count_bits", "products")
# The first seed, and the tasks of each kind. A generator counts up from its seed.
SPLITS = {"train": (1_000_000, 2), "validation": (2_000_000, 3), "test": (3_000_000, 10)}
MAX_TURNS = 2


def write_suite(work):
    """The package gets an environment of its own, in which this file then runs."""
    suite, python = work / "reasoning-gym.json", work / "venv/bin/python"
    if not suite.exists():
        subprocess.run([sys.executable, "-m", "venv", work / "venv"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", PACKAGE], check=True)
        suite.write_bytes(subprocess.check_output([python, __file__]))
    return suite


def generate():
    from reasoning_gym import create_dataset

    suite, asked = {"defaults": {"max_turns": MAX_TURNS}}, set()
    for split, (seed, size) in SPLITS.items():
        streams = {kind: iter(create_dataset(kind, seed=seed)) for kind in KINDS}
        suite[split] = []
        for number in range(1, size + 1):
            for kind, stream in streams.items():
                item = next(item for item in stream if item["question"] not in asked)
                asked.add(item["question"])
                task = {"prompt": item["question"], "answer": item["answer"]}
                suite[split].append({"id": f"{kind}-{split}-{number}", **task})
    return suite


if __name__ == "__main__":
    print(json.dumps(generate(), indent=1))
