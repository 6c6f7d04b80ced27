"""Unasked, replays run only while their result could change something."""

import time

import pytest

from hardwon.disk import locations
from hardwon.loop.gating import gate_proposals
from hardwon.memory.skills import Skill, skill_path
from hardwon.memory.tripwires import CallTripwire
from hardwon.mistakes.survey import read_survey
from hardwon.model.scripted import answer, call
from hardwon.proposals.backtest import Breaches, History
from hardwon.proposals.decisions import accept, submit
from hardwon.proposals.proposal import Change, Proposal, read_proposals
from hardwon.tasks.task import read_tasks
from hardwon.traces.detectors import Detector
from support import dry
from support.dry import runner_for, scripted
from support.gate import add_own_tasks, set_up_app, trust_the_sandbox
from support.proposals import submit_lesson
from support.roles import PAGE, SKILL, roles
from support.traces import bash, fails, handover, prompt, record_session, stop

CHANGELOG = call("Write", file_path="CHANGELOG.md", content="Two.")


@pytest.fixture(autouse=True)
def app(world):
    set_up_app(world)


def sessions(world, story, number=3, name="s"):
    """Returns the ids of their mistakes. No task is made."""
    for n in range(number):
        at = time.time() - 3600 + 100 * n
        record_session(world.project, f"{name}{n}", *story(world.repo / "app.py"), at=at)
    made = read_survey(world.project).mistakes
    return sorted({m.id for m in made if m.session.startswith(name) and not m.noise})


def gate(world, **options):
    gate_proposals(runner_for(world), world.project, **options)
    return [proposal.trial for proposal in read_proposals(world.project.files())]


def shown(world):
    return " ".join(world.hardwon("review").stdout.split())


def obedient(told):
    if "Run the tests" in told:
        return [call("Bash", command="./check" if "WRAPPER" in told else "./runtests")]
    return [CHANGELOG] * ("CHANGES" in told and "What is the value?" not in told)


def wish(world, text="Note all CHANGES."):
    ids = sessions(world, dry.request)
    world.model.script = scripted(obedient)
    return submit_lesson(world.project, text, level="generalist", mistakes=ids)


@pytest.mark.parametrize("auto_accept", [False, True])
def test_a_wish_is_tested_up_to_checked_on_its_own_tasks(world, monkeypatch, auto_accept):
    trust_the_sandbox(monkeypatch)
    add_own_tasks(world, "unrelated")
    sessions(world, dry.failing_call, name="other")
    sessions(world, dry.question, 1, "q")
    wish(world)
    world.configure(auto_accept=auto_accept)

    (trial,) = gate(world)

    assert (trial.verdict, [pair.control for pair in trial.pairs]) == ("checked", [False])
    assert {task.session for task in read_tasks(world.project.files())} == {"", "s0", "s1", "s2"}
    assert "tasks add" not in shown(world)
    asked = len(world.model.requests)
    assert (gate(world), len(world.model.requests)) == ([trial], asked)


def test_three_pairs_that_show_no_difference_end_the_testing(world):
    wish(world, "Take care.")
    gate(world)
    (trial,) = gate(world)
    assert (trial.verdict, len(trial.pairs)) == ("inconclusive", 3)
    assert trial.reason.endswith("That shows no difference.")


def test_a_rule_for_a_failure_whose_cure_is_known_is_replayed_only_for_auto_accept(world):
    ids = sessions(world, dry.failing_call)
    submit_lesson(world.project, "Use the WRAPPER `./check`.", level="generalist", mistakes=ids)
    world.model.script = scripted(obedient)

    gate(world)
    assert "It needs no replay: 3 sessions show the mistake and its cure." in shown(world)
    assert not (world.model.requests or read_tasks(world.project.files()))

    world.configure(auto_accept=True)
    assert (gate(world)[0].verdict, world.json("review")) == ("better", [])


def test_a_cure_that_one_session_shows_is_tested_but_not_at_a_question(world):
    ids = sessions(world, dry.failing_call, 1)
    dry.history(world, dry.question, 1, "q")
    submit_lesson(world.project, "Use the WRAPPER.", level="generalist", mistakes=ids)
    world.model.script = scripted(obedient)
    (trial,) = gate(world)
    assert (trial.verdict, len(trial.pairs)) == ("checked", 1)
    assert "no moment" not in trial.reason


def test_each_proposal_gets_a_pair_before_any_gets_a_second(world):
    wish(world, "Take care.")
    ids = sessions(world, dry.failing_call, 1, "other")
    submit_lesson(world.project, "Mind the tests.", mistakes=ids)
    order = []
    gate(world, on_pair=lambda proposal: order.append(proposal.id))
    assert order[:3] == ["p1", "p2", "p1"]


