"""Every page and command gives the same numbers about a rule."""

import re

import pytest

from hardwon.proposals.retiring import retire
from hardwon.record.judgments import Batch, Judgments, rule_key
from hardwon.traces.detectors import Detector
from support.traces import (
    bash,
    edit,
    event,
    fails,
    handover,
    prompt,
    record_session,
    stop,
    write,
    wrong_test_command,
)
from support.upkeep import accepted, ago

IMPORTED = event("session", id="start", imported=True)


def pages(world):
    world.hardwon("report", "--output", world.folder / "report.html")
    text = (world.folder / "report.html").read_text()
    return dict(re.findall(r'(?s)<section class="page" id="(.*?)"(.*?)</section>', text))


def charted(page):
    """The bars before the day of the rule, and after it."""
    left, mark = r'<rect class="count" x="(.*?)%".*?<title>(\d+),', r'<circle cx="(.*?)%"'
    rule = float(re.findall(mark, page)[0])
    bars = [(float(x) > rule, int(times)) for x, times in re.findall(left, page)]
    return tuple(sum(n for is_after, n in bars if is_after == side) for side in (False, True))


def export_default(world, session, days, *start, objected=False):
    file = world.repo / f"{session}.ts"
    steps = [*start, prompt("Add it"), write(file, "export default 1"), stop()]
    if objected:
        steps += [prompt("Go on"), bash("ls"), stop()]
        steps += [prompt("No, don't use default exports. Use named exports.")]
        steps += [edit(file, "export default 1", "export const a = 1")]
    record_session(world.project, session, *steps, at=ago(days))


@pytest.mark.parametrize("start", [handover("a-rule"), IMPORTED], ids=["recorded", "imported"])
def test_pages_and_commands_agree_on_what_only_the_record_sees(world, start):
    for days in (9, 8):
        export_default(world, f"before{days}", days, objected=True)
    rule = accepted(world.project, days=5, detectors=[Detector(input_has=["export default"])])
    for days in (3, 2, 1):
        export_default(world, f"after{days}", days, start)

    why, (entry,), report = world.json("why", "a-rule"), world.json("mistakes"), pages(world)

    (audited,) = (one["field"] for one in world.json("audit")["rules"] if one["field"])
    for record in (audited, *why["records"], *world.json("why", rule.id)["records"]):
        assert (record["recurrences_before"], record["recurrences_after"]) == (2, 3)
        assert record["sessions_since"] == 3
    assert why["occurrences"] == entry["occurrences"] == entry["sessions"] == 5
    listed = world.hardwon("mistakes").stdout
    assert "made again 3 times since" in listed and "you stepped in 2 times" in listed
    for name in ("overview", "mistakes", f"mistake/{entry['id']}"):
        assert "5 times in 5 sessions" in report[name] and charted(report[name]) == (2, 3)
    assert (
        charted(report["skill/a-rule"]) == (2, 3) and "made at <b>3</b>" in report["skill/a-rule"]
    )
    assert "after1.ts" in report[f"mistake/{entry['id']}"]

    retire(world.project, "a-rule")
    export_default(world, "later", -1)
    assert world.json("audit")["retired_but_recurring"] == {"a-rule": 1}
    assert world.json("mistakes")[0]["occurrences"] == 6


def test_a_failure_in_an_imported_session_is_on_the_rules_page_too(world):
    wrong_test_command(world.project, "before", at=ago(9))
    accepted(world.project, days=5)
    wrong = fails("pytest -q", "Do not run pytest directly: run ./check instead")
    steps = IMPORTED, prompt("Test"), wrong, wrong, bash("./check", "3 passed")
    record_session(world.project, "later", *steps, at=ago(2))

    report = pages(world)

    assert charted(report["overview"]) == charted(report["skill/a-rule"]) == (1, 1)
    assert "made again 1 time since" in world.hardwon("mistakes").stdout


def test_two_mistakes_of_one_rule_each_keep_their_own_turns(world):
    def both(name, days):
        wrong_test_command(world.project, f"test-{name}", at=ago(days))
        steps = prompt("Diff"), fails("gh pr diff --stat", "unknown flag: --stat")
        record_session(world.project, f"diff-{name}", *steps, bash("gh pr diff"), at=ago(days))

    both("before", 9)
    accepted(world.project, days=5)
    both("after", 2)

    assert [entry["occurrences"] for entry in world.json("mistakes")] == [2, 2]
    assert world.json("why", "a-rule")["occurrences"] == 4


def test_a_session_that_got_the_rule_counts_even_if_nothing_was_done_in_it(world):
    accepted(world.project, days=5)
    record_session(world.project, "only-a-slash-command", handover("a-rule"))
    record_session(world.project, "work", handover("a-rule"), prompt("Go"), bash("ls"))
    assert "Handed over 2 times in 2 sessions" in world.hardwon("why", "a-rule").stdout


def test_what_the_judge_found_is_on_the_mistakes_card_too(world):
    said = prompt("No, that's too wordy. Keep your answers short.")
    record_session(world.project, "s1", prompt("Why?"), bash("ls"), stop(), said, at=ago(9))
    rule = accepted(world.project, "Keep answers short.", days=5, detectors=[])
    outcomes = {"long/p1": "missed", "short/p1": "kept"}
    for session in ("long", "short"):
        steps = handover("a-rule"), prompt(f"Explain {session}"), stop()
        record_session(world.project, session, *steps, at=ago(2))
    batch = Batch(at=ago(1), model="m", turns=list(outcomes), rules={rule_key(rule): outcomes})
    Judgments(world.project).add(batch)

    report = pages(world)

    assert charted(report["overview"]) == charted(report["skill/a-rule"]) == (1, 1)
    assert "Explain long" in report[f"mistake/{rule.mistakes[0]}"]
    assert world.json("mistakes")[0]["made_since_rule"] == 1
