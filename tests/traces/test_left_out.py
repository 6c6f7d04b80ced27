"""Sessions and commands that must not be passed over without a word."""

import pytest

from hardwon.mistakes.find import find_mistakes
from hardwon.traces.trace import read_trace
from support.gate import REFUSAL
from support.traces import prompt, record_session, tool, wrong_test_command


@pytest.mark.parametrize(("entrypoint", "is_headless"), [("cli", False), ("sdk-cli", True)])
def test_a_background_session_is_not_headless(world, entrypoint, is_headless):
    env = {"CLAUDE_CODE_ENTRYPOINT": entrypoint, "CLAUDE_CODE_SESSION_ATTENDED": "0"}
    world.hook("SessionStart", env=env)
    assert read_trace(world.project, "s1").headless == is_headless


def test_learn_says_so_when_it_leaves_every_session_out(world):
    for session in ("s1", "s2"):
        wrong_test_command(world.project, session, headless=True)
    world.configure(learn=True)
    said = world.hardwon("learn").stdout
    assert "2 of 2 sessions ran without you" in said and "recurred" not in said


@pytest.mark.parametrize("shell", ["Monitor", "PowerShell"])
def test_a_command_is_one_whichever_tool_runs_it(world, shell):
    def found(name):
        wrong = tool(name, {"command": "./runtests"}, f"Exit code 1\n{REFUSAL}", failed=True)
        right = tool(name, {"command": "./check"}, "3 passed")
        (mistake,) = find_mistakes(record_session(world.project, name, prompt("Go"), wrong, right))
        return mistake.id, mistake.fix, mistake.detector

    assert found(shell) == found("Bash")

    wire = "metadata:\n  hardwon-tripwires: |\n    - {has: ./runtests, fix: Run ./check}\n"
    with world.project.change("Add") as files:
        files.write("skills/wrapper/SKILL.md", f"---\nname: wrapper\n{wire}---\nMind.\n")
    world.hardwon("skills")
    answer = world.hook("PreToolUse", tool_name=shell, tool_input={"command": "./runtests"})
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
