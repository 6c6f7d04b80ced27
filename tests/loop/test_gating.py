"""What the loop does with the gate's verdicts."""

import time

import pytest

from hardwon.errors import HardwonError
from hardwon.gate.verdict import verdict_of
from hardwon.loop.gating import gate_proposals
from hardwon.loop.learn import Learning
from hardwon.memory.skills import read_skills
from hardwon.model.runner import Runner
from hardwon.proposals.decisions import accept
from hardwon.proposals.proposal import pending, read_proposals
from hardwon.proposals.trial_record import Attempt, Pair, Trial
from support.dry import failing_call, history
from support.gate import FIX, REFUSAL, add_own_tasks, agent, set_up_app, trust_the_sandbox
from support.proposals import submit_lesson
from support.roles import SKILL, roles
from support.traces import bash, prompt, record_session


def gate(world, whole=False):
    return gate_proposals(Runner(world.home, world.project.name), world.project, whole=whole)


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


def test_a_proved_edit_that_no_longer_applies_holds_up_no_other(world):
    proved = Trial(verdict="better", finished=True)
    for number, name in enumerate(("first", "first", "last")):
        submit_lesson(world.project, f"Rule {number}.", name=name, trial=proved)
    submit_lesson(world.project, "A third way.", name="first")
    world.configure(learn=True, auto_accept=True)

    assert gate(world) == []

    proposals = read_proposals(world.project.files())
    assert [p.status for p in proposals] == ["accepted", "rejected", "accepted", "rejected"]
    assert proposals[1].is_withdrawn and "has changed since" in proposals[1].reason


def test_a_damaged_record_of_readings_ends_no_trial(world):
    submit_lesson(world.project, "Run the checks.")
    (world.project.path / "wiki/read.jsonl").write_text("{")
    world.configure(learn=True)
    with pytest.raises(HardwonError, match="damaged"):
        gate(world)
    assert not read_proposals(world.project.files())[0].trial.finished


def test_the_worker_proves_a_lesson_on_sessions_that_nobody_read_and_accepts_it(world):
    set_up_app(world, **{"app.py": "value = 2\n"})
    calls = bash("./runtests", f"Exit code 1\n{REFUSAL}", True), bash("./check", "3 passed")
    for number in range(4):
        at = time.time() - 3600 + 100 * number
        record_session(world.project, f"s{number}", prompt("Run the tests"), *calls, at=at)
    rule = SKILL | {"text": "Run the tests with `./check`. Never call `./runtests`."}
    obedient = agent(lambda told: "./check" if rule["text"] in told else "./runtests")
    world.model.script = roles(edit=rule, agent=obedient)
    world.configure(learn=True, auto_accept=True, idle_minutes=0, daily_usd=10)

    world.hook("Stop")
    world.settle(300)

    (proposal,) = read_proposals(world.project.files())
    trial = proposal.trial
    assert (trial.verdict, proposal.status, proposal.decided_by) == ("better", "accepted", "gate")
    assert {pair.session for pair in trial.pairs if pair.held_out} == {"s2", "s3"}
    assert "6 won, 0 lost" in world.project.files().read("wiki/skill-impact.md")
    assert rule["text"] in str(world.hook("SessionStart", source="startup"))


@pytest.mark.parametrize("status", ["pending", "accepted"])
def test_a_harmful_rule_is_rejected_or_if_live_proposed_for_retirement(world, monkeypatch, status):
    trust_the_sandbox(monkeypatch)
    set_up_app(world)
    add_own_tasks(world, "a", "b")
    lost = {"held_out": True, "before": Attempt(passed=True), "after": Attempt(passed=False)}
    so_far = verdict_of([Pair(task=task, **lost) for task in "abab"])
    harmful = submit_lesson(world.project, "Change nothing.", trial=so_far)
    if status == "accepted":
        accept(world.project, harmful.id)
    world.model.script = agent(lambda told: "true" if "Change nothing." in told else FIX)
    world.configure(learn=True, auto_accept=True, daily_usd=10)

    (tested,) = gate(world, whole=status == "accepted")

    assert (tested.trial.verdict, tested.trial.losses, gate(world)) == ("worse", 5, [])
    assert "0 won, 5 lost" in world.project.files().read("wiki/skill-impact.md")
    waiting = pending(world.project.files())
    if status == "pending":
        assert (tested.status, tested.decided_by, waiting) == ("rejected", "gate", [])
    else:
        assert ([p.action for p in waiting], len(read_skills(world.project.files()))) == (
            ["retire"],
            1,
        )
        accept(world.project, waiting[0].id)
    assert read_skills(world.project.files()) == []


@pytest.mark.parametrize("level", ["skill", "generalist"])
def test_with_no_task_the_verdict_says_why_and_costs_nothing(world, level):
    submit_lesson(world.project, "Run the checks.", level=level)
    world.configure(learn=True)

    (proposal,) = gate(world)

    assert (proposal.trial.verdict, world.model.requests) == ("untested", [])
    assert "no task to replay" in world.hardwon("review").stdout
    assert "no task to replay" in world.project.files().read("wiki/skill-impact.md")


@pytest.mark.parametrize(
    ("unattended", "settings", "kept"),
    [
        (True, {"daily_usd": 2}, 1.30),
        (True, {"daily_usd": 0.2}, 0.70),  # Half of a week's, or no replay could ever run.
        (True, {"daily_usd": 2, "proposer__free": True}, 0),
        (False, {"daily_usd": 2}, 0),
    ],
)
def test_how_much_replays_leave_for_new_lessons(world, unattended, settings, kept):
    world.configure(learn=True, **settings)
    learning = Learning(world.home, world.project, unattended)
    learning.test_lessons()
    assert learning.runner.keep_usd == pytest.approx(kept)


def test_a_trial_that_would_take_the_money_for_lessons_waits_for_the_user(world):
    set_up_app(world)
    ids = history(world, failing_call, 1)[0].mistakes
    submit_lesson(world.project, "Run the tests with `./check`.", mistakes=ids)
    world.model.script = agent(lambda told: "./check")
    world.configure(learn=True, daily_usd=1.3)

    Learning(world.home, world.project, unattended=True).test_lessons()
    (waiting,) = pending(world.project.files())
    assert not waiting.trial.pairs and "kept for new lessons" in waiting.trial.reason

    Learning(world.home, world.project).test_lessons()
    assert pending(world.project.files())[0].trial.pairs
