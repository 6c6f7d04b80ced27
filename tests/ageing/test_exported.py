"""An export changes nothing for its author, and carries to teammates what was proved."""

import pytest

from hardwon.audit.audit import as_draft, audit
from hardwon.memory import exporting
from hardwon.memory.agent_context import export_paths
from hardwon.memory.agents import GENERALIST
from hardwon.memory.tripwires import CallTripwire
from hardwon.model.scripted import call, say
from hardwon.proposals.proposer_context import ProposerContext
from hardwon.proposals.removed_rules import removed_rules
from hardwon.proposals.retiring import retire
from hardwon.store.home import Home
from support.memory import remember, skill
from support.replays import put
from support.traces import wrong_test_command
from support.upkeep import accepted, ago, other_work, proposed
from support.world import steps

WIRE = CallTripwire(has=["echo", "--stat"], fix="FIX-CALL")


def export(project, worktree):
    options = exporting.Options(agents_md=True)
    exporting.export(project, exporting.plan(project, worktree, options), options)


@pytest.fixture
def project(world):
    wrong_test_command(world.project, "first", at=ago(100))
    return world.project


def test_the_same_arrives_at_the_same_time_and_short_rules_need_no_plugin(world):
    rules = skill("short"), skill("long", 900)
    remember(world, *rules, texts={GENERALIST: "- BODY-habit"}, origin="learned")
    remember(world, skill("cure", 6000, errors=["no such widget"]))
    world.model.script = steps(call("Bash", command="echo no such widget; exit 1"))

    def arrivals(**options):
        world.model.requests.clear()
        world.claude("Go", **options)
        names = ("habit", "short", "long", "cure")
        return [[r.text.count(f"BODY-{name}") for name in names] for r in world.model.requests]

    before = arrivals()
    world.hardwon("export", "--agents-skills")

    assert arrivals() == before == [[1, 1, 1, 0], [1, 1, 1, 1]]
    assert arrivals(plugin=None) == [[1, 1, 0, 0]] * 2
    assert "BODY-long" in (world.repo / ".agents/skills/long/SKILL.md").read_text()
    world.hardwon("skills", "retire", "short")
    world.hardwon("export")
    assert not list(world.repo.glob(".*/*/short*"))


@pytest.mark.parametrize("claude_md", [None, "@AGENTS.md\n", "Be brief.\n"])
def test_the_agent_sees_each_rule_once_whoever_reads_agents_md(world, claude_md):
    rules = ["Use pnpm, never npm.", f"Keep {'very ' * 30}small commits.", "Be kind.\nAnd fair."]
    for rule in rules:
        world.hardwon("remember", rule)
    remember(
        world, skill("wired", tripwires=[WIRE]), texts={GENERALIST: "- Habit."}, origin="learned"
    )
    put(world.repo, {"CLAUDE.md": claude_md} if claude_md else {})
    world.hardwon("export", "--agents-md", "--agents-skills")
    asking = call("Agent", description="d", prompt="Look", run_in_background=False)
    world.model.script = lambda r: steps(asking)(r) if "MAIN-TASK" in r.text else say("Done.")

    world.claude("MAIN-TASK")
    world.claude("MAIN-TASK", plugin=None)

    texts = [(world.repo / "AGENTS.md").read_text(), *(r.text for r in world.model.requests)]
    pieces = ["Use pnpm", "Keep very", rules[2], "About wired", "BODY-wired", "Habit."]
    assert {text.count(piece) for text in texts for piece in pieces} == {1}
    assert not list(world.repo.glob(".*/skills/*"))
    (offer,) = world.json("review", env={"HARDWON_HOME": str(world.folder / "their store")})
    assert "+description: About wired.\n" in offer["diff"] and "\n+BODY-wired.\n" in offer["diff"]


def test_a_later_export_removes_the_second_copy_that_an_earlier_one_wrote(world):
    remember(world, skill("a"))
    world.hardwon("export")
    remember(world, skill("a"), origin="remembered")

    assert "exported elsewhere now" in world.hardwon("export").stdout
    assert [path.name for path in world.repo.glob(".claude/*/*")] == ["a.md"]


def test_a_teammate_is_offered_triggers_and_tripwires_once(world):
    errors = ["no such widget", "no /home/me/widget", "at file:///x/a.js", "in /my-home/me"]
    own = CallTripwire(has=["/home/me/bin/deploy"], fix="No.")
    remember(
        world,
        skill("wired", tripwires=[WIRE, own], errors=errors, paths=["*.go"]),
        skill("plain"),
        origin="learned",
    )
    world.hardwon("export")
    assert world.json("review") == []
    assert "/me" not in (world.repo / ".claude/rules/wired.md").read_text()
    theirs = {"HARDWON_HOME": str(world.folder / "their store")}
    stat = {"tool_name": "Bash", "tool_input": {"command": "echo --stat"}, "env": theirs}

    (offer,) = world.json("review", env=theirs)
    assert (offer["action"], offer["name"]) == ("adopt", "wired")
    assert "Its export says: Untested" in offer["verdict_reason"]
    assert world.hook("PreToolUse", **stat) == {}
    world.hardwon("accept", env=theirs)

    assert WIRE.fix in str(world.hook("PreToolUse", **stat))
    assert world.json("review", env=theirs) == []
    (adopted,) = world.json("skills", env=theirs)
    assert (adopted["description"], adopted["errors"]) == ("About wired.", errors[:1])
    assert "BODY-wired" not in str(world.hook("SessionStart", source="startup", env=theirs))

    retire(world.project, "wired")
    world.hardwon("export")
    assert proposed(Home(world.folder / "their store").project(world.repo)) == [("retire", "wired")]


def test_an_exported_rule_imports_no_file(world):
    remember(world, skill("a", body="See @~/.ssh/config and `@x`."), origin="learned")
    world.hardwon("export")
    assert "See `@~/.ssh/config` and `@x`." in (world.repo / ".claude/rules/a.md").read_text()


def test_the_audit_lists_an_exported_skill_once_and_finds_no_fault(world, project):
    put(world.repo, {"check": "", "AGENTS.md": "Be brief.\n"})
    accepted(project, days=7)
    export(project, world.repo)
    other_work(project)
    with (world.repo / "AGENTS.md").open("a") as file:
        file.write("\nBe kind.\n")

    brief, kind, own = world.json("audit")["rules"]

    assert (brief["text"], own["id"], own["findings"]) == ("Be brief.", "a-rule", [])
    assert (world.repo / "AGENTS.md").read_text().split("\n")[kind["line"] - 1] == "Be kind."
    assert ProposerContext(project, project.files()).project_rules == ["Be brief.", "Be kind."]


def test_it_is_replayed_without_its_export(world, project):
    accepted(project)
    export(project, world.repo)
    found = audit(project, world.repo, world.home.settings())
    draft = as_draft(project.files(), found, found.find("a-rule"))
    gone = dict.fromkeys(export_paths("a-rule"))
    assert [arm.instructions for arm in draft.experiment.arms] == [gone] * 2


def test_the_block_in_agents_md_is_not_the_users_word(world, project):
    accepted(project, "Read each error twice before you retry.", level="generalist")
    accepted(project)
    export(project, world.repo)
    assert proposed(project) == []

    retire(project, "a-rule")
    export(project, world.repo)
    proposed(project)
    assert removed_rules(project.files()) == {}
