"""Who pays, on the real binary. Every key and login is a dummy, and every endpoint is our own."""

import json
import time
from pathlib import Path

import pytest
from claude_agent_sdk import StreamEvent, SystemMessage

from hardwon.disk import locations
from hardwon.model.budget import Ledger
from hardwon.model.run import Run
from hardwon.model.scripted import ScriptedModel, answer, say
from support.replays import put
from support.roles import roles
from support.traces import wrong_test_command

NO_KEY = {"ANTHROPIC_API_KEY": ""}


@pytest.fixture(autouse=True)
def something_to_learn(world):
    for session in ("s1", "s2"):
        wrong_test_command(world.project, session)
    world.model.script = roles(page=None)


def log_in(world, email="dev@example.com", **state):
    login = {"accessToken": f"login-{email}", "refreshToken": "dummy", "subscriptionType": "max"}
    login |= {"expiresAt": int(time.time() + 10**6) * 1000, "scopes": ["user:inference"]}
    state["oauthAccount"] = {"accountUuid": "a", "emailAddress": email, "organizationUuid": "o"}
    files = {".credentials.json": {"claudeAiOauth": login}, ".claude.json": state}
    put(Path(world.env["CLAUDE_CONFIG_DIR"]), {n: json.dumps(v) for n, v in files.items()})


def consent(world, **options):
    return world.hardwon("config", "learn", "true", **options).stdout


def paid_with(world):
    headers = (request.headers for request in world.model.requests)
    return {h.get("x-api-key") or h["authorization"].removeprefix("Bearer ") for h in headers}


def work(world, **options):
    world.configure(idle_minutes=0)
    world.hook("Stop", **options)
    world.settle()


def test_another_key_is_not_billed_until_the_user_agrees_to_it_too(world):
    other = {"ANTHROPIC_API_KEY": "another-dummy-key"}
    consent(world)

    refused = world.hardwon("learn", env=other, code=1).stderr
    assert "agreed only to another" in refused and not world.model.requests

    consent(world, env=other)
    world.hardwon("learn", env=other)
    assert paid_with(world) == {"another-dummy-key"}
    stored = (world.home.path / "accounts.json").read_text()
    assert len(json.loads(stored)["accounts"]) == 2 and "dummy" not in stored

    world.hardwon("config", "learn", "false")
    consent(world)
    wrong_test_command(world.project, "s3")
    assert "agreed only to another" in world.hardwon("learn", env=other, code=1).stderr


def test_another_login_is_another_account(world):
    log_in(world)
    assert "Claude Max account of dev@example.com" in consent(world, env=NO_KEY)
    log_in(world, "boss@example.com")
    assert "boss@example.com" in world.hardwon("learn", env=NO_KEY, code=1).stderr
    assert not world.model.requests


def test_a_released_consent_names_no_account_and_the_user_is_told_once(world):
    world.home.change_setting("learn", True)

    def told(session):
        answer = world.hook("SessionStart", session, {"CLAUDE_CODE_SESSION_ATTENDED": "1"})
        return answer.get("systemMessage", "")

    work(world)
    first = told("a")
    for file in (world.home.path / "back-off").iterdir():
        file.unlink()
    work(world)

    assert "ANTHROPIC_API_KEY would pay" in first and "/hardwon:config learn true" in first
    assert (told("b"), world.model.requests) == ("", [])
    assert "nobody yet" in world.hardwon("status").stdout
    consent(world)
    work(world)
    assert world.model.requests


def test_a_key_that_the_user_declined_in_claude_code_is_not_billed(world):
    log_in(world, customApiKeyResponses={"approved": [], "rejected": ["dummy-key"]})
    assert "dev@example.com" in consent(world)
    work(world)
    assert paid_with(world) == {"login-dev@example.com"}


def test_a_projects_key_helper_pays_for_that_project_and_runs_only_once_agreed_to(world):
    log_in(world)
    consent(world, env=NO_KEY)
    helper = json.dumps({"apiKeyHelper": "./key"})
    put(
        world.repo, {".claude/settings.local.json": helper, "key": "#!/bin/sh\n>ran\necho work-key"}
    )

    refused = world.hardwon("learn", env=NO_KEY, code=1).stderr
    assert "apiKeyHelper, from this project's settings" in refused
    assert not (world.model.requests or (world.repo / "ran").exists())

    consent(world, env=NO_KEY)
    work(world, env=NO_KEY)
    assert paid_with(world) == {"work-key"}


@pytest.mark.parametrize("is_worktree", [True, False])
def test_a_key_helper_where_sessions_start_is_not_passed_over_for_the_login(world, is_worktree):
    log_in(world)
    consent(world, env=NO_KEY)
    folder = world.folder / "worktree" if is_worktree else world.repo / "services/api"
    if is_worktree:
        world.git("worktree", "add", "--quiet", folder)
    helper = {".claude/settings.local.json": json.dumps({"apiKeyHelper": "echo work-key"})}
    put(folder, helper)
    world.configure(idle_minutes=0)

    world.claude("Hello", cwd=folder, env=NO_KEY)
    world.settle()

    refused = world.hardwon("learn", env=NO_KEY, code=1).stderr
    assert f"{folder} sign in with their own apiKeyHelper" in refused
    assert paid_with(world) == {"work-key"}
    assert not list(world.home.path.glob("back-off/*"))

    put(world.repo, helper)
    consent(world, env=NO_KEY)
    world.model.requests.clear()
    world.hardwon("learn", env=NO_KEY)
    assert paid_with(world) == {"work-key"}


