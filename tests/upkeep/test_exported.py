"""An export is a copy of the memory: neither a rival to it, nor a sign of disuse."""

import pytest

from hardwon.loop.next_failure import rule_record
from hardwon.memory.agent_context import native_path
from hardwon.memory.export import exporting
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposer_context import ProposerContext
from hardwon.proposals.removed_rules import removed_rules
from hardwon.proposals.retiring import retire
from hardwon.upkeep.audit import as_draft, audit
from support.replays import put
from support.traces import wrong_test_command
from support.upkeep import accepted, ago, other_work, proposed


def export(project, worktree):
    exporting.export(project, exporting.plan(project, worktree, True), True)


@pytest.fixture
def project(world):
    wrong_test_command(world.project, "first", at=ago(100))
    return world.project


def test_the_audit_lists_an_exported_skill_once_and_finds_no_fault(world, project):
    put(world.repo, {"check": "", "AGENTS.md": "Be brief.\n"})
    accepted(project, days=70)
    export(project, world.repo)
    other_work(project)
    with (world.repo / "AGENTS.md").open("a") as file:
        file.write("\nBe kind.\n")

    brief, kind, own = world.json("audit")["rules"]

    assert (brief["text"], own["id"], own["findings"]) == ("Be brief.", "a-rule", [])
    assert (world.repo / "AGENTS.md").read_text().split("\n")[kind["line"] - 1] == "Be kind."
    assert "It is exported" in world.hardwon("audit").stdout
    assert ProposerContext(project, project.files()).project_rules == ["Be brief.", "Be kind."]


def test_it_is_replayed_without_its_export(world, project):
    accepted(project)
    export(project, world.repo)
    found = audit(project, world.repo, world.home.settings())
    draft = as_draft(project.files(), found, found.find("a-rule"))
    assert [arm.instructions for arm in draft.experiment.arms] == [
        {native_path("a-rule"): None}
    ] * 2


def test_an_export_in_another_worktree_is_not_disuse(world, project):
    accepted(project, days=70)
    world.git("worktree", "add", world.folder / "branch")
    export(project, world.folder / "branch")
    other_work(project)
    assert proposed(project) == []


def test_a_relapse_is_not_put_down_to_delivery(world, project):
    accepted(project, days=5)
    export(project, world.repo)
    wrong_test_command(project, "again")
    told = rule_record(project, project.files(), read_survey(project).mistakes)
    assert "native skill" in told and "reached" not in told


def test_the_block_in_agents_md_is_not_the_users_word(world, project):
    accepted(project, "Read each error twice before you retry.", level="generalist")
    accepted(project)
    export(project, world.repo)
    assert proposed(project) == []

    retire(project, "a-rule")
    export(project, world.repo)
    proposed(project)
    assert removed_rules(project.files()) == {}
