"""Each type of failure is fixed at its own level, and reaches the right agents."""

import time

import pytest

from hardwon.loop.round import run_round
from hardwon.model.runner import Runner
from hardwon.model.scripted import call, say
from support.roles import SKILL, asked, roles
from support.traces import bash, prompt, record_session, wrong_test_command

RULE = "RULE: run ./check and read its last line before you report."
SPECIALIST = {
    "level": "specialist",
    "name": "tester",
    "description": "Runs tests.",
    "text": "OWN-PROMPT",
}


@pytest.fixture(autouse=True)
def history(world):
    world.configure(learn=True)
    for session in ("a", "b"):
        wrong_test_command(world.project, session)


def learn(world, failure_type, edit):
    world.model.script = roles(failure_type=failure_type, edit=edit)
    return run_round(Runner(world.home, world.project.name), world.project).proposal


def relapse(world, session):
    wrong_test_command(world.project, session, at=time.time() + 10)


def requests(world, subagent="general-purpose"):
    """What the main agent and a subagent read in a new session."""

    def script(request):
        if "SUBTASK" in str(request.body["messages"][0]) or request.results:
            return say("Done.")
        fields = {"description": "help", "subagent_type": subagent, "run_in_background": False}
        return call("Agent", prompt="SUBTASK", **fields)

    world.model.script, start = script, len(world.model.requests)
    world.claude("Get some help")
    main, sub = world.model.requests[start : start + 2]
    assert "SUBTASK" in sub.text
    return main.text, sub.text


@pytest.mark.parametrize(
    ("failure_type", "level", "reaches"),
    [
        ("habit", "generalist", [True, True]),
        ("procedure", "skill", [True, True]),
        ("routing", "routing", [True, False]),
    ],
)
def test_a_fix_reaches_its_agents_until_it_is_undone(world, failure_type, level, reaches):
    assert learn(world, failure_type, SKILL | {"level": level, "text": RULE}).level == level
    world.hardwon("accept")
    assert [RULE in text for text in requests(world)] == reaches

    world.hardwon("undo")
    assert not any(RULE in text for text in requests(world))


@pytest.mark.parametrize("only_in", ["", "claude-code"])
def test_a_habit_that_comes_as_a_short_skill_is_placed_with_no_second_request(world, only_in):
    edit = {"level": "skill", "name": "read-the-end", "text": RULE, "only_in": only_in}

    proposal = learn(world, "habit", edit)

    assert proposal.level == ("skill" if only_in else "generalist") and RULE in proposal.added
    assert len(asked(world, "proposer")) == 1


def test_a_habit_keeps_its_words_when_no_tripwire_fits(world):
    for session in ("c", "d", "e"):
        record_session(world.project, session, prompt("Test"), bash("pytest -q", "3 passed"))
    edit = {"level": "skill", "name": "read-the-end", "text": RULE, "tripwire": True}

    proposal = learn(world, "habit", edit)

    assert (proposal.level, proposal.added) == ("generalist", f"- {RULE}")


def test_a_slip_is_logged_and_reaches_nobody(world):
    assert learn(world, "slip", SKILL | {"text": RULE}) is None
    assert "was a slip" in world.project.files().read("wiki/logs.md")
    assert not any(RULE in text for text in requests(world))


def test_the_diagnosis_is_shown_an_earlier_skills_words_and_not_its_fields(world):
    learn(world, "procedure", SKILL | {"description": "When you test. " * 30, "text": RULE})
    world.hardwon("accept")
    relapse(world, "c")

    learn(world, "none", SKILL)

    assert f"It said: {RULE}" in asked(world, "diagnosis")[-1].text


def test_a_missing_capability_gets_a_skill_first_and_then_a_specialist(world):
    first = learn(world, "capability", lambda r: SKILL if "was refused" in r.text else SPECIALIST)
    assert first.level == "skill"
    world.hardwon("accept")
    relapse(world, "c")

    assert learn(world, "capability", SPECIALIST).level == "specialist"
    assert ".claude/agents/tester.md" in world.hardwon("review").stdout
    assert not (world.repo / ".claude").exists()
    world.hardwon("accept")
    relapse(world, "d")
    learn(world, "habit", {"level": "generalist", "text": RULE})
    world.hardwon("accept")

    main, specialist = requests(world, "tester")
    assert all(text in specialist for text in ("OWN-PROMPT", SKILL["text"], RULE))
    assert "OWN-PROMPT" not in main and SKILL["text"] not in main

    world.hardwon("undo", "p2")
    assert not (world.repo / ".claude/agents/tester.md").exists()
