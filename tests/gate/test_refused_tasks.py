"""A model refuses one task, in real Claude Code."""

import pytest

from hardwon.gate.trial import run_trial
from hardwon.model.scripted import call, stop_for
from hardwon.proposals.trial_record import Trial
from support import dry
from support.gate import add_own_tasks, set_up_app, skill
from support.replays import put


@pytest.mark.parametrize("role", ["agent", "judge"])
def test_a_refused_dry_task_is_no_result_and_is_not_sent_again(world, role):
    set_up_app(world)
    dry.history(world, dry.convention, 1)
    dry.page_for(world, "s0", question="Well?")
    edit = call("Edit", file_path="app.py", old_string="value = 1", new_string="log.info(1)")
    usual = dry.scripted(lambda told: [edit])
    world.model.script = lambda r: stop_for("refusal") if r.role == role else usual(r)
    experiment, counts = dry.habit(world, "LOG-IT"), []

    for _ in range(2):
        trial = run_trial(dry.runner_for(world), world.project, experiment, Trial())
        assert trial.pairs == [] and "refused" in trial.reason
        counts.append(len(world.model.requests))

    assert counts[0] == counts[1]


def test_the_other_tasks_are_still_replayed_in_full(world):
    set_up_app(world)
    add_own_tasks(world, "anthrax", "b")
    world.configure(learn=True, daily_usd=50)
    put(world.folder, {"draft/SKILL.md": skill("A rule.")})
    usual = world.model.script
    world.model.script = lambda r: stop_for("refusal") if "(anthrax)" in r.text else usual(r)

    for _ in range(2):
        world.hardwon("try", world.folder / "draft")

    assert sum("(anthrax)" in request.text for request in world.model.requests) == 1
    assert any("(b)" in request.text for request in world.model.requests)