def test_a_free_role_stays_on_its_endpoint_whatever_provider_is_set(world):
    provider = {"CLAUDE_CODE_USE_MANTLE": "1", "CLAUDE_CODE_SKIP_MANTLE_AUTH": "1"}
    provider |= {"ANTHROPIC_BEDROCK_MANTLE_BASE_URL": world.model.url, "AWS_REGION": "us-east-1"}
    with ScriptedModel(roles(page=None)) as local:
        world.configure(learn=True, maintainer__base_url=local.url, maintainer__free=True)
        world.configure(maintainer__small=False)
        world.hardwon("learn", env=provider | {"AWS_EC2_METADATA_DISABLED": "true"})
    assert local.requests and not world.model.requests


def test_a_desktop_users_login_on_disk_is_used(world):
    desktop = NO_KEY | {"CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1"}
    log_in(world)
    consent(world, env=desktop)
    work(world, env=desktop)
    assert paid_with(world) == {"login-dev@example.com"}


def test_with_no_login_the_cause_is_named_and_no_other_account_is_held_up(world):
    consent(world)
    work(world, env=NO_KEY)

    status = world.json("status", env=NO_KEY)
    said = status["last_error"]["message"]
    assert "CLAUDE_CODE_OAUTH_TOKEN" in said and "/login" in said and "base_url" not in said
    assert status["worker"].startswith("backing off") and not world.model.requests
    work(world)
    assert paid_with(world) == {"dummy-key"}


def windows(five_hour, overage=False):
    reset = str(int(time.time()) + 3600)
    fields = {"status": "rejected" if overage else "allowed", "reset": reset}
    fields |= {"representative-claim": "five_hour", "overage-status": "allowed"}
    fields |= {"5h-utilization": str(five_hour), "5h-reset": reset}
    fields |= {"7d-utilization": "0.2", "7d-reset": reset}
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}


@pytest.mark.parametrize(
    ("full", "limit", "reason"),
    [(0.8, 70, "5-hour window is 80% full"), (1.0, 100, "until"), (0.8, 90, "")],
)
def test_a_full_window_stops_learning_after_one_small_request(world, full, limit, reason):
    log_in(world)
    consent(world, env=NO_KEY)
    world.configure(max_quota_percent=limit)
    world.model.headers = windows(full, overage=full >= 1)

    for _ in range(2):
        done = world.hardwon("learn", env=NO_KEY, code=int(bool(reason)))

    small, *others = world.model.requests
    assert reason in done.stderr and bool(others) == (not reason)
    assert "haiku" in small.body["model"] and len(json.dumps(small.body)) < 4_000
    shown = world.hardwon("status").stdout
    assert f"5-hour window is {full:.0%} full" in shown and "7-day window is 20% full" in shown


def test_the_users_own_work_makes_the_windows_be_read_again(world):
    log_in(world)
    consent(world, env=NO_KEY)
    world.model.headers = windows(0.1)
    world.hardwon("learn", env=NO_KEY)
    world.model.requests.clear()
    world.model.headers = windows(1.0, overage=True)
    wrong_test_command(world.project, "s3", at=time.time())
    locations.touch(str(world.home.path / locations.ACTIVITY))
    world.hardwon("note", "Use the wrapper")

    assert "Learning waits" in world.hardwon("learn", env=NO_KEY, code=1).stderr
    assert len(world.model.requests) == 1


@pytest.mark.parametrize("reply", [say("No call"), answer(wrong=1)], ids=["text", "invalid"])
def test_no_request_follows_the_reply_that_reports_overage(world, reply):
    log_in(world)
    consent(world, env=NO_KEY)
    world.model.headers, usual = windows(0.1), world.model.script

    def script(request):
        if request.role != "maintainer":
            return usual(request)
        world.model.headers = windows(1.0, overage=True)
        return reply

    world.model.script = script
    assert "Learning waits" in world.hardwon("learn", env=NO_KEY, code=1).stderr

    assert [request.role for request in world.model.requests].count("maintainer") == 1
    booked = sum(e.usd for e in Ledger(world.home).entries() if e.role == "maintainer" and e.tokens)
    assert booked == pytest.approx(0.003)


def test_a_request_that_is_broken_off_before_its_reply_is_booked(world):
    run, usage = Run(), {"input_tokens": 1000}
    start = {"type": "message_start", "message": {"id": "m", "model": "sonnet", "usage": usage}}
    run.add(StreamEvent("u", "s", start))
    run.count_unanswered()
    one = run.served_usd(world.home)

    run.add(SystemMessage("status", {"status": "requesting"}))
    run.count_unanswered()

    assert run.served_usd(world.home) == 2 * one > 0
