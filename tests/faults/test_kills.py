"""A process is killed just before its first write, then its second, and so on to the end."""

import io
import itertools
import json
import os
import shutil
import signal
import sys

import pytest

import hardwon.loop.learn  # noqa: F401  Loaded once here, and not by each forked worker.
from hardwon.cli.main import cli
from hardwon.disk import worker_locks
from hardwon.live import hooks
from hardwon.model.budget import Ledger
from hardwon.proposals.proposal import read_proposals
from hardwon.store.git import git
from hardwon.traces.fingerprints import forgotten
from hardwon.traces.raw_files import sessions
from hardwon.traces.totals import totals
from hardwon.traces.trace import read_trace
from hardwon.wiki.pages import Pattern, read_patterns, write_pattern
from hardwon.wiki.read_log import readings
from support.proposals import submit_lesson
from support.roles import roles
from support.search import found_in
from support.traces import prompt, record_session, wrong_test_command

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def run_forked(world, work, kill_at=None):
    """True if `work` got to its end."""
    repo = world.repo
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, -signal.SIGKILL)
        return status == 0
    writes, store = itertools.count(), world.env["HARDWON_HOME"]

    def before(event, arguments):
        opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = opens or event in ("os.rename", "os.remove", "subprocess.Popen")
        if changes and store in str(arguments[:2]) and next(writes) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    code = 1
    try:
        os.chdir(repo)
        sys.addaudithook(before)
        work()
        code = 0
    finally:
        os._exit(code)


def command(*arguments):
    return lambda: cli.main([str(argument) for argument in arguments], standalone_mode=False)


def after_each_kill(world, work, stride=1):
    store, saved = world.home.path, world.folder / "saved"
    shutil.copytree(store, saved)
    for write in itertools.count(0, stride):
        if run_forked(world, work, kill_at=write):
            assert write > 1
            return
        world.settle()
        yield
        shutil.rmtree(store)
        shutil.copytree(saved, store)


def test_an_accept_is_whole_or_not_there(world):
    submit_lesson(world.project, "Run the checks.")
    outcomes = set()
    for _ in after_each_kill(world, command("accept")):
        assert run_forked(world, command("status"))
        files = world.project.files()
        accepted = read_proposals(files)[0].status == "accepted"
        outcomes.add(accepted)
        assert len(files.under("skills")) == 2 * accepted
        assert files.read("wiki/skill-impact.md").count("accepted by") == accepted
        assert ("Run the checks." in str(world.hook("SessionStart", source="startup"))) == accepted
        assert git(world.project.path, "status", "--porcelain") == b""
        world.settle()
    assert outcomes == {False, True}


def test_an_import_carries_on_and_counts_nothing_twice(world):
    for session in ("a", "b"):
        record = {
            "type": "user",
            "sessionId": session,
            "uuid": session * 20,
            "cwd": str(world.repo),
        }
        record |= {"timestamp": "2030-01-01T00:00:00Z", "message": {"content": f"Task {session}"}}
        (world.folder / f"{session}.jsonl").write_text(json.dumps(record) + "\n")
    work = command("import", world.folder / "a.jsonl", world.folder / "b.jsonl")

    for _ in after_each_kill(world, work):
        assert run_forked(world, work)
        assert totals(world.project) == {
            "sessions": 2,
            "prompts": 2,
            "tool_calls": 0,
            "tool_errors": 0,
        }


@pytest.mark.parametrize("what", ["private", "--all"])
def test_the_same_forget_finishes_a_killed_one(world, request, what):
    project, word = world.project, "quokka"
    world.git("init", "--quiet", other := world.folder / "other")
    wrong_test_command(project, "kept")
    record_session(project, "private", prompt(word))
    with project.change("Add a page") as files:
        write_pattern(files, Pattern(name=word, episodes=["kept/p1", "private/p1"]))
    submit_lesson(project, f"A rule on {word}.", name=word, episodes=["private/p1"])
    world.hardwon("remember", "Their rule.", cwd=other)
    world.hardwon("accept", "--personal")
    world.hardwon("undo")
    work = command("forget", what, "--yes")

    stride = 1 if request.config.getoption("--every-write") else 5
    for _ in after_each_kill(world, work, stride):
        assert run_forked(world, command("status"))
        if what == "--all" or "private" in sessions(project):
            assert run_forked(world, work)
        assert found_in(world.home.path, word) == []
        assert "private" in forgotten(project)
        assert len(read_patterns(project.files())) == len(sessions(project)) == (what != "--all")
        assert "Their rule." in str(world.hook("SessionStart", cwd=str(other), source="startup"))
        world.settle()


def test_the_hook_after_a_killed_one_records(world):
    fields = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    payload = {"hook_event_name": "PostToolUse", "session_id": "s1", "tool_use_id": "c1", **fields}

    def hook():
        sys.stdin = io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode()))
        hooks.main()

    for _ in after_each_kill(world, hook):
        world.hook("PostToolUse", tool_use_id="c2", **fields)
        assert read_trace(world.project, "s1").events[-1].id == "c2"
        assert [project.root for project in world.home.projects()] == [world.repo]


def test_a_round_is_whole_or_not_there_and_the_budget_holds(world, request):
    world.configure(learn=True, idle_minutes=0)
    world.model.script = roles()
    for session in ("a", "b"):
        wrong_test_command(world.project, session)
    due = str(world.project.path)
    worker_locks.mark_due(due)

    stride = 1 if request.config.getoption("--every-write") else 23
    for _ in after_each_kill(world, command("worker"), stride):
        files = world.project.files()
        parts = (read_patterns(files), read_proposals(files), {r.session for r in readings(files)})
        assert all(parts) or not any(parts)

        worker_locks.mark_due(due)
        assert run_forked(world, command("worker"))
        assert [proposal.id for proposal in read_proposals(world.project.files())] == ["p1"]
        assert Ledger(world.home).balance().spent_today_usd <= 2
