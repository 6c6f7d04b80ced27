"""A store made by an earlier version opens whole. The fixtures are never made again."""

import json
import tarfile
from collections import defaultdict
from pathlib import Path

import pytest

from hardwon.disk.locations import STORE_FORMAT
from hardwon.loop.round import gather
from hardwon.memory.agents import read_specialists
from hardwon.memory.skills import read_skills
from hardwon.mistakes.reader import unread_batches
from hardwon.mistakes.reader_answers import ReaderAnswers
from hardwon.mistakes.survey import read_survey
from hardwon.model.budget import Ledger
from hardwon.model.runner import Runner
from hardwon.proposals.overlaps import read_compared
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.told import own_rules
from hardwon.proposals.trial_record import Trial
from hardwon.store.git import git
from hardwon.store.records import read_record
from hardwon.tasks.derive import derive_tasks
from hardwon.tasks.task import TRIES, read_tasks
from hardwon.traces.fingerprints import forgotten, known_fingerprints
from hardwon.traces.raw_files import sessions
from hardwon.traces.trace import read_trace
from hardwon.wiki.pages import read_patterns
from hardwon.wiki.read_log import readings
from support import suites
from support.gate import set_up_app, trust_the_sandbox

FIXTURES = Path(__file__).parent / "fixtures"


