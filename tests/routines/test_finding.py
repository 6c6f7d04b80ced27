"""Routines are found with no model, and better with the reader, whose replies are scripted."""

import pytest

from hardwon.mistakes.reader_answers import Batch, ReaderAnswers
from hardwon.mistakes.survey import read_survey
from support.roles import asked
from support.routines import day, publishing, shipped
from support.traces import bash, edit, prompt, record_session, rejected, stop, tool

TIDY = [bash("git switch main && git pull"), bash("git branch -d fix"), stop()]
PASTED = "Read the deployment runbook. Compare staging against production and list each difference."


def sessions(world, *each, **options):
    for number, steps in enumerate(each):
        task = [prompt(f"Mend part {number}"), edit(world.repo / "app.py"), stop()]
        record_session(world.project, f"s{number}", *task, *steps, at=day(number), **options)
    return read_survey(world.project).routines()


def test_it_has_a_heading_of_its_own_and_is_nobodys_mistake(world):
    for number in range(3):
        shipped(world.project, number)

    [entry] = world.json("mistakes")
    shown = world.hardwon("mistakes").stdout

    assert (entry["kind"], entry["routine"], entry["sessions"]) == ("request", True, 3)
    assert entry["fix"] == "git commit, git push, gh pr create"
    assert shown.startswith("No mistakes found") and "1 routine: steps that you start" in shown
    assert not read_survey(world.project).mistakes
    world.hardwon("report", "--output", page := world.folder / "report.html")
    assert "<h2>Routines</h2>" in page.read_text() and "3 times in 3 sessions" in page.read_text()


@pytest.mark.parametrize("word", ["merged", "已合併"])
def test_one_word_in_any_language(world, word):
    [routine] = sessions(world, *[[prompt(word), *TIDY]] * 3)
    assert routine.quotes == [word]


def test_steps_over_several_prompts_are_one_routine(world):
    commit, push, create = publishing()
    steps = [prompt("commit it"), commit, prompt("push"), push, prompt("open a PR"), create]
    [routine] = sessions(world, steps, steps, steps)
    assert {*routine.quotes} == {"commit it", "push", "open a PR"}


def test_a_long_prompt_that_is_pasted_again(world):
    [routine] = sessions(world, *[[prompt(f"{PASTED} Ticket {n}"), stop()] for n in range(3)])
    assert PASTED in routine.quotes[0]


def test_a_prompt_that_a_script_sends_is_none(world):
    assert not sessions(world, *[[prompt(PASTED), stop()]] * 3, headless=True)


def test_what_the_host_says_in_the_users_name_is_none(world):
    words = "The user wants to clarify these questions.\nTake their response into account and then "
    question = rejected(tool("AskUserQuestion", {}), f"{words}reformulate the questions if needed.")
    summary = prompt(f"Context: This summary will be shown in a list to help users. {PASTED}")
    assert not sessions(world, *[[question, summary]] * 3)
    assert len(read_survey(world.project).messages) == 3


def test_a_step_that_the_agent_left_out_stays_a_mistake(world):
    asks = [prompt("update the changelog and commit"), edit(world.repo / "CHANGELOG.md")]
    assert not sessions(world, *[[*asks, bash("git commit -am Log"), stop()]] * 3)
    assert [entry["routine"] for entry in world.json("mistakes")] == [False]


def test_a_commit_at_the_end_of_a_task_is_none(world):
    steps = [prompt("Rename the module"), edit(world.repo / "a.py"), *publishing()]
    assert not sessions(world, steps, steps, steps)


def test_the_reader_names_it_and_finds_what_wording_cannot(world, project, replies):
    replies["writer"] = {"write": "none"}
    shipped(project, 3, prompt("get a PR going"), edit(world.repo / "a.py"), *publishing())

    world.hardwon("learn")
    shipped(project, 4, prompt("open a PR again"), *publishing())

    [entry] = world.json("mistakes")  # The last time is not read yet.
    assert (entry["signature"], entry["routine"], entry["sessions"]) == ("Open a PR.", True, 5)
    assert not asked(world, "maintainer")


def test_prompts_that_an_earlier_reader_read_still_count(world, project):
    read = [message.ref for message in read_survey(project).messages]
    ReaderAnswers(project).add(Batch(at=1, model="m", read=read, lessons=[]))
    assert len(read_survey(project).routines()) == 1

    ReaderAnswers(project).add(Batch(at=2, model="m", read=read, lessons=[], routines=[]))
    assert not read_survey(project).routines()
