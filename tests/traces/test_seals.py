"""What is left unmasked on reading, to save time, lets no secret out."""

import json

import pytest

from hardwon import recording
from hardwon.store.home import Home
from hardwon.traces import seals, trace
from hardwon.traces.importer import import_transcripts
from hardwon.traces.trace import read_trace
from support.transcripts import Transcript

pytestmark = pytest.mark.no_model

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
PASSWORD = "maple-orbit-canyon"


@pytest.fixture
def imported(world, tmp_path):
    def run(text):
        session = Transcript(world.repo).user(text).bash("ls", "app.py")
        session.save(tmp_path / "transcripts")
        import_transcripts(Home(), [tmp_path / "transcripts"], world.project)
        return session.session

    return run


def store_unmasked(world, session, *events):
    lines = ({"v": 1, "id": f"e{n}", "at": n + 1} | event for n, event in enumerate(events))
    world.project.create()
    recording.record(str(world.project.path), session, *lines)


def test_what_an_import_masked_is_not_masked_again(world, imported, monkeypatch):
    session = imported(f"Use {TOKEN}")
    monkeypatch.setattr(trace, "mask_again", pytest.fail)
    assert "Use [masked:" in str(read_trace(world.project, session))


def test_what_other_rules_masked_is_masked_again(world, imported, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(recording, "mask_value", lambda _, text: text)
        older.setattr(seals, "code_version", lambda: 1)
        session = imported(f"Use {TOKEN}")
    assert TOKEN in (world.project.raw / f"{session}.jsonl").read_text()
    assert TOKEN not in str(read_trace(world.project, session))


def test_an_amended_event_is_masked_again(world, imported):
    session = imported("Go on")
    [id] = [e.id for e in read_trace(world.project, session).events if e.type == "prompt"]
    store_unmasked(world, session, {"type": "prompt", "id": id, "text": f"Use {TOKEN}"})
    assert "Use [masked:" in str(read_trace(world.project, session))


def test_mistakes_in_an_old_trace_quote_and_cache_no_secret(world):
    key_file = {"tool": "Read", "input": {"file_path": ".env"}, "output": f"DB_PASS={PASSWORD}"}
    source = {"tool": "Read", "input": {"file_path": "app.py"}, "output": TOKEN}
    login = {
        "tool": "Bash",
        "input": {"command": f"./login {PASSWORD} {TOKEN} | tail"},
        "output": "sh: ./login: command not found",
    }
    calls = ({"type": "call"} | call for call in (key_file, source, login))
    thought = {"type": "reply", "thinking": TOKEN}
    store_unmasked(world, "old", {"type": "prompt", "text": "Log in"}, thought, *calls)

    shown = json.dumps(world.json("mistakes", "--all"))
    cached = (world.project.cache / "traces/survey").read_text()
    skimmed = str(read_trace(world.project, "old", skim=True))

    assert "./login [masked" in shown
    assert not [s for s in (TOKEN, PASSWORD) if s in shown + cached + skimmed]
