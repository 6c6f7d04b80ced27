import os
import re

import pytest

from hardwon import forgetting
from hardwon.ageing.housekeeping import TASKS_A_MISTAKE, keep_house
from hardwon.disk import worker_locks
from hardwon.memory.skills import read_purpose
from hardwon.mistakes.survey import read_survey
from hardwon.proposals import guards
from hardwon.proposals.proposal import read_proposals
from hardwon.snapshots import snapshots
from hardwon.store.trees import snapshot_refs
from hardwon.tasks.task import Task, read_tasks, write_task
from hardwon.wiki.pages import Pattern, read_patterns, write_pattern
from support.proposals import lesson
from support.replays import put, start_here
from support.traces import wrong_test_command
from support.upkeep import accepted, ago, other_work


@pytest.fixture
def project(world):
    wrong_test_command(world.project, "s1", at=ago(120))
    return world.project


def add_page(project, name, text, **fields):
    known = {"mistakes": [read_survey(project).mistakes[0].id], "episodes": ["s1/p1"]}
    with project.change("Write") as files:
        write_pattern(files, Pattern(name=name, text=text, **known | {"updated": ago(1)} | fields))


def broken_links(project):
    pages = [*project.path.glob("wiki/**/*.md"), *project.path.glob("skills/*/PURPOSE.md")]
    links = [(p, link) for p in pages for link in re.findall(r"\]\((\S+\.md)\)", p.read_text())]
    assert links
    return [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_a_cold_page_is_archived_and_comes_back_with_its_mistake(world, project):
    add_page(project, "a-pattern", "# Cold\n\nSee [that](warm.md).", updated=ago(110))
    add_page(project, "warm", "# Warm", mistakes=["other"])
    accepted(project)
    other_work(project, 29)
    keep_house(project)
    assert not any(page.archived for page in read_patterns(project.files()))

    other_work(project, 30)
    keep_house(project)
    assert [p.name for p in read_patterns(project.files()) if p.archived] == ["a-pattern"]
    assert broken_links(project) == []
    assert "# Cold" in world.json("wiki", "a-pattern")["text"]

    wrong_test_command(project, "s2")
    keep_house(project)
    assert [page.archived for page in read_patterns(project.files())] == [False, False]
    assert broken_links(project) == []


def test_merging_keeps_every_word_and_link_until_a_session_is_forgotten(world, project):
    wrong_test_command(project, "s2")
    add_page(project, "main", "# Uses pytest", episodes=["s1/p1", "s1/p2"], considered=2)
    add_page(project, "a-pattern", "# Skips the wrapper\n\nOWN-WORDS", episodes=["s2/p1"])
    accepted(project, episodes=["s1/p1"])

    keep_house(project)

    files = project.files()
    (page,) = read_patterns(files)
    assert (page.name, len(page.episodes), page.considered) == ("main", 3, 2)
    assert read_proposals(files)[0].patterns == read_purpose(files, "a-rule").patterns == ["main"]
    assert broken_links(project) == []
    assert re.search("Uses pytest.*OWN-WORDS", world.json("wiki", "a-pattern")["text"], re.S)
    assert world.json("status")["patterns"] == 1

    forgetting.forget(project, forgetting.plan(project, ["s2"]))
    assert not any("OWN-WORDS" in path.read_text() for path in project.path.glob("wiki/**/*.md"))


def test_forgetting_reaches_a_page_that_was_merged_and_then_archived(project):
    for name in ("one", "two"):
        add_page(project, name, f"# Page {name}\n\nQUOTED", updated=ago(110))
    other_work(project)
    keep_house(project)
    assert [(p.archived, p.merged) for p in read_patterns(project.files())] == [(True, ["two"])]

    forgetting.forget(project, forgetting.plan(project, ["s1"]))
    assert not any("QUOTED" in path.read_text() for path in project.path.rglob("*.md"))


def test_pages_that_differ_only_in_their_command_stay_apart(project):
    text = "# The agent skips a wrapper\n\nSettings are loaded only by that script, so run `{}`."
    for name in ("seed", "migrate"):
        add_page(project, name, text.format(name), mistakes=[name])
    keep_house(project)
    assert len(read_patterns(project.files())) == 2


def test_pages_that_say_the_same_are_merged_whatever_their_mistakes(project):
    text = (
        "# The agent skips the wrapper\n\nSettings are loaded only by that script: run `./check`."
    )
    for name in ("one", "two"):
        add_page(project, name, text, title="The agent skips the wrapper", mistakes=[name])
    keep_house(project)
    assert [page.mistakes for page in read_patterns(project.files())] == [["one", "two"]]


def test_old_snapshots_and_tasks_expire_but_not_those_in_use(world, project):
    wrong_test_command(project, "s2")
    mistakes = accepted(project).mistakes
    start = start_here(world)
    for session in ("s1", "s2"):
        snapshots.keep(project.snapshots, f"refs/sessions/{session}/p1-before", start.tree)
    tasks = {f"watched{n}": {"session": "s1", "mistakes": mistakes} for n in range(8)}
    tasks |= {"own": {}, "old": {"session": "s1"}, "new": {"session": "s2", "at": ago(1)}}
    with project.change("Tasks") as files:
        for name, fields in tasks.items():
            task = Task(
                name=name, prompt="Go", answer="1", start=start, **{"at": ago(200)} | fields
            )
            write_task(project, files, task)

    keep_house(project)

    left = {task.name for task in read_tasks(project.files())}
    assert left == {"own", "new", *(f"watched{n}" for n in range(8)[-TASKS_A_MISTAKE:])}
    assert {ref.split("/")[2] for ref in snapshot_refs(project, "refs/")} == left | {"s2"}


def test_the_worker_keeps_house_without_consent_once_a_day_and_not_when_paused(world, project):
    def is_compressed_by_the_worker(session):
        wrong_test_command(project, session, at=ago(120))
        os.utime(project.raw / f"{session}.jsonl", (ago(120), ago(120)))
        worker_locks.mark_due(str(project.path))
        world.hardwon("worker")
        return (project.raw / f"{session}.jsonl.gz").exists()

    project.pause()
    assert not is_compressed_by_the_worker("a")
    project.resume()
    assert is_compressed_by_the_worker("b")
    assert not is_compressed_by_the_worker("c")
    assert world.model.requests == []


def test_a_removed_rule_is_recorded_once_and_not_proposed(world, project):
    removed, moved = "Sort the imports by their length.", "Keep functions short and pure."
    before = f"- {removed}\n- {moved}\n- Write commit subjects in the imperative mood.\n"
    after = {"CLAUDE.md": "- Write all commit subjects in the imperative.\n", "AGENTS.md": moved}
    for _ in range(2):
        for texts in ({"CLAUDE.md": before}, after):
            put(world.repo, texts)
            keep_house(project)

    files = project.files()
    impact = files.read("wiki/skill-impact.md")
    assert re.findall("Tried and removed: (.*)", impact) == ["1 rule of CLAUDE.md"]
    assert f"-{removed}" in impact
    assert "removed that rule" in guards.refusal(
        lesson(files, removed), files, guards.GuardInputs()
    )
