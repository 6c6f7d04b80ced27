import threading

import pytest

from hardwon.disk import worker_locks
from hardwon.model.scripted import HttpError, ScriptedModel, say
from support.roles import asked, roles
from support.traces import wrong_test_command
from support.world import wait_until


@pytest.fixture(autouse=True)
def history(world):
    world.model.script = roles()
    for session in ("a", "b"):
        wrong_test_command(world.project, session)


def test_without_consent_no_model_is_called(world):
    world.configure(idle_minutes=0)
    world.hook("Stop")
    world.settle()

    assert world.model.requests == []
    assert "config learn true" in world.hardwon("learn", code=1).stderr


def test_an_excluded_project_is_not_learned_from_even_when_asked(world):
    world.configure(learn=True, exclude=[str(world.repo)])
    assert "excluded" in world.hardwon("learn", code=1).stderr
    assert world.model.requests == []


def test_one_worker_waits_for_quiet_and_ends_when_consent_does(world):
    world.configure(learn=True, idle_minutes=1)
    for _ in range(3):
        world.hook("Stop")
    wait_until(
        lambda: len(world.background()) == 1 and worker_locks.any_is_running(str(world.home.path))
    )
    assert world.json("status")["worker"] == "waiting for quiet"

    world.configure(learn=False)
    world.settle()
    assert world.model.requests == []


def test_it_yields_at_the_next_prompt_and_carries_on_afterwards(world):
    world.configure(learn=True, idle_minutes=0)
    script, over = roles(), threading.Event()
    world.model.script = lambda request: (over.wait(60), script(request))[1]
    world.hook("Stop")
    wait_until(lambda: world.model.requests)

    world.configure(idle_minutes=5)
    world.hook("UserPromptSubmit", prompt="Back to work", prompt_id="p1")
    wait_until(lambda: world.json("status")["worker"] == "waiting for quiet")
    assert world.json("status")["patterns"] == 0

    over.set()
    world.configure(idle_minutes=0)
    world.settle()
    assert world.json("status")["pending"] == 1


def test_a_bad_key_shows_in_status_and_is_not_retried_at_once(world):
    world.configure(learn=True, idle_minutes=0)
    world.model.script = lambda request: HttpError(401)
    world.hook("SessionEnd")
    world.settle()
    tries = len(world.model.requests)

    world.hook("Stop")
    world.settle()

    status = world.json("status")
    assert len(world.model.requests) == tries > 0
    assert "sign in" in status["last_error"]["message"]
    assert status["worker"].startswith("backing off")
    assert status["spent_today_usd"] == 0


def test_the_slash_command_learns_in_the_background(world):
    world.configure(learn=True)
    answer = world.hook("UserPromptExpansion", command_name="hardwon:learn", command_args="")
    assert "in the background" in answer["reason"]
    world.settle()
    assert world.json("status")["pending"] == 1


@pytest.mark.parametrize("command", ["pause", "freeze"])
def test_a_paused_or_frozen_project_learns_nothing(world, command):
    world.configure(learn=True, idle_minutes=0)
    world.hardwon(command)
    world.hook("Stop")
    world.settle()

    world.hardwon("learn", code=1)
    assert asked(world, "maintainer") == []


def test_a_worker_never_takes_one_projects_sessions_to_anothers_endpoint(world):
    client = world.folder / "client"
    client.mkdir()
    world.configure(learn=True, idle_minutes=5)
    with ScriptedModel(roles()) as theirs:
        world.hook("Stop", cwd=str(client), env={"ANTHROPIC_BASE_URL": theirs.url})
        wait_until(lambda: worker_locks.any_is_running(str(world.home.path)))
        world.hook("Stop")
        world.configure(idle_minutes=0)
        world.settle()

    assert theirs.requests == []
    assert world.json("status")["pending"] == 1


def test_a_case_that_gets_no_answer_is_not_paid_for_again_at_every_stop(world):
    world.configure(learn=True, idle_minutes=0)
    world.model.script = lambda request: say("I cannot help with that.")
    counts = []
    for _ in range(2):
        world.hook("Stop")
        world.settle()
        counts.append(len(world.model.requests))
    assert counts[0] == counts[1] > 0
    assert "no usable reply" in world.json("status")["last_error"]["message"]

    world.model.script = roles()
    assert world.json("learn")["proposal"] == "p1"


def test_status_says_when_the_budget_can_never_cover_a_round(world):
    world.configure(learn=True, idle_minutes=0, daily_usd=0.01)
    world.hook("Stop")
    world.settle()

    assert world.json("status")["worker"].endswith("Raise `daily_usd`.")
    assert world.model.requests == []
