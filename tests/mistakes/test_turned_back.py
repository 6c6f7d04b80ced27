"""A rule at work is no mistake."""

import pytest

from hardwon.memory.tripwires import CallTripwire
from hardwon.model.scripted import call
from support.memory import remember, skill
from support.traces import bash, fails, handover, prompt, record_session, rejected
from support.world import steps


def listed(world):
    return [entry["signature"] for entry in world.json("mistakes", "--all")]


def test_a_call_that_a_tripwire_turned_back_is_not_listed(world):
    wire = CallTripwire(has=["git status", "--long"], fix="Use --short.")
    remember(world, skill("status", tripwires=[wire]))
    tries = [call("Bash", command=f"git status {flag}") for flag in ("--long", "--short")]
    world.model.script = steps(*tries)

    world.claude("What changed?")

    assert "The user's rule 'status' says" in world.model.requests[-1].text
    assert listed(world) == []
    assert world.json("mistakes", "--noise") == []


@pytest.mark.no_model
@pytest.mark.parametrize(
    ("answered", "signatures"),
    [
        (rejected(bash("git push")), []),
        (rejected(bash("git push"), "No, don't push"), []),
        (fails("git push --al", "error: unknown option `al'"), ["git push --al: no such flag"]),
    ],
)
def test_of_a_call_that_went_to_the_user_only_its_own_failure_is_listed(
    world, answered, signatures
):
    referred = handover("no-push", via="tripwire", call="s1-c1")
    record_session(world.project, "s1", prompt("Go"), referred, answered)
    assert listed(world) == signatures
