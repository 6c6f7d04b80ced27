"""One rulebook for Claude Code and Codex, and what counts as evidence for each."""

import time

import pytest

from hardwon.ageing.model_change import notice_change
from hardwon.cli.proposal_card import card
from hardwon.gate.experiment import working_model
from hardwon.live import handover
from hardwon.live.context_window import ContextWindow
from hardwon.live.index_file import Index
from hardwon.loop.gating import gate_proposals
from hardwon.loop.round import run_round
from hardwon.memory.skills import Skill, read_skills
from hardwon.memory.tripwires import CallTripwire
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.trial_record import Trial
from hardwon.record.counting import field_records
from support import gate
from support.dry import runner_for
from support.memory import remember, session, skill
from support.proposals import submit_lesson
from support.roles import SKILL, asked, roles
from support.traces import (
    MODEL,
    bash,
    prompt,
    record_session,
    stop,
    tool,
    wrong_test_command,
)
from support.upkeep import RULE, accepted, ago, proposed

CODEX = {"host": "codex", "model": "gpt-5"}
WISH = "Explain each change in plain words."


def wish(world, id, days, **options):
    steps = prompt(f"Mend {id}"), bash("ls"), stop(), prompt(f"No, use plain words for {id}")
    record_session(world.project, id, *steps, stop(), at=ago(days), **options)


def learned(world, **edit):
    world.configure(learn=True, learn_from_codex=True, daily_usd=100)
    world.model.script = roles(edit=SKILL | {"text": WISH} | edit, lessons={WISH: ["plain words"]})
    return run_round(runner_for(world), world.project).proposal


def one_line(text):
    return " ".join(text.split())


def test_a_wish_told_once_to_each_is_proposed_although_claude_md_has_it(world):
    (world.repo / "CLAUDE.md").write_text(f"- {WISH}\n")
    wish(world, "first", 5)
    wish(world, "second", 2, **CODEX)

    proposal = learned(world)

    assert (proposal.host, proposal.model) == ("", MODEL)
    assert "CLAUDE.md:" not in asked(world, "proposer")[0].text
    for shown in (card(world.project, proposal), world.hardwon("review", "p1").stdout):
        assert "For Codex the evidence is the record" in one_line(shown)
    world.hardwon("accept", "p1")
    assert proposed(world.project) == []  # Codex would lose it.


def test_what_agents_md_says_codex_has_already(world):
    (world.repo / "CLAUDE.md").write_text("- Be quick.\n")
    (world.repo / "AGENTS.md").write_text(f"- {WISH}\n")
    for days in (5, 2):
        wish(world, f"s{days}", days, **CODEX)

    assert learned(world) is None
    assert "in force already" in asked(world, "proposer")[-1].text


@pytest.mark.parametrize("level", ["skill", "generalist"])
def test_the_proposer_can_keep_a_wish_to_one_agent(world, level):
    for days in (5, 2):
        wish(world, f"s{days}", days, **CODEX)
    world.configure(learn=True, learn_from_codex=True, daily_usd=100)
    edit = SKILL | {"text": WISH, "level": level, "only_in": "codex"}
    kind = "habit" if level == "generalist" else "procedure"
    world.model.script = roles(failure_type=kind, edit=edit, lessons={WISH: ["plain words"]})

    proposal = run_round(runner_for(world), world.project).proposal

    assert (proposal.level, proposal.host, proposal.model) == ("skill", "codex", "")


@pytest.mark.parametrize(("others", "host"), [([CODEX, CODEX], "codex"), ([CODEX, {}], "")])
def test_a_failure_of_one_agents_own_tool_stays_with_it(world, others, host):
    for days, options in enumerate(others, 1):
        error = "wait_for_load_state does not support networkidle"
        failed = tool("mcp__node_repl__js", {"code": "wait('networkidle')"}, error, failed=True)
        worked = tool("mcp__node_repl__js", {"code": "wait('load')"})
        steps = prompt("Look at the page"), failed, worked, stop()
        record_session(world.project, f"s{days}", *steps, at=ago(days), **options)

    rule = "Wait for `load`, never for `networkidle`."
    assert learned(world, text=rule).host == host
    assert world.json("remember", "--from", "1", rule)["host"] == host


@pytest.mark.no_model
@pytest.mark.parametrize(
    ("opening", "host"), [("<tool_use_error>", "claude-code"), ("PreToolUse:Bash hook error: ", "")]
)
def test_a_command_that_only_claude_code_refuses_gets_a_rule_for_it_alone(world, opening, host):
    error = f"{opening}Blocked: sleep 30 followed by: tail log. To wait, use Monitor."
    for days in (1, 2):
        failed = tool("Bash", {"command": "sleep 30; tail log"}, error, failed=True)
        record_session(world.project, f"s{days}", prompt("Wait"), failed, stop(), at=ago(days))

    assert world.json("remember", "--from", "1", "Wait with Monitor.")["host"] == host


