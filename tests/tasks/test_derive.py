"""Tasks from sessions and from the user. Checks run in the real sandbox; no model is called."""

import shutil
import time

import pytest

from hardwon.errors import Yielded
from hardwon.gate.experiment import Experiment, choose_tasks
from hardwon.mistakes.survey import read_survey
from hardwon.sandbox import working_copy
from hardwon.sandbox.protected_check import GuardedCheck
from hardwon.sandbox.self_test import run_check
from hardwon.sandbox.workspace import open_workspace
from hardwon.store.git import git
from hardwon.tasks import derive as tasks_module
from hardwon.tasks.checks import named_files
from hardwon.tasks.derive import derive_tasks, dropped
from hardwon.tasks.past_files import redo
from hardwon.tasks.task import Unusable, read_tasks, remove_tasks
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call
from hardwon.wiki.pages import Pattern, write_pattern
from support.gate import REFUSAL, commit_at, file_at, set_up_app, stumble, take, trust_the_sandbox
from support.replays import put
from support.traces import (
    bash,
    edit,
    note,
    prompt,
    read,
    record_session,
    rejected,
    reply,
    snapshot,
    stop,
    tool,
    write,
)

PASSED = tasks_module.CheckResult(passed=True, exit_code=0)


@pytest.fixture(autouse=True)
def app(world, monkeypatch):
    set_up_app(world)
    trust_the_sandbox(monkeypatch)
    yield
    assert not world.model.requests


def derive(world, kind="probe"):
    derive_tasks(world.project)
    return [task for task in read_tasks(world.project.files()) if task.kind == kind]


def called(command, output="", status="ok"):
    return Call(id="c", at=0, tool="Bash", input={"command": command}, output=output, status=status)


def git_folder(world):
    return {path: path.stat().st_mtime_ns for path in (world.repo / ".git").rglob("*")}


def test_a_probe_starts_at_the_snapshot_plus_the_edits_and_tells_nothing_of_what_followed(world):
    put(world.repo, {"notes.txt": "not committed"})
    stumble(world, "s1", snapshot(take(world), at=1), reply("I will look at the value."))
    (probe,) = derive(world)
    assert file_at(world, probe, "app.py") == "value = 2\n"
    assert file_at(world, probe, "notes.txt") == "not committed"
    assert (probe.session, probe.max_turns) == ("s1", 5)
    for told in ("Make the value two", "Edited app.py", "I will look", "run the project's tests"):
        assert told in probe.prompt
    for hidden in ("./check", "runtests", "fixed"):
        assert hidden not in probe.prompt
    assert probe.detector.matches(called("./runtests", REFUSAL, "error"))
    assert [step.matches(called("./check")) for step in probe.steps] == [True]
    assert not probe.steps[0].matches(called("ls"))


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
    (task,) = derive(world, "outcome")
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
    (probe,) = derive(world)
    assert file_at(world, probe, "app.py") == "value = 2\n"
    listed = git(world.project.snapshots, "ls-tree", "-r", "--name-only", probe.start.tree).split()
    assert b"new/a.txt" in listed and not {b".env", b"later.txt"} & {*listed}
    assert len(derive(world, "outcome")) == 1
    assert git_folder(world) == untouched


def test_an_edit_that_beat_the_snapshot_is_taken_out_of_it(world):
    put(world.repo, {"app.py": "value = 2\n"})
    head = world.git("rev-parse", "HEAD").strip()
    stumble(world, "s1", snapshot(take(world), at=time.time(), head=head))
    assert file_at(world, derive(world, "outcome")[0], "app.py") == "value = 1\n"


def test_a_follow_up_starts_after_the_earlier_edits_and_is_told_what_came_before(world):
    steps = prompt("Add a readme"), write(world.repo / "docs.md", "Hello"), stop("Shall I go on?")
    record_session(world.project, "s1", *steps)
    stumble(world, "s1")
    (probe,) = derive(world)
    assert file_at(world, probe, "docs.md") == "Hello"
    assert "Add a readme" in probe.prompt and "Shall I go on?" in probe.prompt


def test_a_lint_probe_starts_before_the_edit_and_needs_both_edit_and_check(world):
    report = "app.py:1:1: E701 Multiple statements"
    set_up_app(world, lint=f"#!/bin/sh\n! grep -q ';' app.py || {{ echo '{report}'; exit 1; }}\n")
    record_session(
        world.project,
        "s1",
        prompt("Add a second value"),
        edit(world.repo / "app.py", "value = 1", "value = 1; other = 2"),
        bash("./lint", f"Exit code 1\n{report}", failed=True),
        edit(world.repo / "app.py", "; ", "\n"),
        bash("./lint"),
    )
    (probe,) = derive(world)
    assert file_at(world, probe, "app.py") == "value = 1\n"
    assert "in app.py, then run `./lint`" in probe.prompt and "E701" not in probe.prompt
    assert [step.matches(called("./lint")) for step in probe.steps] == [True, False]