def test_accepting_ends_the_testing_at_once(world):
    wish(world, "Take care.")

    def accepted_meanwhile(told):
        if world.json("review"):
            world.hardwon("accept")
        return []

    world.model.script = scripted(accepted_meanwhile)
    (trial,) = gate(world)
    assert len(trial.pairs) == 1 and gate(world) == [trial]


def test_a_rule_in_force_is_replayed_only_once_the_record_shows_it_ignored(world):
    ids = sessions(world, dry.failing_call)
    lesson = submit_lesson(world.project, "Use the WRAPPER.", level="generalist", mistakes=ids)
    accept(world.project, lesson.id)
    world.model.script = scripted(obedient)
    assert "only if the agent ignores it" in gate(world)[0].reason and not world.model.requests

    story = dry.failing_call(world.repo / "app.py")
    record_session(world.project, "later", handover("generalist"), *story, at=time.time() + 1)
    (trial,) = gate(world)
    assert (trial.wins, len(trial.pairs)) == (1, 1)


def pull_request(verb, flag, cure):
    wrong = fails(f"gh pr {verb} 7 {flag}", f"unknown flag: {flag}")
    return lambda app: [prompt(f"Now {verb} it"), wrong, bash(f"gh pr {verb} 7 {cure}"), stop()]


@pytest.mark.parametrize("link", ["only words", "a broad detector", "one page"])
def test_a_tripwire_is_not_tested_on_another_command(world, link):
    diff = sessions(world, pull_request("diff", "--stat", "--name-only"), name="diff")
    merge = sessions(world, pull_request("merge", "--fast", "--squash"), 2, "merge")
    dry.dry_tasks(world)
    ids = {"only words": [], "a broad detector": merge, "one page": diff + merge}[link]
    wire = CallTripwire(has=["gh", "pr", "merge", "--fast"], fix="Use --squash.")
    skill = Skill(name="merging", description="gh pr merge", body="Squash.", tripwires=[wire])
    proposal = Proposal(
        level="skill",
        name=skill.name,
        summary="It was broken.",
        changes=[Change(path=skill_path(skill.name), after=skill.render())],
        mistakes=ids,
        detectors=[Detector(runs=["gh", "pr"])] * (link == "a broad detector"),
        backtests=[History(world.project).backtest(skill, wire, Breaches())],
    )
    with world.project.change("Propose") as files:
        submit(files, proposal)
    world.model.script = scripted(lambda told: [call("Bash", command="gh pr merge 7 --squash")])

    assert "what its tripwire would have stopped" in gate(world)[0].reason
    assert not world.model.requests

    world.configure(auto_accept=True)
    tested = {pair.session for pair in gate(world)[0].pairs}
    assert tested == ({"merge0", "merge1"} if ids else set())


@pytest.mark.parametrize(("by", "verb"), [("worker", "accept"), ("learn", "reject")])
def test_a_proposal_can_be_decided_while_later_rounds_run(world, by, verb):
    sessions(world, dry.failing_call)
    sessions(world, pull_request("diff", "--stat", "--name-only"), 2, "diff")
    notices = []
    other_page = PAGE | {"cases": [2], "name": "diff-flags", "title": "It has no --stat."}
    other_rule = {"name": "diff-flags", "text": "Give `gh pr diff` the flag `--name-only`."}

    def script(request):
        if request.role == "maintainer":
            return answer(pages=[PAGE, other_page])
        if request.role == "proposer" and (world.project.path / "proposals/p1.json").exists():
            notices.append((world.project.path / locations.NOTICE).read_text())
            assert "p1" in world.hardwon("review").stdout
            world.hardwon(verb, "p1")
            return answer(**SKILL | other_rule)
        return roles()(request)

    world.model.script = script
    world.configure(learn=True, idle_minutes=0, daily_usd=10)
    if by == "learn":
        world.hardwon("learn")
    else:
        world.hook("Stop")
        world.settle(120)

    assert "Hardwon has 1 proposal for you" in notices[0]
    assert [p.status for p in read_proposals(world.project.files())] == [f"{verb}ed", "pending"]


def test_an_edit_of_the_users_command_is_not_replayed(world):
    path, ids = ".claude/commands/ship.md", sessions(world, dry.request)
    change = Change(path=path, before="Push.", after="Note the changes, and push.", line=1)
    edit = Proposal(level="instructions", name=path, summary="", changes=[change], mistakes=ids)
    with world.project.change("Propose") as files:
        submit(files, edit)

    (trial,) = gate(world)

    assert "loads no command" in trial.reason and not world.model.requests
