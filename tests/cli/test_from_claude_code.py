"""What someone can do who has only the slash commands."""

import re

import pytest

from hardwon.loop.round import run_round
from hardwon.memory.index.refresh import refresh_index
from hardwon.model.runner import Runner
from hardwon.model.scripted import answer
from hardwon.proposals.proposal import find_proposal
from hardwon.traces.raw_files import sessions
from support.proposals import submit_lesson
from support.roles import PAGE, SKILL, asked, roles
from support.traces import bash, fails, prompt, record_session, stop, wrong_test_command
from support.upkeep import ago

RULE = "Don't run `pytest`; it's \"./check\" here."


@pytest.fixture
def slash(world):
    def run(line):
        name, _, rest = line.partition(" ")
        fields = {"command_name": f"hardwon:{name}", "command_args": rest}
        text = re.sub(r"\x1b\[[\d;]*m", "", world.hook("UserPromptExpansion", **fields)["reason"])
        assert not re.search(r"(?<![\w/.-])hardwon (?!\d)", text), text
        return " ".join(text.split())

    return run


@pytest.fixture
def project(world):
    for number in (1, 2):
        wrong_test_command(world.project, f"session-{number}", at=ago(number))
    world.model.script = roles()
    return world.project


def learn(world):
    world.configure(learn=True)
    return run_round(Runner(world.home, world.project.name), world.project).proposal


def test_a_remembered_rule_reaches_the_running_session_with_no_consent(world, slash):
    resume = f"--resume={world.claude('Hello')['session_id']}"
    assert "Remembered as" in world.claude(f"/hardwon:remember {RULE}", resume)["result"]
    world.claude("Go on", resume)

    assert [request.text.count(RULE) for request in world.model.requests] == [0, 1]
    assert "in force already" in slash(f"remember {RULE}")
    assert "secret" in slash("remember Use ghp_" + "aB3dE6gH9" * 4)
    (name,) = (skill["name"] for skill in world.json("skills"))
    assert "remember" in slash(f"why {name}") and name in slash("audit") and name in slash("export")
    slash("undo")
    assert world.json("skills") == []


def test_a_round_ties_it_to_its_mistake(world, project, slash):
    slash(f"remember {RULE}")
    rule = find_proposal(project.files(), "p1")
    world.model.script = roles(edit={"level": "none", "answered_by": rule.name})

    assert learn(world) is None

    tied = find_proposal(project.files(), "p1")
    assert RULE in asked(world, "proposer")[0].text
    assert (tied.patterns, tied.trial.finished) == ([PAGE["name"]], False)
    assert world.json("mistakes")[0]["rule"] == rule.name


def test_it_gets_a_tripwire_if_it_is_ignored(world, slash):
    slash("remember Never use `yum`.")
    for session in ("s1", "s2"):
        record_session(world.project, session, prompt("Add it"), bash("yum i"), stop(), at=ago(-1))
    assert "has: [yum]" in learn(world).diff


def test_proposals_are_listed_reworded_and_accepted_together(world, slash):
    submit_lesson(world.project, "Old words.", name="one")
    submit_lesson(world.project, "Old habit.", level="generalist")
    submit_lesson(world.project, "Use sudo.", name="risky", flags=["is risky"])
    assert slash("review").startswith("3 wait. `/hardwon:review ID` shows one. p1 new skill one")

    assert '+It\'s -- "new".' in slash('edit p1 It\'s -- "new".')
    assert "+- New habit." in slash("edit 2 New habit.")
    assert "no proposal 'p9'" in slash("accept p1 p9") and len(world.json("review")) == 3
    assert "p3 still waits" in slash("accept all")

    refresh_index(world.project)
    told = world.hook("SessionStart", source="startup")["hookSpecificOutput"]["additionalContext"]
    assert 'It\'s -- "new".' in told and "- New habit." in told and "Old" not in told


@pytest.mark.parametrize(("reason", "again"), [("too wordy", True), ("we dropped it", False)])
def test_a_rejection_that_asks_for_other_words_gets_them(world, project, slash, reason, again):
    learn(world)
    slash(f"reject {reason}")
    world.model.script = roles(edit=SKILL | {"text": SKILL["text"].replace(" yourself", "")})
    assert bool(learn(world)) == again


def test_forget_takes_a_second_command(project, slash):
    assert "Fix the rounding bug" in slash("forget")
    assert "To go ahead: /hardwon:forget session-1 --yes" in slash("forget session-1 --yes")
    assert "Nothing was erased" in slash("forget session-2 --yes")
    assert len(sessions(project)) == 2
    assert slash("forget session-2 --yes").endswith("Erased.")
    assert sessions(project) == ["session-1"]


def test_every_hint_names_a_slash_command(world, slash):
    (world.repo / "CLAUDE.md").write_text("Be brief.")
    assert "/hardwon:remember" in slash("help") and "/hardwon:edit p3" in slash("help edit")
    assert "/hardwon:tasks add" in slash("tasks")
    assert "/hardwon:config learn true" in slash("try CLAUDE.md")
    assert "/hardwon:config learn true" in slash("doctor")
    assert "Missing argument" in slash("edit")


def test_one_learn_works_off_the_backlog_and_says_only_what_is_new(world, project):
    missing = fails("gh pr diff --stat", "unknown flag: --stat")
    for session in ("a", "b"):
        record_session(project, session, prompt("Look"), missing, bash("gh pr diff", "x"))
    gh = SKILL | {"name": "plain-diff", "text": "Run `gh pr diff` with no --stat."}
    edits, others = (
        {True: gh, False: SKILL},
        roles(edit=lambda r: edits["unknown flag" in r.text]),
    )
    pages = [PAGE, PAGE | {"cases": [2], "name": "second", "title": "It passes a wrong flag."}]
    world.model.script = lambda r: answer(pages=pages) if r.role == "maintainer" else others(r)
    world.configure(learn=True)

    first, second = (world.hardwon("learn").stdout for _ in range(2))

    assert "new skill plain-diff" in first and "new skill run-the-checks" in first
    assert "Nothing new" in second and "p1" not in second
