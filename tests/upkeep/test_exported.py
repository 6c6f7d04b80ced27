"""An export changes nothing for its author, and carries to teammates what was proved."""

import pytest

from hardwon.memory.agent_context import export_paths
from hardwon.memory.agents import GENERALIST
from hardwon.memory.export import exporting
from hardwon.memory.tripwires import CallTripwire
from hardwon.model.scripted import call
from hardwon.proposals.proposer_context import ProposerContext
from hardwon.proposals.removed_rules import removed_rules
from hardwon.proposals.retiring import retire
from hardwon.store.home import Home
from hardwon.upkeep.audit import as_draft, audit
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
    rules = skill("short"), skill("long", 900), skill("cure", 6000, errors=["no such widget"])
    remember(world, *rules, texts={GENERALIST: "- BODY-habit"}, origin="learned")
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


def test_a_teammate_is_offered_triggers_and_tripwires_once(world):
    errors = ["no such widget", "no /home/me/widget", "at file:///x/a.js", "in /my-home/me"]
    own = CallTripwire(has=["/home/me/bin/deploy"], fix="No.")
    remember(
        world, skill("wired", tripwires=[WIRE, own], errors=errors, paths=["*.go"]), skill("plain")
    )
    world.hardwon("export")
    assert world.json("review") == []
    assert "/me" not in (world.repo / ".claude/skills/wired/SKILL.md").read_text()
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
    remember(world, skill("a", body="See @~/.ssh/config and `@x`."))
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
