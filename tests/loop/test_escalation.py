"""From an ignored rule to its tripwire, and from a misleading line to its mending."""

import re

import pytest

from hardwon.audit.ignored_rules import ignored_rules
from hardwon.errors import HardwonError
from hardwon.loop import gating
from hardwon.loop.doubt import may_go_live
from hardwon.loop.round import run_round
from hardwon.memory.index.refresh import refresh_index
from hardwon.memory.skills import read_skills
from hardwon.memory.tripwires import StopTripwire
from hardwon.mistakes.survey import read_survey
from hardwon.model.runner import Runner
from hardwon.model.scripted import answer
from hardwon.proposals import decisions
from hardwon.proposals.backtest import Breaches, History, objection
from support.memory import skill
from support.replays import put
from support.roles import PAGE, asked, roles
from support.traces import (
    bash,
    edit,
    fails,
    handover,
    prompt,
    read,
    record_session,
    stop,
    wrong_test_command,
)
from support.upkeep import accepted, ago, proposed

WRONG = fails("pytest -q", "Do not run pytest directly: run ./check instead")


@pytest.fixture
def project(world):
    world.configure(learn=True)
    world.model.script = roles(page=None)
    return world.project


def learn(world):
    return run_round(Runner(world.home, world.project.name), world.project).proposal


def ignore(project, session, rule="a-rule"):
    steps = prompt("Test"), bash("cat pytest.ini"), WRONG, bash("./check", "3 passed")
    record_session(project, session, handover(rule), *steps)


@pytest.mark.parametrize(("level", "rule"), [("skill", "a-rule"), ("generalist", "generalist")])
def test_a_rule_that_was_delivered_and_broken_twice_gets_its_tripwire_once(
    world, project, level, rule
):
    wrong_test_command(project, "first", at=ago(9))
    accepted(project, days=5, level=level, episodes=["first/p1"])
    wrong_test_command(project, "never-delivered")
    ignore(project, "once", rule)
    assert learn(world) is None

    ignore(project, "twice", rule)
    proposal = learn(world)

    shown = " ".join(world.hardwon("review").stdout.split())
    assert "broke it 2 times" in shown and "would have fired 4 times: 4 rightly" in shown
    assert world.json("review")[0]["backtests"][0]["fired"] == 4
    decisions.reject(project, proposal.id)
    ignore(project, "thrice", rule)
    assert learn(world) is None


def test_so_does_a_rule_of_claude_md_and_it_goes_when_the_user_keeps_allowing_it(world, project):
    put(world.repo, {"CLAUDE.md": "Never use any of the following commands:\n\n- `npm` (use pnpm)"})
    for session in ("s1", "s2"):
        record_session(project, session, prompt("Add it"), bash("npm install x"), stop())

    proposal = learn(world)
    assert "line 3 of CLAUDE.md" in proposal.summary and not asked(world, "tripwire")
    decisions.accept(project, proposal.id)
    refresh_index(project)

    npm = {"tool_name": "Bash", "tool_input": {"command": "npm ci"}, "session": "live"}
    for number in range(5):
        assert proposed(project) == []
        world.hook("UserPromptSubmit", prompt="Go", prompt_id=f"p{number}", session="live")
        assert "Never use `npm`" in str(world.hook("PreToolUse", **npm))
        assert "'ask'" in str(world.hook("PreToolUse", **npm, tool_use_id=f"c{number}"))
        world.hook("PostToolUse", **npm, tool_use_id=f"c{number}")  # The user has allowed it.
    assert proposed(project) == [("retire_tripwire", proposal.name)]
    world.hardwon("accept")
    assert [skill.tripwires for skill in read_skills(project.files())] == [[]]
    assert learn(world) is None


def test_one_from_a_private_file_is_not_exported_and_goes_with_its_line(world, project):
    put(world.repo, {"CLAUDE.local.md": "Never edit files in `dist/`."})
    for session in ("s1", "s2"):
        mention = edit(world.repo / "README.md", new="The build goes to dist.")
        record_session(project, session, prompt("Go"), mention, edit(world.repo / "dist/a.js"))
    proposal = decisions.accept(project, learn(world).id)

    assert (proposal.backtests[0].fired, proposal.backtests[0].by_words) == (2, 2)
    assert "not exported" in world.hardwon("export").stdout
    assert not (world.repo / ".claude").exists() and proposed(project) == []
    (world.repo / "CLAUDE.local.md").unlink()
    assert proposed(project) == [("retire", proposal.name)]


def test_a_model_is_asked_where_code_has_none_and_the_backtest_refuses_a_broad_one(world, project):
    missing = fails("bun run test", "error: Missing DB_URL. Run it through `bun run test:env`")
    steps = prompt("Test"), bash("bun test unit", "ok"), missing, bash("bun run test:env", "ok")
    record_session(project, "first", *steps, at=ago(9))
    accepted(project, days=5, detectors=[])
    for session in ("s1", "s2"):
        record_session(project, session, handover("a-rule"), *steps)
    replies = [["bun", "test"], ["bun run test"]]
    others = roles(page=None)
    world.model.script = lambda request: (
        answer(call={"has": replies.pop(0), "fix": "Use test:env."})
        if request.role == "tripwire"
        else others(request)
    )

    (backtest,) = learn(world).backtests

    assert "3 where no call failed" in asked(world, "tripwire")[-1].text
    assert (backtest.fired, backtest.rightly) == (3, 3)


TESTS = "Run the tests with `bun run test`."


