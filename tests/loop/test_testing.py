"""What the loop does with the gate's verdicts."""

import pytest

from hardwon.loop.testing import gate_proposals
from hardwon.model.runs import Runner
from hardwon.proposals.trials import Trial
from support.proposals import submit_lesson


def gate(world):
    return gate_proposals(Runner(world.home, world.project.name), world.project)


def test_auto_accept_takes_only_what_is_better_unflagged_and_no_specialist(world):
    cases = {
        "proved": ("better", {}),
        "checked": ("checked", {}),
        "flagged": ("better", {"flags": ["tells the agent to send data out"]}),
        "specialist": ("better", {"level": "specialist"}),
    }
    for name, (verdict, fields) in cases.items():
        submit_lesson(
            world.project, name, name=name, trial=Trial(verdict=verdict, finished=True), **fields
        )
    world.configure(learn=True)
    gate(world)
    assert len(world.json("review")) == 4

    world.configure(auto_accept=True)
    gate(world)
    assert [proposal["name"] for proposal in world.json("review")] == list(cases)[1:]


@pytest.mark.parametrize("level", ["skill", "generalist"])
def test_with_no_task_the_verdict_says_why_and_costs_nothing(world, level):
    submit_lesson(world.project, "Run the checks.", level=level)
    world.configure(learn=True)

    (proposal,) = gate(world)

    assert (proposal.trial.verdict, world.model.requests) == ("untested", [])
    assert "no task to replay" in world.hardwon("review").stdout
    assert "no task to replay" in world.project.files().read("wiki/skill-impact.md")