@pytest.mark.no_model
def test_a_rule_for_one_agent_is_handed_over_enforced_and_exported_for_it_alone(world):
    wire = CallTripwire(has=["npm"], fix="Use pnpm.")
    remember(world, skill("shared"), skill("its-own", tripwires=[wire]), origin="learned")

    def has(host):
        hook = session(world, f"{host}-{time.time_ns()}", hook_event_name="SessionStart")
        hook.hook.host = host
        with Index(hook.project) as index:
            context = ContextWindow(hook, index)
            is_enforced = context.fits(context.calls["tripwires"][0])
        told = handover.at_start(hook)
        assert "BODY-shared" in told and is_enforced == ("BODY-its-own" in told)
        return is_enforced

    def exported_to():
        world.hardwon("export", "--agents-md", "--agents-skills", "--yes")
        files = (f for f in world.repo.rglob("*.md") if "BODY-its-own" in f.read_text())
        places = {file.relative_to(world.repo).parts[0] for file in files}
        world.git("clean", "-fdq")  # Or hooks would leave the rules to the exports.
        return places

    assert "Codex alone" in world.hardwon("scope", "its-own", "codex").stdout
    assert (has("codex"), has("claude-code"), exported_to()) == (True, False, {".agents"})
    assert "only for Codex" in world.hardwon("skills").stdout
    world.hardwon("scope", "its-own", "personal")
    world.hardwon("scope", "its-own", "project")
    assert [one.host for one in read_skills(world.project.files())] == ["codex", ""]
    world.hardwon("scope", "its-own", "claude-code")
    assert (has("codex"), has("claude-code"), exported_to()) == (False, True, {".claude"})
    world.hardwon("scope", "its-own", "both")
    assert has("codex") and has("claude-code") and "AGENTS.md" in exported_to()


@pytest.mark.no_model
def test_a_skill_for_an_unknown_agent_is_refused(world):
    (file := world.folder / "odd.md").write_text(skill("odd", host="cursor").render())
    assert "claude-code or codex" in world.hardwon("skills", "add", file, code=1).stderr
    assert Skill.parse(skill("odd", host="Claude Code").render(), "odd").host == "claude-code"


@pytest.mark.no_model
def test_audit_holds_each_agent_only_to_the_files_that_it_reads(world):
    (world.repo / "CLAUDE.md").write_text("- Never run `npm install`.\n")
    (world.repo / "AGENTS.md").write_text("- Never run `npm install`.\n- Never run `git stash`.\n")
    record_session(world.project, "a", prompt("Go"), bash("npm install"), **CODEX)
    record_session(world.project, "b", prompt("Go"), bash("git stash"))

    def audited():
        found = world.json("audit")
        assert not found["unread"]
        return [
            (r["path"], r["host"], bool(r["broken"]), r["duplicate_of"]) for r in found["rules"]
        ]

    assert audited() == [
        ("CLAUDE.md", "claude-code", False, None),
        ("AGENTS.md", "codex", True, None),
        ("AGENTS.md", "codex", False, None),
    ]
    said = world.hardwon("remember", "Never run `git stash`.").stdout
    assert "only for Codex) says much the same, but the other agent does not get that" in said
    world.hardwon("undo")
    assert "runs Claude" in world.hardwon("audit", "--test", "AGENTS.md:1", code=1).stderr
    (world.repo / "AGENTS.md").unlink()
    (world.repo / "AGENTS.md").symlink_to("CLAUDE.md")
    assert audited() == [("CLAUDE.md", "", True, None)]


@pytest.mark.no_model
def test_the_record_and_the_report_tell_the_agents_apart_only_where_there_are_two(world):
    project = world.project
    wrong_test_command(project, "one", at=ago(9))
    accepted(project, days=5)

    def record():
        return field_records(project, project.files())["a-rule"]

    assert not record().by_agent()
    wrong_test_command(project, "two", at=ago(2), **CODEX)
    assert record().by_agent() == (
        "Claude Code: missed at 1 of 1 chance before; since, no chance. "
        "Codex: no chance before; since, missed at 1 of 1 chance."
    )
    world.hardwon("report", "--output", page := world.folder / "report.html")
    for said in ("(1 in Claude Code, 1 in Codex)", "Codex session two", record().by_agent()):
        assert said in page.read_text()
    assert "For Codex the evidence is the record" in page.read_text()
    world.hardwon("scope", "a-rule", "claude-code")
    assert (record().recurrences_after, record().sessions_since) == (0, 0)


@pytest.mark.no_model
def test_codexs_model_is_not_the_working_one(world):
    wrong_test_command(world.project, "one", at=ago(9))
    accepted(world.project, days=5)
    for days in (1, 2, 3):
        wrong_test_command(world.project, f"s{days}", at=ago(days), **CODEX)

    notice_change(world.home, world.project)

    assert working_model(world.project).name == MODEL
    assert "gpt" not in (world.project.files().read("wiki/skill-impact.md") or "")


def cited(world):
    mistakes = read_survey(world.project).mistakes
    return {"mistakes": [mistakes[0].id], "episodes": [mistakes[0].episode]}


def test_a_mistake_of_codex_alone_is_neither_replayed_nor_accepted_on_a_verdict(world):
    world.configure(learn=True, learn_from_codex=True, auto_accept=True)
    gate.add_own_tasks(world, "one", "two")
    wrong_test_command(world.project, "s1", **CODEX)
    submit_lesson(world.project, RULE, **cited(world))
    proved = Trial(verdict="better", finished=True)
    submit_lesson(world.project, "Use the wrapper.", name="proved", trial=proved, **cited(world))

    gate_proposals(runner_for(world), world.project)

    first, second = read_proposals(world.project.files())
    assert first.trial.reason.startswith("For Codex the evidence is the record")
    assert second.status == "pending" and not world.model.requests


def test_a_verdict_says_that_it_is_of_claude(world):
    gate.set_up_app(world)
    gate.stumble(world, "claude")
    gate.stumble(world, "codex", **CODEX)
    submit_lesson(world.project, "Run `./check`, never `./runtests`.", **cited(world))
    world.model.script = roles()

    [tested] = gate_proposals(runner_for(world), world.project, whole=True)

    assert {pair.session for pair in tested.trial.pairs} == {"claude"}
    assert "This verdict is of Claude" in tested.trial.reason
