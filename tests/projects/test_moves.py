"""A project is followed to its folder's new path, and nothing else is taken for it."""

import shutil
import uuid
from pathlib import Path

import pytest

from hardwon.memory.tripwires import CallTripwire
from hardwon.model.scripted import say
from hardwon.traces.importer import import_transcripts
from hardwon.traces.raw_files import sessions
from support.memory import remember, skill
from support.transcripts import Transcript

no_model = pytest.mark.no_model


@pytest.fixture
def project(world):
    remember(world, skill("a"))
    return world.project


def has_rules(world, folder):
    world.repo = folder
    told = str(world.hook("SessionStart", uuid.uuid4().hex, source="startup"))
    world.settle()
    return "BODY-a" in told


def rename(old, new):
    return old.rename(new)


def to_another_disk(old, new):
    shutil.copytree(old, new)
    shutil.rmtree(old)
    return new


def as_released(world):
    """The first release kept no places."""
    world.settle()
    shutil.rmtree(world.home.path / "places", ignore_errors=True)


def imported(world, *transcripts):
    folder = world.folder / "transcripts"
    import_transcripts(world.home, [one.user("Work").save(folder) for one in transcripts])


def test_rules_and_pause_hold_in_the_very_first_session_after_a_move(world, project):
    world.model.script = lambda request: say("Done.")
    world.hardwon("pause")
    world.repo = world.repo.rename(world.folder / "renamed")

    world.claude("PRIVATE")
    world.settle()

    assert "BODY-a" in world.model.requests[-1].text
    status = world.json("status")
    assert (status["paused"], status["sessions"], status["lost_projects"]) == (True, 0, [])
    assert [(p.path, p.root) for p in world.home.projects()] == [(project.path, world.repo)]


@no_model
@pytest.mark.parametrize("move", [rename, to_another_disk])
@pytest.mark.parametrize("in_git", [True, False])
def test_any_folder_is_followed_there_and_back(world, move, in_git):
    first = world.repo
    if not in_git:
        shutil.rmtree(first / ".git")
    remember(world, skill("a"))

    assert has_rules(world, move(first, world.folder / "moved"))
    assert has_rules(world, move(world.repo, first))
    assert [project.root for project in world.home.projects()] == [first]


@no_model
def test_a_tripwire_holds_in_a_session_that_runs_through_the_move(world):
    remember(world, skill("a", tripwires=[CallTripwire(has=["make", "all"], fix="FIX")]))
    started = {"CLAUDE_PROJECT_DIR": str(world.repo)}
    world.hardwon("pause")
    world.repo = world.repo.rename(world.folder / "moved")
    world.hardwon("status")

    world.hook("UserPromptSubmit", prompt="PRIVATE", env=started)
    call = {"tool_name": "Bash", "tool_input": {"command": "make all"}}
    assert "FIX" in str(world.hook("PreToolUse", env=started, **call))
    assert not list(world.home.path.glob("projects/*/raw/*"))


@no_model
def test_a_copy_or_a_second_clone_takes_nothing_away(world, project):
    first, copy, clone = world.repo, world.folder / "copy", world.folder / "clone"
    shutil.copytree(first, copy)
    shutil.copytree(first, world.folder / "unseen copy")
    world.git("clone", "--quiet", first, clone)
    assert not has_rules(world, copy)

    moved = first.rename(world.folder / "moved")
    assert not has_rules(world, clone)
    assert not has_rules(world, copy)
    has_rules(world, world.folder / "unseen copy")  # Nothing tells it from a move to another disk.
    assert has_rules(world, moved)


@no_model
@pytest.mark.parametrize("moved_is_opened_first", [True, False])
def test_other_work_at_the_old_path_starts_afresh(world, project, moved_is_opened_first):
    old = world.repo
    moved = old.rename(world.folder / "moved")
    old.mkdir()
    world.git("init", "--quiet")

    for folder in (moved, old) if moved_is_opened_first else (old, moved):
        assert has_rules(world, folder) == (folder == moved)
    assert not has_rules(world, old)


@no_model
@pytest.mark.parametrize("keeps_files", [False, True])
def test_other_work_starts_afresh_though_it_gets_the_same_inode(world, project, keeps_files):
    for number in range(3):
        remember(world, skill("a"))
        assert has_rules(world, world.repo)
        shutil.rmtree(world.repo / ".git")
        if not keeps_files:
            for file in world.repo.iterdir():
                file.unlink()
        (world.repo / f"{number}.go").touch()
        world.git("init", "--quiet")
        world.commit()

        assert has_rules(world, world.repo) == keeps_files
        assert world.json("status")["skills"] == keeps_files


