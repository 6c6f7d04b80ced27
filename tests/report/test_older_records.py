"""Records that were made from a trace before masking knew a form are masked as they are read."""

import pytest

from hardwon.mistakes.reader_answers import Batch, Lesson, ReaderAnswers
from hardwon.proposals.proposal import read_proposal
from hardwon.sandbox.workspace import Start
from hardwon.tasks.task import Task, read_tasks, task_path

pytestmark = pytest.mark.no_model

SECRET = "marma" + "lade"
SAID = f"Run redis-cli -a {SECRET} ping"


def test_a_task_from_a_session_is_masked_and_the_users_own_is_not(world):
    files = world.project.files()
    for name, session in (("derived", "s1"), ("own", "")):
        task = Task(name=name, session=session, prompt=SAID, answer="PONG", start=Start(tree="a"))
        files.write(task_path(name), task.model_dump_json())

    assert {t.name: SECRET in t.prompt for t in read_tasks(files)} == {
        "derived": False,
        "own": True,
    }


def test_the_readers_answers_are_masked(world):
    world.project.create()
    lesson = Lesson(id="a", rule=SAID, kind="request", scope="project", quotes={"s1/p1": SAID})
    ReaderAnswers(world.project).add(Batch(at=0, model="m", read=["s1/p1"], lessons=[lesson]))

    assert SECRET not in repr(ReaderAnswers(world.project).lessons)


def test_a_proposals_evidence_and_the_wiki_command_are_masked(learned):
    for path, old in (("proposals/p1.json", "STEP-WITHOUT"), ("wiki/logs.md", "Wrote")):
        file = learned.project.path / path
        file.write_text(file.read_text().replace(old, SAID))

    proposal = read_proposal(learned.project.files(), "proposals/p1.json")
    for shown in (repr(proposal), learned.hardwon("wiki", "logs").stdout):
        assert "redis-cli" in shown and SECRET not in shown
