"""The user's own hook refuses a call in the real binary. Only the model is scripted."""

import json
import shlex

import pytest

from hardwon.mistakes.survey import read_survey
from hardwon.model.scripted import call
from hardwon.traces.importer import complete_sessions
from support.world import steps

REASON = "Merges go through review. Use `gh pr merge` instead."
DENIAL = {
    "hookEventName": "PreToolUse",
    "permissionDecision": "deny",
    "permissionDecisionReason": REASON,
}


@pytest.mark.parametrize(
    "refuse",
    [
        f"echo {shlex.quote(REASON)} >&2; exit 2",
        f"echo {shlex.quote(json.dumps({'hookSpecificOutput': DENIAL}))}",
    ],
    ids=["by its exit code", "by its answer"],
)
def test_the_cure_is_what_the_hook_says_and_not_the_way_round_it(world, refuse):
    guard = world.repo / "guard.sh"
    guard.write_text(f"if grep -q 'git merge'; then {refuse}; fi\n")
    hook = {"matcher": "Bash", "hooks": [{"type": "command", "command": f"sh '{guard}'"}]}
    world.model.script = steps(
        call("Bash", command="git merge HEAD"), call("Bash", command="git -C . merge HEAD")
    )
    world.claude("Merge it", "--settings", json.dumps({"hooks": {"PreToolUse": [hook]}}))
    world.settle()
    complete_sessions(world.project)

    [mistake] = read_survey(world.project).mistakes

    assert (mistake.failed, mistake.noise) == ("git merge HEAD", "")
    assert (mistake.fix, mistake.change) == ("", "Use `gh pr merge` instead.")
