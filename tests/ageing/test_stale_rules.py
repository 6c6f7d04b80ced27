import pytest

from hardwon.loop.gating import gate_proposals
from hardwon.memory.agents import GENERALIST
from hardwon.memory.skills import read_skills, skill_path
from hardwon.model.runner import Runner
from hardwon.proposals import decisions, guards, retiring
from hardwon.proposals.proposal import Example, pending
from support.gate import commit_at
from support.memory import remember, skill
from support.proposals import lesson
from support.replays import put
from support.traces import bash, handover, wrong_test_command
from support.upkeep import RULE, accepted, ago, other_work, proposed

RETIRE = [("retire", "a-rule")]


@pytest.fixture
def project(world):
    put(world.repo, {"check": "#!/bin/sh\n", "Makefile": "docs:\n\ttrue\nlint:\n\ttrue\n"})
    commit_at(world, ago(200))
    wrong_test_command(world.project, "first", at=ago(100))
    return world.project


@pytest.fixture
def unused(project):
    accepted(project, days=70)
    other_work(project, 30, handover("a-rule"), bash("ls"))
    return project


def names(project):
    return [one.name for one in read_skills(project.files())]


def test_an_unused_rule_is_proposed_once_and_stays_until_the_user_agrees(world, unused):
    assert proposed(unused) == RETIRE
    assert proposed(unused) == []
    world.configure(learn=True, auto_accept=True)
    gate_proposals(Runner(world.home, unused.name), unused)

    (shown,) = world.json("review")
    assert "unused" in shown["summary"] and f"-{RULE}" in shown["diff"]
    assert names(unused) == ["a-rule"]
    world.hardwon("accept")
    assert names(unused) == []


@pytest.mark.parametrize(
    ("days", "sessions", "step"), [(70, 29, "ls"), (50, 30, "ls"), (70, 30, "./check")]
)
def test_a_holiday_a_busy_week_or_a_rule_that_works_is_not_disuse(project, days, sessions, step):
    accepted(project, days=days)
    other_work(project, sessions, handover("a-rule"), bash(step))
    assert proposed(project) == []


@pytest.mark.parametrize("answer", ["reject", "restore", "pin", "pause", "freeze", "export"])
def test_nothing_is_proposed_against_the_users_word(world, unused, answer):
    if answer in ("reject", "restore", "pin"):
        assert proposed(unused) == RETIRE
    {
        "reject": lambda: decisions.reject(unused, "p2"),
        "restore": lambda: (decisions.accept(unused, "p2"), retiring.restore(unused, "a-rule")),
        "pin": lambda: retiring.set_pinned(unused, "a-rule", True),
        "pause": unused.pause,
        "freeze": lambda: unused.set_frozen(True),
        "export": lambda: put(world.repo, {".claude/skills/a-rule/SKILL.md": RULE}),
    }[answer]()

    assert (proposed(unused), pending(unused.files()), names(unused)) == ([], [], ["a-rule"])


def test_few_wait_at_a_time_and_lines_go_one_by_one(project):
    for word in ("tabs", "commas", "hyphens"):
        accepted(project, f"Prefer {word}.", days=70, level="generalist")
    other_work(project)

    assert proposed(project) == [("retire", "generalist")] * 2
    decisions.reject(project, "p4")
    decisions.accept(project, "p5")
    assert proposed(project) == [("retire", "generalist")]
    decisions.accept(project, "p6")
    assert project.files().read(GENERALIST) == "- Prefer tabs.\n"


def test_a_rule_whose_script_is_gone_is_stale(world, project):
    accepted(project, days=10)
    assert proposed(project) == []
    world.git("rm", "check")
    world.commit()

    assert proposed(project) == RETIRE
    assert "`./check`" in pending(project.files())[0].summary


def test_a_warning_of_a_path_that_was_gone_already_is_not_stale(world, project):
    world.git("mv", "check", "verify")
    commit_at(world, ago(20))
    accepted(project, "Run `./verify`. `./check` and `old/run.sh` are wrong.", days=10)
    assert proposed(project) == []


@pytest.mark.parametrize(("fix", "is_stale"), [("cat out/a.txt", True), ("ls > out/a.txt", False)])
def test_a_file_that_the_cure_only_wrote_need_not_be_there(project, fix, is_stale):
    with project.change("Propose") as files:
        example = Example(episode="first/p1", fix=fix)
        decisions.submit(files, lesson(files, f"Run `{fix}`.", example=example))
    decisions.accept(project, "p1")
    assert proposed(project) == RETIRE * is_stale


