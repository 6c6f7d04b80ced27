"""Tasks from sessions and from the user. Checks run in the real sandbox; no model is called."""

import shutil
import time

import pytest

from hardwon.errors import Yielded
from hardwon.sandbox import working_copy
from hardwon.sandbox.protected_check import GuardedCheck
from hardwon.sandbox.self_test import run_check
from hardwon.sandbox.workspace import open_workspace
from hardwon.store.git import git
from hardwon.tasks import outcomes
from hardwon.tasks.checks import named_files
from hardwon.tasks.derive import Derived, derive_tasks, dropped
from hardwon.tasks.past_files import redo
from hardwon.tasks.task import Unusable, read_tasks, remove_tasks
from hardwon.traces.events import Call
from support.gate import commit_at, file_at, set_up_app, stumble, take, trust_the_sandbox
from support.replays import put
from support.traces import (
    bash,
    edit,
    prompt,
    record_session,
    snapshot,
    stop,
    write,
)


@pytest.fixture(autouse=True)
def app(world, monkeypatch):
    set_up_app(world)
    trust_the_sandbox(monkeypatch)
    yield
    assert not world.model.requests


def derive(world, kind="outcome"):
    derive_tasks(world.project)
    return [task for task in read_tasks(world.project.files()) if task.kind == kind]


def succeed(world, *first, **options):
    work = edit(world.repo / "app.py", "value = 1", "value = 2"), bash("./check", "3 passed")
    record_session(world.project, "s1", prompt("Make the value two"), *first, *work, **options)


def git_folder(world):
    return {path: path.stat().st_mtime_ns for path in (world.repo / ".git").rglob("*")}


def test_an_outcome_task_is_red_before_and_green_after_given_the_final_tests(world):
    before = take(world)
    test = "grep -q 'value = 3' app.py\n"
    put(world.repo, {"app.py": "value = 3\n", "tests/three.sh": test, "check": "sh tests/three.sh"})
    record_session(
        world.project,
        "s1",
        prompt("Make the value three"),
        snapshot(before, at=1),
        write(world.repo / "tests/three.sh", test),
        edit(world.repo / "app.py", "value = 1", "value = 3"),
        bash("sh ./check 2>&1 | tail -5", "3 passed"),
        snapshot(take(world), "after"),
    )
    (task,) = derive(world)
    assert (task.prompt, task.check.command) == ("Make the value three", "sh ./check")
    assert task.start.tree == before
    assert not run_check(world.project, task.start, task.check).passed


def test_an_imported_session_is_rebuilt_from_the_commit_of_its_time(world):
    put(world.repo, {".env": "TOKEN=private", ".gitignore": "plans/\n"})
    commit_at(world, time.time() - 80_000)
    stumble(world, "s1", edit(world.repo / "plans/today.md"), write(world.repo / "new/a.txt", "a"))
    put(world.repo, {"app.py": "value = 9\n", "later.txt": ""})
    world.commit()
    untouched = git_folder(world)
    (task,) = derive(world)
    assert file_at(world, task, "app.py") == "value = 1\n"
    listed = git(world.project.snapshots, "ls-tree", "-r", "--name-only", task.check.tree).split()
    assert b"new/a.txt" in listed and not {b".env", b"later.txt"} & {*listed}
    assert git_folder(world) == untouched


def test_an_edit_that_beat_the_snapshot_is_taken_out_of_it(world):
    put(world.repo, {"app.py": "value = 2\n"})
    head = world.git("rev-parse", "HEAD").strip()
    stumble(world, "s1", snapshot(take(world), at=time.time(), head=head))
    assert file_at(world, derive(world)[0], "app.py") == "value = 1\n"


def test_a_follow_up_starts_after_the_earlier_edits_and_is_told_what_came_before(world):
    steps = prompt("Add a readme"), write(world.repo / "docs.md", "Hello"), stop("Shall I go on?")
    record_session(world.project, "s1", *steps)
    stumble(world, "s1")
    (task,) = derive(world)
    assert file_at(world, task, "docs.md") == "Hello"
    assert "Add a readme" in task.prompt and "Shall I go on?" in task.prompt


def _no_git(world):
    shutil.rmtree(world.repo / ".git")


def _changed_unseen(world):
    set_up_app(world, 0.5, **{"app.py": "other = 1\n"})
    world.git("checkout", "--quiet", "--orphan", "alone")
    commit_at(world, time.time() - 40_000)
    for branch in world.git("branch", "--format=%(refname:short)").split():
        if branch != "alone":
            world.git("branch", "-D", branch)


@pytest.mark.parametrize(
    ("prepare", "options", "reason"),
    [
        (_no_git, {}, "not a git repository"),
        (None, {"at": 1_000_000}, "git has no commit from before it"),
        (_changed_unseen, {}, "its edits fit no commit"),
        (lambda w: set_up_app(w, 0.5, check="#!/bin/sh\n"), {}, "passed even before"),
        (
            lambda w: set_up_app(w, 0.5, check="#!/bin/sh\nno-such-tool\n"),
            {},
            "cannot run in a copy",
        ),
        (None, {"headless": True}, "`learn_from_headless` is off"),
    ],
)
def test_each_dropped_episode_says_why(world, prepare, options, reason):
    if prepare:
        prepare(world)
    succeed(world, snapshot("0" * 40, at=1), **options)
    assert derive(world) == []
    assert reason in dropped(world.project)["s1/p1"]


def test_a_masked_secret_is_not_built_into_a_source_file(world):
    key = write(world.repo / "settings.py", 'TOKEN = "ghp_' + "a1B2" * 9 + '"')
    succeed(world, key)
    assert derive(world) == []
    assert "a secret that was masked" in dropped(world.project)["s1/p1"]


