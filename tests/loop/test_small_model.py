"""A round with a local model, which is asked for less while code supplies the rest."""

import time

import pytest

from hardwon.loop.round import run_round
from hardwon.memory.skills import Skill
from hardwon.model.budget import Ledger
from hardwon.model.runner import Runner
from hardwon.proposals import decisions
from hardwon.wiki.pages import read_patterns
from support.roles import SKILL, asked, roles
from support.traces import bash, fails, handover, prompt, record_session, stop, wrong_test_command

VAGUE = SKILL | {"text": "Run the tests properly."}


@pytest.fixture
def project(world):
    world.configure(learn=True, maintainer__free=True, proposer__free=True)
    world.model.script = roles(edit=VAGUE)
    for age, session in enumerate(("s2", "s1")):
        wrong_test_command(world.project, session, at=time.time() - 5000 - 1000 * age)
    return world.project


def propose(world):
    proposal = run_round(Runner(world.home, world.project.name), world.project).proposal
    return proposal, Skill.parse(proposal.changes[0].after, proposal.name)


def test_code_diagnoses_and_adds_the_call_that_worked(world, project):
    proposal, skill = propose(world)

    assert (proposal.failure_type, asked(world, "diagnosis")) == ("procedure", [])
    assert skill.name == SKILL["name"]
    assert skill.body.strip() == "Run the tests properly.\n\nFor example, this worked: `./check`"
    assert not skill.tripwires
    assert "WIKI-ONLY" not in str(asked(world, "proposer")[0].body)
    (tool,) = asked(world, "proposer")[0].body["tools"]
    assert tool["input_schema"]["required"] == ["level", "description", "text", "name"]
    assert tool["input_schema"]["properties"]["level"]["enum"] == ["skill"]


def test_an_ignored_rule_gets_a_tripwire(world, project):
    first, _ = propose(world)
    decisions.accept(project, first.id)
    wrong_test_command(project, "s3", at=time.time() + 1)
    record_session(project, "s3", handover(first.name))

    _, skill = propose(world)

    assert (skill.name, skill.tripwires[0].has) == (first.name, ["pytest"])


def test_another_mistake_sees_nothing_of_the_first_and_overwrites_nothing(world, project):
    first, _ = propose(world)
    decisions.accept(project, first.id)
    said = prompt("No, never make that file by hand.")
    record_session(
        project, "s3", prompt("Add de"), bash("touch de"), stop("Ok."), said, bash("./po")
    )
    world.model.script = roles(edit=SKILL | {"text": "Add languages with `./po`."})

    second, skill = propose(world)

    assert second.name != first.name
    assert 'for "Add de" the right call was `./po`' in skill.body
    assert 'The user said: "No, never make that file by hand."' in skill.body
    assert len(read_patterns(project.files())) == 2
    assert "./check" not in str(asked(world, "maintainer")[-1].body)


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("Append it to `my.ini`.", True),
        ("Read and/or change my.ini.", True),
        ("Run `./my.ini set KEY`.", False),
        ("Append it to /etc/app/main.", False),
    ],
)
def test_with_no_call_that_worked_it_may_name_only_what_the_user_did(world, text, is_kept):
    world.configure(learn=True, maintainer__free=True, proposer__free=True)
    world.model.script = roles(edit=SKILL | {"text": text})
    said = "No, never edit that one. Settings go in my.ini."
    record_session(world.project, "s1", prompt("Set a"), bash("touch a"), stop(), prompt(said))

    _, skill = propose(world)

    assert (text in skill.body, said in skill.body) == (is_kept, True)


@pytest.mark.parametrize(
    ("months", "rule"),
    [(["march", "april"], "./report <name> --json"), ([], "./report all --json")],
)
def test_a_rule_does_not_keep_the_argument_of_one_task(world, months, rule):
    world.configure(learn=True, maintainer__free=True, proposer__free=True)
    world.model.script = roles(
        edit=SKILL | {"text": f"Run `./report {[*months, 'all'][0]} --json`."}
    )
    for number, month in enumerate(months or ["all", "all"]):
        wrong = fails(f"./report {month}", "error: you must use --json")
        steps = [wrong, bash(f"./report {month} --json")]
        record_session(world.project, f"s{number}", prompt(f"Report {month} ({number})"), *steps)

    _, skill = propose(world)

    assert skill.body.startswith(f"Run `{rule}`.")


@pytest.mark.parametrize(("free", "small"), [(True, False), (False, True)])
def test_whether_a_model_is_small_is_apart_from_its_price(world, project, free, small):
    world.configure(maintainer__free=False, proposer__free=free, proposer__small=small)

    run_round(Runner(world.home, project.name), project)

    request = asked(world, "proposer")[0]
    assert (request.body["output_config"]["effort"] == "low") == small
    assert ("mcp__store__read" in request.tools) != small
    costs = [entry.usd for entry in Ledger(world.home).entries() if entry.role == "proposer"]
    assert any(costs) != free
