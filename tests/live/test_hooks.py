import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import recording
from hardwon.disk import jsonl
from hardwon.traces.trace import read_trace
from support.world import PLUGIN

pytestmark = pytest.mark.no_model

HOOK = [sys.executable, "-IS", PLUGIN / "hooks/hook.py"]


def post(world, id, stdout="fine", **options):
    fields = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": id}
    return world.hook("PostToolUse", tool_response={"stdout": stdout}, **fields, **options)


def calls(world, session="s1"):
    return [event for event in read_trace(world.project, session).events if event.type == "call"]


def test_parallel_calls_and_sessions_lose_nothing(world):
    jobs = [(f"s{n % 3}", f"c{n}") for n in range(30)]
    assert world.repo.exists()
    with ThreadPoolExecutor(15) as pool:
        list(pool.map(lambda job: post(world, job[1], "x" * 15_000, session=job[0]), jobs))

    assert {(s, call.id) for s in ("s0", "s1", "s2") for call in calls(world, s)} == set(jobs)
    assert world.home.path.stat().st_mode & 0o777 == 0o700


def test_a_long_output_keeps_its_head_and_tail_and_no_secret_across_the_cut(world):
    secret = "ghp_" + "aB3dE6gH9" * 4
    head = "HEAD " + "x " * (recording.OUTPUT_LIMIT // 4 - 12)
    post(world, "c1", f"{head}{secret} {'y ' * 2_000_000}{secret} TAIL")

    (call,) = calls(world)
    assert call.output.startswith("HEAD") and call.output.endswith("TAIL")
    assert recording.CUT_MARK in call.output
    assert len(call.output) < recording.OUTPUT_LIMIT + 100
    assert "aB3dE6gH9" not in call.output


def test_a_torn_line_harms_no_other(world):
    post(world, "c1")
    with (world.project.raw / "s1.jsonl").open("a") as file:
        file.write('{"v":1,"type":"call","id":"to')
    post(world, "c2")

    assert [call.id for call in calls(world)] == ["c1", "c2"]


@pytest.mark.parametrize(
    "payload",
    [b"", b"\xff\xfe", b"[]", b"{}", b'{"hook_event_name": 3}', b"[" * 200_000]
    + [
        json.dumps(
            {"hook_event_name": event, "session_id": "../x", "cwd": 1, "tool_input": 2}
        ).encode()
        for event in json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]
    ],
    ids=range(17),
)
def test_any_input_exits_zero_and_prints_nothing(world, payload):
    done = subprocess.run(HOOK, input=payload, capture_output=True, cwd=world.repo)

    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(world.folder.glob("**/projects/*/x.jsonl"))


def test_text_survives_an_ascii_locale(world):
    locale = {"LC_ALL": "C", "LANG": "C"}
    world.hook("UserPromptSubmit", prompt="héllo 世界 \ud83d", prompt_id="p1", env=locale)

    prompts = [e.text for e in read_trace(world.project, "s1").events if e.type == "prompt"]
    assert prompts == ["héllo 世界 ?"]


def test_a_broken_store_stops_recording_but_not_the_fence_and_status_says_why(world):
    post(world, "c1")
    (world.project.raw / "s2.jsonl").mkdir()

    assert post(world, "c2", session="s2") == {}
    (world.project.raw / "s2.jsonl").rmdir()
    assert "Is a directory" in world.json("status")["last_error"]["message"]


def test_the_command_line_exits_zero_with_no_python_or_no_plugin(world):
    hooks = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]
    commands = {
        hook["command"] for entries in hooks.values() for e in entries for hook in e["hooks"]
    }
    no_python = {"PATH": "/nowhere", "CLAUDE_PLUGIN_ROOT": str(PLUGIN)}
    for command in commands:
        for env in (no_python, {"CLAUDE_PLUGIN_ROOT": "/nowhere"}):
            done = world.run("/bin/sh", "-c", command, env=env)
            assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_paused_and_excluded_projects_are_not_recorded(world):
    world.hardwon("config", "exclude", world.repo.parent)
    post(world, "c1")
    world.hook("Stop")
    assert not world.project.path.exists()

    world.hardwon("config", "exclude", "")
    world.hardwon("pause")
    post(world, "c2")
    world.hardwon("resume")
    post(world, "c3")
    assert [call.id for call in calls(world)] == ["c3"]


def test_worktrees_share_a_project_and_namesakes_do_not(world):
    world.git("worktree", "add", "--quiet", world.folder / "side")
    namesake = world.folder / "elsewhere" / world.repo.name
    namesake.mkdir(parents=True)
    (world.repo / "src").mkdir()

    assert world.home.project(world.folder / "side").path == world.project.path
    assert world.home.project(world.repo / "src").path == world.project.path
    assert world.home.project(namesake).path != world.project.path


def test_recording_a_call_imports_nothing_heavy(world):
    payload = {"hook_event_name": "PostToolUse", "session_id": "s", "tool_response": "3 passed"}
    done = world.run(HOOK[0], "-X", "importtime", *HOOK[1:], input=json.dumps(payload))

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "hardwon.recording" in imported
    assert not imported & {"re", "json", "typing", "pathlib", "subprocess"}


def test_a_store_from_a_newer_version_is_refused_unchanged(world):
    store = world.home.path
    (store / "format").write_text("99\n")

    post(world, "c1")
    assert "newer Hardwon" in world.hardwon("status", code=1).stderr
    assert os.listdir(store) == ["format"]


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(values)
def test_the_quick_json_agrees_with_the_standard_one(value):
    assert jsonl.loads(json.dumps(value)) == value == json.loads(jsonl.dumps(value))
