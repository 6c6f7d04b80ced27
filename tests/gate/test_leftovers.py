"""What runs leave outside the store: Claude Code's logs of our tools, and temporary folders."""

import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from hardwon.ageing.housekeeping import keep_house
from hardwon.model.scripted import call, say
from support import dry
from support.gate import REFUSAL, new_results, set_up_app
from support.replays import put
from support.world import PLUGIN, wait_until


@pytest.fixture
def temporary(world, monkeypatch):
    folder = world.folder / "tmp é 🙂"
    folder.mkdir()
    world.env["TMPDIR"] = str(folder)
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    set_up_app(world)
    return folder


def holding(world, text):
    """The files outside the store that hold `text`."""
    files = (file for file in world.folder.rglob("*") if file.is_file())
    outside = (f for f in files if not {world.home.path, world.repo} & {*f.parents})
    return [file for file in outside if text.encode() in file.read_bytes()]


@pytest.mark.parametrize("cache", ["", "cache"])
def test_a_dry_replay_logs_nothing_even_if_house_is_kept_meanwhile(
    world, temporary, monkeypatch, cache
):
    if cache:
        monkeypatch.setenv("XDG_CACHE_HOME", str(world.folder / cache))
    task = dry.history(world, dry.failing_call)[0]

    def script(request):
        keep_house(world.project)
        pasts.append(any(temporary.glob("*/past.jsonl")))
        return say("Done.") if new_results(request) else call("Bash", command="./runtests")

    pasts, world.model.script = [], script
    dry.run_pair(world, task, dry.habit(world, "A rule."))

    assert pasts and all(pasts)
    assert holding(world, REFUSAL) == []
    assert [*world.folder.rglob("claude-cli-nodejs/*"), *temporary.glob("hardwon-*")] == []


def test_housekeeping_clears_what_a_killed_replay_left(world, temporary):
    dry.history(world, dry.failing_call)
    world.configure(learn=True, daily_usd=100)
    killed = threading.Event()
    world.model.script = lambda request: killed.wait(300) and say("Done.")
    code = f"""
import sys; sys.path[:0] = {[str(PLUGIN / "scripts"), str(PLUGIN / "tests")]}
from pathlib import Path
from support import dry, world
world = world.World(Path(sys.argv[1]))
world.repo = Path.cwd()
dry.run_pair(world, dry.dry_tasks(world)[0], dry.habit(world, "A rule."))
"""
    command = [sys.executable, "-c", code, world.folder]
    with subprocess.Popen(command, cwd=world.repo, env=world.env) as replay:
        wait_until(lambda: world.model.requests or replay.poll())
        replay.kill()
    world.stop_background()
    killed.set()
    assert "past.jsonl" in [file.name for file in holding(world, "Run the tests")]

    keep_house(world.project)

    assert holding(world, "Run the tests") == []
    assert [*world.folder.rglob("claude-cli-nodejs/*"), *temporary.rglob("*hardwon*")] == []


@pytest.mark.no_model
@pytest.mark.parametrize(("system", "cache"), [("linux", ".cache"), ("darwin", "Library/Caches")])
def test_the_logs_of_earlier_runs_are_cleared_and_no_others(
    world, temporary, monkeypatch, system, cache
):
    monkeypatch.setattr(sys, "platform", system)
    ours = [
        "-tmp-hardwon-replay-pe-8m6pf-empty/mcp-logs-standins/1.jsonl",
        "-private-var-folders-x1-T-hardwon-replay--94z4qhc-empty/mcp-logs-standins/1.jsonl",
        "-tmp-hardwon-vfx3-g-u/mcp-logs-store/1.jsonl",
    ]
    others = [
        "-home-ann-app/mcp-logs-standins/1.jsonl",
        "-home-ann-hardwon/mcp-logs-store/1.jsonl",
        "-home-ann-hardwon-examples/mcp-logs-github/1.jsonl",
        "-home-ann-hardwon-replay-examples-empty/mcp-logs-ide/1.jsonl",
    ]
    logs = Path(world.env["HOME"], cache, "claude-cli-nodejs")
    put(logs, dict.fromkeys([*ours, *others], "{}"))
    half_removed = Path(tempfile.mkdtemp(prefix="hardwon-replay-"))
    put(temporary, {f"{half_removed.name}/past.jsonl": "{}", "hardwon-replay-notes/a.txt": "Mine"})

    keep_house(world.project)

    assert {entry.name for entry in logs.iterdir()} == {path.split("/")[0] for path in others}
    assert [entry.name for entry in temporary.glob("hardwon-*")] == ["hardwon-replay-notes"]
