"""A task in the making has files that no ref keeps yet. Nothing may prune them."""

from contextlib import suppress

import pytest

from hardwon import forgetting
from hardwon.ageing.housekeeping import keep_house
from hardwon.errors import HardwonError
from hardwon.snapshots import snapshots
from hardwon.store.git import git
from hardwon.store.trees import snapshot_refs
from hardwon.tasks import derive, outcomes, own
from hardwon.tasks.task import read_tasks
from support.gate import set_up_app, stumble, trust_the_sandbox
from support.upkeep import other_work

pytestmark = pytest.mark.no_model


def from_sessions(world):
    stumble(world, "s1")
    derive.derive_tasks(world.project)


def by_hand(world):
    own.add_task(world.project, world.repo, "two", "Make the value two", "./check")


def forget(project):
    forgetting.forget(project, forgetting.plan(project, ["old0"]))


@pytest.mark.parametrize("make", [from_sessions, by_hand])
@pytest.mark.parametrize("prune", [keep_house, forget])
def test_pruning_is_put_off_while_a_task_is_made(world, monkeypatch, make, prune):
    project, run_check = world.project, own.run_check
    other_work(project, 1, name="old", days=120)
    set_up_app(world)

    def check_and_prune(*arguments, **options):
        result = run_check(*arguments, **options)
        empty = git(project.snapshots, "mktree", input=b"").decode().strip()
        snapshots.keep(project.snapshots, "refs/sessions/old0/p1-before", empty)
        with suppress(HardwonError):
            prune(project)
        return result

    trust_the_sandbox(monkeypatch)
    for module in (outcomes, own):
        monkeypatch.setattr(module, "run_check", check_and_prune)
    make(world)
    prune(project)

    (task,) = (task for task in read_tasks(project.files()) if task.check)
    assert git(project.snapshots, "show", f"{task.start.tree}:app.py")
    assert snapshot_refs(project, "refs/sessions/") == []