def test_a_huge_repository_is_dropped(world, monkeypatch):
    monkeypatch.setattr(working_copy, "MAX_FILES", 2)
    succeed(world)
    assert derive(world) == []
    assert "the limit is 2" in dropped(world.project)["s1/p1"]


def test_nothing_is_verified_twice_and_work_is_bounded(world, monkeypatch):
    stumble(world, "s1")
    stumble(world, "s2")
    first = derive_tasks(world.project, seconds=0)
    assert (len(first.made), first.waiting) == (1, 3)
    with pytest.raises(Yielded):
        derive_tasks(world.project, lambda: True)
    assert len(derive_tasks(world.project).made) == 3
    monkeypatch.setattr(outcomes, "run_check", None)
    assert derive_tasks(world.project) == Derived([], 0)


def test_without_a_sandbox_only_dry_tasks_are_made_until_there_is_one(world, monkeypatch):
    stumble(world, "s1")
    stumble(world, "s2")
    with monkeypatch.context() as patch:
        patch.setattr(outcomes, "sandbox_fault", lambda: "Install bubblewrap.")
        patch.setattr(outcomes, "run_check", None)
        derived = derive_tasks(world.project)
    assert [task.kind for task in derived.made] == ["dry", "dry"]
    assert (derived.waiting, derived.fault) == (2, "Install bubblewrap.")
    assert len(derive_tasks(world.project).made) == 2


def test_removing_a_sessions_tasks_leaves_no_file_or_ref(world):
    stumble(world, "s1")
    stumble(world, "s2")
    derive(world)
    with world.project.change("Forget") as files:
        assert len(remove_tasks(world.project, files, {"s1"})) == 2
    refs = git(world.project.snapshots, "for-each-ref").decode()
    paths = " ".join(world.project.files().under("tasks"))
    assert ("s1" in refs + paths, "s2" in refs, "s2" in paths) == (False, True, True)


def test_edits_are_made_again_on_files_with_windows_line_ends():
    change = {"file_path": "/r/a", "old_string": "a\nb", "new_string": "c\nd"}
    call = Call(id="c", at=0, tool="MultiEdit", input={"file_path": "/r/a", "edits": [change]})
    assert redo([call], "/r", lambda path: b"a\r\nb\r\n") == {"a": b"c\r\nd\r\n"}
    assert redo([call], "/elsewhere", lambda path: None) == {}
    with pytest.raises(Unusable):
        redo([call], "/r", lambda path: b"other")


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("sh verify.sh && grep -q two app.py", ["./verify.sh"]),
        ("cd web && npm test", ["./web/package.json"]),
        ("python -m tools.verify --config=verify.sh", ["./verify.sh", "./tools/verify.py"]),
        ("pytest tools/verify.py::test_it", ["./tools/verify.py"]),
    ],
)
def test_a_check_protects_what_it_names_but_not_what_it_inspects(command, named):
    files = {"verify.sh", "app.py", "web/package.json", "tools/verify.py"}
    assert named_files(command, "", files) == named


def test_the_command_adds_lists_and_removes(world):
    stumble(world, "s1")
    record_session(world.project, "s2", prompt("Describe it"), stop("An app."))
    put(world.repo, {"sub/data.txt": ""})
    options = ("--prompt", "Make it two", "--check", "cd .. && ./check", "--protect", "./data.txt")
    added = world.hardwon("tasks", "add", "two", *options, cwd=world.repo / "sub").stdout
    assert "test files, check, sub/data.txt" in added
    assert "already" in world.hardwon("tasks", "add", "two", *options, code=1).stderr
    (world.project.path / "tasks/broken.json").write_text('{"version": 2}')
    listed = world.json("tasks")
    assert sorted(task["kind"] for task in listed["tasks"]) == ["dry", "outcome", "outcome"]
    assert [drop["episode"] for drop in listed["dropped"]] == ["s2/p1"]
    world.hardwon("tasks", "remove", "two")
    shown = world.hardwon("tasks").stdout
    assert "1  It has no mistake" in shown and "broken.json is not a task" in shown
    assert "added by you" not in shown


@pytest.mark.parametrize(
    ("name", "check", "code", "said"),
    [
        ("green", "true", 1, "passes before any work is done"),
        ("missing", "no-such-runner", 1, "cannot run in a copy"),
        ("../up", "false", 2, "letters, digits"),
        ("blank", " ", 2, "cannot be empty"),
    ],
)
def test_a_task_that_cannot_tell_good_from_bad_is_refused(world, name, check, code, said):
    done = world.hardwon("tasks", "add", name, "--prompt", "Do it", "--check", check, code=code)
    assert said in done.stderr
    assert read_tasks(world.project.files()) == []


def test_the_work_may_be_a_test_file_and_the_user_sees_why_the_check_is_red(world):
    put(world.repo, {"tests/old.sh": "true\n"})
    options = ("--prompt", "Write a test", "--check", "cat tests/new.sh tests/old.sh")
    said = world.hardwon("tasks", "add", "a", *options, "--editable", "tests/new.sh").stdout
    assert "tests/new.sh: No such file" in said
    (task,) = read_tasks(world.project.files())
    with open_workspace(world.project, task.start) as workspace:
        check = GuardedCheck(workspace, task.check)
        put(workspace.sandbox.copy, {"tests/new.sh": "new\n", "tests/old.sh": "edited\n"})
        assert check.run().output == "new\ntrue\n"


def test_a_folder_with_no_git_is_refused(world):
    _no_git(world)
    done = world.hardwon("tasks", "add", "a", "--prompt", "Do it", "--check", "false", code=1)
    assert "git init" in done.stderr
