import pytest

from hardwon.mistakes.survey import read_survey
from hardwon.traces.call_text import call_line
from hardwon.traces.events import Call
from support.traces import bash, prompt, record_session

pytestmark = pytest.mark.no_model


def test_a_host_flag_is_no_call_for_help_and_a_question_is_no_mistake(world):
    for session in ("a", "b"):
        record_session(
            world.project,
            session,
            prompt("Count the users"),
            bash("psql -h localhost app", "Exit code 127\nbash: psql: command not found", True),
            bash("git diff --exit-code", "Exit code 1\n+error: changed", True),
        )

    assert [group.example.failed for group in read_survey(world.project).groups()] == [
        "psql -h localhost app"
    ]


def test_a_build_tools_banner_does_not_join_unrelated_failures(world):
    for session, cause in {
        "a": "invalid target release: 21",
        "b": "Could not find profile ci",
    }.items():
        output = f"Exit code 1\n[INFO] BUILD FAILURE\n[ERROR] {cause}\n[ERROR] -> [Help 1]"
        record_session(
            world.project, session, prompt("Build it"), bash("mvn package", output, True)
        )

    assert not any(group.recurs for group in read_survey(world.project).groups())


def test_a_script_is_not_quoted_as_one_command():
    call = Call(id="c", at=0, tool="Bash", input={"command": "cd web\nnpm test \\\n  --ci\n"})
    assert call_line(call) == r"cd web\nnpm test --ci"