def test_a_skill_is_shortened_by_its_stale_step(world, project):
    kept = (
        "- Write the changelog entry in the imperative.\n- Then run `make lint` until it is green."
    )
    accepted(project, f"- Run `make docs`.\n{kept}", days=10)
    put(world.repo, {"Makefile": "lint:\n\ttrue\n"})
    world.commit()

    assert proposed(project) == [("shorten", "a-rule")]
    decisions.accept(project, "p2")
    assert read_skills(project.files())[0].body == kept


def test_twins_are_merged_with_their_triggers_and_opposites_are_not(world, project):
    text = "Always regenerate the client bindings, the schema snapshot and the changelog by hand"
    opposite = skill("opposite", body=text.replace("Always", "Never"))
    twins = skill("long", body=f"{text} first."), skill("short", body=text, errors=["out of date"])
    remember(world, opposite, *twins)

    assert proposed(project) == [("merge", "long")]
    decisions.accept(project, "p1")
    assert names(project) == ["long", "opposite"]
    assert read_skills(project.files())[0].errors == ["out of date"]
    retiring.restore(project, "short")
    assert (names(project), proposed(project)) == (["long", "opposite", "short"], [])


def test_a_rule_that_the_users_own_file_has_is_a_duplicate(world, project):
    accepted(project, level="generalist")
    put(world.repo, {"CLAUDE.md": f"# Tests\n\n* {RULE}\n"})

    assert proposed(project) == [("retire", "generalist")]
    assert pending(project.files())[0].summary == "CLAUDE.md says the same."


@pytest.mark.parametrize(("steps", "expected"), [([handover("a-rule")], RETIRE), ([], [])])
def test_only_a_rule_that_was_delivered_can_be_shown_not_to_help(project, steps, expected):
    accepted(project, days=40)
    wrong = bash("pytest", "Exit code 1\nDo not run pytest directly: run ./check instead", True)
    other_work(project, 10, *steps, wrong, bash("./check", "3 passed"))
    assert proposed(project) == expected


def test_a_proposal_is_withdrawn_when_its_rule_is_edited(world, unused):
    proposed(unused)
    (unused.path / skill_path("a-rule")).write_text(skill("a-rule").render())

    proposed(unused)

    (waiting,) = pending(unused.files())
    assert "BODY-a-rule" in waiting.diff


def test_retire_and_restore_lose_nothing(world, project):
    put(world.folder, {"mine/SKILL.md": skill("mine").render(), "mine/run.sh": "echo hi\n"})
    world.hardwon("skills", "add", world.folder / "mine")
    folder = project.path / "skills/mine"
    before = {path.name: path.read_bytes() for path in folder.iterdir()}

    world.hardwon("skills", "retire", "Mine", "not", "now")
    assert world.hook("SessionStart", "s1") == {}
    assert "Reason given: not now" in project.files().read("wiki/skill-impact.md")
    assert "skills restore mine" in world.hardwon("skills", "pin", "mine", code=1).stderr

    world.hardwon("skills", "restore", "mine")
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    assert "BODY-mine" in str(world.hook("SessionStart", "s2"))
    assert world.json("skills", "pin", "mine")["pinned"]
    assert not world.json("skills", "unpin", "mine")["pinned"]
    assert "Did you mean 'mine'" in world.hardwon("skills", "retire", "mien", code=1).stderr


def test_a_retired_text_is_neither_proposed_nor_tested_again(world, project):
    accepted(project)
    retiring.retire(project, "a-rule")
    files = project.files()

    assert "retired" in guards.refusal(
        lesson(files, RULE, name="anew"), files, guards.GuardInputs()
    )
    other = lesson(files, RULE.replace("pytest", "tox"), name="anew")
    assert guards.refusal(other, files, guards.GuardInputs()) == ""
    world.configure(learn=True)
    gate_proposals(Runner(world.home, project.name), project)
    assert world.model.requests == []


@pytest.mark.parametrize("name", ["app.git", "app/.bare", "app/.git"])
def test_a_bare_repository_has_the_files_of_its_worktree(world, name):
    put(world.repo, {"scripts/check.sh": "#!/bin/sh\n"})
    commit_at(world, ago(200))
    bare, worktree = world.folder / name, world.folder / "app/main"
    world.git("clone", "--quiet", "--bare", world.repo, bare)
    world.git("worktree", "add", "--quiet", worktree, "HEAD", cwd=bare)
    world.repo = worktree
    accepted(world.project, "Run `scripts/check.sh` before you stop.", days=5)
    (for_worker,) = world.home.projects()
    assert proposed(world.project) == proposed(for_worker) == []

    (worktree / "scripts/check.sh").unlink()
    assert proposed(for_worker) == RETIRE
