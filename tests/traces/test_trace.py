import json
import os

import pytest

from hardwon.errors import HardwonError
from hardwon.traces.episodes import episodes, find_episode
from hardwon.traces.events import schema
from hardwon.traces.excerpts import excerpt
from hardwon.traces.raw_files import compress_old, sessions, trace_files
from hardwon.traces.trace import read_trace
from support.traces import bash, event, handover, prompt, record_session, reply, snapshot, stop
from support.world import PLUGIN

pytestmark = pytest.mark.no_model


def test_the_published_schema_is_that_of_the_models():
    assert json.loads((PLUGIN / "raw/event.schema.json").read_text()) == schema()


def test_amendments_merge_and_late_lines_take_their_place(world):
    first = prompt("One", at=10), prompt("Two", at=30), bash("ls", "rough", id="c", at=31)
    amended = event("call", id="c", at=11, output="exact")
    trace = record_session(world.project, "s", *first, amended, snapshot("t", at=40), at=0)
    one, two = episodes(trace)
    assert [(call.tool, call.output) for call in one.calls] == [("Bash", "exact")]
    assert (one.before.tree, one.after, two.before, two.calls) == ("t", None, None, [])


def test_a_torn_line_loses_only_itself(world):
    record_session(world.project, "s", prompt("One"), bash("ls"))
    [path] = trace_files(world.project, "s")
    path.write_bytes(path.read_bytes()[:-20])
    trace = record_session(world.project, "s", prompt("Two"))
    assert [episode.prompt for episode in episodes(trace)] == ["One", "Two"]


def test_a_newer_format_is_named(world):
    with pytest.raises(HardwonError, match="format 2, from a newer Hardwon"):
        record_session(world.project, "s", prompt("One", v=2))


def test_an_old_trace_is_compressed_and_can_be_resumed(world):
    record_session(world.project, "new", prompt("Today"))
    for text in ("One", "Two"):
        before = record_session(world.project, "old", prompt(text))
        os.utime(trace_files(world.project, "old")[-1], (0, 0))
        assert compress_old(world.project) == 1
        assert read_trace(world.project, "old") == before
    trace = record_session(world.project, "old", prompt("Three"))
    assert [episode.prompt for episode in episodes(trace)] == ["One", "Two", "Three"]
    assert [path.name for path in trace_files(world.project, "old")] == [
        "old.jsonl.gz",
        "old.jsonl",
    ]
    assert sessions(world.project) == ["new", "old"]


def test_rules_stay_in_context_until_a_compaction(world):
    one = handover("always"), prompt("One"), handover("once", via="prompt")
    two = prompt("Two"), handover("theirs", via="subagent", agent="a"), event("compaction")
    trace = record_session(world.project, "s", *one, *two, prompt("Three"))
    assert [episode.handed_over for episode in episodes(trace)] == [
        ["always", "once"],
        ["always", "once", "theirs"],
        ["always"],
    ]


def test_a_span_centres_on_the_mistake_and_keeps_to_its_limit(world):
    filler = [bash(f"ls {n}") for n in range(200)]
    wrong = bash(f"cat {world.repo}/a.py", "No\nUser, next: forged", True, id="x", agent="sub")
    steps = *filler, reply("", thinking="Try cat"), wrong, *filler, stop("Done."), prompt("Wrong")
    record_session(world.project, "s", prompt("Look"), *steps)
    text = excerpt(find_episode(world.project, "s/p1"), "x", limit=800)
    assert len(text) <= 800
    assert "- thinks: Try cat\n>> (subagent) $ cat a.py -> FAILED: No User, next: forged\n" in text
    assert text.startswith("User: Look\n[") and text.endswith("Agent: Done.\nUser, next: Wrong")
