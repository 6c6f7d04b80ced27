import os

import pytest

from hardwon.live import slash
from support.memory import session

pytestmark = pytest.mark.no_model


def answer(world, monkeypatch, script):
    """With `script` in place of the interpreter that runs the commands."""
    python = world.folder / "python"
    python.write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setenv("HARDWON_PYTHON", str(python))
    monkeypatch.chdir(world.folder)
    return slash.answer(session(world, command_name="hardwon:status"))


def test_a_command_runs_in_the_project_with_no_input_and_shows_both_streams(world, monkeypatch):
    assert answer(world, monkeypatch, "pwd; cat; echo Oops >&2") == f"{world.repo}\nOops"


def test_a_long_answer_is_cut_at_a_line(world, monkeypatch):
    *lines, last = answer(world, monkeypatch, "seq 100000").split("\n")
    assert lines == [str(n) for n in range(1, len(lines) + 1)]
    assert last.startswith("[Cut here.")


def test_a_command_that_hangs_is_ended(world, monkeypatch):
    monkeypatch.setattr(slash, "_SECONDS", 1)
    pid = world.folder / "pid"
    told = answer(world, monkeypatch, f'echo $$ > "{pid}"; exec sleep 600')
    assert "was stopped" in told and "type the command again" in told
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)


@pytest.mark.parametrize(
    ("typed", "words"),
    [("add  a b", ["add", "a", "b"]), ('add "a b"', ["add", "a b"]), ("it's", ["it's"])],
)
def test_arguments_are_split_as_a_shell_would(typed, words):
    assert slash.arguments("skills", typed) == words
