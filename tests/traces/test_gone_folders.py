"""Sessions of a folder that is gone, and bringing them to the project that they belong to."""

import re
import shlex
import shutil
import time
from pathlib import Path

import pytest

from hardwon.traces.raw_files import sessions
from support.search import found_in
from support.transcripts import Transcript

pytestmark = pytest.mark.no_model


@pytest.fixture
def kept(world):
    return Path(world.env["CLAUDE_CONFIG_DIR"], "projects")


def ran_in(folder, kept):
    return Transcript(folder).user("PLANTED work").bash("ls").save(kept / folder.name).stem


def filed(world):
    return {project.root: sessions(project) for project in world.home.projects()}


@pytest.mark.parametrize("is_named", [False, True])
def test_the_advice_moves_the_sessions_of_that_folder_and_no_others(world, kept, is_named):
    gone, other = world.folder / "it's gone", world.folder / "other"
    other.mkdir()
    kept = world.folder / "a backup" if is_named else kept
    ours = sorted(ran_in(folder, kept) for folder in (gone, gone, gone / "src"))
    theirs = ran_in(other, kept)
    paths = [kept] if is_named else []

    said = world.hardwon("import", *paths).stdout
    assert "is gone" in said
    advice = re.search(r"^ *hardwon (import .*--project) DIR$", said, re.M)[1]
    moved = world.json(*shlex.split(advice), world.repo)

    assert (moved["sessions"], moved["moved"], moved["prompts"]) == (3, 3, 3)
    assert filed(world) == {world.repo: ours, other: [theirs]}
    assert world.hardwon("import", *paths).stdout == "Nothing new in 4 sessions.\n"
    assert world.json("status")["lost_projects"] == []


def test_naming_the_project_afterwards_leaves_no_copy_that_forget_would_miss(world, kept):
    gone = world.folder / "gone"
    first, second = ran_in(gone, kept), ran_in(gone, kept)
    world.hardwon("import")
    world.hardwon("remember", "--personal", "Answer in French.")
    world.hardwon("mistakes", "--everywhere")
    world.hardwon("status", "--project", gone)

    world.hardwon("import", kept / "gone" / f"{first}.jsonl", "--project", world.repo)
    assert filed(world) == {world.repo: [first], gone: [second]}
    world.hardwon("import", "--project", world.repo)
    world.hardwon("forget", "--all", "--yes")

    assert not world.run("grep", "-r", "PLANTED", world.home.path).stdout


def test_a_project_that_was_worked_in_keeps_its_sessions_while_its_folder_is_away(world, kept):
    away = world.folder / "away"
    away.mkdir()
    session = ran_in(away, kept)
    world.hardwon("import")
    world.hardwon("remember", "Indent with tabs.", "--project", away)
    away.rmdir()

    world.hardwon("import", "--project", world.repo)

    assert filed(world) == {world.repo: [session], away: [session]}
    assert "gone" not in world.hardwon("import").stdout


def test_a_session_from_windows_does_not_join_the_project_that_the_import_runs_in(world, kept):
    Transcript("E:\\work\\app").user("Work").save(kept / "windows")

    assert list(world.json("import")["gone"].values()) == [1]
    assert sessions(world.project) == []
    assert world.json("import", "--from", "/E:\\work\\app", "--project", ".")["moved"] == 1


def test_status_gives_the_advice_too_since_the_slash_command_imports_unseen(world, kept):
    ran_in(world.folder / "gone", kept)
    world.hardwon("import")

    assert "import --project . --from PATH" in world.hardwon("status").stdout


def test_a_folder_that_no_session_ran_in_and_a_missing_project_are_named(world, kept):
    ran_in(world.folder / "gone", kept)

    assert "--project" in world.hardwon("import", "--from", "gone", code=2).stderr
    said = world.hardwon("import", "--from", "/typo", "--project", ".").stdout
    assert "/typo" in said and not world.home.projects()


def recorded_in_a_deleted_repository(world, kept):
    gone = world.folder / "gone"
    world.git("init", "--quiet", gone)
    (gone / "a").write_text("a")
    world.commit(gone)
    for text in ("Other work", "PLANTED work"):
        ran = Transcript(gone, at=time.time()).user(text).bash("ls")
        place = {"cwd": str(gone), "transcript_path": str(ran.save(kept / "gone"))}
        world.hook("SessionStart", ran.session, source="startup", **place)
        world.hook("UserPromptSubmit", ran.session, prompt=text, **place)
        world.hook("Stop", ran.session, **place)
        world.settle()
    assert world.home.project(gone).snapshots.exists()
    shutil.rmtree(gone)
    return gone, ran.session


@pytest.mark.parametrize("everything", [False, True])
@pytest.mark.parametrize("is_expired", [False, True])
def test_forget_erases_a_copied_session_in_every_project(world, kept, everything, is_expired):
    gone, session = recorded_in_a_deleted_repository(world, kept)
    if is_expired:
        shutil.rmtree(kept)
    assert world.json("import", "--from", gone, "--project", ".")["sessions"] == 2
    world.hardwon("mistakes", "--everywhere")
    Transcript(gone, "never-copied").user("Later work").save(kept / "gone")
    world.hardwon("import")

    said = world.hardwon("forget", "--all" if everything else session, "--yes").stdout

    assert str(gone) in said
    assert not found_in(world.home.path, "PLANTED")
    left = filed(world)
    assert "never-copied" in left[gone]
    assert (len(left[world.repo]), len(left[gone])) == ((0, 1) if everything else (1, 2))


def test_clearing_away_a_gone_folder_leaves_what_was_brought_over(world, kept):
    gone, session = recorded_in_a_deleted_repository(world, kept)
    world.hardwon("import", "--from", gone, "--project", ".")

    world.hardwon("forget", "--all", "--project", gone, "--yes")

    assert session in filed(world)[world.repo] and not filed(world).get(gone)


def test_the_advice_holds_after_the_transcripts_have_expired(world, kept):
    gone, other = world.folder / "gone", world.folder / "other"
    ours, theirs = sorted(ran_in(gone, kept) for _ in range(3)), ran_in(other, kept)
    world.hardwon("import")
    shutil.rmtree(kept)

    said = world.hardwon("import", "--project", ".", "--from", gone).stdout

    assert "Moved 3 of them here" in said
    assert filed(world) == {world.repo: ours, other: [theirs]}
