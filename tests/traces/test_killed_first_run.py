"""A first look at a long history keeps its progress, however often it is killed."""

import json
import shutil
import signal
import sys

import pytest

from support.traces import event, record_session, wrong_test_command
from support.transcripts import Transcript
from support.upkeep import accepted, ago
from support.world import PLUGIN

pytestmark = pytest.mark.no_model

SESSIONS = 12
# Each trace is slow to open, as a long one is to read, and the command never gets to open them all.
KILLED = f"""
import os, runpy, sys, time
opened = set()
def watch(event, arguments):
    if event == "open" and "/raw/" in str(arguments[0]) and str(arguments[0]).endswith(".jsonl"):
        opened.add(str(arguments[0]))
        if len(opened) >= {SESSIONS}:
            os.kill(os.getpid(), 9)
        time.sleep(0.06)
sys.addaudithook(watch)
sys.argv.pop(0)
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("command", ["mistakes", "status"])
def test_a_command_that_is_always_killed_finishes_in_the_end(world, command):
    project = world.project
    wrong_test_command(project, "first", at=ago(20))
    accepted(project, days=10)
    for number in range(SESSIONS):
        work = Transcript(world.repo, at=ago(5) + 100 * number).user("Test it").bash("pytest -q")
        start = event("session", id="start", transcript=str(work.save(world.folder / "kept")))
        record_session(project, work.session, start, at=ago(5) + 100 * number)
    shutil.rmtree(project.cache)

    main = PLUGIN / "scripts/hardwon/__main__.py"
    runs = (
        world.run(sys.executable, "-Xutf8", "-c", KILLED, main, command, "--json")
        for _ in range(SESSIONS)
    )
    assert next(runs).returncode == -signal.SIGKILL
    done = next((run for run in runs if run.returncode != -signal.SIGKILL), None)

    assert done, "Every run began again."
    shutil.rmtree(project.cache)
    answers = json.loads(done.stdout), world.json(command)
    if command == "status":
        answers = [(answer["prompts"], answer["avoided"]) for answer in answers]
    assert answers[0] == answers[1]