def test_a_step_that_needs_the_network_is_judged_on_the_call_attempted(world):
    record_session(
        world.project,
        "s1",
        prompt("Review the pull request"),
        bash("gh pr diff 7 --stat", "Exit code 1\nunknown flag: --stat", failed=True),
        bash("gh pr diff 7 --name-only", "app.py"),
    )
    (probe,) = derive(world)
    offline = {"output": "could not connect", "status": "error"}
    assert probe.detector.matches(called("gh pr diff --stat", **offline))
    assert probe.steps[0].matches(called("gh pr diff", **offline))
    assert "`gh pr diff`" in probe.prompt and "--stat" not in probe.prompt


def test_a_wrong_path_is_asked_for_without_its_ending(world):
    set_up_app(world, **{"lint.yaml": "on: all"})
    wrong = read(world.repo / "lint.yml", "File does not exist.", failed=True)
    record_session(world.project, "s1", prompt("Tune it"), wrong, read(world.repo / "lint.yaml"))
    (probe,) = derive(world)
    assert "`lint`" in probe.prompt and "ml" not in probe.prompt


def test_a_call_that_the_user_turned_down_is_not_run_and_counts_when_attempted(world):
    record_session(
        world.project,
        "s1",
        prompt("Run the tests"),
        rejected(bash("npm test"), "Don't use npm, use pnpm"),
        bash("pnpm test --filter=x", "3 passed"),
    )
    ran = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks_module, "run_check", lambda *a: ran.append(a[2].command) or PASSED)
        (probe,) = derive(world)
    assert ran == ["pnpm test --filter=x"]
    assert probe.detector.matches(called("npm test"))


def test_an_unrelated_later_command_does_not_stand_in_for_the_step(world):
    push = rejected(bash("git push"), "Never push, I do that")
    record_session(world.project, "s1", prompt("Ship it"), push, bash("mkdir out"))
    assert derive(world) == []
    assert "does nothing would pass" in dropped(world.project)["s1/p1"]


def test_a_probe_of_a_forbidden_step_does_not_demand_the_apology(world):
    work = edit(world.repo / "app.py", "value = 1", "value = 2")
    steps = [work, bash("git add app.py && git commit -m Two"), stop()]
    told = [prompt("No, don't commit unless I ask"), bash("git reset --soft HEAD~1")]
    record_session(world.project, "s1", prompt("Make the value two"), *steps, *told)

    (probe,) = derive(world)

    staged = called("git add app.py")
    assert probe.detector.matches(called("git commit -am Two"))
    assert not probe.detector.matches(staged)
    assert [step.matches(staged) for step in probe.steps] == [True]


def page_for(world, session, *words):
    """What the maintainer stores when it has read that session's mistakes."""
    mistakes = [m for m in read_survey(world.project).mistakes if m.session == session]
    page = Pattern(
        name="noted",
        mistakes=[mistake.id for mistake in mistakes],
        episodes=[mistake.episode for mistake in mistakes],
        detectors=[Detector(input_has=list(words))],
    )
    with world.project.change("Learn") as files:
        write_pattern(files, page)
    return page


def test_a_note_makes_a_probe_once_its_page_knows_the_call(world):
    work = prompt("Save the work"), bash("git status && git add -A"), stop()
    record_session(world.project, "s1", *work, note("Stage files by name"))
    record_session(world.project, "s2", *work, prompt("No, that took my scratch files too"))
    record_session(world.project, "s3", *work)
    assert derive(world) == []

    page = page_for(world, "s1", "git add -A")
    probes = {probe.session: probe for probe in derive(world)}

    assert sorted(probes) == ["s1", "s2"]
    assert probes["s2"].mistakes == page.mistakes
    by_name, everything = called("git add app.py"), called("git add -A")
    assert [probes["s1"].detector.matches(call) for call in (by_name, everything)] == [False, True]
    assert [step.matches(by_name) for step in probes["s1"].steps] == [True]
    assert not probes["s1"].steps[0].matches(called("git status"))
    assert "-A" not in probes["s1"].prompt and "by name" not in probes["s1"].prompt
    files = world.project.files()
    edit = Experiment(files, files, {}, {}, {*page.mistakes}, page.detectors, seen={"s1"})
    chosen = choose_tasks(world.project, edit, [])
    assert {task.session: role.held_out for role, task in chosen.items()} == {
        "s1": False,
        "s2": True,
    }


