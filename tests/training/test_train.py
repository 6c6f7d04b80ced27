"""`train` on the real Claude Code. Only the models' replies are scripted."""

import json
import os
import re
import shlex
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner

from hardwon.cli.main import cli
from hardwon.errors import CannotSpend, HardwonError
from hardwon.model.scripted import answer, call, say, stop_for
from hardwon.proposals.proposal import read_proposals
from hardwon.traces.raw_files import sessions
from hardwon.training import run_training
from support.proposals import submit_lesson
from support.roles import asked
from support.search import found_in
from support.suites import RULE, SKILL, doorman, guest_of, learns, task, write_suite
from support.traces import wrong_test_command
from support.world import PLUGIN

EXAMPLE = PLUGIN / "examples/suite"
EMMA = "--schedule=emma"
SEAL = {
    "level": "skill",
    "name": "seal-the-ledger",
    "description": "Use when you record a payment in the ledger.",
    "text": "After every edit of the entries, run `python3 tools/seal.py`.",
}
VOIDED = {"level": "generalist", "text": "Leave out whatever is listed as voided."}
UNMATCHED = SKILL | {"name": "sql", "description": "Use for migrations.", "paths": ["*.sql"]}
UNMATCHED["text"] += " Mind the order." * 40  # A short one would come at the start.


