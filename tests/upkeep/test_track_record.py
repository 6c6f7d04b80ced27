import shutil

import pytest

from hardwon.loop.next_failure import rule_record
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.retiring import retire
from hardwon.upkeep import track_record
from hardwon.upkeep.track_record import field_records
from support.traces import bash, handover, prompt, record_session, wrong_test_command
from support.upkeep import accepted, ago, other_work

WRONG = bash("pytest -q", "Exit code 1\nDo not run pytest directly: run ./check instead", True)
RIGHT = bash("./check", "3 passed")


@pytest.fixture
def project(world):
    project = world.project
    wrong_test_command(project, "b1", at=ago(9))
    wrong_test_command(project, "b2", at=ago(8))
    record_session(project, "b3", prompt("Test"), RIGHT, at=ago(7))
    accepted(project, days=5)
    since = {
        "obeyed": [handover("a-rule"), prompt("Test"), RIGHT],
        "ignored": [handover("a-rule"), prompt("Test"), WRONG, RIGHT],
        "absent": [prompt("Test"), WRONG, RIGHT],
        "too-late": [prompt("Test"), WRONG, handover("a-rule", via="failure"), RIGHT],
        "no-chance": [handover("a-rule"), prompt("Read"), bash("ls")],
    }
    for session, steps in since.items():
        record_session(project, session, *steps, at=ago(3))
    return project


def record(project):
    return field_records(project, project.files())["a-rule"]


def test_recurrences_are_counted_per_chance_and_by_whether_the_rule_had_arrived(project):
    found = record(project)

    assert (found.recurrences_before, found.chances_before) == (2, 3)
    assert (found.recurrences_after, found.chances_after) == (3, 4)
    assert (found.ignored, found.undelivered) == (1, 2)
    assert (found.handed_over, found.sessions_since) == (4, 5)
    assert "at 2 of 3 chances; since, at 3 of 4 chances" in found.describe()
    assert found.describe().endswith("observation, not proof.")


def test_the_maintainer_is_told_which_it_was_with_the_counts(project):
    def told(session):
        mistakes = [m for m in read_survey(project).mistakes if m.session == session]
        return rule_record(project, project.files(), mistakes)

    assert "had the rule `a-rule`, and ignored it" in told("ignored")
    assert "never reached the agent" in told("too-late")
    assert "at 3 of 4 chances" in told("absent")
    assert told("b1") == ""
    retire(project, "a-rule")
    assert told("absent") == "The rule of p1 (`a-rule`) is no longer in force."


def test_only_changed_sessions_are_read_again_and_the_cache_changes_no_count(project, monkeypatch):
    record(project)
    record_session(project, "obeyed", prompt("Again"), RIGHT)
    read, real = [], track_record.read_trace
    monkeypatch.setattr(track_record, "read_trace", lambda p, s: read.append(s) or real(p, s))

    cached = record(project)

    assert (read, cached.chances_after) == (["obeyed"], 5)
    shutil.rmtree(project.cache)
    assert record(project) == cached


def test_a_record_ends_at_the_retirement(project):
    before = record(project)
    retire(project, "a-rule")
    other_work(project, 2, WRONG, RIGHT, days=-1)

    assert record(project) == before
