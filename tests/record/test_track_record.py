import shutil

import pytest

from hardwon.loop.next_failure import rule_record
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.retiring import retire
from hardwon.record import counting
from hardwon.record.counting import field_records
from hardwon.traces.detectors import Detector
from support.traces import (
    bash,
    edit,
    event,
    handover,
    prompt,
    record_session,
    stop,
    write,
    wrong_test_command,
)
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


def test_an_imported_session_counts_as_one_that_the_rule_did_not_reach_and_saves_nothing(project):
    start = event("session", id="start", imported=True)
    for session, days in {"earlier": 6, "later": 2}.items():
        record_session(project, session, start, prompt("Test"), WRONG, RIGHT, at=ago(days))

    found = record(project)

    assert (found.recurrences_before, found.chances_before) == (3, 4)
    assert (found.recurrences_after, found.chances_after) == (4, 5)
    assert (found.undelivered, found.sessions_since) == (3, 6)
    assert len(found.course.partition("|")[2]) == 4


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
    read, real = [], counting.read_trace
    monkeypatch.setattr(counting, "read_trace", lambda p, s: read.append(s) or real(p, s))

    cached = record(project)

    assert (read, cached.chances_after) == (["obeyed"], 5)
    shutil.rmtree(project.cache)
    assert record(project) == cached


def test_a_record_ends_at_the_retirement(project):
    before = record(project)
    retire(project, "a-rule")
    other_work(project, 2, WRONG, RIGHT, days=-1)

    assert record(project) == before


def test_a_count_is_the_same_everywhere_and_each_time_can_be_opened(world):
    project, said = world.project, "No, don't use default exports. Use named exports."
    for number in range(5):
        file = world.repo / f"a{number}.ts"
        steps = [prompt("Add it"), write(file, "export default 1"), stop()]
        steps += [prompt("Go on"), bash("grep -r 'export default' ."), stop()]
        steps += [prompt(said), edit(file, "export default 1", "export const a = 1")] * (number < 2)
        record_session(project, f"s{number}", *steps, at=ago(9 - number))
    accepted(project, days=1, detectors=[Detector(input_has=["export default"])])

    why = world.json("why", "a-rule")

    assert why["records"][0]["recurrences_before"] == why["occurrences"] == 5
    assert [one["session"] for one in why["each_time"]] == [f"s{n}" for n in range(5)]
    world.hardwon("report", "--output", world.folder / "report.html")
    page = (world.folder / "report.html").read_text().partition('id="skill/a-rule"')[2]
    page = page.partition("</section>")[0]
    assert "made at <b>5</b>" in page and "Made 5 times" in page
    assert all(f"session s{number}</time>" in page for number in range(5))


def test_a_turn_is_one_chance_however_many_lines_the_generalist_has(world):
    wrong_test_command(world.project, "s1", at=ago(9))
    for word in ("alpha", "beta", "gamma"):
        cited = {"mistakes": [word], "detectors": [Detector(program=word)]}
        accepted(world.project, f"Never run {word}.", days=5, level="generalist", **cited)
    other_work(world.project, 4)
    assert field_records(world.project, world.project.files())["generalist"].chances_after == 4


def test_a_rule_that_code_cannot_observe_gets_no_rate(world):
    said = prompt("No, that's too wordy. Keep your answers short.")
    record_session(world.project, "s1", prompt("Why?"), bash("ls"), stop(), said, at=ago(9))
    accepted(world.project, days=5, detectors=[])
    other_work(world.project, 6)
    found = record(world.project)
    assert (found.chances_after, found.recurrences_before) == (0, 1)
    assert "no model has judged that yet. You raised it 1 time before" in found.describe()
