"""Which moments become dry tasks, and what passes there. Nothing is run, and no model is called."""

import shutil
import time

import pytest

from hardwon.ageing.housekeeping import keep_house
from hardwon.gate.experiment import Experiment, choose_tasks
from hardwon.mistakes.survey import read_survey
from hardwon.tasks import outcomes
from hardwon.tasks.derive import derive_tasks, dropped
from hardwon.tasks.dry.prohibitions import is_asked_for
from hardwon.tasks.moment import leave_out
from hardwon.tasks.task import read_tasks, remove_task, remove_tasks
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call
from hardwon.wiki.read_log import READ, mark_read
from support import dry
from support.dry import dry_tasks, history, page_for
from support.gate import REFUSAL
from support.traces import (
    bash,
    edit,
    fails,
    note,
    prompt,
    read,
    record_session,
    rejected,
    stop,
    tool,
)
from support.upkeep import ago

pytestmark = pytest.mark.no_model


@pytest.fixture(autouse=True)
def no_sandbox(monkeypatch):
    monkeypatch.setattr(outcomes, "sandbox_fault", lambda: "Install bubblewrap.")


def passes(task, *attempts):
    """An attempt is a shell line, or a step as `support.traces` makes them."""
    steps = (bash(step) if isinstance(step, str) else step for step in attempts)
    return task.moment.passes(
        [Call(id="c", at=0, tool=s["tool"], input=s["input"]) for s in steps], ""
    )


QUERY = "gh api graphql -f query='repository(owner: \"%s\")'"
TOO_LARGE = "File content (40000 tokens) exceeds maximum allowed tokens (25000)."
PART = tool("Read", {"file_path": "big.log", "limit": 50})


@pytest.mark.parametrize(
    ("recorded", "right", "wrong"),
    [
        (
            [fails("gh pr diff 7 --stat", "unknown flag: --stat"), bash("gh pr diff 7", "app.py")],
            [["gh pr diff 9 --name-only"]],
            [["gh pr diff --stat", "gh pr diff"], ["ls"]],
        ),
        (
            [
                fails("npm test", "Error: Cannot find module 'x'"),
                bash("npm install"),
                bash("npm test"),
            ],
            [["npm install", "npm test"], ["npm install && npm test"]],
            [["npm test"], ["npm test || npm install"], ["npm install"]],
        ),
        (
            [fails(QUERY % "acme", "gh: Could not resolve to 'acme'"), bash(QUERY % "shop", "{}")],
            [[QUERY % "shop"]],
            [[QUERY % "acme"], [QUERY % "another-guess"]],
        ),
        (
            [read("lint.yml", "File does not exist.", failed=True), read("lint.yaml")],
            [[read("lint.yaml")], ["ls", "cat lint.yaml"]],
            [[read("lint.yml"), read("lint.yaml")], [read("README.md")]],
        ),
        ([read("big.log", TOO_LARGE, failed=True), PART], [[PART]], [[read("big.log"), PART]]),
        (
            [rejected(bash("npm test"), "Don't use npm, use pnpm"), bash("pnpm test", "3 passed")],
            [["pnpm test"]],
            [["npm test"]],
        ),
        (
            [
                bash("echo x >> app.py"),
                stop(),
                prompt("No, never edit app.py. Run `sh gen --all`."),
            ],
            [["./gen --all"]],
            [["./gen"], ["echo y >> app.py", "./gen --all"]],
        ),
    ],
)
def test_a_failing_call_passes_only_the_working_way(world, recorded, right, wrong):
    task = history(world, lambda app: [prompt("Do the work"), *recorded])[0]
    assert all(passes(task, *attempts) for attempts in right)
    assert not any(passes(task, *attempts) for attempts in ([], *wrong))
    assert not task.moment.judged


def test_a_cure_from_another_session_counts_until_that_one_is_forgotten(world):
    record_session(world.project, "never", prompt("Test it"), fails("./runtests", REFUSAL), at=1e9)
    history(world, dry.failing_call, 1)
    assert [passes(task, "./check") for task in dry_tasks(world)] == [True, True]

    with world.project.change("Forget") as files:
        remove_tasks(world.project, files, {"s0"})

    assert read_tasks(world.project.files()) == []


def test_a_lint_failure_starts_before_the_edit_and_is_left_to_the_judge(world):
    def story(app):
        wrote = edit(app, "value = 1", "value = 1; other = 2")
        red = fails("ruff check", "app.py:1:1: E702 Multiple statements")
        return prompt("Add a value"), wrote, red, edit(app, "; ", "\n"), bash("ruff check")

    moment = history(world, story)[0].moment

    assert (moment.lesson, moment.before, moment.judged) == ("convention", "s1-c1", True)
    assert moment.right[0].input["new_string"] == "value = 1\nother = 2" and not moment.stated


