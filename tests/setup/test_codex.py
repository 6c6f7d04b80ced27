"""Adding the plugin to the real Codex, and removing it."""

import os
import shutil

import pytest

from hardwon.cli import codex_plugin, plugin
from support.codex import scripted_codex


@pytest.fixture
def codex(world):
    with scripted_codex(world) as codex:
        yield codex


def test_it_is_added_to_codex_alone_and_removed_without_a_trace(world, codex):
    before = (codex.folder / "config.toml").read_text()
    assert "$hardwon:status" in world.hardwon("install", "--agent", "codex").stdout
    assert codex_plugin.installed()["enabled"] and not plugin.installed()
    assert not [*codex.folder.glob("plugins/**/.venv")]
    checks = {check["name"]: check["state"] for check in world.json("doctor", code=1)["checks"]}
    assert (checks["plugin"], checks["Codex"]) == ("note", "fault")

    assert "from Codex." in world.hardwon("uninstall").stdout
    assert (codex.folder / "config.toml").read_text().strip() == before.strip()
    assert not (world.home.path / codex_plugin.COPY).exists()


def test_with_no_terminal_it_is_only_mentioned_and_once_added_it_is_kept_current(world, codex):
    assert "install --agent codex" in world.hardwon("install").stdout
    assert not codex_plugin.installed()
    world.hardwon("install", "--agent", "codex")
    (hook,) = codex.folder.glob("plugins/cache/*/*/*/hooks/hook.py")
    hook.write_text("# As an earlier commit had it.")

    assert world.json("install")["agents"] == ["claude-code", "codex"]
    assert "main()" in hook.read_text()


@pytest.mark.parametrize(("answer", "agreed"), [("\n", False), ("y\n", True)])
def test_sending_its_sessions_to_claude_takes_a_yes_of_its_own(world, codex, answer, agreed):
    screen = world.in_terminal("install", keys=f"\ny\n2\n{answer}")

    assert screen.index("What you told Codex") < screen.index("Learn from your Codex sessions too?")
    settings = world.home.settings()
    assert codex_plugin.installed()
    assert (settings.learn, settings.learn_from_codex) == (
        True,
        agreed,
    )


def test_leaving_one_agent_stops_nothing_for_the_other(world, codex):
    world.hardwon("install")
    world.hardwon("install", "--agent", "codex")
    world.configure(learn=True)

    world.hardwon("uninstall", "--agent", "codex")

    assert plugin.installed() and world.home.settings().learn and not codex_plugin.installed()


def test_with_no_codex_the_error_names_it(world):
    only = {"PATH": str(world.folder / "bin")}
    done = world.hardwon("install", "--agent", "codex", cwd=world.repo, env=only, code=1)
    assert "no `codex` on PATH" in done.stderr


def test_with_no_codex_on_the_path_uninstall_says_so_and_breaks_nothing(world, codex):
    world.hardwon("install", "--agent", "codex")
    without = world.env["PATH"].partition(os.pathsep)[2]

    assert "Codex still has the plugin" in world.hardwon("uninstall", env={"PATH": without}).stdout

    assert "hardwon" in codex.run("plugin", "list").stdout
    assert "from Codex." in world.hardwon("uninstall").stdout


def test_after_the_store_was_deleted_doctor_says_so_and_uninstall_mends_codex(world, codex):
    codex_plugin.add(world.home.path)
    shutil.rmtree(world.home.path)

    assert "plugin came from is gone" in world.hardwon("doctor", code=1).stdout
    assert "from Codex." in world.hardwon("uninstall").stdout
    assert "hardwon" not in codex.run("plugin", "list").stdout
