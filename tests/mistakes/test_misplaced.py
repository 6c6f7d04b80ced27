"""A file in the wrong place is known by what the agent redid, whatever the user's words."""

import pytest

from hardwon.mistakes.survey import read_survey
from hardwon.model.runner import Runner
from hardwon.proposals.backtest import Breaches, History
from hardwon.proposals.tripwire_writer import Wanted, write_tripwire
from hardwon.store.home import Home
from support.memory import skill
from support.traces import bash, edit, prompt, stop, write

pytestmark = pytest.mark.no_model


def corrected(wrong, said, right):
    return [wrong, stop(), prompt(said), right, stop()]


def test_other_words_and_other_files_are_one_mistake(history, world):
    [group] = history(
        corrected(
            write(world.repo / "plan.md", "Steps"),
            "Pläne gehören nach docs",
            write(world.repo / "docs/plan.md", "Steps"),
        ),
        corrected(bash("echo a > idea.md"), "We keep those in docs.", bash("mv idea.md docs/")),
        corrected(bash("rm -f old.md"), "I want it back, under docs", bash("git mv old.md docs")),
    )
    assert (group.signature, group.sessions) == ("the user wants it in docs/", 3)


def test_the_same_text_in_another_file(history, world):
    def moved(text, said):
        shared, own = (edit(world.repo / name, "#", f"#\n{text}") for name in ("a.ini", "my.ini"))
        return corrected(shared, said, own)

    [group] = history(moved("x=1", "That belongs in my.ini"), moved("y=2", "No, mine go in my.ini"))
    assert (group.example.change, group.sessions) == ("put it in my.ini", 2)


@pytest.mark.parametrize(
    ("task", "said", "next_call"),
    [
        ("Write a plan", "Put it in docs as well", "echo a > docs/plan.md"),
        ("Write a plan", "Log it in NEWS", "echo a > NEWS"),
        ("Write a plan", "Now tidy up", "mv plan.md docs"),
        ("Write a plan", "Start a list in docs", "echo b > docs/list.md"),
        ("Write a plan", "Park it in /tmp/docs", "mv plan.md /tmp/docs"),
        ("Draft a plan, which goes to docs later", "Good, now to docs", "mv plan.md docs"),
    ],
)
def test_further_work_is_no_mistake(history, world, task, said, next_call):
    history([prompt(task), *corrected(bash("echo a > plan.md"), said, bash(next_call))])
    assert read_survey(world.project).mistakes == []


@pytest.mark.parametrize(
    ("done", "said", "then"),
    [
        (edit("users/page.tsx"), "Now the settings page", write("settings/page.tsx", "Other")),
        (write("src/__init__.py"), "Now add tests", write("tests/__init__.py")),
        (edit("client/package.json"), "Add it to the server", edit("server/package.json")),
        (bash("pytest > out.log"), "Run it for api", bash("pytest api > api/out.log")),
        (edit("src/util.py"), "Good. Move it to lib", bash("git mv src/util.py lib/util.py")),
        (edit("a.py", "#", "import os"), "b.py does not start", edit("b.py", "#", "import os")),
    ],
)
def test_like_work_in_another_place_is_no_mistake(history, world, done, said, then):
    history(corrected(done, said, then))
    assert read_survey(world.project).mistakes == []


@pytest.mark.parametrize(
    ("wrong", "right", "tripwire"),
    [
        ("rm db/1.sql", "mv db/1.sql old", ["rm", "db/"]),
        ("echo a > 1.sql", "echo a > old/1.sql", None),
    ],
)
def test_code_gives_it_a_tripwire_that_lets_the_right_way_through(
    history, world, wrong, right, tripwire
):
    [group] = history(*[corrected(bash(wrong), "Those go in old", bash(right))] * 2)
    Home().change_setting("proposer.small", True)  # So that no model is asked.
    wanted = Wanted(skill("keep"), Breaches(group.occurrences), group.occurrences)
    wire = write_tripwire(Runner(Home(), world.project.name), History(world.project), wanted)
    assert (wire and wire.has) == tripwire