@no_model
def test_a_fresh_clone_at_the_same_path_keeps_the_project(world, project):
    aside = world.repo.rename(world.folder / "aside")
    world.git("clone", "--quiet", aside, world.repo, cwd=aside)
    assert has_rules(world, world.repo)
    assert has_rules(world, aside)


@no_model
@pytest.mark.parametrize("move", [rename, to_another_disk])
@pytest.mark.parametrize("was_pruned", [False, True])
def test_a_released_store_is_followed_by_its_snapshots(world, project, move, was_pruned):
    old, clone = world.repo, world.folder / "clone"
    world.hook("UserPromptSubmit", prompt="Work", prompt_id="p1")
    as_released(world)
    world.git("clone", "--quiet", old, clone)
    moved = move(old, world.folder / "moved")
    if was_pruned:
        next(project.snapshots.glob("index-*")).unlink()
    else:
        assert not has_rules(world, clone)

    assert has_rules(world, moved)
    assert world.home.project(old).path == project.path


@no_model
def test_a_move_that_cannot_be_followed_is_told_once_with_a_fix_that_works(world, project):
    as_released(world)
    assert not has_rules(world, world.repo.rename(world.folder / "moved"))

    attended = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}
    told = world.hook("SessionStart", source="startup", env=attended)["systemMessage"]
    world.settle()
    assert f"{project.path}/root" in told
    assert world.hook("SessionStart", source="startup", env=attended) == {}

    (project.path / "root").write_text(str(world.repo))
    assert world.json("status")["skills"] == 1
    assert has_rules(world, world.repo)


@no_model
def test_forgetting_follows_the_move_and_an_import_brings_nothing_back(world):
    earlier, unread = Transcript(world.repo), Transcript(world.repo)
    imported(world, earlier)
    world.repo = world.repo.rename(world.folder / "moved")

    assert world.json("forget", "--all", "--yes")["sessions"] == [earlier.session]
    imported(world, earlier, unread)

    assert [sessions(project) for project in world.home.projects()] == [[unread.session]]


@no_model
def test_a_deleted_project_is_listed_and_can_be_forgotten(world, project):
    gone, world.repo = world.repo, world.folder
    shutil.rmtree(gone)
    assert str(gone) in world.hardwon("status").stdout

    world.hardwon("forget", "--all", "--yes", "--project", gone)

    assert not (project.path / "skills").exists()
    assert world.json("status")["lost_projects"] == []
    for command, folder in (("status", gone / "typo"), ("export", gone)):
        assert "does not exist" in world.hardwon(command, "--project", folder, code=2).stderr


@no_model
def test_a_worktree_stays_in_its_project_when_it_is_removed_or_the_repository_moves(world, project):
    removed, kept = world.folder / "one", world.folder / "two"
    for worktree in (removed, kept):
        world.git("worktree", "add", "--quiet", "--detach", worktree)
    main = world.repo
    assert has_rules(world, removed)
    world.repo = main
    world.git("worktree", "remove", removed)

    world.hook("UserPromptSubmit", prompt="Work", env={"CLAUDE_PROJECT_DIR": str(removed)})
    imported(world, Transcript(removed / "src"))
    world.settle()
    main.rename(world.folder / "moved")

    assert has_rules(world, kept)
    assert [found.path for found in world.home.projects()] == [project.path]


@no_model
@pytest.mark.parametrize(
    ("folder", "branch", "is_kept", "belongs"),
    [
        ("APP-2", "fix/login", True, True),
        ("APP-login", "fix/login", False, True),
        ("APP.worktrees/login", "login", False, True),
        ("login", "login", True, True),
        ("APP-server", "main", False, False),
        ("APP-server", "login", False, False),
        ("other", "login", True, False),
    ],
)
def test_the_sessions_of_a_worktree_that_was_never_seen(world, folder, branch, is_kept, belongs):
    if is_kept:
        world.git("branch", branch)
    gone = Path(world.folder, folder.replace("APP", world.repo.name))

    imported(world, Transcript(gone, gitBranch=branch))

    assert [project.root for project in world.home.projects()] == [world.repo if belongs else gone]


def test_an_empty_git_folder_above_makes_no_project_of_its_own(world):
    for name in (".git", "notes", "drafts"):
        (world.folder / name).mkdir()

    found = [world.home.project(world.folder / name).root.name for name in ("notes", "drafts")]

    assert found == ["notes", "drafts"]
