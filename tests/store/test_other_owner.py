"""A checkout that belongs to another user, as in a container."""

import os
import time

import pytest

from hardwon.cli.commands.doctor import examine
from hardwon.errors import HardwonError
from hardwon.store.git import git
from hardwon.traces.trace import read_trace
from support.gate import commit_at
from support.replays import put
from support.traces import wrong_test_command
from support.upkeep import accepted, ago, proposed

pytestmark = [
    pytest.mark.no_model,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away"),
]


def give_away(world):
    assert not world.run("chown", "-R", "12345", world.repo).returncode


@pytest.fixture(params=["home", "system", "variables"])
def trust(world, request):
    """Each place in which git lets the user name a safe directory."""

    def name_it():
        variables = {}
        if request.param == "system":
            variables = {"GIT_CONFIG_SYSTEM": str(world.folder / "gitconfig")}
        elif request.param == "variables":
            variables = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.directory"}
            variables["GIT_CONFIG_VALUE_0"] = str(world.repo)
        world.env |= variables
        os.environ.update(variables)
        if request.param != "variables":
            scope = "--system" if variables else "--global"
            world.git("config", scope, "safe.directory", world.repo)
        if world.run("git", "status").returncode:
            pytest.skip("this git takes no safe directory from there")

    return name_it


def test_the_history_of_a_trusted_checkout_is_read(world, trust):
    put(world.repo, {"check": "#!/bin/sh\n"})
    commit_at(world, ago(200))
    wrong_test_command(world.project, "first", at=ago(100))
    accepted(world.project, days=70)
    (world.repo / "check").unlink()
    commit_at(world, ago(30))
    give_away(world)
    trust()

    assert proposed(world.project) == [("retire", "a-rule")]


def test_its_snapshot_names_its_commit_and_has_what_it_tracks(world, trust):
    put(world.repo, {".gitignore": "*.gen\n", "src/a.gen": "Tracked all the same.\n"})
    world.git("add", "--force", "src/a.gen")
    commit_at(world, time.time())
    give_away(world)
    trust()

    world.hook("UserPromptSubmit", prompt="Work", prompt_id="p1")
    world.settle()

    (taken,) = (e for e in read_trace(world.project, "s1").events if e.type == "snapshot")
    assert taken.head == world.git("rev-parse", "HEAD").strip()
    assert git(world.project.snapshots, "cat-file", "blob", f"{taken.tree}:src/a.gen")
    assert git(world.repo / "src", "ls-files") == b"a.gen\n"


def test_a_checkout_that_the_user_does_not_trust_stays_closed_and_doctor_says_why(world):
    give_away(world)

    with pytest.raises(HardwonError):
        git(world.repo, "log")
    finding = examine("git", world.repo)
    assert finding.state == "fault" and "safe.directory" in finding.detail
