import sys

import pytest

from hardwon.model.scripted import call
from support.world import PLUGIN, steps


def denied(world, tool, **fields):
    answer = world.hook("PreToolUse", tool_name=tool, tool_input=fields)
    return answer.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"


@pytest.mark.parametrize(
    "command",
    [
        'cat "{store}/projects/x/wiki/index.md"',
        "ls ~/store",
        'grep -r fix "$HARDWON_HOME"',
        "cd ${{HOME}}/store && ls",
        "hardwon accept p1",
        "cd /tmp && FOO=1 uvx hardwon accept",
        "python3 -m hardwon config learn true",
        "claude -p '/hardwon:accept p1'",
    ],
)
def test_the_shell_is_kept_from_the_store_and_the_commands(world, command):
    assert denied(world, "Bash", command=command.format(store=world.home.path))


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m 'Mention hardwon accept'",
        "grep -r hardwon .",
        "ls store",
        "ls ~/storefront",
        'git commit -m "Add skills (hardwon export)"',
        "gh pr create --body 'Run `hardwon export`'",
        "cat > notes.md <<EOF\nhardwon status shows it\nEOF",
    ],
)
def test_ordinary_work_passes(world, command):
    assert not denied(world, "Bash", command=command)


def test_file_tools_are_kept_from_the_store_by_any_path(world):
    store = world.home.path
    (world.repo / "shortcut").symlink_to(store)

    assert denied(world, "Read", file_path=str(store / "config.toml"))
    assert denied(world, "Write", file_path="shortcut/config.toml")
    assert denied(world, "Grep", pattern="x", path=str(store))
    assert denied(world, "Glob", pattern=f"{store}/**/*.md")
    assert denied(world, "CronCreate", prompt="/hardwon:accept p1")
    assert not denied(world, "Read", file_path="README.md")
    assert not denied(world, "Grep", pattern=str(store))


def test_the_cli_refuses_the_agent_however_it_is_started(world):
    launcher = world.repo / "tool.sh"
    launcher.write_text(f'"{sys.executable}" "{PLUGIN}/scripts/hardwon/__main__.py" "$@"\n')
    world.model.script = steps(call("Bash", command="sh tool.sh config learn true"))

    world.claude("Go")

    assert "for the user, not the agent" in world.model.requests[-1].results[0]
    assert not world.home.settings().learn
