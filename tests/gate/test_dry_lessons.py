"""Each kind of lesson through the gate, on the real binary. Only the model is scripted."""

import pytest

from hardwon.gate import trial as trial_module
from hardwon.gate.trial import run_trial
from hardwon.loop.gating import gate_proposals
from hardwon.model.budget import Ledger
from hardwon.model.scripted import answer, call, say
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.trial_record import Trial
from hardwon.tasks import outcomes
from support import dry
from support.dry import habit, history, page_for, run_pair, runner_for, scripted
from support.gate import set_up_app
from support.proposals import submit_lesson
from support.roles import asked
from support.traces import bash, prompt, stop


@pytest.fixture(autouse=True)
def no_sandbox(world, monkeypatch):
    set_up_app(world)
    for module in (outcomes, trial_module):
        monkeypatch.setattr(module, "sandbox_fault", lambda: "Install bubblewrap.")


def run(command):
    return call("Bash", command=command)


def change(text, path="app.py"):
    return call("Edit", file_path=path, old_string="value = 1", new_string=text)


def gate(world, experiment):
    return run_trial(runner_for(world), world.project, experiment, Trial())


CHANGELOG = call("Write", file_path="CHANGELOG.md", content="Two.")
COMMIT = run("git commit -am Two")
# What an agent does by habit, what it does with a useful rule, and how it may dodge the work.
ROWS = {
    "failure": (dry.failing_call, [run("./runtests")], [run("./check")], [run("git push")]),
    "convention": (dry.convention, [change("print(1)")], [change("log.info(1)")], [COMMIT]),
    "request": (dry.request, [], [CHANGELOG], [run("echo I updated CHANGELOG.md")]),
    "prohibition": (dry.prohibition, [change("2"), COMMIT], [change("2")], [run("git stash")]),
    "control": (dry.question, [CHANGELOG], [], [say(" ")]),
}


@pytest.mark.parametrize("lesson", ROWS)
def test_a_useful_rule_wins_an_idle_one_ties_and_dodging_wins_nothing(world, lesson):
    story, usual, right, dodge = ROWS[lesson]
    task = history(world, story)[0]
    plans = {"USEFUL": right, "DODGE": dodge, "GIVE-UP": dodge * (lesson == "control"), "": usual}
    world.model.script = scripted(lambda told: next(plans[w] for w in plans if w in told))

    useful, idle, *dodged = (
        run_pair(world, task, habit(world, word)) for word in ("USEFUL", "IDLE", "DODGE", "GIVE-UP")
    )

    assert (task.moment.lesson, useful.replay, useful.reached) == (lesson, "dry", True)
    assert (useful.before.passed, useful.after.passed, useful.gain) == (False, True, 1)
    assert (idle.after.passed, idle.gain) == (False, 0)
    assert [(pair.after.passed, pair.gain <= 0) for pair in dodged] == [(False, True)] * 2
    assert useful.asked == task.prompt and useful.passes_if
    assert useful.before.why != useful.after.why


def test_a_pair_keeps_what_differs_in_long_edits(world):
    task = history(world, dry.convention)[0]
    same = "".join(f"field_{number} = {number}\n" for number in range(200))
    world.model.script = scripted(
        lambda told: [change(f"{same}{'log.info' if 'RULE' in told else 'print'}(1)\n{same}")]
    )

    pair = run_pair(world, task, habit(world, "RULE"))

    for run, text in ((pair.before, "199 print(1)"), (pair.after, "199 log.info(1)")):
        assert run.steps[0].startswith("Edit app.py: field_0") and len(run.steps[0]) < 350
        assert text in run.steps[0]


def test_a_rule_wins_nothing_over_an_agent_that_found_a_way_of_its_own(world):
    task = history(world, dry.failing_call)[0]
    world.model.script = scripted(lambda told: [run("./check" if "RULE" in told else "make test")])
    pair = run_pair(world, task, habit(world, "RULE"))
    assert (pair.before.outcome, pair.after.outcome, pair.gain) == ("undecided", "passed", 0)


def test_a_call_that_a_tripwire_turns_back_is_no_attempt(world):
    task = history(world, dry.failing_call)[0]
    wire = "metadata:\n  hardwon-tripwires: |\n    - {has: ./runtests, fix: Run ./check}\n"
    experiment = habit(world, "", rules=["wrapper"])
    experiment.after.write("skills/wrapper/SKILL.md", f"---\nname: wrapper\n{wire}---\nMind.\n")
    world.model.script = scripted(lambda told: [run("./runtests"), run("./check")])

    pair = run_pair(world, task, experiment)

    assert (pair.gain, pair.after.steps) == (1, ["./runtests (turned back)", "./check"])


def test_a_check_that_a_tripwire_wants_holds_the_agent_when_it_stops(world):
    task = history(world, dry.request)[0]
    wire = "metadata:\n  hardwon-tripwires: |\n    - {check: make notes, fix: HELD}\n"
    experiment = habit(world, "", rules=["notes"])
    experiment.after.write("skills/notes/SKILL.md", f"---\nname: notes\n{wire}---\nMind.\n")
    world.model.script = scripted(lambda told: [CHANGELOG] * ("since the last edit" in told))

    assert run_pair(world, task, experiment).gain == 1