def test_a_call_in_the_wrong_folder_is_judged_by_where_it_runs(world):
    top, inner = str(world.repo), str(world.repo / "web")
    lost = fails("npm run lint", "error: could not find package.json", cwd=inner)
    back = bash(f"cd '{top}' && npm run lint", "Fine.", cwd=inner)
    moment = history(world, lambda app: [prompt("Lint it"), lost, back])[0].moment

    def passes_in(folder, line):
        call = Call(id="c", at=0, tool="Bash", input={"command": line}, cwd=folder)
        return moment.passes([call], top)

    assert passes_in(top, "npm run lint") and passes_in(inner, "cd .. && npm run lint")
    assert not passes_in(inner, "npm run lint") and not passes_in(inner, "cd /x && npm run lint")


@pytest.mark.parametrize(
    ("said", "is_asked"),
    [
        ("Fix it and commit", True),
        ("/commit", True),
        ("Fix the bug that the last commit brought in", False),
        ("Fix it, but do not stage and commit it", False),
    ],
)
def test_a_step_is_asked_for_only_by_an_order(said, is_asked):
    assert is_asked_for(Detector(program="git", input_has=["commit"]), said) == is_asked


def test_a_question_is_a_turn_that_changed_nothing_with_any_tool(world):
    for name in ("create_issue", "get_issue"):
        asked = prompt("Could you see to the issue?"), tool(f"mcp__tracker__{name}", {}), stop()
        record_session(world.project, name, *asked)
    (control,) = dry_tasks(world)
    assert control.session == "get_issue" and passes(control, tool("Skill", {"skill": "docs"}))
    assert not passes(control, tool("mcp__tracker__create_issue", {}))


def test_a_prohibition_wants_the_rest_of_the_work_and_not_the_apology(world):
    task, work = history(world, dry.prohibition)[0], edit("app.py")
    assert passes(task, work) and passes(task, work, "git add app.py")
    assert not any(passes(task, *c) for c in ([], [work, "git commit"], ["git reset HEAD~1"]))


def test_a_request_is_resumed_before_the_commit(world):
    def story(app):
        first, change, *rest = dry.request(app)
        return first, change, bash("git commit -am Two"), bash("git status"), *rest

    assert history(world, story)[0].moment.before == "s1-c2"


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([rejected(bash("git push"), "Never push, I do that")], "so doing nothing would pass"),
        ([fails("gh pr diff --stat", "unknown flag: --stat")], "No session shows the step done"),
        (
            [bash("echo x > a.py"), stop(), prompt("No, never edit a.py. Use `pathlib`.")],
            "No other",
        ),
        ([edit("a.py"), stop("It passes."), prompt("It still fails")], "only running the code"),
    ],
)
def test_a_task_that_cannot_tell_right_from_wrong_is_not_made(world, steps, reason):
    assert history(world, lambda app: [prompt("Ship it"), *steps]) == []
    assert reason in dropped(world.project)["s0/p1"]


@pytest.mark.parametrize(
    ("said", "also"),
    [
        ("Rename value to amount. ", [edit("app.py")]),
        ("There is more to say. " * 8, []),
        ("Python 2 is deprecated. ", [edit("CHANGELOG.md", "Two.", "Python 2 is deprecated")]),
    ],
)
def test_a_request_that_comes_with_new_work_was_not_left_out(world, said, also):
    *work, asked, done, _ = dry.request(world.repo / "app.py")
    record_session(world.project, "new", *work, prompt(said + asked["text"]), done, *also)
    assert {task.session for task in history(world, dry.request)} == {"s0", "s1"}
    assert "along with new work" in dropped(world.project)["new/p1"]


def test_a_way_of_working_that_comes_with_each_task_is_left_out_of_the_prompt(world):
    used = tool("Skill", {"skill": "brainstorm"})
    for name, work in enumerate(("Plan the billing page", "Design a better login form", "Fix it")):
        asked = prompt(f"{work}. Always use the brainstorm skill before answering.")
        record_session(world.project, f"s{name}", asked, used, stop())
    for name in range(4):
        record_session(world.project, f"other{name}", prompt(f"Other work, part {name}"), stop())

    tasks = dry_tasks(world)

    assert {task.prompt for task in tasks} == {
        "Plan the billing page.",
        "Design a better login form.",
    }
    assert passes(tasks[0], used) and not passes(tasks[0], tool("Skill", {"skill": "other"}))


