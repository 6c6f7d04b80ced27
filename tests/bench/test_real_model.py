"""The real-model benchmark's projects are sound. No model runs here."""

import runpy
import shutil
import time
from collections import Counter
from pathlib import Path
from tempfile import mkdtemp

import pytest

from hardwon.memory.skills import Skill
from hardwon.store.home import Home
from support.world import PLUGIN

suite = runpy.run_path(str(PLUGIN / "bench/real_model/suite.py"))
PROJECTS = suite["projects"]()
TASKS = [task for project in PROJECTS for task in project.tasks]


@pytest.mark.parametrize("project", PROJECTS, ids=lambda project: project.name)
def test_traps_fail_the_obvious_way_and_pass_the_right_way(project, tmp_path):
    project.build(tmp_path / "start")

    def passes(task, command):
        folder = Path(mkdtemp(dir=tmp_path))
        shutil.copytree(tmp_path / "start", folder, dirs_exist_ok=True)
        done = suite["confined"](command, folder)
        return task.passed(folder, [(command, done.stdout + done.stderr)])

    for task in project.tasks:
        assert bool(task.obvious) == (task.kind != "no-trap")
        assert not passes(task, task.obvious or f"echo '{task.prints}'"), task.id
        assert passes(task, task.right), task.id


def test_each_fresh_checkout_is_the_same_project_to_hardwon(world):
    folder, stores = world.folder / "checkout", set()
    for _ in range(2):
        PROJECTS[0].build(folder)
        project = Home().project(folder)
        project.create()
        stores.add(project.path)
        time.sleep(1)  # A commit's time is in whole seconds.
    assert len(stores) == 1


def test_splits_share_no_task_and_each_has_every_kind():
    for field in ("id", "prompt", "right"):
        assert len({getattr(task, field) for task in TASKS}) == len(TASKS)
    kinds = {task.kind for task in TASKS}
    assert len(kinds - {"no-trap"}) >= 6
    for split in suite["SPLITS"]:
        assert {task.kind for task in TASKS if task.split == split} == kinds
    assert Counter(task.split for task in TASKS)["test"] >= 30


def test_the_oracle_has_a_skill_for_each_trap_and_no_answer():
    for project in PROJECTS:
        for task in (task for task in project.tasks if task.obvious):
            assert task.right not in Skill.parse(project.skills[task.kind], task.kind).body
