"""A training finds the runs that it has paid for by the name of its folder."""

from dataclasses import fields, replace

import pytest

from hardwon.store.settings import ReplaySettings, RoleSettings, Settings
from hardwon.training.checkpoints import open_training_store
from hardwon.training.plan import Plan
from hardwon.training.suite import read_suite
from hardwon.training.suite_tasks import make_tasks
from support.suites import task, write_suite

pytestmark = pytest.mark.no_model

LOCAL = Settings(
    proposer=RoleSettings("tiny", "http://localhost:1", free=True, small=True),
    replay=ReplaySettings(tools=["Bash"]),
)


# The code of commit ec222d7 gave these names. With any other, its trainings are paid for again.
@pytest.mark.parametrize(
    ("plan", "settings", "released"),
    [
        (Plan(), Settings(), "door-d8fab24cf071"),
        (
            Plan("emma", 3, "paper", False, True, "skills", False, True, "opus"),
            LOCAL,
            "door-e837a9933307",
        ),
    ],
)
def test_a_training_keeps_the_folder_that_the_release_gave_it(world, plan, settings, released):
    checked = task(
        'Zoë\'s "%s"',
        files={"run": "#!/bin/sh\n", "a/b.txt": "é"},
        check="sh judge.sh",
        check_files={"judge.sh": "false"},
        protect=["run"],
        setup="make\n-s",
        max_turns=7,
    )
    suite = read_suite(write_suite(world, train=[checked]))
    tasks = make_tasks(suite, world.folder / "trees", world.repo)
    with open_training_store(world.project, "door", tasks, plan, settings, False) as store:
        assert store.project.path.name == released


def test_every_choice_of_a_plan_is_part_of_its_key():
    for field in fields(Plan):
        assert replace(Plan(), **{field.name: "other"}).key != Plan().key
