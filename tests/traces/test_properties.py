"""Whatever a file or a call holds, nothing crashes and the promises hold."""

import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hardwon.mistakes.find import find_mistakes
from hardwon.mistakes.survey import read_survey
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import episodes
from hardwon.traces.events import Call, Prompt, Stop
from hardwon.traces.excerpts import excerpt
from hardwon.traces.importer import import_transcripts
from hardwon.traces.raw_files import trace_files
from hardwon.traces.trace import Trace, read_trace
from support.traces import prompt, record_session
from support.transcripts import Transcript

pytestmark = pytest.mark.no_model

one_world = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
names = (f"s{number}" for number in itertools.count())
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)


def phrases(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=7).map(" ".join)


lines = phrases(
    *("pytest", "./check", "npm run test", "uv run", "python -m", "cat", "cd", "/a/b.py", "--x"),
    *("&&", "|", ";", "\n", "'", '"', "''", "<<E", "$(", "X=1", "/", "git", "export", "-"),
)
outputs = phrases(
    *("Exit code 1\n", "1 failed", "pytest: command not found\n", "unknown flag: --x", "\n"),
    *("run ./check instead", "a.py:1:1: E501 x", "No such file", "/a/b.py", "Did you mean b.c?"),
    *("unknown command", "test", "The user doesn't want to", "the user said:", "No, don't use"),
)
calls = st.builds(
    Call,
    id=st.uuids().map(str),
    at=st.just(1),
    tool=st.sampled_from(["Bash", "Bash", "Bash", "Edit", "Read", ""]),
    input=st.fixed_dictionaries({"command": lines, "file_path": lines | anything}),
    output=outputs,
    status=st.sampled_from(["ok", "error", "error", "rejected", "unanswered"]),
)


def damage(value, data):
    """`value` with one part of it, at any depth, replaced."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 4)):
        key = data.draw(
            st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))
        )
        value = value.copy()
        value[key] = damage(value[key], data)
        return value
    return data.draw(anything)


@one_world
@given(junk=st.binary(max_size=40), data=st.data())
def test_the_reader_keeps_good_events_among_bad_lines(world, junk, data):
    session = next(names)
    record_session(world.project, session, prompt("Before"))
    odd = damage(
        {"type": "call", "id": "c", "at": 1, "input": {"command": "x"}, "status": "error"}, data
    )
    with trace_files(world.project, session)[0].open("ab") as file:
        file.write(json.dumps(odd).encode() + b"\n" + junk)
    trace = record_session(world.project, session, prompt("After"))
    assert [e.text for e in trace.events if e.type == "prompt"] == ["Before", "After"]
    assert session in read_survey(world.project).sessions


@one_world
@given(data=st.data())
def test_a_damaged_transcript_imports_once_and_keeps_its_good_records(world, data):
    transcript = Transcript(world.repo).user("First").bash("ls", "x", is_error=True).assistant("Ok")
    for _ in range(3):
        index = data.draw(st.integers(1, 4))
        transcript.records[index] = damage(transcript.records[index], data)
    path = transcript.user("Last").save(world.folder / "transcripts")
    report = import_transcripts(world.home, [path])
    [file] = trace_files(world.project, transcript.session)
    before = file.read_bytes()
    import_transcripts(world.home, [path])
    assert file.read_bytes() == before
    found = episodes(read_trace(world.project, transcript.session))
    assert {"First", "Last"} <= {episode.prompt for episode in found}
    assert report.tool_calls == sum(len(episode.calls) for episode in found)


@settings(max_examples=150)
@given(steps=st.lists(calls, min_size=1, max_size=5), said=outputs, limit=st.integers(0, 900))
def test_every_derived_detector_fires_on_its_own_episode(steps, said, limit):
    events = [
        Prompt(id="p", at=0),
        *steps,
        Stop(id="s", at=2, text="Fixed"),
        Prompt(id="q", at=3, text=said),
    ]
    trace = Trace("s", events, worktree="/a")
    episode = episodes(trace)[0]
    for mistake in find_mistakes(trace):
        assert mistake.signature
        assert mistake.detector is None or mistake.detector.fires(episode)
        assert len(excerpt(episode, mistake.call, limit)) <= limit


@given(call=calls, word=st.text(min_size=1, max_size=9).filter(lambda word: word == word.strip()))
def test_a_detectors_words_are_literal(call, word):
    call = call.model_copy(update={"tool": "Grep"})
    has, lacks = Detector(input_has=[word]), Detector(tool="Grep", input_lacks=[word])
    assert has.matches(call) != lacks.matches(call)
    assert has.matches(call.model_copy(update={"input": {"pattern": f"a {word} b"}}))
    assert not has.matches(call.model_copy(update={"tool": "Bash", "input": {"command": ""}}))
    assert Detector.model_validate_json(has.model_dump_json()) == has
