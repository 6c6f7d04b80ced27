"""What was stored before masking knew a form is masked on its way out; the disk keeps it."""

import shutil
import sys
from pathlib import Path

import pytest

from hardwon.model.prompts import data
from hardwon.recording import OUTPUT_LIMIT
from hardwon.traces.episodes import episodes
from hardwon.traces.excerpts import excerpt
from hardwon.traces.trace import read_trace
from support.traces import bash, fails, prompt, record_session
from support.world import PLUGIN

pytestmark = pytest.mark.no_model

SECRET = "marma" + "lade"


def put(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def older(world):
    for session in ("s1", "s2", "s3"):
        record_session(
            world.project,
            session,
            prompt("Flush the cache. The password is OLD."),
            fails("redis-cli -a OLD flushall", "redis-cli: command not found", 127),
            bash("docker exec cache redis-cli -a OLD flushall", "machine a login b password OLD"),
        )
        put(world.project.raw / f"{session}.jsonl", "OLD", SECRET)
    return world


def test_an_older_trace_is_masked_before_it_is_cut(older):
    trace = read_trace(older.project, "s1")

    assert SECRET not in repr(trace) + excerpt(episodes(trace)[0], 500)
    assert SECRET in (older.project.raw / "s1.jsonl").read_text()


def test_an_older_trace_is_masked_in_mistakes_and_the_report(older):
    page = Path(older.json("report")["path"]).read_text()

    for shown in (page, older.hardwon("mistakes").stdout, str(older.json("mistakes"))):
        assert "redis-cli" in shown and SECRET not in shown


def test_quoted_material_is_masked_before_it_is_cut():
    assert SECRET not in data("A page", f"{'Words. ' * 20}redis-cli -a {SECRET}", limit=30)


def test_masking_again_cuts_nothing_more(world):
    trace = record_session(world.project, "s", bash("ls", "a\n" * OUTPUT_LIMIT))

    assert f"[... {OUTPUT_LIMIT} characters cut" in trace.events[-1].output


def test_older_pages_and_proposals_are_masked_in_the_report_and_in_why(learned):
    said, store = f"mongosh -p {SECRET} admin", learned.project.path
    put(store / "wiki/patterns/bare-pytest.md", "It guesses.", f"It runs `{said}`.")
    put(store / "wiki/patterns/bare-pytest.md", "title: Runs pytest bare", f"title: {said}")
    put(store / "wiki/logs.md", "Wrote", said)
    put(store / "proposals/p1.json", "STEP-WITHOUT", said)
    put(store / "proposals/p1.json", "It runs pytest directly.", said)

    page = Path(learned.json("report")["path"]).read_text()

    assert "could not be read" not in page
    for shown in (page, learned.hardwon("why", "p1").stdout):
        assert "mongosh -p [masked:password] admin" in shown and SECRET not in shown


def test_a_survey_is_not_kept_when_masking_changes(older, tmp_path):
    """The copy of the package stands for an older release, which knows no flag of Redis."""
    package = shutil.copytree(PLUGIN / "scripts/hardwon", tmp_path / "older/hardwon")
    put(package / "masking/in_commands.py", '"redis-cli", ', "")
    command = (sys.executable, "-m", "hardwon", "mistakes", "--json")

    assert SECRET in older.run(*command, env={"PYTHONPATH": str(package.parent)}).stdout
    assert SECRET not in str(older.json("mistakes"))
