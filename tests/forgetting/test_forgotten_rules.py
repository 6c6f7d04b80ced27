"""What `forget` does to the names of pages, and to rules that are no longer in force."""

import shutil

import pytest

from hardwon.ageing.housekeeping import keep_house
from hardwon.loop.gating import gate_proposals
from hardwon.memory.skills import read_purpose
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import read_proposals, save
from hardwon.store.git import git
from hardwon.wiki.pages import Pattern, log, read_patterns, write_pattern
from support.dry import runner_for
from support.gate import agent
from support.proposals import submit_lesson
from support.roles import SKILL, roles
from support.search import found_in
from support.traces import wrong_test_command
from support.upkeep import accepted, ago

WORD = "quokka"
RULE, NAME = f"Deploy {WORD} by hand.", f"deploy-{WORD}-by-hand"
BOTH = ["kept/p1", "private/p1"]


@pytest.fixture
def project(world):
    for session in ("kept", "private"):
        wrong_test_command(world.project, session)
    return world.project


@pytest.fixture
def other(world):
    world.git("init", "--quiet", folder := world.folder / "other")
    world.hardwon("remember", "Their own rule.", cwd=folder)
    return folder.resolve()


def told(world, folder):
    given = str(world.hook("SessionStart", "new", cwd=str(folder), source="compact"))
    world.settle()
    return given


def made_personal(world, project):
    submit_lesson(project, RULE, name=NAME, episodes=BOTH)
    world.hardwon("accept", "--personal")


def commits(world, folder):
    return int(git(world.home.project(folder).path, "rev-list", "--count", "HEAD"))


@pytest.mark.parametrize("archived", [False, True])
def test_a_page_that_stays_is_named_after_what_is_left_and_links_follow(world, project, archived):
    ids, name = [read_survey(project).mistakes[0].id], f"{WORD}-tests"
    with project.change("Add pages") as files:
        for each, episodes in ((name, BOTH), (f"more-{WORD}", BOTH[1:])):
            page = Pattern(name=each, text=f"# {WORD}", episodes=episodes, mistakes=ids)
            write_pattern(files, page)
        write_pattern(files, Pattern(name="own", text=f"# Own\n\nSee [{name}]({name}.md)."))
    keep_house(project)
    with project.change("Archive") as files:
        (page,) = (page for page in read_patterns(files) if page.merged)
        write_pattern(files, page.model_copy(update={"archived": archived}))
        log(files, f"No edit for {name}.")
    accepted(project, patterns=[name], episodes=BOTH)
    world.hardwon("skills", "retire", "a-rule")
    world.hardwon("skills", "restore", "a-rule")

    world.hardwon("forget", "private", "--yes")

    assert found_in(world.home.path, WORD) == []
    files = project.files()
    (page,) = (page for page in read_patterns(files) if page.episodes)
    assert "pytest" in page.name and "pytest" in page.title and page.mistakes == ids
    assert read_purpose(files, "a-rule").patterns == [page.name]
    assert [proposal.patterns for proposal in read_proposals(files)] == [[page.name]] * 2
    assert f"({page.name}.md)" in world.json("wiki", "own")["text"]


@pytest.mark.parametrize("what", ["private", "--all"])
@pytest.mark.parametrize("ending", ["undo", "retired there", "frozen", "gone", "reworded"])
def test_a_rule_that_was_personal_leaves_the_other_projects(world, project, other, what, ending):
    made_personal(world, project)
    assert RULE in told(world, other)
    if ending == "frozen":
        world.hardwon("freeze", cwd=other)
    if ending == "gone":
        shutil.rmtree(other)
    if ending == "retired there":
        world.hardwon("skills", "retire", NAME, cwd=other)
    elif ending == "reworded":
        world.hardwon("edit", NAME, "Ship nothing unasked.")
    else:
        world.hardwon("undo")

    said = world.hardwon("forget", what, "--yes").stdout

    assert found_in(world.home.path.parent, WORD) == []
    assert str(other) in said
    if ending != "gone":
        given = told(world, other)
        assert "Their own rule." in given and ("Ship nothing" in given) == (ending == "reworded")


