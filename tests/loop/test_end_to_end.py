"""The whole loop inside the real Claude Code. Only the model's replies are scripted."""

import pytest

from hardwon.model.scripted import call, say
from support.roles import PAGE, SKILL, asked, roles
from support.world import PLUGIN, steps

AGENT = steps(call("Bash", command="sh run-tests.sh"), call("Bash", command="./check"))


@pytest.fixture
def learned(world):
    """Two sessions with the same mistake, and the worker that their hooks started."""
    (world.repo / "run-tests.sh").write_text(
        "echo 'error: obsolete, run ./check instead'; exit 1\n"
    )
    (world.repo / "check").write_text("#!/bin/sh\necho '3 passed'\n")
    (world.repo / "check").chmod(0o755)
    world.commit()
    world.configure(learn=True, learn_from_headless=True, idle_minutes=0)
    world.model.script = roles(agent=AGENT)
    for _ in range(2):
        world.claude("Run the tests")
        world.settle()
    return world


def slash(world, command, *flags):
    before = len(world.model.requests)
    result = world.claude(f"/hardwon:{command}", *flags)
    assert result["num_turns"] == 0
    assert not [r for r in world.model.requests[before:] if "hardwon:" in r.text]
    return result


def test_a_mistake_becomes_a_skill_in_the_next_session_and_the_wiki_stays_out(learned):
    world = learned
    assert [proposal["id"] for proposal in world.json("review")] == ["p1"]
    notice = world.hook("SessionStart", session="new", source="startup")
    assert notice == {"systemMessage": "Hardwon has 1 proposal for you: /hardwon:review"}

    world.configure(learn=False)
    shown = slash(world, "wiki runs-pytest-directly")
    assert "WIKI-ONLY" in shown["result"]
    assert "Accepted p1" in slash(world, "accept", "--resume", shown["session_id"])["result"]
    world.model.script = lambda request: say("Done.")
    world.claude("Fix the rounding", "--resume", shown["session_id"])
    world.claude("Fix the parser")

    for request in world.model.requests[-2:]:
        assert SKILL["text"] in request.text
        for private in ("WIKI-ONLY", PAGE["title"], PAGE["name"], "Accepted p1", "hardwon:"):
            assert private not in request.text
    assert world.git("status", "--porcelain") == ""

    pages = (world.project.path / "wiki/patterns/runs-pytest-directly.md").read_bytes()
    slash(world, "undo")
    world.claude("Fix the printer")
    assert SKILL["text"] not in world.model.requests[-1].text
    assert (world.project.path / "wiki/patterns/runs-pytest-directly.md").read_bytes() == pages


def test_the_next_round_knows_of_a_rejection_and_cannot_repeat_it(learned):
    world = learned
    slash(world, 'reject p1 we don\'t use "check"; $(touch pwned)')
    world.settle()

    world.claude("Run the tests once more")
    world.settle()

    assert 'we don\'t use "check"; $(touch pwned)' in asked(world, "proposer")[-1].text
    assert "It repeats p1, which was rejected" in asked(world, "proposer")[-1].text
    assert world.json("review") == []
    assert not (world.repo / "pwned").exists()


def test_every_slash_command_is_answered_by_its_hook(world):
    for folder in sorted((PLUGIN / "skills").iterdir()):
        answer = world.hook(
            "UserPromptExpansion",
            command_name=f"hardwon:{folder.name}",
            command_args="--help",
        )
        assert answer["decision"] == "block"
        assert f"Usage: /hardwon:{folder.name}" in answer["reason"]
        assert "disable-model-invocation: true" in (folder / "SKILL.md").read_text()
