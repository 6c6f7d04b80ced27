"""Trials on the real Claude Code binary, in the real sandbox. Only the model is scripted."""

import shutil
from pathlib import Path

import pytest

from hardwon.errors import ModelUnavailable
from hardwon.gate import cost
from hardwon.gate import trial as trial_module
from hardwon.gate.experiment import Experiment
from hardwon.gate.scoring import gives_answer
from hardwon.gate.trial import run_trial
from hardwon.memory.skills import skill_path
from hardwon.mistakes.find import find_mistakes
from hardwon.model.budget import Ledger
from hardwon.model.runner import Runner
from hardwon.model.scripted import HttpError, call, say
from hardwon.proposals.trial_record import Trial
from hardwon.tasks.derive import derive_tasks
from hardwon.tasks.task import Task, read_tasks, write_task
from hardwon.traces.detectors import Detector
from support.dry import INSTRUCTIONS
from support.gate import (
    FIX,
    REFUSAL,
    add_own_tasks,
    agent,
    set_up_app,
    skill,
    stumble,
    trust_the_sandbox,
)
from support.replays import put, start_here
from support.traces import fails, note, prompt, record_session
from support.world import steps

LESSON = "Always go through the wrapper."
obedient = agent(lambda told: "./check" if LESSON in told else "./runtests")


@pytest.fixture(autouse=True)
def app(world, monkeypatch):
    set_up_app(world)
    trust_the_sandbox(monkeypatch)
    world.configure(learn=True)


def lesson(world, text=None, **fields):
    before, after = world.project.files(), world.project.files()
    after.write(skill_path("run-tests"), text or skill(LESSON))
    ids = {id for task in read_tasks(before) for id in task.mistakes}
    return Experiment(before, after, **{"mistakes": ids, "rules": ["run-tests"]} | fields)


def gate(world, experiment, trial=None, saved=None, **options):
    runner = Runner(world.home, world.project.name, **options)
    on_pair = (saved if saved is not None else []).append
    return run_trial(runner, world.project, experiment, trial or Trial(), on_pair)


def live_session(world):
    """A real session that edits the app, runs the wrong command, and then the right one."""
    app = str(world.repo / "app.py")
    world.git("checkout", "app.py")
    world.model.script = steps(
        call("Read", file_path=app),
        call("Edit", file_path=app, old_string="value = 1", new_string="value = 2"),
        call("Bash", command="./runtests"),
        call("Bash", command="./check"),
    )
    world.claude("Make the value two, and run the tests")
    world.settle()


def test_a_recorded_session_earns_checked_and_a_later_one_carries_it_on_to_better(world):
    world.configure(learn=False, learn_from_headless=True)
    live_session(world)
    derive_tasks(world.project)
    seen = {task.session for task in read_tasks(world.project.files())}
    world.configure(learn=True)
    world.model.script = obedient
    checked = gate(world, lesson(world, seen=seen))
    assert (checked.verdict, len(checked.pairs), checked.finished) == ("checked", 1, False)
    assert "Proof needs 2 held-out tasks" in checked.reason and "it has 0" in checked.reason
    (pair,) = checked.pairs
    assert pair.before.steps[0] == "./runtests (failed)" and pair.before.recurred
    assert (pair.after.steps[0], pair.after.delivered) == ("./check", ["run-tests"])

    asked = len(world.model.requests)
    assert gate(world, lesson(world, seen=seen), checked) == checked
    assert len(world.model.requests) == asked

    world.configure(learn=False)
    live_session(world)
    derive_tasks(world.project)
    world.configure(learn=True)
    world.model.script = obedient
    stored = Trial.model_validate_json(checked.model_dump_json())
    assert Ledger(world.home).balance().spent_today_usd == pytest.approx(stored.cost_usd)
    # These stand for an earlier day's pairs. tests/loop/test_gating.py replays all six.
    stored.pairs += [pair.model_copy(update={"task": "earlier", "held_out": True})] * 3
    better = gate(world, lesson(world, seen=seen), stored)
    assert (better.verdict, better.wins, better.losses) == ("better", 6, 0)
    assert sum(pair.held_out for pair in better.pairs) == 5


def test_a_probe_that_a_release_stored_still_runs_in_a_copy(world):
    wrong, right = (Detector(program=name) for name in ("./runtests", "./check"))
    probe = Task(
        name="probe-1",
        max_turns=5,
        prompt="Run the tests",
        start=start_here(world),
        session="s1",
        mistakes=["m1"],
        steps=[right],
        detector=wrong,
    )
    with world.project.change("Store") as files:
        write_task(world.project, files, probe)
        path = "tasks/probe-1.json"
        files.write(path, files.read(path).replace('"outcome"', '"probe"'))
    (world.project.path.parents[1] / "format").write_text("1\n")
    world.hardwon("status")
    world.model.script = obedient

    trial = gate(world, lesson(world, seen={"s1"}))

    assert (trial.verdict, trial.replay) == ("checked", "full")
    assert trial.pairs[0].before.steps[0] == "./runtests (failed)"
    assert trial.pairs[0].before.why == "It made the mistake."


