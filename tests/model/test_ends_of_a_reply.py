"""Replies that are refused or cut off, through real Claude Code."""

import json

import pytest
from pydantic import BaseModel

from hardwon.errors import ModelUnavailable, UnusableReply
from hardwon.model.ask import Question, ask
from hardwon.model.runner import Runner
from hardwon.model.scripted import HttpError, answer, call, stop_for

ONLY_THINKING = [{"type": "thinking", "thinking": "Let me see."}, stop_for("max_tokens")]


class Number(BaseModel):
    value: int


def count(world, usd=0.3, read=None):
    world.configure(learn=True)
    question = Question("maintainer", "Count.", "How many?", Number, usd, read)
    return ask(Runner(world.home, "app"), question).value.value


def spent(world):
    return world.json("status")["spent_today_usd"]


@pytest.mark.parametrize("before", [[], [answer(value=1)]], ids=["at once", "midway"])
def test_a_refusal_is_sent_once_paid_for_and_no_fault_of_the_endpoint(world, before):
    world.model.script = lambda request: [*before, stop_for("refusal")]
    with pytest.raises(UnusableReply, match="refused"):
        count(world)
    assert len(world.model.requests) == 1 and spent(world) > 0


def test_an_empty_account_is_told_to_add_credit(world):
    message = "Your credit balance is too low to access the Anthropic API."
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    world.model.script = lambda request: HttpError(400, json.dumps(error))
    with pytest.raises(ModelUnavailable, match=r"balance is too low\. Add credit") as raised:
        count(world)
    assert "network" not in str(raised.value)


def test_thinking_that_fills_the_reply_is_named_and_not_paid_for_over_and_over(world):
    world.model.script = lambda request: ONLY_THINKING
    with pytest.raises(UnusableReply, match="16,000 output tokens"):
        count(world)
    assert len(world.model.requests) == 2
    assert spent(world) == pytest.approx(2 * (0.002 + 0.16))


def test_after_such_a_reply_the_model_is_asked_to_think_less(world):
    world.model.script = lambda request: (
        answer(value=7) if request.body["output_config"]["effort"] == "low" else ONLY_THINKING
    )
    assert count(world) == 7


@pytest.mark.parametrize("free", [False, True])
def test_a_small_model_that_is_hosted_has_room_for_the_thinking_that_it_must_do(world, free):
    world.configure(maintainer__small=True, maintainer__free=free)
    world.model.script = lambda request: answer(value=7)
    count(world)
    [request] = world.model.requests
    assert request.body["max_tokens"] == (900 if free else 16_000)
    assert request.body["output_config"]["effort"] == "low"


def test_a_role_is_told_of_no_budget_and_is_held_to_it_all_the_same(world, monkeypatch):
    world.model.script = lambda request: call("mcp__store__read", name="a")
    monkeypatch.setattr("hardwon.model.runner._CAP_SHARE", 0.015)  # Less than two replies cost.
    with pytest.raises(UnusableReply):
        count(world, read=lambda name: "More.")
    assert not any("budget" in request.text for request in world.model.requests)
    assert max(len(request.results) for request in world.model.requests) == 1
