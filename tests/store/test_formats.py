"""A store made by an earlier version opens whole. The fixtures are never made again."""

import tarfile
from collections import defaultdict
from pathlib import Path

import pytest

from hardwon.loop.round import gather
from hardwon.mistakes.survey import read_survey
from hardwon.model.budget import Ledger
from hardwon.proposals.proposal import read_proposals
from hardwon.store.git import git
from hardwon.tasks.derive import derive_tasks
from hardwon.tasks.task import read_tasks
from hardwon.wiki.pages import read_patterns
from hardwon.wiki.read_log import readings
from support.gate import set_up_app, trust_the_sandbox


def unpack(world, name):
    store = Path(world.env["HARDWON_HOME"])
    with tarfile.open(Path(__file__).parent / f"fixtures/{name}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(store)
    (folder,) = (store / "projects").iterdir()
    (folder / "root").write_text(f"{world.repo}\n")
    folder.rename(world.project.path)
    return world.project


@pytest.fixture
def project(world):
    """Format 1: the demo's store, with a note, an added skill and task, and two more proposals."""
    return unpack(world, "format-1")


def test_format_1_opens_whole(world, project):
    status, files = world.json("status"), project.files()
    counts = [status[key] for key in ("sessions", "prompts", "tool_calls", "tool_errors")]
    assert (counts, status["last_error"]) == ([6, 6, 11, 5], None)
    assert [(group["kind"], group["sessions"]) for group in world.json("mistakes")] == [
        ("command", 5),
        ("note", 1),
    ]

    (page,) = read_patterns(files)
    assert (page.name, len(page.episodes), len(page.detectors)) == ("tests-need-the-wrapper", 2, 1)
    assert {r.session for r in readings(files)} == {"sample-1", "sample-2"}
    assert [
        (p.level, p.status, p.trial.verdict, len(p.trial.pairs)) for p in read_proposals(files)
    ] == [
        ("skill", "rejected", "worse", 5),
        ("skill", "accepted", "better", 6),
        ("generalist", "accepted", "untested", 0),
        ("routing", "pending", "untested", 0),
    ]
    tasks = read_tasks(files)
    assert len(tasks) == 6
    assert all(
        b"SHOP_TAX" in git(project.snapshots, "show", f"{t.start.tree}:check") for t in tasks
    )

    settings = world.home.settings()
    assert (settings.daily_usd, settings.maintainer.model) == (3, "haiku")
    spent = sum(entry.usd for entry in Ledger(world.home).entries() if entry.kind == "settled")
    assert spent == pytest.approx(0.345)


def test_format_1_can_be_worked_with(world, project):
    world.hardwon("accept")
    told = str(world.hook("SessionStart", source="startup"))
    for rule in ("Run the tests with `./check`", "newest first", "last line", "subagent's result"):
        assert rule in told

    world.hardwon("export")
    assert (
        world.repo / ".claude/skills/write-changelog/logo.png"
    ).read_bytes() == b"\x89PNG\x00\xff"
    world.hardwon("undo", "p2")
    assert [skill["name"] for skill in world.json("skills")] == ["write-changelog"]


def test_format_1_keeps_its_links(world, monkeypatch):
    """Seven kinds of mistake. Each has sessions, a page and an accepted skill of the same name."""
    set_up_app(world, days_ago=10_000)
    project = unpack(world, "format-1-links")
    names = [task.name for task in read_tasks(project.files())]

    entries = world.json("mistakes")

    ids = defaultdict(set)
    for entry in entries:
        assert {ref.partition("-")[0] for ref in entry["episodes"]} == {entry["rule"]}
        ids[entry["rule"]] |= {part["id"] for part in entry["lint_rules"] or [entry]}
    assert sorted(ids) == ["disputed", "flag", "install", "lint", "note", "path", "wrapper"]
    files = project.files()
    for record in (*read_patterns(files), *read_proposals(files)):
        assert set(record.mistakes) == ids[record.name]
    for task in read_tasks(files):
        assert set(task.mistakes) == ids[task.session.partition("-")[0]]
    assert "No, use pnpm" in world.hardwon("why", "install").stdout

    # Nothing is paid for, or made, a second time.
    assert not gather(world.home, files, read_survey(project))
    trust_the_sandbox(monkeypatch)
    derive_tasks(project)
    assert [task.name for task in read_tasks(project.files()) if not task.moment] == names