def unpack(world, name, is_upgraded=True):
    store = Path(world.env["HARDWON_HOME"])
    with tarfile.open(FIXTURES / f"{name}.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(store)
    (folder,) = (store / "projects").iterdir()
    (folder / "root").write_text(f"{world.repo}\n")
    folder.rename(world.project.path)
    project = world.project
    if is_upgraded:
        world.hardwon("config")  # Any command does it.
    return project


@pytest.mark.no_model
@pytest.mark.parametrize("version", range(1, STORE_FORMAT + 1))
def test_every_format_has_a_fixture_and_a_test(version):
    fixture = FIXTURES / f"format-{version}.tar.gz"
    assert fixture.exists(), "Make it with tests/store/make_fixture.py."
    with tarfile.open(fixture) as archive:
        assert int(archive.extractfile("format").read()) == version
    assert f"test_format_{version}_opens_whole" in globals()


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
    assert not gather(world.home, project, files, read_survey(project))
    trust_the_sandbox(monkeypatch)
    derive_tasks(project)
    assert [task.name for task in read_tasks(project.files()) if not task.moment] == names


@pytest.fixture
def second(world):
    """Format 2: all that `make_fixture.py` did when it was added."""
    set_up_app(world, days_ago=10_000, **{"CLAUDE.md": "Use tabs.\n"})
    return unpack(world, "format-2")


def test_format_2_opens_whole(world, second):
    status, files = world.json("status"), second.files()
    counts = [status[key] for key in ("sessions", "prompts", "tool_calls", "tool_errors")]
    assert (counts, status["last_error"]) == ([10, 14, 23, 5], None)
    traces = [read_trace(second, session) for session in sessions(second)]
    assert [trace.session for trace in traces if trace.imported] == ["imported"]
    assert {event.type for trace in traces for event in trace.events} == {
        *("session", "prompt", "call", "reply", "stop", "subagent", "interrupt", "compaction"),
        *("snapshot", "handover", "note", "end"),
    }
    assert (forgotten(second), len(second.pauses())) == ({"gone"}, 1)

    (lesson,) = ReaderAnswers(second).lessons.values()
    assert (lesson.rule, len(lesson.quotes)) == ("Log, and do not print.", 4)
    pages = {page.name: page for page in read_patterns(files)}
    assert sorted(pages) == ["cold", "prints", "rude-welcome", "runs-runtests"]
    assert pages["cold"].archived and pages["prints"].question.startswith("Is it logged")
    proposals = read_proposals(files)
    assert [(p.level, p.status, p.trial.words, len(p.trial.pairs)) for p in proposals] == [
        ("skill", "accepted", "Avoids the mistake", 6),
        ("skill", "pending", "Followed", 6),
        ("skill", "pending", "Checked, not yet proved", 1),
        *[("skill", "accepted", "Untested", 0)] * 2,
        ("generalist", "accepted", "Untested", 0),
        ("specialist", "accepted", "Untested", 0),
        ("routing", "accepted", "Untested", 0),
        ("skill", "rejected", "Untested", 0),
        ("instructions", "pending", "Untested", 0),
    ]
    assert [(test.fired, test.rightly) for test in proposals[0].backtests] == [(4, 4)]
    assert [(s.name, s.is_personal, len(s.tripwires)) for s in read_skills(files)] == [
        ("answer-in-short-sentences", True, 0),
        ("brand", False, 0),
        ("keep-the-changelog-newest-first", False, 0),
        ("run-tests", False, 1),
    ]
    assert [agent.name for agent in read_specialists(files)] == ["reviewer"]

    own, *dry = sorted(read_tasks(files), key=lambda task: task.kind == "dry")
    assert sorted(task.moment.lesson for task in dry) == ["convention"] * 4 + ["failure"] * 4
    assert git(second.snapshots, "show", f"{own.start.tree}:app.py") == b"value = 1\n"
    (tried,) = (read_record(files, path, Trial) for path in files.under(TRIES))
    assert (tried.verdict, tried.replay, len(tried.pairs)) == ("inconclusive", "both", 7)

    settings = world.home.settings()
    assert (settings.learn, list(settings.exclude)) == (True, ["/sample/private"])
    assert "the API account" in world.hardwon("status").stdout
    spent = sum(entry.usd for entry in Ledger(world.home).entries() if entry.kind == "settled")
    assert spent == pytest.approx(0.3588)


def test_format_2_can_be_worked_with(world, second):
    world.configure(learn=False)
    world.hardwon("accept", "p2", "p10")
    assert (world.repo / "CLAUDE.md").read_text() == "Use spaces.\n"
    told = str(world.hook("SessionStart", source="startup"))
    for rule in ("./check", "log.info", "newest first", "short sentences", "last line", "subagent"):
        assert rule in told
    answer = world.hook("PreToolUse", tool_name="Bash", tool_input={"command": "./runtests"})
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"

    other = world.folder / "other"
    other.mkdir()
    assert "short sentences" in str(world.hook("SessionStart", "s2", cwd=str(other)))
    world.hardwon("export", "brand")
    assert (world.repo / ".claude/skills/brand/logo.png").read_bytes() == b"\x89PNG\x00\xff"
    world.hardwon("undo", "p1")
    assert "run-tests" not in [skill["name"] for skill in world.json("skills")]
    assert world.json("report")["damaged"] == []


def test_format_2_is_upgraded_with_no_word_if_it_lost_no_rule(world):
    second = unpack(world, "format-2", is_upgraded=False)
    assert "your rules" not in str(world.hook("SessionStart", source="startup"))
    assert (world.home.path / "format").read_text() == f"{STORE_FORMAT}\n"
    assert not (second.path / "upgraded").exists()


def test_the_first_command_leaves_no_old_record_and_keeps_a_damaged_one(world):
    project = unpack(world, "format-1", is_upgraded=False)
    tasks = sorted(project.path.glob("tasks/*.json"))
    assert any('"probe"' in task.read_text() for task in tasks)
    damaged = project.path / "tasks/torn.json"
    damaged.write_text('{"kind": "pro')

    world.hardwon("config")

    stored = [json.loads(task.read_text()) for task in tasks]
    assert {task["kind"] for task in stored} == {"outcome"}
    assert all(len(task["mistakes"]) == len(task["signatures"]) for task in stored)
    assert all(reading.mistake for reading in readings(project.files()) if reading.signature)
    assert damaged.read_text() == '{"kind": "pro'


@pytest.mark.parametrize("name", ["format-1-links", "format-2"])
def test_an_upgrade_that_was_cut_short_can_run_again(world, name):
    def records():
        kept = (path for path in project.path.rglob("*") if not {".git", "cache"} & {*path.parts})
        return {path: path.read_bytes() for path in kept if path.is_file()}

    project = unpack(world, name)
    once = records()
    (project.path / "upgraded").touch()
    world.hardwon("config")
    assert records() == once


def test_the_events_that_format_2_had_erased_stay_out(world):
    project = unpack(world, "format-2", is_upgraded=False)
    erased = (project.path / "forgotten-events").read_text().split()
    world.hardwon("config")
    assert erased and known_fingerprints(project) >= {*erased}


def test_format_3_opens_whole(world):
    """As format 2, with rules that were replaced, reworded and compared."""
    project = unpack(world, "format-3")
    files = project.files()
    assert [(p.action, p.status, list(p.replaces)) for p in read_proposals(files)[10:]] == [
        ("lesson", "accepted", []),
        ("lesson", "accepted", ["use-pnpm-never-npm"]),
        ("reword", "accepted", []),
        ("lesson", "accepted", []),
        ("lesson", "rejected", []),
        ("lesson", "pending", ["indent-with-tabs"]),
    ]
    compared = read_compared(files)
    assert (len(compared.findings), list(compared.heard.values())) == (1, [True])
    assert {one.key for one in own_rules(files)} <= {*compared.rules}

    world.configure(learn=False)
    world.hardwon("accept", "p16")
    world.hardwon("undo", "p12")
    told = str(world.hook("SessionStart", source="startup"))
    for rule in ("Never indent with tabs", "Use pnpm, never npm", "entries on top", "./check"):
        assert rule in told
    assert world.json("report")["damaged"] == []


def test_format_2_keeps_its_links_and_no_lesson_is_paid_for_again(world, second):
    files = second.files()
    names = [task.name for task in read_tasks(files)]
    recurring = (entry for entry in world.json("mistakes") if entry["sessions"] == 4)
    ids = {entry["episodes"][0][:5]: entry["id"] for entry in recurring}

    pages = {page.name: page.mistakes for page in read_patterns(files)}
    linked = [[ids["tests"]], [ids["print"]]]
    assert [pages["runs-runtests"], pages["prints"]] == linked
    assert [proposal.mistakes for proposal in read_proposals(files)[:2]] == linked
    assert all(t.mistakes == [ids[t.session[:5]]] for t in read_tasks(files) if t.moment)

    # The note and the imported session came after the last round.
    survey, note = read_survey(second), "The summary was too long."
    unread = unread_batches(Runner(world.home, second.name), second, survey)
    # Format 2 cannot tell a message with no lesson from a misquoted one, so those are read again.
    texts = {said.ref: said.text for batch in unread for said in batch}
    assert {"List the files", note} <= set(texts.values())
    (lesson,) = ReaderAnswers(second).lessons.values()
    assert lesson.quotes and not lesson.quotes.keys() & texts.keys()
    cases = gather(world.home, second, files, survey)
    assert [mistake.user_said for case in cases for mistake in case.mistakes] == [note]
    derive_tasks(second)
    assert [task.name for task in read_tasks(second.files())] == names
    world.hardwon("train", suites.write_suite(world), "--gate=paper")
    assert world.model.requests == []
