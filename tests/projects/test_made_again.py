"""A folder that is deleted and made again is new work. Any other change leaves its project."""

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from hardwon.traces.raw_files import sessions
from support.memory import remember, skill
from support.transcripts import START, Transcript

pytestmark = pytest.mark.no_model


def has_rules(world):
    told = str(world.hook("SessionStart", uuid.uuid4().hex, source="startup"))
    world.settle()
    return "BODY-a" in told


def make(folder, *names):
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).write_text(uuid.uuid4().hex)


@pytest.fixture
def old(world):
    world.repo = world.folder.resolve() / "scratch"
    make(world.repo, "README.md", "main.py")
    remember(world, skill("a"))
    assert has_rules(world)
    return world.project


def make_again(folder, *names, same_inode=True):
    """With the same inode, if the disk hands it out again."""
    inode = folder.stat().st_ino
    shutil.rmtree(folder)
    for number in range(200):
        folder.mkdir()
        if (folder.stat().st_ino == inode) == same_inode or number == 199:
            break
        folder.rename(folder.with_name(uuid.uuid4().hex))
    make(folder, *names)


@pytest.mark.parametrize("same_inode", [True, False])
@pytest.mark.parametrize("names", [(), ("other.go",), ("README.md", "main.py")])
def test_it_starts_afresh_and_the_old_project_is_kept(world, old, names, same_inode):
    make_again(world.repo, *names, same_inode=same_inode)

    assert not has_rules(world)
    status = world.json("status")
    assert (status["skills"], status["lost_projects"][0]["store"]) == (0, str(old.path))
    assert world.json("status", "--project", old.path)["skills"] == 1


def test_a_command_notices_before_any_session_and_each_time(world, old):
    for _ in range(3):
        make_again(world.repo, "README.md")
        assert world.json("skills") == []
        remember(world, skill("a"))
        assert has_rules(world)


def test_a_session_that_was_left_open_does_not_pass_its_project_on(world, old):
    make_again(world.repo, "README.md")
    world.hook("SessionEnd")
    world.settle()

    assert not has_rules(world)


def test_a_repository_with_no_commit_starts_afresh_too(world, old):
    world.git("init", "--quiet")
    assert has_rules(world)
    make_again(world.repo, "README.md")
    world.git("init", "--quiet")

    assert not has_rules(world)


@pytest.mark.parametrize("is_made_again", [True, False])
def test_marks_from_the_last_release_are_enough(world, old, is_made_again):
    (file,) = (world.home.path / "places").iterdir()
    place = json.loads(file.read_text())
    place["marks"].pop("made", None)
    file.write_text(json.dumps(place))
    (make_again if is_made_again else make)(world.repo, "README.md", "main.py")

    assert has_rules(world) != is_made_again


def test_a_folder_that_is_edited_emptied_or_filled_anew_keeps_its_project(world, old):
    make(world.repo, "README.md", "main.py")
    assert has_rules(world)
    for file in world.repo.iterdir():
        file.unlink()
    assert has_rules(world)
    make(world.repo, "other.go")
    assert has_rules(world)


def test_a_folder_that_gets_its_files_back_keeps_its_project(world, old):
    backup = shutil.copytree(world.repo, world.folder / "backup")
    for _ in range(3):
        make_again(world.repo)
        shutil.copytree(backup, world.repo, dirs_exist_ok=True)
        assert has_rules(world)


def test_a_folder_that_left_for_another_disk_is_followed_though_its_path_is_taken(world, old):
    moved = shutil.copytree(world.repo, world.folder / "moved")
    make_again(world.repo, "README.md")
    first, world.repo = world.repo, moved

    assert has_rules(world)
    world.repo = first
    assert not has_rules(world)


@pytest.mark.parametrize("copy", ["mkdir $1 && cp -a template/* $1", "cp -a template $1"])
@pytest.mark.parametrize("second", ["scratch", "another"])
def test_a_template_is_no_backup(world, copy, second):
    template = world.folder / "template"
    make(template, "README.md", "Makefile", "setup.cfg", "main.py")
    for path in (template, *template.iterdir()):
        os.utime(path, (START, START))

    def start(name):
        world.repo = world.folder.resolve() / name
        subprocess.run(["sh", "-c", copy, "sh", name], cwd=world.folder, check=True)

    start("scratch")
    make(world.repo, "work.py")
    remember(world, skill("a"))
    assert has_rules(world)
    shutil.rmtree(world.repo)
    start(second)

    assert not has_rules(world)


@pytest.mark.parametrize("has_new_session", [True, False])
def test_an_import_files_each_session_under_the_folder_that_it_ran_in(world, old, has_new_session):
    kept = Path(world.env["CLAUDE_CONFIG_DIR"], "projects", "scratch")
    projects, ran = [], []
    for is_last in (False, False, True):
        ran.append(Transcript(world.repo).user("Work").save(kept).stem)
        if has_new_session or not is_last:
            world.hardwon("remember", "Indent with tabs.")
        projects.append(world.project)
        if not is_last:
            make_again(world.repo, "other.go")

    said = world.hardwon("import").stdout

    assert [set(ran) & set(sessions(project)) for project in projects] == [{id} for id in ran]
    assert "The folder of 2 sessions is gone" in said and str(old.path) in said
    assert world.json("import", "--from", old.path, "--project", ".")["sessions"] == 1
    assert set(ran) & set(sessions(world.project)) == {ran[0], ran[2]}


def test_a_copy_that_was_never_edited_is_followed_when_it_is_renamed(world):
    make(template := world.folder / "template", "README.md", "main.py")
    for path in (template, *template.iterdir()):
        os.utime(path, (START, START))
    world.repo = shutil.copytree(template, world.folder.resolve() / "scratch")
    remember(world, skill("a"))
    assert has_rules(world)
    world.repo = world.repo.rename(world.repo.with_name("renamed"))

    assert has_rules(world)
