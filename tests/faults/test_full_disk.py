"""`pause` and `forget` on a disk that has no free block."""

import json
import os
import time

import pytest

from hardwon.snapshots import snapshots
from hardwon.store.git import git
from hardwon.store.trees import drop_snapshots, read_blob
from hardwon.traces.raw_files import sessions
from hardwon.wiki.pages import Pattern, write_pattern
from support.mounts import HARDWON, hook, mounted, needs_mounts
from support.proposals import submit_lesson
from support.replays import put
from support.search import found_in
from support.traces import prompt, record_session, wrong_test_command
from support.transcripts import Transcript

pytestmark = [needs_mounts, pytest.mark.no_model]
WORD = "quokka"


def on_a_full_disk(world, *lines):
    """What each line prints. The disk is filled again before each, and the store is kept.

    The temporary folder is on that disk too, and nothing else takes a write.
    """
    store, copy = world.home.path, world.folder / "outside/copy"
    copy.parent.mkdir()
    (store / "tmp").mkdir(exist_ok=True)
    store.rename(copy)
    store.mkdir()
    fill = f'cat /dev/zero >> "{store}/filler" 2>/dev/null'
    _, *printed, _ = mounted(
        world,
        [
            *("--ro-bind", "/", "/", "--dev", "/dev", "--bind", copy.parent, copy.parent),
            *("--size", "8000000", "--tmpfs", store, "--setenv", "TMPDIR", store / "tmp"),
        ],
        f'cp -a "{copy}/." "{store}"',
        *(f"{fill}; {line} 2>&1" for line in lines),
        f'rm -r "{store}/filler" "{copy}"; cp -a "{store}" "{copy}"',
    )
    store.rmdir()
    copy.rename(store)
    return printed


@pytest.fixture
def project(world):
    """Its snapshots are packed, and what stays of them is far more than `forget` can free."""
    project = world.project
    wrong_test_command(project, "kept")
    record_session(project, "private", prompt(WORD))
    (world.repo / "large.bin").write_bytes(os.urandom(900_000))
    for session, text in (("kept", "Plain."), ("private", WORD)):
        (world.repo / "notes.txt").write_text(text)
        tree = snapshots.take(project.snapshots, world.repo)
        snapshots.keep(project.snapshots, f"refs/sessions/{session}/p1-before", tree)
    drop_snapshots(project, [])
    with project.change("Add a page") as files:
        write_pattern(files, Pattern(name=WORD, text=WORD, episodes=["kept/p1", "private/p1"]))
    submit_lesson(project, "First rule.", name="first", episodes=["kept/p1"])
    world.hardwon("accept")
    killed_replay = {"in-use": "", "past.jsonl": WORD}
    put(world.home.path / "tmp/hardwon-replay-12345678", killed_replay)
    submit_lesson(project, f"A rule on {WORD}.", episodes=["private/p1"], patterns=[WORD])
    return project


@pytest.mark.parametrize("history", ["none", "sessions", "pauses"])
def test_a_pause_holds_and_an_import_leaves_it_out(world, history):
    if history != "none":
        wrong_test_command(world.project, "kept")
    if history == "pauses":
        world.hardwon("pause")
        world.hardwon("resume")

    (said,) = on_a_full_disk(world, hook("UserPromptExpansion", command_name="hardwon:pause"))

    assert "Paused: nothing" in said
    world.hook("UserPromptSubmit", "meanwhile", prompt=WORD)
    meanwhile = Transcript(world.repo, "meanwhile", at=time.time() - 5).user(WORD)
    world.hardwon("resume")
    world.hardwon("import", meanwhile.save(world.folder))
    assert found_in(world.home.path, WORD) == []
    assert len(world.project.pauses()) == 1 + (history == "pauses")


@pytest.mark.parametrize("before", ["true", f"{HARDWON} reject"], ids=["idle", "failed change"])
def test_forget_erases_a_session_and_keeps_the_rest(world, project, before):
    _, said, start = on_a_full_disk(
        world, before, f"{HARDWON} forget private --yes", hook("SessionStart")
    )

    assert said.endswith("Erased.") and "First rule." in start
    assert found_in(world.home.path, WORD) == []
    assert read_blob(project.snapshots, "refs/sessions/kept/p1-before", "notes.txt") == b"Plain."
    git(project.snapshots, "fsck")
    status = world.json("status")
    assert [status[key] for key in ("sessions", "patterns", "skills", "pending")] == [1, 1, 1, 0]


def test_forget_all_frees_the_disk_also_as_a_slash_command(world, project):
    slash = hook("UserPromptExpansion", command_name="hardwon:forget", command_args="--all --yes")
    free = f'df --output=avail -k "{world.home.path}" | tail -1'

    listed, said = on_a_full_disk(world, slash, f"({slash}; {free})")

    assert "Nothing was erased yet" in listed
    assert "Erased." in said and int(said.split()[-1]) > 900
    assert found_in(world.home.path, WORD) == []


@pytest.mark.parametrize("what", ["private", "--all"])
def test_the_room_of_one_short_trace_is_enough_and_it_stays_out_of_imports(world, what):
    transcript = Transcript(world.repo, "private").user(WORD).save(world.folder)
    record_session(world.project, "private", prompt(WORD))

    (said,) = on_a_full_disk(world, f"{HARDWON} forget {what} --yes --json")

    assert json.loads(said)["sessions"] == ["private"]
    world.hardwon("import", transcript)
    assert sessions(world.project) == [] and found_in(world.home.path, WORD) == []
