"""A folder that is deleted and made again is new work. Any other change leaves its project."""

import json
import shutil
import uuid

import pytest

from support.memory import remember, skill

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