def test_a_command_that_ran_behind_another_program_breaks_no_rule_that_names_it(world, project):
    put(world.repo, {"CLAUDE.md": TESTS})
    wrapped = fails("wrap bun run test", "error: unrecognized subcommand 'bun'")
    for session in ("s1", "s2"):
        record_session(project, session, prompt("Test"), wrapped, bash("bun run test", "3 pass"))

    assert [m.cure.call for m in read_survey(project).mistakes] == ["bun run test"] * 2
    assert not ignored_rules(project, project.files(), read_survey(project))


def test_the_writer_gets_the_rule_once_and_only_the_failures_that_broke_it(world, project):
    put(world.repo, {"CLAUDE.md": TESTS})
    missing = "sh: npm: command not found"
    record_session(project, "other", prompt("Look"), fails("npm view left-pad", missing), at=ago(9))
    for session in ("s1", "s2"):
        steps = fails("npm run test", missing), bash("bun run test", "3 pass")
        record_session(project, session, prompt("Test"), *steps)
        record_session(project, f"{session}b", prompt("Test"), bash("npm run test", "3 pass"))
    survey = read_survey(project)
    assert len({mistake.id for mistake in survey.mistakes}) == 1

    learn(world)

    text = asked(world, "tripwire")[0].text
    assert "failed: `npm run test`" in text and "left-pad" not in text
    assert text.count(TESTS) == 1


def test_a_check_at_every_stop_is_in_the_way_of_a_failing_call(world, project):
    work = prompt("Change it"), edit(world.repo / "a.py")
    for session in ("s1", "s2", "s3"):
        record_session(project, session, *work, stop())
    record_session(
        project, "s4", *work, fails("wrap make", "error: unknown command 'make'"), stop()
    )
    wire = StopTripwire(check=["make", "test"], fix="Run it.")

    found = History(project).backtest(skill("a"), wire, Breaches(read_survey(project).mistakes))

    assert (found.rightly, found.needlessly) == (1, 3)
    assert "in the way too often" in objection(found)


@pytest.fixture
def mending(world, project):
    lines = [f"- Rule number {number}." for number in range(600)]
    lines[523] = "- The linter's settings are in `.golangci.yml`."
    file = world.repo / "CLAUDE.md"
    file.write_bytes(b"\xef\xbb\xbf" + "\r\n".join(lines).encode() + b"\n\xff")
    for session in ("s1", "s2"):
        wrong = read(world.repo / ".golangci.yml", "File does not exist.", failed=True)
        right = read(world.repo / ".golangci.yaml", "linters:")
        record_session(project, session, prompt("Lint it"), wrong, right, stop())
    mend = {"level": "instructions", "name": "CLAUDE.md", "text": ".golangci.yaml"}
    replies = [mend | {"replaces": "Rule number"}, mend | {"replaces": ".golangci.yml"}]
    world.model.script = roles(PAGE, edit=lambda request: replies["was refused" in request.text])
    original = file.read_bytes()
    proposal = learn(world)
    assert proposal, project.files().read("wiki/logs.md")
    return file, original, proposal


def test_the_line_that_misleads_is_mended_on_accept_and_put_back_by_undo(world, project, mending):
    file, original, proposal = mending
    assert "CLAUDE.md, line 524" in asked(world, "proposer")[0].text
    assert "exactly once" in asked(world, "proposer")[1].text
    assert "edit of CLAUDE.md, line 524" in world.hardwon("review").stdout
    without, with_edit = gating.experiment_for(project, proposal).arms
    assert ".yml" in without.instructions["CLAUDE.md"] != with_edit.instructions["CLAUDE.md"]
    assert not may_go_live(proposal)
    assert file.read_bytes() == original

    world.hardwon("accept")
    assert file.read_bytes() == original.replace(b".yml", b".yaml")
    for command in (["report"], ["why", proposal.id], ["audit"], ["mistakes"]):
        world.hardwon(*command)

    file.write_bytes(file.read_bytes() + b"More.")
    world.hardwon("undo")
    assert file.read_bytes() == original + b"More."


def test_the_proposer_sees_a_line_that_names_the_program_that_was_given_up(world, project):
    others = [f"- `wrap tool{number}` prints less." for number in range(9)]
    lines = ["- Always put `wrap` first.", *others, "- Test with `wrap bun run test`."]
    put(world.repo, {"CLAUDE.md": "\n".join(lines)})
    wrapped = fails("wrap bun run test", "error: unrecognized subcommand 'bun'")
    for session in ("s1", "s2"):
        record_session(project, session, prompt("Test"), wrapped, bash("bun run test", "3 pass"))
    world.model.script = roles(edit={"level": "none"})

    learn(world)

    shown = re.findall(r"CLAUDE.md, line (\d+):", asked(world, "proposer")[0].text)
    assert shown == ["11", "1", "2", "3", "4"]


def test_it_is_refused_if_the_line_has_changed(project, mending):
    file, original, proposal = mending
    file.write_bytes(theirs := original.replace(b"linter's", b"lint"))
    with pytest.raises(HardwonError, match="has changed since"):
        decisions.accept(project, proposal.id)
    assert file.read_bytes() == theirs
    assert decisions.reject(project, proposal.id).status == "rejected"


def test_undo_works_after_the_line_was_put_back_by_hand(project, mending):
    file, original, proposal = mending
    decisions.accept(project, proposal.id)
    file.write_bytes(original + b"More.")
    assert decisions.undo(project, proposal.id).status == "undone"
