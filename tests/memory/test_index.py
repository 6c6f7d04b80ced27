import shutil
import subprocess
import sys

import pytest

from hardwon.live import handover, index_file
from hardwon.live.session import REPLAY_VARIABLE
from hardwon.memory.index import handouts
from hardwon.memory.index.refresh import build_index, refresh_index, remove_handouts
from hardwon.memory.skills import skill_path
from support.memory import remember, session, skill
from support.world import PLUGIN

pytestmark = pytest.mark.no_model


def test_no_memory_means_no_index_and_no_folder(world):
    refresh_index(world.project)
    assert handover.at_start(session(world)) == ""
    assert not index_file.index_is_missing(str(world.project.path))
    assert not world.project.path.exists()


def test_hand_edits_come_into_force(world):
    remember(world, skill("a"))
    file = world.project.path / skill_path("a")
    file.write_text(file.read_text().replace("BODY", "EDIT"))
    refresh_index(world.project)
    assert "EDIT-a" in handover.at_start(session(world))
    shutil.rmtree(file.parent)
    refresh_index(world.project)
    assert handover.at_start(session(world, "s2")) == ""


def test_an_index_that_is_up_to_date_loads_no_parser(world):
    remember(world, skill("a", 2000))
    code = (
        "import sys, pathlib; from hardwon.memory.index.refresh import Project, refresh_index;"
        "refresh_index(Project(*map(pathlib.Path, sys.argv[1:])));"
        "print({'pydantic', 'yaml'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, world.project.path, world.repo]
    assert subprocess.check_output(command, cwd=PLUGIN / "scripts", text=True) == "set()\n"


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:60], lambda b: b[:30] + b[:29:-1]])
def test_a_damaged_index_is_silent_noticed_and_rebuilt(world, damage):
    remember(world, skill("a"))
    folder, index = str(world.project.path), world.project.path / index_file.INDEX
    index.write_bytes(damage(index.read_bytes()))
    assert handover.at_start(session(world)) == ""
    assert index_file.index_is_missing(folder)
    refresh_index(world.project)
    assert not index_file.index_is_missing(folder)


def test_a_long_skill_is_a_path_outside_the_store_and_its_purpose_goes_nowhere(world):
    remember(world, skill("long", 20_000), origin="learned", why="PRIVATE")
    folder = handouts.default_folder(world.project.path)
    [copy] = [path for path in folder.rglob("*") if path.is_file()]
    text = handover.at_start(session(world))
    assert "About long." in text and str(copy) in text and "BODY" not in text
    assert "BODY-long" in copy.read_text() and not copy.is_relative_to(world.home.path)
    assert (
        b"PRIVATE" not in copy.read_bytes() + (world.project.path / index_file.INDEX).read_bytes()
    )
    remove_handouts(world.project)
    assert not folder.exists()
    refresh_index(world.project)
    assert copy.exists()


@pytest.mark.parametrize("all_at_start", [False, True])
def test_a_what_if_index_leaves_the_real_one_alone(world, tmp_path, monkeypatch, all_at_start):
    remember(world, skill("old"))
    files = world.project.files()
    files.write(skill_path("new"), skill("new", 6000, paths=["*.go"]).render())
    build_index(files, tmp_path / "replay", tmp_path / "copies", all_at_start)
    assert "BODY-new" not in handover.at_start(session(world))
    monkeypatch.setenv(REPLAY_VARIABLE, str(tmp_path / "replay"))
    text = handover.at_start(session(world))
    assert "BODY-old" in text and ("BODY-new" in text) == all_at_start
    assert list((tmp_path / "copies").rglob("SKILL.md"))