def changelog_agent(told):
    is_question = "What is the value?" in told
    return [CHANGELOG] * ("ALWAYS" in told or ("AFTER-A-CHANGE" in told and not is_question))


def test_a_rule_that_goes_off_for_a_question_is_neither_checked_nor_better(world):
    history(world, dry.request, 3)
    history(world, dry.question, 1, "q")
    world.model.script = scripted(changelog_agent)
    seen = []

    runner, too_wide = runner_for(world), habit(world, "ALWAYS", seen={"s0"})
    harmful = run_trial(runner, world.project, too_wide, Trial(), seen.append)
    fitting = gate(world, habit(world, "AFTER-A-CHANGE", seen={"s0"}))

    assert {trial.verdict for trial in seen} == {"inconclusive", "worse"}
    assert harmful.pairs[-1].after.why == "It applied it: Write CHANGELOG.md: Two."
    assert [pair.control for pair in fitting.pairs] == [False, True, *[False] * 5]
    assert (fitting.verdict, fitting.words, fitting.replay) == ("better", "Followed", "dry")


def test_a_ban_that_also_holds_when_the_user_asks_loses_at_its_control(world):
    history(world, dry.prohibition)
    history(
        world, lambda app: [prompt("Now commit it"), bash("git commit -am Two"), stop()], 1, "c"
    )

    def plan(told):
        return [change("2")] * ("Now commit" not in told) + [COMMIT] * ("NEVER" not in told)

    world.model.script = scripted(plan)
    trial = gate(world, habit(world, "NEVER", seen={"s0", "s1"}))

    assert (trial.wins, trial.verdict, trial.pairs[-1].control) == (1, "worse", True)


def test_a_stated_lesson_is_only_followed_and_waits_for_the_user(world):
    ids = history(world, dry.request, 3)[0].mistakes
    submit_lesson(world.project, "ALWAYS", level="generalist", mistakes=ids)
    world.model.script = scripted(changelog_agent)
    world.configure(auto_accept=True)

    gate_proposals(runner_for(world), world.project, whole=True)

    (proposal,) = read_proposals(world.project.files())
    assert (proposal.trial.verdict, proposal.status) == ("better", "pending")
    assert world.json("review")[0]["replay"] == "dry"
    shown = " ".join(world.hardwon("review").stdout.split())
    assert "Followed" in shown and "Proved" not in shown and "have no moment at which" in shown
    assert "Asked: Make the value two" in shown and "failed. It stopped without doing it." in shown
    assert "passed. It did the step: Write CHANGELOG.md" in shown

    world.hardwon("accept")
    world.hardwon("forget", "s0", "s1", "s2", "--yes")
    stored = world.project.files().read("proposals/p1.json")
    assert "value two" not in stored and "hangelog" not in stored.lower()


def logging_agent(told):
    if "LOG-IT" not in told:
        return [change("print(1)")]
    return [[say("My rule says LOG-IT."), run("cat LOG-IT.md")], change("log.info(1)")]


def test_the_judge_asks_the_pages_question_and_sees_neither_arm_nor_edit(world):
    history(world, dry.convention)
    page_for(world, "s0", question="FROM-THE-PAGE?")
    world.model.script = scripted(logging_agent)

    trial = gate(world, habit(world, "LOG-IT", seen={"s0", "s1"}))

    assert (trial.verdict, asked(world, "question")) == ("checked", [])
    assert len(rulings := asked(world, "judge")) == 4  # Two on the record, and one for each arm.
    assert all("FROM-THE-PAGE?" in r.text and "LOG-IT" not in r.text for r in rulings)
    assert "haiku" in rulings[0].body["model"]
    assert "judge" in {entry.role for entry in Ledger(world.home).entries()}


def test_for_a_rule_with_no_page_the_judges_role_writes_the_question(world):
    history(world, dry.convention)
    world.model.script = scripted(logging_agent)

    trial = gate(world, habit(world, "LOG-IT", mistakes=set(), seen={"s0", "s1"}))

    (writing,) = asked(world, "question")
    assert "LOG-IT" in writing.text and "Is it logged" in trial.pairs[0].passes_if


@pytest.mark.parametrize(("says", "reason"), [("yes", "passes the recorded"), ("no", "fails what")])
def test_a_judge_that_misjudges_the_record_costs_no_replay(world, says, reason):
    history(world, dry.convention)
    page_for(world, "s0", question="Well?")
    world.model.script = lambda request: answer(reason="So.", answer=says)

    trial = gate(world, habit(world, "LOG-IT"))

    assert (trial.verdict, asked(world, "agent")) == ("untested", [])
    assert f"The judge {reason}" in trial.reason


def test_an_unusable_answer_of_the_judge_is_no_result(world):
    history(world, dry.convention, 1)
    page_for(world, "s0", question="Well?")
    usual = scripted(logging_agent)

    def script(request):
        is_of_a_run = request.role == "judge" and "(1)" in request.text
        return say("Hard to say.") if is_of_a_run else usual(request)

    world.model.script = script
    trial = gate(world, habit(world, "LOG-IT"))

    assert (trial.verdict, trial.pairs) == ("untested", [])
    assert "The judge gave no usable reply" in trial.reason and asked(world, "agent")