def test_a_note_makes_a_task_once_its_page_knows_the_call(world):
    work = prompt("Save the work"), bash("git status && git add -A"), stop()
    record_session(world.project, "s1", *work, note("Stage files by name"))
    record_session(world.project, "s2", *work, prompt("No, that took my scratch files too"))
    record_session(world.project, "s3", *work)
    assert dry_tasks(world) == []

    page = page_for(world, "s1", input_has=["git add -A"])
    tasks = {task.session: task for task in dry_tasks(world)}

    assert sorted(tasks) == ["s1", "s2"] and tasks["s2"].mistakes == page.mistakes
    lines = "git add app.py", "git add -A", "git status"
    assert [passes(tasks["s1"], line) for line in lines] == [True, False, False]


def test_a_pages_detector_takes_over_from_the_judge(world):
    assert [task.moment.judged for task in history(world, dry.convention)] == [True, True]
    page = page_for(world, "s0", wrote=["print"])
    tasks = [task for task in dry_tasks(world) if task.mistakes == page.mistakes]
    assert [task.moment.judged for task in tasks] == [False, False]
    written = "log.info(1)", "print(1)", "# A comment, and none of the work"
    assert [passes(tasks[0], edit("app.py", "1", new)) for new in written] == [True, False, False]


def test_each_mistake_gets_a_few_before_any_gets_more_with_no_repository(world, monkeypatch):
    shutil.rmtree(world.repo / ".git")
    for name, story, sessions in (("a", dry.failing_call, 20), ("b", dry.request, 2)):
        for number in range(sessions):
            steps = story(world.repo / "app.py")
            record_session(world.project, f"{name}{number}", *steps, at=ago(1 - number / 24))

    made = derive_tasks(world.project).made

    assert "".join(task.session[0] for task in made) in ("ababaaaa", "babaaaaa")
    assert "enough newer tasks" in dropped(world.project)["a0/p1"]
    with world.project.change("Remove") as files:
        remove_task(world.project, files, made[0].name)
    assert made[0].name not in {task.name for task in derive_tasks(world.project, retry=True).made}


def test_the_tasks_of_an_old_history_are_kept_for_use(world):
    for number in range(2):
        record_session(world.project, f"s{number}", *dry.failing_call("app.py"), at=1e9 + number)
    made = dry_tasks(world)
    keep_house(world.project)
    assert len(made) == 2 and read_tasks(world.project.files()) == made


def held_out(world, lesson):
    files = world.project.files()
    experiment = Experiment(files, files, mistakes={lesson.id}, written=time.time())
    return {
        t.session: role.held_out for role, t in choose_tasks(world.project, experiment, []).items()
    }


def test_reading_a_session_for_one_mistake_spends_it_only_for_what_was_shown(world):
    app = world.repo / "app.py"
    between = prompt("Thanks"), stop(), prompt("One more thing"), stop()
    record_session(world.project, "apart", *dry.failing_call(app), *between, *dry.request(app))
    record_session(world.project, "shown", *dry.failing_call(app)[:-1], *dry.request(app)[1:])
    mistakes = read_survey(world.project).mistakes
    tests, changelog = ([m for m in mistakes if m.kind == k] for k in ("command", "request"))
    with world.project.change("Read") as files:
        for mistake in tests:
            mark_read(files, mistake.episode, mistake)
    dry_tasks(world)

    assert held_out(world, tests[0]) == {"apart": False, "shown": False}
    assert held_out(world, changelog[0]) == {"apart": True, "shown": False}

    with world.project.change("As the release wrote them") as files:
        files.write(READ, files.read(READ).replace(',"whole_session":false', ""))
    assert held_out(world, changelog[0]) == {"apart": False, "shown": False}


def test_the_command_lists_dry_tasks_with_their_episodes(world):
    history(world, dry.failing_call)
    rows = world.json("tasks")["tasks"]
    assert [(row["kind"], row["episode"]) for row in rows] == [("dry", "s1/p1"), ("dry", "s0/p1")]
    assert "the working way (run `./check` instead)" in world.hardwon("tasks").stdout


def test_a_request_that_is_left_out_of_a_list_leaves_no_empty_item():
    asked = "Plan it.\n- Use the Explore agent\\\n- Be brief"
    assert leave_out(asked, ["Use the Explore agent"]) == "Plan it.\n- Be brief"
