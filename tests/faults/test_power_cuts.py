"""A power cut leaves files that were not synced empty, filled with zeros, or cut short."""

import gzip
import json
import os
import sys

import pytest

from hardwon.snapshots import snapshots
from hardwon.store.git import git
from hardwon.store.trees import read_blob
from hardwon.traces.raw_files import compress_old, stored_events
from support.proposals import submit_lesson
from support.traces import prompt, record_session
from support.world import HOOK

pytestmark = pytest.mark.no_model

TEARS = {
    "empty": lambda content: b"",
    "zeros": lambda content: bytes(len(content)),
    "half": lambda content: content[: len(content) // 2],
}


def tear(folder, pattern, how="empty"):
    files = [path for path in folder.glob(pattern) if path.is_file()]
    assert files
    for file in files:
        content = file.read_bytes()
        file.unlink()
        file.write_bytes(TEARS[how](content))


@pytest.fixture
def synced(monkeypatch):
    """The inode of each file that is synced."""
    inodes, fsync = [], os.fsync
    monkeypatch.setattr(
        os, "fsync", lambda file: (inodes.append(os.fstat(file).st_ino), fsync(file))
    )
    return inodes


def test_what_is_acknowledged_is_synced(world, synced):
    project = world.project
    world.configure(learn=True)
    assert world.home.config.stat().st_ino in synced
    with project.change("Add a note") as files:
        files.write("routing.md", "A note.\n")
    project.pause()

    for name in ("routing.md", "paused", "pauses", "root", "."):
        assert (project.path / name).stat().st_ino in synced
    assert git(project.path, "config", "core.fsync") == b"all\n"


def test_a_trace_is_synced_but_never_while_the_host_waits(world):
    log = world.folder / "synced"
    watched = f"""
import os, runpy
hook = os.getpid()
def note(file):
    with open({str(log)!r}, "a") as log:
        print(os.getpid() == hook, os.fstat(file).st_ino, file=log)
os.fsync = note
runpy.run_path({str(HOOK)!r})
"""
    for event in ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"):
        payload = {"hook_event_name": event, "session_id": "s1", "cwd": str(world.repo)}
        world.run(sys.executable, "-ISc", watched, input=json.dumps(payload))
    world.settle()

    assert f"False {(world.project.raw / 's1.jsonl').stat().st_ino}\n" in log.read_text()
    assert "True" not in log.read_text()


@pytest.mark.parametrize("content", [b"", bytes(90), b'{"version":1,"mess'])
def test_a_torn_journal_is_told_and_stops_nothing(world, content):
    submit_lesson(world.project, "Run the checks.")
    (world.project.path / "journal.json").write_bytes(content)

    world.hardwon("accept")

    status = world.json("status")
    assert status["skills"] == 1 and "power cut" in status["last_error"]["message"]


@pytest.mark.parametrize(
    ("pattern", "is_set_aside"),
    [
        *((name, False) for name in (".git/index", ".git/HEAD", ".git/config", ".gitignore")),
        *((name, True) for name in (".git/refs/heads/main", ".git/objects/??/*")),
    ],
)
def test_a_torn_history_is_mended_or_set_aside(world, pattern, is_set_aside):
    world.git("init", "--quiet", cwd=world.folder)  # One further up must not be taken for it.
    project = world.project
    record_session(project, "s1", prompt("Work"))
    project.files()
    tear(project.path, pattern)

    with project.change("Add a note") as files:
        files.write("routing.md", "A note.\n")

    assert git(project.path, "show", "HEAD:routing.md") == b"A note.\n"
    assert b"raw/" not in git(project.path, "ls-files")
    assert (b"Start the wiki" not in git(project.path, "log")) == is_set_aside
    assert len(list(project.path.glob("damaged-history-*"))) == is_set_aside
    assert not (world.folder / ".git/index").exists()
    world.hardwon("forget", "s1", "--yes")
    assert not list(project.path.glob("damaged-history-*"))


SNAPSHOT_TEARS = [
    *((name, "empty") for name in ("index-*", "HEAD", "config", "objects/??/*", "refs/**/*")),
    *((name, "zeros") for name in ("index-*", "refs/**/*")),
]


@pytest.mark.parametrize(("pattern", "how"), SNAPSHOT_TEARS)
def test_snapshots_go_on(world, pattern, how):
    project = world.project
    world.hook("UserPromptSubmit", prompt="Work", prompt_id="p1")
    world.settle()
    tear(project.snapshots, pattern, how)

    world.hook("SessionStart", source="resume")
    world.settle()
    world.hook("UserPromptSubmit", prompt="Work", prompt_id="p2")
    world.settle()

    assert read_blob(project.snapshots, "refs/sessions/s1/p2-before", "README.md") == b"An app.\n"


@pytest.mark.parametrize(
    ("pattern", "how"),
    [("refs/**/*", "empty"), ("refs/**/*", "zeros"), ("HEAD", "empty"), ("objects/??/*", "half")],
)
def test_forget_erases_from_torn_snapshots(world, pattern, how):
    project = world.project
    for session in ("other", "private"):
        record_session(project, session, prompt("Work"))
        (world.repo / "notes.txt").write_text(session)
        tree = snapshots.take(project.snapshots, world.repo)
        snapshots.keep(project.snapshots, f"refs/sessions/{session}/p1-before", tree)
    tear(project.snapshots, pattern, how)

    world.hardwon("forget", "private", "--yes")

    assert b"private" not in git(project.snapshots, "cat-file", "--batch", "--batch-all-objects")
    assert os.listdir(project.raw) == ["other.jsonl"]


@pytest.mark.parametrize("how", TEARS)
def test_a_torn_gzip_swallows_no_later_prompt(world, how):
    project = world.project
    record_session(project, "s1", *(prompt(f"Early {n * 7919}") for n in range(200)))
    compress_old(project, days=-1)
    tear(project.raw, "*.gz", how)
    record_session(project, "s1", prompt("Late", id="late"))
    compress_old(project, days=-1)

    events = stored_events(project, "s1")
    assert events["prompt", "late"]["text"] == "Late"
    assert (("prompt", "p1") in events) == (how == "half")


def test_zeros_in_a_trace_cost_no_line_after_them(world):
    line = b'{"v":1,"type":"prompt","id":"p1","at":1,"text":"Work"}\n'
    world.project.create()
    (world.project.raw / "s1.jsonl.gz").write_bytes(gzip.compress(bytes(50) + line))
    assert ("prompt", "p1") in stored_events(world.project, "s1")


@pytest.mark.parametrize("how", ["empty", "zeros"])
def test_a_pause_and_the_project_outlast_their_torn_records(world, how):
    project = world.project
    project.pause()
    for pattern in ("format", "places/*", "projects/*/root", "projects/*/pauses"):
        tear(world.home.path, pattern, how)

    assert world.json("status")["paused"]
    assert [found.root for found in world.home.projects()] == [world.repo]
    project.resume()
    ((begin, end),) = project.pauses()
    assert begin < end < float("inf")
