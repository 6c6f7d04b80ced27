import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from hardwon.cli import plugin
from hardwon.model.budget import Ledger


def link(world):
    return Path(world.env["HOME"], ".local/bin/hardwon")


def recorded(world):
    return "".join(path.read_text() for path in world.project.raw.glob("*.jsonl"))


def test_install_reads_history_and_uninstall_keeps_it(world):
    world.claude("An old prompt", plugin=None)
    world.model.requests.clear()

    answer = world.json("install")
    assert (answer["imported"]["sessions"], answer["learn"]) == (1, False)
    assert world.run(link(world), "--version").stdout.startswith("hardwon ")
    assert not world.model.requests
    world.claude("A new prompt", plugin=None)
    world.settle()
    assert "A new prompt" in recorded(world)

    world.configure(learn=True)
    world.run("claude", "plugin", "disable", plugin.PLUGIN_ID)
    again = world.json("install")
    assert (again["imported"]["sessions"], again["learn"]) == (0, True)
    assert plugin.installed()["enabled"]

    assert str(world.home.path) in world.hardwon("uninstall").stdout
    assert plugin.installed() is None
    assert not link(world).is_symlink()
    assert not world.home.settings().learn
    assert "An old prompt" in recorded(world)
    assert world.json("uninstall")["removed"] is False
    assert world.git("status", "--porcelain") == ""


def test_consent_names_the_payer_and_sets_the_budget(world):
    screen = world.in_terminal("install", keys="y\nlots\nnan\n-1\n$0.50\n")
    assert screen.index("ANTHROPIC_API_KEY") < screen.index("Turn learning on?")
    assert screen.count("Type an amount") == 3
    assert (world.home.settings().learn, world.home.settings().daily_usd) == (True, 0.5)
    assert [(e.kind, e.usd) for e in Ledger(world.home).entries()] == [("allowance", 0.5)]


def test_pressing_enter_is_no_consent(world):
    assert "Learning is off" in world.in_terminal("install", keys="\n")
    assert not world.home.settings().learn


@pytest.mark.parametrize("is_link", [False, True])
def test_another_program_of_that_name_stays(world, is_link):
    link(world).parent.mkdir(parents=True)
    other = world.folder / "other" if is_link else link(world)
    other.write_text("mine")
    if is_link:
        link(world).symlink_to(other)
    assert "another program" in world.hardwon("install").stdout
    world.hardwon("uninstall")
    assert link(world).read_text() == "mine"


def test_install_follows_a_checkout_that_moved(world, checkout):
    assert world.run(checkout / "scripts/run", "install").returncode == 0
    moved = checkout.rename(world.folder / "moved")
    done = world.run(moved / "scripts/run", "install")
    assert f"replaces the one from {checkout}" in done.stdout
    assert plugin.installed()["readFromFolder"] == str(moved)
    assert link(world).resolve() == moved / "scripts/run"


def test_uninstall_works_on_a_store_that_it_cannot_open(world):
    world.hardwon("install")
    (world.home.path / "format").write_text("99\n")
    assert world.json("uninstall")["removed"]


def test_a_wheel_installs_a_plugin_that_outlives_it(world, checkout):
    built = world.run(sys.executable, "-m", "hatchling", "build", "--target=wheel", cwd=checkout)
    assert built.returncode == 0, built.stderr
    site = world.folder / "site é"
    zipfile.ZipFile(next(checkout.glob("dist/*.whl"))).extractall(site)
    shutil.rmtree(checkout)

    def hardwon(*arguments):
        done = world.run(sys.executable, site / "hardwon/__main__.py", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert (site / "hardwon/plugin/examples/suite/suite.yaml").is_file()
    world.claude("Loaded as a replay loads it", plugin=site / "hardwon/plugin")
    world.settle()
    assert "Loaded as a replay loads it" in recorded(world)

    hardwon("install")
    source = Path(hardwon("install")["plugin"])
    assert not link(world).is_symlink()
    away = site.rename(world.folder / "away")
    del world.env["HARDWON_PYTHON"]
    world.claude("With the wheel gone", plugin=None)
    assert "With the wheel gone" in recorded(world)
    assert "session" in world.claude("/hardwon:status", plugin=None)["result"]
    world.settle()

    away.rename(site)
    assert hardwon("uninstall")["removed"]
    assert plugin.installed() is None
    assert not source.exists()
    assert "With the wheel gone" in recorded(world)
