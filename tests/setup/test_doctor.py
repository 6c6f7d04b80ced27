import json
import shutil
import sys
from pathlib import Path

import pytest

from hardwon.cli import plugin
from hardwon.cli.commands.doctor import examine


def fault(world, name):
    finding = examine(name, world.repo)
    assert finding.state == "fault", finding
    return finding.detail


def program(path, script):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_a_fresh_install_has_no_fault_and_checking_costs_nothing(world):
    world.hardwon("install")
    checks = {check["name"]: check for check in world.json("doctor")["checks"]}
    assert [name for name, check in checks.items() if check["state"] != "ok"] == ["settings"]
    assert "ANTHROPIC_API_KEY" in checks["account"]["detail"]
    assert not world.model.requests
    assert not world.home.projects()


def test_every_check_runs_on_a_store_that_cannot_be_opened(world):
    (world.home.path / "format").write_text("garbage")
    screen = world.hardwon("doctor", code=1).stdout
    assert "format is damaged" in screen
    assert "Run `hardwon install`" in screen
    assert "A trial call was recorded" in screen
    assert "would be paid by" in screen


def test_damaged_settings(world):
    world.home.config.write_text("learn = maybe")
    assert "Correct it" in fault(world, "settings")
    assert examine("account", world.repo).state == "ok"


def test_a_store_open_to_others(world):
    world.home.path.chmod(0o755)
    assert "chmod 700" in fault(world, "store")


def test_a_damaged_history_is_mended_by_the_fix_given(world):
    world.project.files()
    history = world.project.path / ".git"
    shutil.rmtree(history / "objects")
    assert f"Move {history} away" in fault(world, "store")
    history.rename(world.folder / "away")
    assert world.project.files().read("wiki/index.md")
    assert examine("store", world.repo).state == "ok"


def test_a_plugin_that_is_disabled_outdated_or_gone(world, checkout):
    plugin.add(checkout)
    plugin.claude("plugin", "disable", plugin.PLUGIN_ID)
    assert "claude plugin enable" in fault(world, "plugin")
    plugin.add(checkout)
    manifest = checkout / ".claude-plugin/plugin.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "0.0.1"}))
    assert "version 0.0.1" in fault(world, "plugin")
    (checkout / "scripts/hardwon/live/hooks.py").unlink()
    assert "No module named" in fault(world, "hooks")
    shutil.rmtree(checkout)
    assert "does not load" in fault(world, "plugin")


def test_hooks_that_cannot_start(world, claude_on_path):
    program(claude_on_path.with_name("python3"), "echo 'version 3.4 is not installed' >&2; exit 1")
    assert "version 3.4 is not installed" in fault(world, "hooks")


def test_hooks_that_are_turned_off(world):
    Path(world.env["CLAUDE_CONFIG_DIR"], "settings.json").write_text(
        '\ufeff{"disableAllHooks": true}\r\n'
    )
    assert "Remove its disableAllHooks" in fault(world, "hooks")


def test_an_old_host(world, claude_on_path):
    program(claude_on_path, "echo '2.1.40 (Claude Code)'")
    assert "claude update" in fault(world, "Claude Code")


def test_a_python_without_the_packages(world, monkeypatch):
    world.run(sys.executable, "-m", "venv", "--without-pip", world.folder / "empty")
    monkeypatch.setenv("HARDWON_PYTHON", str(world.folder / "empty/bin/python"))
    assert "lacks Hardwon's packages" in fault(world, "Python")


def test_no_git_and_no_sandbox(world, claude_on_path, monkeypatch):
    repo = world.repo
    monkeypatch.setenv("PATH", str(claude_on_path.parent))
    assert "Install it" in fault(world, "git")
    assert examine("sandbox", repo).state != "ok"