@pytest.mark.parametrize("what", ["private", "--all"])
def test_a_rule_that_is_this_projects_alone_again_leaves_the_others(world, project, other, what):
    world.hardwon("config", "personal_dir", world.home.path.parent / "dotfiles")
    made_personal(world, project)
    world.hardwon("scope", NAME, "project")

    world.hardwon("forget", what, "--yes")

    left = found_in(world.home.path.parent, WORD)
    assert [path for path in left if project.name not in path] == []
    assert (RULE in told(world, world.repo)) == (what == "private")


def test_a_wording_that_only_another_projects_history_has_goes_too(world, project, other):
    submit_lesson(project, RULE, episodes=BOTH)
    world.hardwon("accept", "--personal")
    world.hardwon("edit", "a-rule", "Ship nothing unasked.")
    assert [path.split("/")[-1] for path in found_in(world.home.project(other).path, WORD)] == [
        ".git"
    ]
    world.hardwon("forget", "private", "--yes")
    assert found_in(world.home.path, WORD) == []


@pytest.mark.parametrize("what", ["private", "--all"])
def test_what_is_in_force_or_another_projects_own_is_left_alone(world, project, other, what):
    made_personal(world, project)
    world.hardwon("remember", "--personal", "Be brief.", cwd=other)
    world.hardwon("undo", cwd=other)
    before = commits(world, other)

    assert str(other) not in world.hardwon("forget", what, "--yes").stdout

    assert commits(world, other) == before
    assert RULE in told(world, other) and RULE in told(world, world.repo)


def test_a_reworded_rule_loses_its_old_words_and_keeps_its_lesson(world, project):
    accepted(project, RULE, name=NAME, episodes=BOTH)
    world.hardwon("edit", NAME, "Ship nothing unasked.")

    world.hardwon("forget", "private", "--yes")

    assert found_in(world.home.path, WORD) == []
    assert "Ship nothing unasked." in told(world, world.repo)
    assert "ship-nothing-unasked" in world.hardwon("mistakes", "--all").stdout


def test_a_habit_that_was_undone_leaves_its_neighbours_records(world, project):
    first = accepted(project, RULE, level="generalist", episodes=BOTH)
    second = accepted(project, "Be brief.", level="generalist", episodes=BOTH[:1])
    world.hardwon("undo", first.id)

    world.hardwon("forget", "private", "--yes")

    assert found_in(world.home.path, WORD) == [] and "Be brief." in told(world, world.repo)
    assert [proposal.summary for proposal in read_proposals(project.files())] == [second.summary]
    world.hardwon("undo")
    assert "Be brief." not in told(world, world.repo)


def test_the_rule_that_an_erased_one_had_replaced_can_be_restored(world, project):
    accepted(project, "Be brief.", name="brief", episodes=BOTH[:1])
    world.hardwon("remember", "--replace", "brief", RULE)
    with project.change("Tie it to a mistake") as files:
        save(files, read_proposals(files)[-1].model_copy(update={"episodes": BOTH}))
    world.hardwon("skills", "retire", NAME)

    assert f"no longer in force: {NAME}" in world.hardwon("forget", "private", "--yes").stdout

    assert found_in(world.home.path, WORD) == []
    world.hardwon("skills", "restore", "brief")
    assert "Be brief." in told(world, world.repo)


def test_a_trial_in_another_project_leaves_nothing_there(world, other):
    theirs, rule = world.home.project(other), SKILL | {"name": WORD, "text": f"{WORD}: `./check`"}
    for number in range(2):
        wrong_test_command(world.project, f"here{number}", at=ago(3 + number))
        wrong_test_command(theirs, f"there{number}", at=ago(3 + number))
    world.configure(learn=True, daily_usd=50)
    cure = agent(lambda told: "./check" if WORD in told else "pytest -q")
    world.model.script = roles(edit=rule, agent=cure)
    world.hardwon("learn")
    (proposal,) = gate_proposals(runner_for(world), world.project, whole=True)
    assert any(pair.session.startswith("there") for pair in proposal.trial.pairs)

    world.hardwon("forget", "here0", "here1", "--yes")

    assert found_in(world.home.path.parent, WORD) == []


@pytest.mark.parametrize("ending", [("undo",), ("scope", NAME, "project")], ids=["undo", "scope"])
def test_forget_all_erases_a_typed_rule_that_was_personal(world, other, ending):
    world.hardwon("remember", "--personal", RULE)
    assert RULE in told(world, other)
    world.hardwon("report", cwd=other)
    world.hardwon(*ending)

    world.hardwon("forget", "--all", "--yes")

    assert found_in(world.home.path.parent, WORD) == []
