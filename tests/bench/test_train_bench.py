"""The training benchmark from end to end, on a small suite and with scripted models."""

import json
import subprocess
import sys

from support.suites import RULE, learns, write_suite
from support.world import PLUGIN


def test_it_compares_three_arms_and_pays_for_no_run_twice(world):
    learns(world)
    results, url = world.folder / "results", world.model.url
    command = [sys.executable, PLUGIN / "bench/train.py", "--suite", write_suite(world)]
    command += ["--results", results, "--work", world.folder / "work"]
    command += ["--worker-url", url, "--teacher-url", url]

    def run():
        return subprocess.check_output(command, text=True, timeout=300)

    said, paid = run(), len(world.model.requests)
    assert "no-wiki: Round 1: 0 of 1 training tasks passed." in said
    assert "| `none` | 0 of 1 (0%) | 0% to 79% |" in said
    assert "full minus none: +100 points" in said and "full minus no-wiki: +0 points" in said
    assert sum("guest Tycho" in request.text for request in world.model.requests) == 3
    assert RULE in (results / "no-wiki/skills/welcome-guests/SKILL.md").read_text()
    runs = map(json.loads, (results / "full/runs.jsonl").read_text().splitlines())
    assert [run["passed"] for run in runs if run["split"] == "validation"] == [False, True]
    assert run().endswith(said[said.index("| Arm") :]) and len(world.model.requests) == paid
