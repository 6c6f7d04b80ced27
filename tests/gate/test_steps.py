"""A long step is cut where it tells least."""

import pytest

from hardwon.gate.steps import Steps, whole_lines
from hardwon.tasks.moment import shell_call
from hardwon.traces.detectors import Detector

FILES = " ".join(f"src/part_{number}.py" for number in range(100))


def shown(line, other, detector=None):
    return Steps("", [detector], whole_lines([shell_call(other)], "", "")).line(shell_call(line))


@pytest.mark.parametrize("same", [FILES, "x" * 3000, "漢字" * 900], ids=["words", "one", "chinese"])
def test_of_a_command_it_keeps_what_the_other_arm_lacks(same):
    line = shown(f"lint {same} --fix {same}", f"lint {same} --check {same}")
    assert line.startswith("lint ") and "--fix" in line and len(line) < 350


def test_where_all_differs_it_keeps_the_mistake():
    line = shown(f"git commit {FILES} --no-verify", "ls", Detector(input_has=["--no-verify"]))
    assert line.startswith("git commit src/part_0.py") and line.endswith(" --no-verify")
    assert "…" in line and len(line) < 350


def test_where_nothing_differs_it_keeps_the_start():
    line = shown(f"lint {FILES}", f"lint {FILES}")
    assert line.endswith(" …") and f"lint {FILES}".startswith(line[:-2]) and len(line) > 250


def test_so_it_is_with_the_answer():
    steps = Steps("", [], whole_lines([], "", f"{FILES} All pass."))
    assert steps.of([], set(), f"{FILES} Two fail.")[0].endswith("Two fail.")
