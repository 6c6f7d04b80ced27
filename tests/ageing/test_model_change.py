"""On the real Claude Code binary. Only the model's replies are scripted."""

import json

import pytest

from hardwon.ageing.model_change import notice_change, plain_name, retest
from hardwon.disk import locations
from hardwon.errors import Yielded
from hardwon.memory.skills import read_skills
from hardwon.model.host import claude_binary
from hardwon.model.runner import Runner
from hardwon.model.scripted import call, say
from hardwon.proposals import decisions, impact_log
from hardwon.proposals.proposal import pending
from support.gate import add_own_tasks, agent, set_up_app, stumble, take, trust_the_sandbox
from support.roles import asked
from support.traces import snapshot
from support.upkeep import accepted, ago, other_work
from support.world import PLUGIN

OLD, NEW = "claude-sonnet-4-5", "claude-opus-4-6"
LESSON = "Always go through the wrapper."


@pytest.fixture
def project(world, monkeypatch):
    trust_the_sandbox(monkeypatch)
    set_up_app(world, days_ago=9)
    stumble(world, "s1", snapshot(take(world)), at=ago(8), model=OLD)
    accepted(world.project, LESSON, days=7, model=OLD, trial={"finished": True})
    return world.project


def session(world, model):
    """All that the user would see of one session."""
    flags = "--print", "--output-format=stream-json", "--verbose", f"--plugin-dir={PLUGIN}"
    done = world.run(claude_binary(), *flags, f"--model={model}", input="Hello")
    world.settle()
    return done.stdout


def test_a_new_model_is_announced_once_and_its_crutch_limited(world, project):
    world.configure(learn_from_headless=True, idle_minutes=0)
    shown = ["written for another model: a-rule" in session(world, NEW) for _ in range(3)]
    assert shown == [False, True, False]
    assert not any("another model" in request.text for request in world.model.requests)

    world.configure(learn=True)
    world.model.requests.clear()
    world.model.script = agent(lambda told: "./check")
    assert world.json("learn")["tidying"] == ["p2"]
    replays = asked(world, "agent")
    assert {request.body["model"] for request in replays} == {NEW}
    assert {LESSON in request.text for request in replays} == {True, False}
    assert read_skills(project.files())[0].only_models == []

    world.hardwon("accept")
    world.configure(learn=False)
    for model, is_told in ((NEW, False), (OLD, True)):
        world.model.script = lambda r: say("Done.") if r.results else call("Bash", command="true")
        world.claude("Hello", f"--model={model}")
        assert (LESSON in world.model.requests[-1].text) == is_told


def test_a_crutch_is_retired_when_the_old_model_is_gone_and_testing_resumes(world, project):
    other_work(project, 10, model=NEW)
    world.configure(learn=True)
    world.model.script = agent(lambda told: "./check")
    assert retest(Runner(world.home, project.name, limit_usd=0.001), project) == []
    assert world.model.requests == []

    def after_one_pair():
        return any(project.path.glob("tasks/tries/*.json"))

    with pytest.raises(Yielded):
        retest(Runner(world.home, project.name, after_one_pair), project)
    (proposal,) = retest(Runner(world.home, project.name), project)

    assert (proposal.action, len(proposal.trial.pairs)) == ("retire", 3)
    assert len(world.model.requests) == 3 * 2
    decisions.reject(project, proposal.id)
    assert retest(Runner(world.home, project.name), project) == []
    assert len(world.model.requests) == 3 * 2


def test_a_crutch_that_codex_needed_too_is_kept_for_codex(world, project):
    stumble(world, "in-codex", at=ago(6), host="codex", model="gpt-5")
    other_work(project, 10, model=NEW)
    world.configure(learn=True)
    world.model.script = agent(lambda told: "./check")

    (proposal,) = retest(Runner(world.home, project.name), project)

    assert (proposal.action, proposal.host) == ("limit", "codex")


def test_a_rule_that_the_new_model_needs_stays_after_one_pair(world, project):
    other_work(project, 1, model=NEW)
    world.configure(learn=True)
    world.model.script = agent(lambda told: "./check" if LESSON in told else "./runtests")
    for _ in range(2):
        retest(Runner(world.home, project.name), project)

    assert (pending(project.files()), len(world.model.requests)) == ([], 2)
    assert f"On {NEW}: 1 pair of dry replays: 1 won" in json.dumps(world.json("audit"))


def test_passing_unrelated_tasks_without_a_rule_makes_it_no_crutch(world):
    set_up_app(world)
    add_own_tasks(world, "one", "two")
    accepted(world.project, LESSON, model=OLD, mistakes=["something else"])
    other_work(world.project, 1, model=NEW)
    world.configure(learn=True)

    assert retest(Runner(world.home, world.project.name), world.project) == []
    assert world.model.requests == []


def test_the_news_waits_for_a_session_that_somebody_watches(world, project):
    other_work(project, 1, model="claude-haiku-4-5", name="script", days=1, headless=True)
    other_work(project, 1, model=NEW)
    notice_change(world.home, project)

    def shown(session, attended):
        answer = world.hook("SessionStart", session, {"CLAUDE_CODE_SESSION_ATTENDED": attended})
        return NEW in answer.get("systemMessage", "")

    assert [shown("a", "0"), shown("b", "1"), shown("c", "1")] == [False, True, False]


@pytest.mark.parametrize("name", ["{}-20250929", "{}[1m]", "us.anthropic.{}-20250929-v1:0"])
def test_another_spelling_is_no_other_model(name):
    assert plain_name(name.format(OLD)) == OLD


@pytest.mark.parametrize("by_an_older_version", [False, True])
def test_a_model_is_not_announced_twice(world, project, by_an_older_version):
    other_work(project, 1, model=NEW)
    news = project.path / locations.NEWS
    if by_an_older_version:
        with project.change("Announce") as files:
            impact_log.note(files, f"The working model is now {NEW}", "- a-rule")
        (project.path.parents[1] / "format").write_text("1\n")
        world.hardwon("status")
    else:
        notice_change(world.home, project)
        news.unlink()
        (project.path / impact_log.IMPACT).unlink()

    notice_change(world.home, project)
    assert not news.exists()


def test_what_the_user_asked_for_is_not_tested_on_a_new_model(world):
    set_up_app(world, days_ago=9)
    stumble(world, "s1", at=ago(8), model=OLD)
    said = {"episode": "s1/p1", "user_said": LESSON}
    accepted(world.project, LESSON, days=7, model=OLD, example=said)
    other_work(world.project, 1, model=NEW)
    world.configure(learn=True)

    notice_change(world.home, world.project)
    retest(Runner(world.home, world.project.name), world.project)

    assert "Replays will" not in (world.project.path / locations.NEWS).read_text()
    assert not world.model.requests
