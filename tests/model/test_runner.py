import json
import socket
import threading
from pathlib import Path

import pytest
from pydantic import BaseModel

from hardwon.errors import ModelUnavailable, UnusableReply, Yielded
from hardwon.model import profile
from hardwon.model.ask import Question, ask
from hardwon.model.runner import Runner
from hardwon.model.scripted import HttpError, ScriptedModel, answer, say


class Number(BaseModel):
    value: int


def question(prompt="How many?"):
    return Question("maintainer", "Count.", prompt, Number, usd=0.3)


@pytest.fixture
def runner(world):
    world.configure(learn=True)
    world.model.script = lambda request: answer(value=7)
    return Runner(world.home, "app")


def test_a_reply_is_typed_paid_for_and_kept_out_of_the_users_sessions(world, runner):
    claude = Path(world.env["CLAUDE_CONFIG_DIR"])
    hook = {"hooks": [{"type": "command", "command": f"touch {world.folder}/fired"}]}
    (claude / "settings.json").write_text(json.dumps({"hooks": {"UserPromptSubmit": [hook]}}))
    (world.folder / "private.txt").write_text("PRIVATE")

    assert ask(runner, question(f"@{world.folder}/private.txt")).value.value == 7

    assert 0 < runner.spent_usd == runner.ledger.balance().spent_today_usd < 0.3
    assert "PRIVATE" not in world.model.requests[0].text
    assert not (world.folder / "fired").exists()
    assert not list(claude.glob("projects/**/*.jsonl"))


def test_a_reply_written_as_text_is_taken(world, runner):
    world.model.script = lambda request: say('Here:\n```json\n{"value": 3}\n```')
    assert ask(runner, question()).value.value == 3


def test_a_free_role_uses_its_own_endpoint_and_is_not_shown_the_key(world, runner):
    with ScriptedModel(lambda request: answer(value=1)) as local:
        world.configure(maintainer__base_url=local.url, maintainer__free=True, daily_usd=0)
        world.configure(maintainer__model="tiny")
        assert ask(runner, question()).model == "tiny"

    assert "dummy-key" not in str(local.requests[0].headers)
    assert (world.model.requests, runner.spent_usd) == ([], 0)
    assert runner.ledger.balance().tokens_today > 0


@pytest.mark.parametrize(
    "failure",
    [HttpError(401), HttpError(429), HttpError(529), HttpError(200, "<html>garbage")],
    ids=str,
)
def test_a_failing_endpoint_is_given_up_on_and_costs_nothing(world, runner, failure):
    world.model.script = lambda request: failure

    with pytest.raises(ModelUnavailable, match="maintainer"):
        ask(runner, question())

    assert len(world.model.requests) <= 4
    assert runner.ledger.balance().spent_today_usd == 0
    assert world.background() == []


def test_a_prompt_that_is_too_long_is_no_fault_of_the_endpoint(world, runner):
    error = {"type": "invalid_request_error", "message": "prompt is too long: 9 tokens > 8 maximum"}
    world.model.script = lambda request: HttpError(
        400, json.dumps({"type": "error", "error": error})
    )
    with pytest.raises(UnusableReply):
        ask(runner, question())


def test_a_dead_endpoint_is_given_up_on(world, runner):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        world.configure(maintainer__base_url=f"http://127.0.0.1:{ours.getsockname()[1]}")
        with pytest.raises(ModelUnavailable, match="base_url"):
            ask(runner, question())


@pytest.fixture
def silence(world):
    over = threading.Event()
    world.model.script = lambda request: (over.wait(60), say("Late."))[1]
    yield
    over.set()


def test_a_silent_endpoint_is_given_up_on(world, runner, silence, monkeypatch):
    monkeypatch.setattr(profile, "LARGE", profile.Profile(silence_seconds=1))
    with pytest.raises(ModelUnavailable, match="said nothing"):
        ask(runner, question())
    assert world.background() == []


def test_a_run_yields_in_mid_call_and_leaves_no_process(world, runner, silence):
    runner.should_yield = lambda: bool(world.model.requests)
    with pytest.raises(Yielded):
        ask(runner, question())
    assert world.background() == []