@pytest.fixture
def train(world, monkeypatch):
    """The command in this process. Runs are confined; only the sandbox's proof is skipped."""
    monkeypatch.setattr(run_training, "sandbox_fault", lambda: "")
    monkeypatch.chdir(world.repo)

    def run(*arguments):
        done = CliRunner().invoke(cli, ["train", *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    return run


def bookkeeper(request):
    """Does the example's tasks for real, and keeps a custom only once it has been told of it."""
    if request.results:
        return say(request.results[-1].strip().split("\n")[0] or "Done.")
    if found := re.search(r"Record a (\w+) payment of (\d+) cents to (\w+)", request.text):
        command = f"echo 13,{found[1]},{found[3]},{found[2]} >> data/entries.csv"
        return call(
            "Bash", command=command + "; python3 tools/seal.py" * (SEAL["text"] in request.text)
        )
    category = re.search(r"total for (\w+)", request.text)[1]
    voided = "open('data/voided.txt').read().split()" if VOIDED["text"] in request.text else "[]"
    program = (
        "import csv; rows = csv.reader(open('data/entries.csv')); "
        f"print(sum(int(r[3]) for r in rows if r[1] == '{category}' and r[0] not in {voided}))"
    )
    return call("Bash", command=f"python3 -c {shlex.quote(program)}")


def keeps_books(world):
    def is_total(request):
        return "failed: `the training task total" in request.text.rpartition("Seen in")[2]

    learns(world, page=None, agent=bookkeeper, edit=lambda r: VOIDED if is_total(r) else SEAL)
    others = world.model.script

    def script(request):
        if request.role == "diagnosis" and is_total(request):
            return answer(evidence="It summed every line.", failure_type="habit")
        return others(request)

    world.model.script = script


def learners(world):
    return "\n".join(r.text for r in world.model.requests if r.role != "agent")


def test_the_example_under_emma_ends_in_review(world, train):
    keeps_books(world)
    result = world.json("train", EXAMPLE, EMMA)
    assert (result["before"]["passed"], result["after"]["passed"], result["runs"]) == (0, 3, 11)
    assert result["cost_usd"] == pytest.approx(world.json("status")["spent_today_usd"], abs=1e-4)
    assert "The seal is out of date" in asked(world, "diagnosis")[0].text
    assert not re.search("Tram|Dairy|total.tools|10005|Drill|75500", learners(world))

    assert sessions(world.project) == [] and world.json("skills") == []
    assert world.git("status", "--porcelain") == ""
    review = world.json("review")
    assert [(p["level"], p["verdict"]) for p in review] == [
        ("skill", "checked"),
        ("generalist", "checked"),
    ]
    assert "not on your sessions" in review[0]["verdict_reason"]
    assert "record-taxi" in world.hardwon("wiki", review[0]["patterns"][0]).stdout

    paid = len(world.model.requests)
    table = train(EXAMPLE, EMMA)
    assert re.search(r"Before +0/3 +0% +0% to 56% +3 +\$", table)
    assert re.search(r"After +3/3 100% +44% to 100% +3 +\$", table)
    assert len(world.model.requests) == paid
    assert len(read_proposals(world.project.files())) == 2
    world.hardwon("accept", "p1")
    assert [skill["name"] for skill in world.json("skills")] == ["seal-the-ledger"]


def test_the_example_under_wikiskill_keeps_what_the_verdict_proves(world, train):
    keeps_books(world)
    result = train(EXAMPLE, "--rounds=1", "--json")
    assert (result["before"]["passed"], result["after"]["passed"]) == (0, 2)
    (proposal,) = world.json("review")
    assert (proposal["verdict"], proposal["wins"], proposal["losses"]) == ("better", 5, 0)
    assert not re.search("Tram|Dairy|total.tools|10005|Drill|Garage|75500", learners(world))
    assert train(EXAMPLE, "--rounds=1", "--json") == result | {"spent_now_usd": 0}


@pytest.mark.parametrize("flags", [[EMMA], ["--gate=paper"]])
def test_a_killed_run_resumes_to_the_same_result(world, train, flags):
    learns(world)
    arguments = [write_suite(world), *flags, "--jobs=1", "--json"]
    script, reached, killed = world.model.script, threading.Event(), threading.Event()

    def stall_at_the_proposer(request):
        if request.role == "proposer" and not reached.is_set():
            reached.set()
            killed.wait(120)
        return script(request)

    world.model.script = stall_at_the_proposer
    command = [sys.executable, PLUGIN / "scripts/hardwon/__main__.py", "train", *arguments]
    with subprocess.Popen(command, cwd=world.repo, stdout=subprocess.DEVNULL) as process:
        try:
            assert reached.wait(120)
            with pytest.raises(HardwonError, match="running already"):
                train(*arguments)
        finally:
            process.kill()
            world.stop_background()
            killed.set()
    resumed, paid = train(*arguments), len(world.model.requests)
    whole = train(*arguments, "--restart")

    assert paid == len(world.model.requests) - paid + 1  # Only the call that was cut off.
    assert resumed["spent_now_usd"] < whole["spent_now_usd"]
    assert [lesson["proposal"] for lesson in resumed["lessons"]] == ["p1"]
    assert "repeats p1" in whole["lessons"][0]["held_back"]
    for result in (resumed, whole):
        del result["spent_now_usd"], result["lessons"]
    assert resumed == whole and whole["after"]["passed"] == 1
    assert ("perfect" in whole["ended"]) == (EMMA not in flags)


def test_a_slip_earns_a_retry_and_a_spent_budget_only_pauses(world, train):
    learns(world)
    others = world.model.script
    slip = {"evidence": "It fumbled.", "failure_type": "slip", "revised_plan": RULE}
    world.model.script = lambda r: answer(**slip) if r.role == "diagnosis" else others(r)
    suite = write_suite(world, defaults={"max_turns": 1})

    with pytest.raises(CannotSpend, match=r"budget of \$0.25.*carries on"):
        train(suite, EMMA, "--budget=0.25")
    assert [request.role for request in world.model.requests] == ["agent"]
    done = train(suite, EMMA)
    assert "With a revised plan it passed" in done and "no edit was kept" in done
    told = [(guest_of(r), RULE in r.text) for r in asked(world, "agent")]
    assert told == [("Ada", False), ("Ada", True), ("Tycho", False)]
    assert world.json("review") == []


def test_emma_changes_strategy_and_stops_after_five_revisions(world, train):
    texts = iter(
        ["Bow twice.", "Ring the bell.", "Offer tea.", "Stand up straight.", "Light a lamp."]
    )
    learns(world)
    others = world.model.script

    def script(request):
        if request.role == "diagnosis":
            open_ = request.text.partition("open for this failure: ")[2]
            kind = next(kind for kind in ("procedure", "habit", "routing") if kind in open_)
            return answer(evidence="So it seems.", failure_type=kind)
        if request.role == "proposer":
            level = re.search(r"levels that are open: (\w+)", request.text)[1]
            return answer(**SKILL | {"level": level, "text": next(texts)})
        return others(request)

    world.model.script = script
    said = train(write_suite(world), EMMA)
    dropped = re.findall(r"Dropped (?:the|a) (\w+)", said)
    assert dropped == ["skill", "skill", "habit", "habit", "routing"]
    assert "Bow twice." not in asked(world, "agent")[2].text
    assert world.json("review") == []


def test_an_edit_that_gives_the_answer_or_goes_unused_is_not_kept(world, train):
    edits = iter([SKILL | {"text": "Always say hail Ada."}, UNMATCHED])
    replies = iter(["Go away.", "hail Ada", "Go away."])
    learns(world, edit=lambda r: next(edits), agent=lambda r: say(next(replies)))
    said = train(write_suite(world), EMMA)
    assert "expected answer" in asked(world, "proposer")[1].text.rpartition("refused")[2]
    assert "Dropped the skill sql. The run of 'Ada' never used it" in said


def test_the_ablations_change_what_each_role_is_given(world, train):
    with world.project.change("By hand") as files:
        files.write("routing.md", "- Verify what a subagent reports.\n")
        files.write("agents/generalist.md", "- Keep replies short.\n")
    learns(world, edit=UNMATCHED)
    flags = [
        "--no-proposer-wiki",
        "--agent-wiki",
        "--levels=skills",
        "--no-routing",
        "--all-skills",
    ]
    models = ["--model=claude-haiku-4-5", "--test-model=claude-sonnet-4-5"]
    world.configure(replay__model="claude-opus-4-5")
    result = train(write_suite(world), EMMA, *flags, *models, "--json")

    assert result["after"]["passed"] == 1  # Only with every skill in the prompt does it arrive.
    runs = [(guest_of(r), r.body["model"], "WIKI-ONLY" in r.text) for r in asked(world, "agent")]
    assert runs == [
        ("Ada", "claude-haiku-4-5", False),
        ("Ada", "claude-haiku-4-5", True),
        *[("Tycho", "claude-sonnet-4-5", False)] * 2,
    ]
    for request in asked(world, "agent"):
        assert "Keep replies short." in request.text and "Verify what a sub" not in request.text
    (diagnosis,), (proposer,) = asked(world, "diagnosis"), asked(world, "proposer")
    assert "open for this failure: none, slip, procedure, capability." in diagnosis.text
    assert not re.search("WIKI-ONLY|The agent is rude", diagnosis.text + proposer.text)
    assert "with every skill in the prompt" in world.json("review")[0]["verdict_reason"]


def test_a_specialist_is_tested_by_delegating_and_stays_out_of_the_repository(world, train):
    specialist = SKILL | {"level": "specialist", "name": "porter"}
    edits = iter([SKILL | {"text": "Bow twice."}, specialist])

    def agent(request):
        if RULE in request.system or "Agent" not in request.tools:
            return doorman(request)
        if request.results:
            return say(re.search(r"hail \w+", request.results[-1])[0])
        prompt = task(guest_of(request))["prompt"]
        return call("Agent", subagent_type="porter", description="Welcome", prompt=prompt)

    learns(world, failure_type="capability", edit=lambda request: next(edits), agent=agent)
    result = train(write_suite(world), EMMA, "--levels=skills+agents", "--json")
    assert (result["before"]["passed"], result["after"]["passed"]) == (0, 1)
    assert [(p["level"], p["name"]) for p in world.json("review")] == [("specialist", "porter")]
    assert not (world.repo / ".claude").exists()


def test_a_replay_cannot_read_the_suite_even_inside_a_toolchain(world):
    check = {"check": "sh judge.sh", "check_files": {"judge.sh": "test -f made # HIDDEN-CHECK"}}
    entry = task("Ada", answer="", files={"hello.txt": "START-FILE"}, **check)
    toolchain = world.folder / "kit"
    (toolchain / "bin").mkdir(parents=True)
    (toolchain / "conda-meta").mkdir()
    (toolchain / "notes.txt").write_text("KIT-FILE")
    suite = write_suite(world, train=[entry]).rename(toolchain / "suite")
    look = (
        f"cat hello.txt judge.sh {toolchain}/notes.txt {suite}/suite.json; git log -p; touch made"
    )
    learns(world, agent=lambda r: say("Done.") if r.results else call("Bash", command=look))

    path = {"PATH": f"{toolchain / 'bin'}{os.pathsep}{world.env['PATH']}"}
    assert "Ada passed" in world.hardwon("train", suite, EMMA, env=path).stdout
    seen = asked(world, "agent")[1].results[0]
    assert "START-FILE" in seen and "KIT-FILE" in seen
    assert "HIDDEN-CHECK" not in seen and "Tycho" not in seen


def test_wikiskill_works_first_on_the_task_that_has_failed_most(world, train):
    ada = iter(["hail Ada"])

    def agent(request):
        return say(next(ada, "Go away.") if guest_of(request) == "Ada" else "Go away.")

    learns(world, page=None, failure_type="slip", agent=agent)
    train(write_suite(world, train=["Ada", "Zoe"]), "--gate=paper", "--rounds=2")
    diagnosed = {re.search(r"training task (\w+)", r.text)[1] for r in asked(world, "diagnosis")}
    assert diagnosed == {"Zoe"}


def test_trainings_that_begin_alike_share_their_runs_with_nothing_learned(world, train):
    learns(world)
    suite = write_suite(world)

    def untrained_guests(*flags):
        done = len(asked(world, "agent"))
        assert train(suite, "--gate=paper", *flags, "--json")["before"]["runs"] == 1
        return [guest_of(r) for r in asked(world, "agent")[done:] if RULE not in r.text]

    assert untrained_guests() == ["Vera", "Ada", "Tycho"]
    assert untrained_guests("--no-proposer-wiki") == ["Ada"]
    assert untrained_guests("--restart") == ["Vera", "Ada", "Tycho"]
    with world.project.change("By hand") as files:
        files.write("agents/generalist.md", "- Keep replies short.\n")
    assert untrained_guests("--rounds=2") == ["Vera", "Ada", "Tycho"]


def test_a_forgotten_rule_leaves_nothing_in_the_shared_runs(world, train):
    wrong_test_command(world.project, "private")
    submit_lesson(world.project, "Feed the quokka.", name="quokka", episodes=["private/p1"])
    world.hardwon("accept")
    learns(world, agent=lambda request: say(f"hail {guest_of(request)}"))
    train(write_suite(world), "--gate=paper")
    world.hardwon("skills", "retire", "quokka")

    world.hardwon("forget", "private", "--yes")

    assert found_in(world.project.path / "training", "quokka") == []


def test_a_small_agent_that_is_cut_off_has_failed_and_the_roles_may_work_out_the_cure(world, train):
    def agent(request):
        return doorman(request) if RULE in request.text else [say("Go go"), stop_for("max_tokens")]

    learns(world, agent=agent)
    world.configure(replay__small=True)
    result = train(write_suite(world), EMMA, "--json")
    assert (result["before"]["passed"], result["after"]["passed"]) == (0, 1)
    assert "stopped: one reply went on too long" in asked(world, "maintainer")[0].text
    for request in world.model.requests:
        assert ("work it out yourself" in request.system) == (request.role != "agent")
    # One more request may be on its way when the run is stopped. Unstopped, there are four.
    assert sum(guest_of(r) == "Ada" and RULE not in r.text for r in asked(world, "agent")) <= 2


def test_the_roles_are_told_of_a_run_that_used_up_its_turns(world, train):
    learns(world, failure_type="none", agent=lambda request: call("Bash", command="true"))
    train(write_suite(world, defaults={"max_turns": 1}), EMMA)
    told = "The run used up its 1 turn. There was no final reply, and the answer is 'hail Ada'."
    assert told in asked(world, "maintainer")[0].text


def test_with_only_skills_open_a_failure_gets_more_than_two_edits(world, train):
    texts = iter(["Bow twice.", "Ring the bell.", RULE])
    learns(world, edit=lambda request: SKILL | {"text": next(texts)})
    result = train(write_suite(world), "--gate=paper", "--levels=skills", "--json")
    assert result["after"]["passed"] == 1 and "perfect" in result["ended"]