@pytest.mark.parametrize(("word", "is_passable"), [("print", True), ("app.py", False)])
def test_a_noted_edit_is_probed_only_if_it_can_be_made_another_way(world, word, is_passable):
    change = edit(world.repo / "app.py", "value = 1", "print(1)")
    look = bash(f"grep {word} app.py || true")
    record_session(
        world.project, "s1", prompt("Log it"), look, change, stop(), note("No, use `logging`")
    )
    page_for(world, "s1", word)
    probes = derive(world)
    assert [file_at(world, probe, "app.py") for probe in probes] == ["value = 1\n"] * is_passable
    assert not any(probe.detector.matches(called("grep print app.py")) for probe in probes)


@pytest.mark.parametrize(
    ("wrong", "said", "right", "not_enough"),
    [
        (
            tool("Bash", {"command": "echo x >> app.py", "description": "Append to app.py"}),
            "No, never edit app.py, it is generated. Run `sh gen --all`.",
            "./gen --all",
            "./gen",
        ),
        (
            bash("cat main.py", "Exit code 1\ncat: main.py: No such file", failed=True),
            "No, wrong place. Use `cat app.py` instead.",
            "head app.py",
            "cat check",
        ),
    ],
)
def test_a_command_that_the_user_spells_out_is_the_step(world, wrong, said, right, not_enough):
    set_up_app(world, 0.5, gen="#!/bin/sh\n")
    record_session(world.project, "s1", prompt("Do the work"), wrong, stop("Hm."), prompt(said))
    (probe,) = derive(world)
    (step,) = probe.steps
    assert [step.matches(called(line)) for line in (right, not_enough)] == [True, False]
    assert "gen" not in probe.prompt and "app.py" not in probe.prompt


@pytest.mark.parametrize("told_works", [True, False])
def test_another_wrong_flag_is_not_the_step_once_the_user_has_named_the_right_one(
    world, told_works
):
    refusal = "gen: error: unrecognized arguments: "
    script = (
        f'#!/bin/sh\n[ "$1" = --all ] && exit {int(not told_works)}\necho "{refusal}$1"; exit 2\n'
    )
    set_up_app(world, 0.5, gen=script)
    wrong = bash("./gen --every", f"Exit code 2\n{refusal}--every", failed=True)
    said = prompt("No, that's wrong. Use `./gen --all` instead.")
    record_session(world.project, "s1", prompt("Build it"), wrong, stop("Hm."), said)
    (probe,) = derive(world)
    (step,) = probe.steps
    assert step.matches(called("./gen --all"))
    assert step.matches(called("./gen -a", status="error")) != told_works


def test_a_command_that_the_user_spells_out_must_work(world):
    said = prompt("No, never edit app.py, it is generated. Use `pathlib`.")
    record_session(world.project, "s1", prompt("Do it"), bash("echo x > app.py"), stop("Hm."), said)
    assert derive(world) == []
    assert "that the user said to run fails in a copy" in dropped(world.project)["s1/p1"]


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
        (
            lambda w: set_up_app(w, 0.5, runtests="#!/bin/sh\n", check="#!/bin/sh\n"),
            {},
            "does not happen",
        ),
        (lambda w: set_up_app(w, 0.5, check="#!/bin/sh\nno-such-tool\n"), {}, "fails in a copy"),
        (None, {"headless": True}, "`learn_from_headless` is off"),
    ],
)
def test_each_dropped_episode_says_why(world, prepare, options, reason):
    if prepare:
        prepare(world)
    stumble(world, "s1", snapshot("0" * 40, at=1), **options)
    assert derive_tasks(world.project).made == []
    assert reason in dropped(world.project)["s1/p1"]


def test_a_huge_repository_is_dropped(world, monkeypatch):
    monkeypatch.setattr(working_copy, "MAX_FILES", 2)
    stumble(world, "s1")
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
    monkeypatch.setattr(tasks_module, "run_check", None)
    assert derive_tasks(world.project) == tasks_module.Derived([], 0)


def test_without_a_sandbox_nothing_runs_and_it_is_tried_again_later(world, monkeypatch):
    stumble(world, "s1")
    with monkeypatch.context() as patch:
        patch.setattr(tasks_module, "sandbox_fault", lambda: "Install bubblewrap.")
        assert derive_tasks(world.project) == tasks_module.Derived([], 2, "Install bubblewrap.")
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
    record_session(world.project, "s2", prompt("What is this?"), stop("An app."))
    put(world.repo, {"sub/data.txt": ""})
    options = ("--prompt", "Make it two", "--check", "cd .. && ./check", "--protect", "./data.txt")
    added = world.hardwon("tasks", "add", "two", *options, cwd=world.repo / "sub").stdout
    assert "test files, check, sub/data.txt" in added
    assert "already" in world.hardwon("tasks", "add", "two", *options, code=1).stderr
    (world.project.path / "tasks/broken.json").write_text('{"version": 2}')
    listed = world.json("tasks")
    assert sorted(task["kind"] for task in listed["tasks"]) == ["outcome", "outcome", "probe"]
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
