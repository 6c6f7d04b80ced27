"""Each size limit in the docs, at its real value.

A huge file is sparse, and too large to read, so a refusal that came after reading would never come.
"""

import json

import pytest

from hardwon import recording
from hardwon.actions.shell import commands
from hardwon.errors import HardwonError
from hardwon.snapshots import snapshots
from hardwon.traces.trace import read_trace
from hardwon.training.suite import read_suite
from support.memory import skill

TERABYTE = 10**12


def sparse(path, size=TERABYTE):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
    return path


@pytest.fixture
def folder(world):
    (folder := world.folder / "brought").mkdir()
    (folder / "SKILL.md").write_text(skill("a").render())
    return folder


def test_the_settings(world):
    sparse(world.home.config)
    assert "the limit is 5,000,000" in world.hardwon("status", code=1).stderr


def test_a_note(world):
    world.hardwon("note", "x" * 4_000)
    assert "at most 4,000" in world.hardwon("note", "x" * 4_001, code=2).stderr


@pytest.mark.parametrize(
    ("name", "message"), [("SKILL.md", "limit is 1,000,000"), ("data.bin", "20,000,000 bytes")]
)
def test_the_bytes_of_a_skill(world, folder, name, message):
    sparse(folder / name)
    assert message in world.hardwon("skills", "add", folder, code=1).stderr
    assert world.json("skills") == []


def test_the_files_of_a_skill(world, folder):
    for number in range(2_001):
        (folder / f"{number}.txt").touch()
    assert "2,000 files" in world.hardwon("skills", "add", folder, code=1).stderr


def test_an_instruction_file(world):
    sparse(world.repo / "CLAUDE.md")
    assert "the limit is 1,000,000" in world.json("audit")["unread"]["CLAUDE.md"]


def test_a_file_of_the_store(world):
    world.hardwon("wiki")
    sparse(world.project.path / "wiki/logs.md")
    assert "the limit is 200,000,000" in world.hardwon("wiki", "logs", code=1).stderr


def test_a_suite(world):
    file = sparse(world.folder / "suite.json")
    with pytest.raises(HardwonError, match="the limit is 5,000,000"):
        read_suite(file)
    file.write_text(json.dumps({"train": [{}] * 5_000, "test": [{}]}))
    with pytest.raises(HardwonError, match="5,001 tasks"):
        read_suite(file)


def test_a_snapshot(world):
    store = world.folder / "snapshots"
    small = snapshots.take(store, world.repo)
    sparse(world.repo / "huge.bin")
    assert snapshots.take(store, world.repo) == small
    for number in range(51):
        sparse(world.repo / f"{number}.bin", 20_000_000)
    with pytest.raises(snapshots.Skipped, match="over 1,000 MB"):
        snapshots.take(store, world.repo)


def test_a_text_in_a_trace(world):
    world.hook("UserPromptSubmit", prompt=f"HEAD {'x ' * 5_000_000}TAIL")
    (text,) = (e.text for e in read_trace(world.project, "s1").events if e.type == "prompt")
    assert text.startswith("HEAD") and text.endswith("TAIL") and recording.CUT_MARK in text
    assert len(text) < 200_100


def test_a_shell_line():
    found = commands(f"echo {'word ' * 300};" * 100)
    assert (len(found), len(found[0].words)) == (60, 200)
