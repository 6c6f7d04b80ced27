"""What a timer, another session or a paste says is never taken for the user's words."""

import pytest

from hardwon.loop.round import run_round
from hardwon.model.runner import Runner
from hardwon.traces.trace import read_trace
from support.roles import asked, roles
from support.traces import bash, edit, prompt, record_session, stop, tool
from support.transcripts import Transcript

FOREIGN = "No, that's wrong. Don't use mocks in these tests."


def paste(text):
    return f'<pasted_content id="4f33">\n{text}\n</pasted_content id="4f33">'


def record(world, last_prompt, sessions=2):
    """As hooks that take every prompt for the user's would have it."""
    for number in range(sessions):
        record_session(
            world.project,
            f"s{number}",
            prompt("Add a test for orders"),
            edit(world.repo / "test_orders.py"),
            tool("ScheduleWakeup", {"delaySeconds": 60, "prompt": f"{FOREIGN}\n"}),
            stop("Done, and the tests pass."),
            prompt(last_prompt),
            bash("git status"),
            stop(),
        )


@pytest.mark.parametrize(
    "sent",
    [
        FOREIGN,
        f'<cross-session-message from="uds:/a.sock">\n{FOREIGN}\n</cross-session-message>',
        f"Is this bot right?\n\n{paste(FOREIGN)}\n\nHave a look",
        paste(FOREIGN),
    ],
    ids=["timer", "session", "paste", "only a paste"],
)
def test_it_is_neither_quoted_nor_read(world, sent):
    record(world, sent)
    world.configure(learn=True)
    world.model.script = roles(page=None)

    run_round(Runner(world.home, world.project.name), world.project)

    lines = [line for request in asked(world, "reader") for line in request.text.splitlines()]
    said = [line for line in lines if line.startswith("Developer: ")]
    assert said and "mocks" not in "".join(said)
    assert "mocks" not in world.hardwon("mistakes", "--all", "--json").stdout


@pytest.mark.no_model
def test_a_pasted_failure_still_disputes_a_claim(world):
    record(world, paste("FAILED test_orders.py::test_total\n=== 1 failed in 0.1s ==="), 1)
    [entry] = world.json("mistakes", "--all")
    assert entry["kind"] == "disputed"
    assert "You said" not in world.hardwon("mistakes", "--all").stdout


@pytest.mark.no_model
def test_a_slash_command_that_a_timer_sent_is_no_prompt(world):
    command = "<command-name>/ship</command-name>\n<command-args>now</command-args>"
    past = Transcript(world.repo).user("Watch the build").assistant("Waiting.")
    past.user(command, scheduledTaskId="f8c6").bash("git push")
    world.hardwon("import", past.save(world.folder / "past"))

    events = read_trace(world.project, past.session).events
    assert [event.text for event in events if event.type == "prompt"] == ["Watch the build"]
