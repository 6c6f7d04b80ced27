import os
import signal
import subprocess
import sys
import threading

import click
import pytest

from hardwon import __version__
from hardwon.cli.main import cli
from hardwon.model.scripted import say
from hardwon.traces.episodes import episodes
from hardwon.traces.trace import read_trace
from support.traces import wrong_test_command
from support.world import PLUGIN, wait_until


def test_every_command_has_the_shared_options_and_an_example():
    context = click.Context(cli)
    for name in cli.list_commands(context):
        command = cli.get_command(context, name)
        if not command.hidden:
            assert {"project", "as_json"} <= {parameter.name for parameter in command.params}, name
            assert f"  hardwon {name}" in command.help, name


def test_version_and_completion(world):
    assert world.hardwon("--version").stdout == f"hardwon {__version__}\n"
    words = {
        "_HARDWON_COMPLETE": "bash_complete",
        "COMP_WORDS": "hardwon config dai",
        "COMP_CWORD": "2",
    }
    assert world.hardwon(env=words).stdout == "plain,daily_usd\n"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["reveiw"], 2, "Did you mean 'review'?"),
        (["config", "daily_ust", "3"], 2, "Did you mean 'daily_usd'?"),
        (["config", "daily_usd", "-3"], 2, "greater than or equal to 0"),
        (["config", "daily_usd", "nan"], 2, "finite"),
        (["config", "replay.base_url", "localhost"], 2, "http://"),
        (["wiki", "logz"], 1, "Did you mean 'logs'?"),
        (["status", "--project", "nowhere"], 2, "does not exist"),
    ],
)
def test_a_mistake_gets_its_cause_and_a_suggestion(world, arguments, code, message):
    assert message in world.hardwon(*arguments, code=code).stderr


def test_settings_saved_by_hand_are_read_and_their_comments_kept(world):
    world.home.config.write_bytes(
        b"\xef\xbb\xbf# Mine\r\ndaily_usd = 5\r\n[replay]\r\nfree = true\r\n"
    )

    assert "paid by the API account" in world.hardwon("config", "learn", "yes").stdout
    settings = world.json("config")
    assert (settings["learn"], settings["daily_usd"], settings["replay.free"]) == (True, 5, True)
    assert "# Mine" in world.home.config.read_text()


def test_damaged_settings_are_named_and_config_mends_a_bad_value(world):
    world.home.config.write_text("daily_usd = = 2")
    assert "config.toml is not valid TOML" in world.hardwon("status", code=1).stderr

    world.home.config.write_text('daily_usd = "lots"')
    assert "daily_usd cannot be 'lots'" in world.hardwon("status", code=1).stderr
    world.hardwon("config", "daily_usd", "3")
    world.hardwon("status")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("replay = 3", "It is a section"),
        ("[replay]\nmodle = 'a'", "Did you mean 'replay.model'?"),
        ("version = 2", "version cannot be 2"),
    ],
)
def test_a_hand_edit_is_checked_although_the_settings_were_cached(world, text, message):
    world.configure(learn=True)
    world.home.config.write_text(text)
    assert message in world.hardwon("status", code=1).stderr


def test_cached_settings_never_outvote_the_file(world):
    world.configure(daily_usd=3, exclude="/secret")
    cached = world.home.path / "cache/settings"
    cached.write_bytes(cached.read_bytes().replace(b'"learn":false', b'"learn":true'))
    for _ in range(2):
        settings = world.home.settings()
        assert (settings.learn, settings.daily_usd, settings.exclude) == (False, 3, ["/secret"])


@pytest.mark.parametrize("command", ["status", "config", "wiki", "pause", "resume"])
def test_a_command_that_only_looks_loads_no_slow_library(world, command):
    world.configure(learn=True)
    wrong_test_command(world.project, "s1")
    world.hardwon(command)
    lines = world.hardwon(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert not imported & {"pydantic", "tomlkit", "yaml", "rich"}


def test_a_note_is_tied_to_the_current_episode_and_kept_from_the_agent(world):
    first = world.claude("Change the schema")
    session = first["session_id"]
    world.claude('/hardwon:note --don\'t edit "schema.sql"', "--resume", session)
    world.claude("Go on", "--resume", session)
    world.settle()

    noted = [
        (e.prompt, [n.text for n in e.notes]) for e in episodes(read_trace(world.project, session))
    ]
    assert noted == [("Change the schema", ['--don\'t edit "schema.sql"']), ("Go on", [])]
    assert "schema.sql" not in world.model.requests[-1].text


def heed_ctrl_c():
    """A test run that was started in the background passes on that it ignores the signal."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_ctrl_c_in_mid_call_ends_cleanly_and_leaves_no_process(world):
    world.configure(learn=True)
    for session in ("a", "b"):
        wrong_test_command(world.project, session)
    over = threading.Event()
    world.model.script = lambda request: (over.wait(60), say("Late."))[1]
    command = [sys.executable, PLUGIN / "scripts/hardwon/__main__.py", "learn"]
    with subprocess.Popen(
        command,
        cwd=world.repo,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=heed_ctrl_c,
    ) as learn:
        wait_until(lambda: world.model.requests)
        os.killpg(learn.pid, signal.SIGINT)
        said = learn.stderr.read()
    over.set()

    assert (learn.returncode, said.strip()) == (130, "Stopped. What was finished is kept.")
    world.settle()
