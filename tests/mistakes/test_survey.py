import sys

import pytest

from hardwon.mistakes.survey import read_survey
from hardwon.traces.episodes import find_episode
from hardwon.traces.excerpts import excerpt
from hardwon.traces.raw_files import trace_files
from hardwon.traces.totals import totals
from support.traces import bash, edit, prompt, record_session, stop, wrong_test_command
from support.world import PLUGIN

pytestmark = pytest.mark.no_model


def test_a_mistake_made_in_two_sessions_recurs(world):
    for session in ("s1", "s2"):
        wrong_test_command(world.project, session)
    read_survey(world.project)
    found = read_survey(world.project)
    [group] = found.groups()
    assert (group.recurs, group.example.fix) == (True, "./check")
    assert totals(world.project) == {"sessions": 2, "prompts": 2, "tool_calls": 6, "tool_errors": 2}
    assert [success.checks for success in found.successes] == [["./check"], ["./check"]]
    episode = find_episode(world.project, group.example.episode)
    assert group.example.detector.fires(episode)
    assert ">> $ pytest -q -> FAILED" in excerpt(episode, group.example.call)


def test_the_cache_follows_the_traces_and_survives_damage(world):
    project = world.project
    for session in ("s1", "s2"):
        wrong_test_command(project, session)
    expected = read_survey(project).mistakes
    for file in (project.cache / "traces").iterdir():
        file.write_bytes(file.read_bytes().replace(b"pytest", b"forged").replace(b"[1,", b"[9,"))
    assert (read_survey(project).mistakes, totals(project)["sessions"]) == (expected, 2)
    record_session(project, "s1", prompt("More"))
    trace_files(project, "s2")[0].unlink()
    found = read_survey(project)
    assert [summary.episodes for summary in found.sessions.values()] == [["s1/p1", "s1/p2"]]
    assert not found.groups()[0].recurs


def test_totals_load_no_pydantic(world):
    wrong_test_command(world.project, "s1")
    code = (
        "import pathlib, sys\n"
        "from hardwon.store.project import Project\n"
        "from hardwon.traces.totals import totals\n"
        "counts = totals(Project(pathlib.Path(sys.argv[1]), None))\n"
        "print(counts['prompts'], 'pydantic' in sys.modules)"
    )
    done = world.run(sys.executable, "-c", code, world.project.path, cwd=PLUGIN / "scripts")
    assert done.stdout == "1 False\n"


def test_an_episode_went_well_only_if_it_ends_green_and_undisputed(world):
    green, red = bash("npm test", "3 passed"), bash("npm test | tail", "1 failed")
    endings = [
        [red, edit("a"), green],
        [edit("a"), green, edit("a")],
        [edit("a"), green, red],
        [edit("a"), green, stop("Fixed."), prompt("It still fails")],
    ]
    for number, steps in enumerate(endings):
        record_session(world.project, f"s{number}", prompt("Work"), *steps)
    [success] = read_survey(world.project).successes
    assert (success.ref, success.checks, success.was_red) == ("s0/p1", ["npm test"], True)