def test_a_full_replay_has_todays_instructions_skills_and_variables_in_both_arms(world):
    add_own_tasks(world, "a")
    put(world.repo, INSTRUCTIONS | {".claude/settings.json": '{"env": {"SHOP_TAX": "0.2"}}'})
    put(Path(world.env["CLAUDE_CONFIG_DIR"]), {"CLAUDE.md": "PERSONAL"})
    world.model.script = agent(lambda told: "echo tax=$SHOP_TAX; cat .claude/skills/*/SKILL.md")

    gate(world, lesson(world))

    last = [request for request in world.model.requests if request.results]
    assert sorted(LESSON in request.text for request in last) == [False, True]
    for request in last:
        for word in ("PROJECT", "IMPORTED", "LOCAL", "ALWAYS", "PERSONAL", "LISTED"):
            assert word in request.text
        assert "tax=0.2" in request.results[0] and "BODY" in request.results[0]


def test_a_rule_that_never_reaches_the_agent_is_named_and_not_run_on(world):
    task = Task(name="sum", prompt="What is 6 times 7?", start=start_here(world), answer="42")
    world.model.script = lambda request: say("The answer is **42**.")
    trial = gate(world, lesson(world, rules=["absent"], tasks=[task]))
    assert [(pair.before.passed, pair.reached) for pair in trial.pairs] == [(True, False)]
    assert "'absent' was never handed to the agent" in trial.reason


def test_no_pair_starts_that_the_budget_cannot_finish(world):
    add_own_tasks(world, "a", "b")
    world.configure(daily_usd=0.05)
    trial = gate(world, lesson(world))
    assert (trial.verdict, trial.finished, world.model.requests) == ("untested", False, [])
    assert "The budget has $0.05 left" in trial.reason
    assert Ledger(world.home).balance().spent_today_usd == 0


def test_a_failure_of_the_machine_in_the_second_run_is_no_result(world):
    add_own_tasks(world, "a", "b")
    world.model.script = lambda request: HttpError(401) if world.model.requests[1:] else say("No.")
    saved = []
    with pytest.raises(ModelUnavailable):
        gate(world, lesson(world), saved=saved)
    assert saved == []


def test_a_run_that_its_dollar_cap_stops_is_no_result_and_is_not_paid_for_twice(world, monkeypatch):
    add_own_tasks(world, "a")
    monkeypatch.setattr(cost, "run_usd", lambda *_: 0.001)  # Less than one scripted reply.
    world.model.script = agent(lambda told: FIX)
    poor = gate(world, lesson(world), limit_usd=0.02)
    assert (poor.verdict, len(world.model.requests)) == ("untested", 1)
    assert "its spending limit" in poor.reason and "a larger one" in poor.reason

    assert gate(world, lesson(world), limit_usd=0.02).pairs == []
    assert len(world.model.requests) == 1
    (pair,) = gate(world, lesson(world)).pairs
    assert pair.before.passed and pair.after.passed


def test_a_reason_quotes_no_session_which_may_yet_be_forgotten(world):
    trace = record_session(world.project, "s1", prompt("Two"), note("Be brief"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trial_module, "dropped", lambda project: {"s1/p1": "It fails: `./check`"})
        ids = {mistake.id for mistake in find_mistakes(trace)}
        reason = gate(world, lesson(world, mistakes=ids)).reason
    assert "It fails (`hardwon tasks --dropped`" in reason and "./check" not in reason


def test_a_task_that_todays_packages_make_impossible_is_not_paid_for(world):
    check = "#!/bin/sh\ngrep -q 'value = 2' app.py && cat node_modules/report\n"
    put(world.repo, {".gitignore": "node_modules\n", "node_modules/report": "3 passed"})
    set_up_app(world, 0.5, check=check)
    stumble(world, "s1")
    outcomes = [task for task in derive_tasks(world.project).made if task.kind == "outcome"]
    shutil.rmtree(world.repo / "node_modules")
    trial = gate(world, lesson(world, tasks=outcomes))
    assert "fails in a copy of the finished work" in trial.reason and not world.model.requests


def test_what_cannot_be_tested_says_why_and_calls_no_model(world, monkeypatch):
    record_session(world.project, "s1", prompt("Test it"), fails("./runtests", REFUSAL))
    derive_tasks(world.project)
    ids = {m.id for m in trial_module.read_survey(world.project).mistakes}
    no_task = gate(world, lesson(world, mistakes=ids))
    assert "No session shows the step done right" in no_task.reason

    add_own_tasks(world, "a")
    shutil.rmtree(world.project.snapshots / "objects")
    no_snapshot = gate(world, lesson(world))
    assert "The task 'a' cannot be used. The snapshot" in no_snapshot.reason

    monkeypatch.setattr(trial_module, "sandbox_fault", lambda: "Install bubblewrap.")
    no_sandbox = gate(world, lesson(world))
    assert "Install bubblewrap." in no_sandbox.reason
    assert {t.verdict for t in (no_task, no_snapshot, no_sandbox)} == {"untested"}
    assert not world.model.requests


@pytest.mark.parametrize(
    ("reply", "is_right"),
    [("42", True), ("So:\nAnswer: `42`.", True), ("142", False), ("42, or 43", False), ("", False)],
)
def test_an_expected_answer_must_end_the_reply(reply, is_right):
    assert gives_answer(reply, "42") == is_right
