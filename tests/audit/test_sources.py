"""The audit sees what the agent sees, and what in it cannot be kept."""

from pathlib import Path

import pytest

from hardwon.memory.bans import banned_commands, spelled_out
from hardwon.memory.contradictions import contradictions
from hardwon.memory.instructions import InstructionFile, rules
from hardwon.model.host import claude_folder
from hardwon.model.scripted import call
from hardwon.proposals.proposer_context import ProposerContext
from support.replays import put
from support.traces import wrong_test_command
from support.upkeep import accepted
from support.world import steps


def test_audit_and_proposer_read_what_the_real_host_loads(world):
    world.model.script = steps(call("Read", file_path=str(world.repo / "api/a.py")))
    world.claude("Go", plugin=None)
    (session_folder,) = (claude_folder() / "projects").iterdir()
    files = {
        world.repo / "CLAUDE.md": "top",
        world.repo / "CLAUDE.local.md": "local",
        world.repo / "AGENTS.md": "agents",
        world.repo / "api/CLAUDE.md": "nested",
        world.repo / "api/a.py": "code",
        world.folder / "CLAUDE.md": "parent",
        Path.home() / "dotfiles/rules/a.md": "linked",
        session_folder / "memory/MEMORY.md": "memory",
    }
    put(Path("/"), {str(path): f"SOURCE-{name}" for path, name in files.items()})
    (claude_folder() / "rules").symlink_to(Path.home() / "dotfiles/rules")
    world.claude("Go", plugin=None)

    loaded = {
        f"SOURCE-{n}" for n in files.values() if f"SOURCE-{n}" in world.model.requests[-1].text
    }
    audit = world.json("audit")
    assert {rule["text"] for rule in audit["rules"]} == loaded - {"SOURCE-code"}
    assert {*ProposerContext(world.project, world.project.files()).project_rules} < loaded
    assert len(audit["rules"]) == 6 and "only where" in audit["unread"]["AGENTS.md"]


def test_a_model_gets_a_linked_file_only_if_no_commit_brought_the_link(world):
    put(world.folder, {"shared/a.md": "Linked."})
    (world.repo / "CLAUDE.md").symlink_to(world.folder / "shared/a.md")
    assert ProposerContext(world.project, world.project.files()).project_rules == ["Linked."]
    world.commit()
    assert ProposerContext(world.project, world.project.files()).project_rules == []
    assert [rule["text"] for rule in world.json("audit")["rules"]] == ["Linked."]


@pytest.mark.parametrize(
    ("text", "banned"),
    [
        ("Never use:\n- `npm`\n- yarn\n\nUse:\n- `pnpm`", ["npm", "yarn"]),
        ("## NEVER use\n\n* ❌ `git push -f` - it loses work", ["git push -f"]),
        ("**Do not run any of these commands:**\n1. `make all` (slow)", ["make all"]),
        ("- Never use any of the following tools:\n  - `pip`\n- `uv` is fine", ["pip"]),
        ("Never use these in CI:\n- `npm`", []),
        ("Never use:\n- `npm` unless offline", []),
    ],
)
def test_a_list_under_never_use_is_a_list_of_bans(text, banned):
    found = rules(InstructionFile("CLAUDE.md", text))
    assert [" ".join(b.has) for rule in found for b in banned_commands(spelled_out(rule))] == banned


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        ("Never use `npm`.", "Install with `npm install`.", True),
        ("Use pnpm, not npm.", "Always use npm.", True),
        ("Prefer named exports over default exports.", "Always use default exports.", True),
        ("Don't add comments to the code.", "Add comments to the code.", True),
        ("Use tabs, not spaces.", "Use spaces, not tabs.", True),
        ("Never use `npm`.", "Do not run `npm install`.", False),
        ("Never run `pytest`; use `pytest -n 4`.", "Run `pytest -n 4 tests/`.", False),
        ("Never use `npm` in CI.", "Run `npm test`.", False),
        ("Use pnpm, not npm.", "Always use pnpm.", False),
        ("It prints `a` instead of `b`.", "Use `b`.", False),
        ("Never commit secrets.", "Commit often.", False),
    ],
)
def test_which_rules_contradict(first, second, clash):
    assert bool(contradictions([("CLAUDE.md", first), ("api/CLAUDE.md", second)])) == clash
    assert not contradictions([("web/CLAUDE.md", first), ("api/CLAUDE.md", second)])


def test_a_learned_rule_that_contradicts_the_users_is_named(world):
    put(world.repo, {"CLAUDE.md": "- Before you push, run `pytest -q`.\n"})
    wrong_test_command(world.project, "s1")
    accepted(world.project)
    theirs, own = world.json("audit")["rules"]
    assert (theirs["contradicts"], own["contradicts"]) == (own["id"], theirs["id"])
