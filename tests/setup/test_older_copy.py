"""Two versions of Hardwon share a store, and the older one cannot open it."""

import json
import re

import pytest

from hardwon import __version__
from hardwon.cli import plugin
from hardwon.cli.commands.doctor import examine
from hardwon.model.scripted import say
from support.memory import remember, skill
from support.world import PLUGIN


@pytest.fixture
def released(world):
    """Release 0.2.0, with a store that this version has opened."""
    folder, archive = world.folder / "released", world.folder / "released.tar"
    command = "git", "-c", "safe.directory=*", "archive", "-o", archive, "23765cb"
    if world.run(*command, cwd=PLUGIN).returncode:
        pytest.skip("needs the project's history")
    folder.mkdir()
    world.run("tar", "-xf", archive, "-C", folder)
    remember(world, skill("a"))
    world.model.script = lambda request: say("Done.")
    return folder


def warnings(world):
    """What `status` and `doctor` say of an older copy."""
    texts = world.hardwon("status").stdout, examine("plugin", world.repo).detail
    return [text for text in texts if re.search("older", text)]


@pytest.mark.parametrize("scope", ["user", "project"])
def test_an_installed_one_is_named_before_it_misses_a_session(world, released, scope):
    for words in (("marketplace", "add", released), ("install", plugin.PLUGIN_ID, "-s", scope)):
        assert not world.run("claude", "plugin", *words).returncode

    assert ["0.2.0" in text for text in warnings(world)] == [True, True]

    world.hardwon("install")
    assert not warnings(world)


def test_one_that_is_on_no_list_is_known_by_the_session_that_it_missed(world, released):
    world.claude("First")
    world.claude("Without any plugin", plugin=None)
    assert not warnings(world)

    world.claude("Missed", plugin=released)
    assert ["hardwon import" in text for text in warnings(world)] == [True, True]

    world.hardwon("pause")
    world.claude("Paused, with this version")
    assert not warnings(world)


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


@pytest.fixture
def newer(world):
    remember(world, skill("a"))
    world.env["TMPDIR"] = str(world.folder)
    store = world.home.path
    (store / "config.toml").write_text('exclude = ["/elsewhere"]\n')
    (store / "format").write_text("99\n")
    return store


def test_a_session_tells_its_user_once_of_a_newer_store_and_leaves_it_alone(world, newer):
    world.model.script = lambda request: say("Done.")
    before = contents(newer)

    flags = "--print", "--verbose", "--output-format=stream-json", "--include-hook-events"
    done = world.run("claude", *flags, f"--plugin-dir={PLUGIN}", input="Work")
    world.settle()

    records = map(json.loads, done.stdout.splitlines())
    outputs = [r["stdout"] for r in records if r.get("subtype") == "hook_response" and r["stdout"]]
    (told,) = map(json.loads, outputs)
    assert list(told) == ["systemMessage"] and __version__ in told["systemMessage"]
    assert "newer Hardwon" not in world.model.requests[-1].text
    assert contents(newer) == before


def test_a_session_that_was_open_is_told_at_its_next_prompt_and_the_fence_holds(world, newer):
    assert world.hook("PostToolUse", tool_name="Bash") == {}  # Its words would reach the model.
    assert "Update" in world.hook("UserPromptSubmit", prompt="Work")["systemMessage"]
    assert world.hook("UserPromptSubmit", prompt="More") == {}

    read = {"tool_name": "Read", "tool_input": {"file_path": str(newer / "format")}}
    assert "deny" in str(world.hook("PreToolUse", **read))
    assert "Update" in world.hook("UserPromptExpansion", command_name="hardwon:status")["reason"]


def test_in_codex_it_names_the_update_that_works_there(world, newer):
    told = world.hook("UserPromptSubmit", prompt="Work", transcript_path=None)["systemMessage"]

    assert "hardwon install --agent codex" in told and "/plugin" not in told
