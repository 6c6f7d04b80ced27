"""The bar for a proposal, and its record. The models' replies are scripted."""

import re
import time

import pytest

from hardwon.live.slash import arguments
from hardwon.loop.learn import STEPS, Learning
from hardwon.memory.auto_memory import memory_file
from hardwon.model.scripted import answer
from hardwon.proposals.origins import rules_in_force
from hardwon.proposals.proposal import read_proposals
from hardwon.record.counting import field_records
from hardwon.traces.detectors import Detector
from support.proposals import submit_lesson
from support.roles import PAGE, SKILL, asked, messages_in, roles
from support.traces import (
    bash,
    edit,
    handover,
    prompt,
    record_session,
    stop,
    write,
    wrong_test_command,
)

DAY = 86_400
RULE = "Write dates in the ISO order."
EDIT = SKILL | {"name": "iso-dates", "text": RULE}
WISH, AGAIN = "That date should be year first", "Year first in that date, please"
LONG = (
    "The year goes first in each date of the quarterly sales report: its tables, chart labels, "
    "footnotes, cover page, appendix and exported spreadsheets"
)


def judge(request):
    """Goes by the file that each turn wrote, and by what the developer asked."""
    signs = {"day first": "opposite", "good.md": "kept", "bad.md": "missed"}
    turns = re.findall(
        r"^Turn (\d+),.*?^Developer: (.*?)(?=\n\n|</data>)", request.text, re.M | re.S
    )
    found = [(n, next((o for s, o in signs.items() if s in text), "")) for n, text in turns]
    findings = [{"turn": int(n), "rule": 1, "evidence": "", "outcome": o} for n, o in found if o]
    return answer(findings=findings)


@pytest.fixture
def hear(world):
    """Sets how the reader files each message about the year."""
    world.configure(learn=True)

    def configure(said_as="passing", failure_type="procedure", proposed=EDIT, **fields):
        others = roles(PAGE, failure_type, proposed)

        def script(request):
            if request.role != "reader":
                return judge(request) if request.role == "record" else others(request)
            said = [(n, text) for n, text in messages_in(request).items() if "year" in text.lower()]
            quotes = [{"message": n, "words": text, "said_as": said_as} for n, text in said]
            named = {"known": 1} if "Known lessons" in request.text else {"rule": RULE}
            lesson = {"quotes": quotes, "kind": "correction", "scope": "personal"} | named | fields
            return answer(lessons=[lesson] * bool(quotes))

        world.model.script = script

    configure()
    return configure


def session(world, name, days_ago, said=WISH, *then, project=None):
    steps = [prompt(f"Write report {name}"), write("bad.md"), stop(), prompt(said), *then, stop()]
    record_session(project or world.project, name, *steps, at=time.time() - days_ago * DAY)


def learn(world, project=None, unattended=False):
    run = Learning(world.home, project or world.project, unattended)
    for step in STEPS:
        if step is not Learning.test_lessons:
            step(run)
    return read_proposals((project or world.project).files())


def test_a_passing_remark_waits_at_no_cost_and_can_be_kept_at_once(world, hear):
    session(world, "s1", 3)

    assert not learn(world)
    assert {request.role for request in world.model.requests} == {"reader"}
    [wish] = world.json("review", "--once")
    assert all(part in world.hardwon("review").stdout for part in (wish["id"], RULE, WISH))

    assert RULE in world.hardwon("remember", "--from", wish["id"][:6]).stdout
    [kept] = read_proposals(world.project.files())
    assert (kept.status, kept.mistakes) == ("accepted", [wish["id"]])
    assert not world.json("review", "--once")
    assert "no mistake 'm0'" in world.hardwon("remember", "--from", "m0", code=1).stderr


def test_a_second_session_brings_a_proposal_with_its_record(world, hear):
    session(world, "s1", 3)
    learn(world)
    record_session(
        world.project, "s2", prompt("More"), write("good.md"), stop(), at=time.time() - 2 * DAY
    )
    session(world, "s3", 1, AGAIN)

    [proposal] = learn(world)

    assert not proposal.is_personal and not proposal.trial.pairs
    screen = " ".join(world.hardwon("review").stdout.split())
    assert WISH in screen and AGAIN in screen
    assert "It applied 3 times, and the agent missed it 2" in screen
    assert "You asked for it 2 times, and never for the opposite." in screen
    assert "haiku" in asked(world, "record")[0].body["model"]


@pytest.mark.parametrize(("said_as", "is_personal"), [("standing", False), ("everywhere", True)])
def test_a_standing_wish_is_offered_at_once(world, hear, said_as, is_personal):
    hear(said_as)
    session(world, "s1", 3)

    assert [proposal.is_personal for proposal in learn(world)] == [is_personal]


def test_a_wish_that_two_projects_heard_is_personal(world, hear):
    (world.folder / "other").mkdir()
    other = world.home.project(world.folder / "other")
    session(world, "s1", 3, project=other)
    assert not learn(world, other)
    session(world, "s2", 1, AGAIN)

    assert [proposal.is_personal for proposal in learn(world)] == [True]


@pytest.mark.parametrize(
    ("first", "second", "hours", "said_as", "is_offered"),
    [
        (WISH, WISH, 0.05, "passing", False),  # To parallel sessions.
        (WISH, WISH, 5, "passing", True),
        (LONG, LONG, 5, "passing", False),  # Sent again.
        (WISH, "The other agent put the year last, as I said", 5, "repeated", False),
    ],
)
def test_two_sessions_must_be_two_occasions(world, hear, first, second, hours, said_as, is_offered):
    session(world, "s1", 1, first)
    learn(world)
    hear(said_as)
    session(world, "s2", 1 - hours / 24, second)

    assert bool(learn(world)) == is_offered
    assert f'Said once, lately: "{first}"' in asked(world, "reader")[1].text


@pytest.mark.parametrize("is_older", [True, False])
def test_a_wish_that_auto_memory_held_already_is_offered_at_once(world, hear, is_older):
    memory = memory_file(world.repo, [])
    memory.parent.mkdir(parents=True)
    memory.write_text(f"- {RULE}\n")
    hear(repeats=["R1"])
    session(world, "s1", 1, WISH, *([] if is_older else [edit(memory, "", f"- {RULE}")]))

    assert bool(learn(world)) == is_older


def test_codex_did_not_ignore_what_only_claude_codes_auto_memory_held(world, hear):
    memory = memory_file(world.repo, [])
    memory.parent.mkdir(parents=True)
    memory.write_text(f"- {RULE}\n")
    hear(repeats=["R1"])
    world.configure(learn_from_codex=True)
    record_session(world.project, "s1", prompt("Add a date"), stop(), prompt(WISH), host="codex")

    assert not learn(world)
    assert len(world.json("review", "--once")) == 1


def test_a_known_lesson_can_be_widened_and_forget_takes_the_sentence(world, hear):
    wider = "Write dates and times in the ISO order."
    session(world, "s1", 3)
    learn(world)
    hear(rule=wider)
    session(world, "s2", 1, AGAIN)
    learn(world)
    assert [(m["signature"], m["sessions"]) for m in world.json("mistakes")] == [(wider, 2)]

    world.hardwon("forget", "s1", "--yes")

    stored = [(world.project.path / name).read_text() for name in ("reader.jsonl", "record.jsonl")]
    assert not any(text in "".join(stored) for text in ("ISO order", "s1/"))
    assert "s2/p1" in stored[1]


def test_a_rule_that_the_history_speaks_against_is_not_offered(world, hear):
    for number, said in enumerate([WISH, "Put the day first", AGAIN, "Here too, day first"]):
        session(world, f"s{number}", 5 - number, said)

    assert not learn(world)
    assert "2 times for the opposite" in world.hardwon("wiki", "logs").stdout


def test_the_diagnosis_may_find_that_nothing_went_wrong(world, hear):
    hear("standing", "none")
    session(world, "s1", 3)

    assert not learn(world) and not asked(world, "proposer")
    assert "Nothing went wrong" in world.hardwon("wiki", "logs").stdout


def test_a_habit_may_refine_the_skill_that_covers_it(world, hear):
    name = world.json("remember", "Write dates with four digits.")["name"]
    hear("standing", "habit", EDIT | {"name": name, "text": f"{RULE} Give four digits."})
    session(world, "s1", 0)

    revision = learn(world)[-1]

    assert (revision.status, revision.name, revision.failure_type) == ("pending", name, "habit")


def test_a_rule_with_no_detector_gets_a_rate_in_batches_and_each_turn_is_judged_once(world, hear):
    name = world.json("remember", RULE)["name"]

    def work(session, *files):
        turns = (step for file in files for step in (prompt("Go on"), write(file), stop()))
        record_session(world.project, session, handover(name), *turns, at=time.time())

    work("s1", "good.md", "other.md", "bad.md")
    learn(world, unattended=True)
    assert not asked(world, "record")

    work("s2", *["good.md"] * 13, *["other.md"] * 4)
    learn(world, unattended=True)
    learn(world)

    assert len(asked(world, "record")) == 1
    record = field_records(world.project, world.project.files())[name]
    assert (record.ignored, record.course.count(".")) == (1, 14)
    assert "kept 14 times of 15" in " ".join(world.hardwon("why", name).stdout.split())


def test_a_rule_that_the_judge_finds_ignored_gets_its_tripwire(world, hear):
    name = world.json("remember", RULE)["name"]
    others, wire = world.model.script, {"text": ["31.12."], "fix": "Put the year first."}
    world.model.script = lambda r: answer(text=wire) if r.role == "tripwire" else others(r)
    for id in ("s1", "s2"):
        steps = [handover(name), prompt("Go on"), write(world.repo / "bad.md", "31.12.26"), stop()]
        record_session(world.project, id, *steps, at=time.time())

    proposal = learn(world)[-1]

    assert (proposal.status, proposal.name, proposal.backtests[0].rightly) == ("pending", name, 2)


def test_a_failure_that_got_no_edit_waits_for_as_many_occurrences_again(world, hear):
    hear(failure_type="none")
    reads = []
    for number in range(4):
        wrong_test_command(world.project, f"s{number}", at=time.time())
        learn(world)
        reads.append(len(asked(world, "diagnosis")))

    assert reads == [0, 1, 1, 2]


def test_the_proposer_is_told_that_a_rule_which_no_session_had_has_not_failed(world, hear):
    hear("standing")
    session(world, "s1", 3)
    learn(world)
    for number in (2, 3):
        wrong_test_command(world.project, f"s{number}")
    learn(world)  # The maintainer files this under the same page.
    world.hardwon("accept", "p1")

    learn(world)

    assert "p1 is accepted, and has not failed" in asked(world, "proposer")[-1].text


def test_turns_that_were_not_judged_give_no_rate(world, hear):
    hear("standing")
    session(world, "s1", 3)
    learn(world)
    world.hardwon("accept")
    record_session(world.project, "s2", prompt("Go on"), write("good.md"), stop(), at=time.time())

    record = field_records(world.project, world.project.files())[EDIT["name"]]

    assert record.effect().endswith("kept 0 times of 1. No later turn has been judged.")


def test_a_broad_detector_adds_nothing_to_the_count_of_a_failure(world):
    for name in ("s1", "s2"):
        wrong_test_command(world.project, name)
    record_session(world.project, "s3", prompt("Look"), bash("grep pytest setup.cfg"), stop())
    [entry] = world.json("mistakes")
    broad = [Detector(input_has=["pytest"])]
    submit_lesson(world.project, "Run ./check.", mistakes=[entry["id"]], detectors=broad)

    assert world.json("review")[0]["record"]["recurrences_before"] == 2


def test_a_long_message_that_comes_every_day_is_offered(world, hear):
    for number in range(3):
        session(world, f"s{number}", 3 - number * 20 / 24, LONG)

    assert learn(world)
    assert len(world.json("review")[0]["record"]["asked"]) == 2


def test_a_wish_that_is_sent_again_as_standing_is_offered(world, hear):
    hear(said_as="")
    session(world, "s1", 1, LONG)
    session(world, "s2", 0.999, f"Always: {LONG}")

    assert learn(world)


def test_one_prompt_to_two_projects_is_one_occasion(world, hear):
    (world.folder / "other").mkdir()
    other = world.home.project(world.folder / "other")
    session(world, "s1", 1, project=other)
    session(world, "s2", 1)

    assert not learn(world, other) and not learn(world)


def test_what_was_offered_unjudged_is_withdrawn_if_its_record_speaks_against_it(world, hear):
    for number, said in enumerate([WISH, "Put the day first", AGAIN, "Here too, day first"]):
        session(world, f"s{number}", 5 - number, said)
    world.configure(judge__small=True)
    assert [proposal.status for proposal in learn(world)] == ["pending"]

    world.configure(judge__small=False)

    assert [proposal.is_withdrawn for proposal in learn(world)] == [True]


def test_keeping_a_mistake_by_its_number_withdraws_its_proposal(world, hear):
    hear("standing")
    session(world, "s1", 3)
    learn(world)

    world.hardwon("remember", "--from", "1")

    assert [p.is_withdrawn for p in read_proposals(world.project.files())] == [True, False]


def test_a_rule_may_end_in_an_option_of_its_own():
    assert arguments("remember", "Use COPY --from=builder") == ["--", "Use COPY --from=builder"]
    assert arguments("remember", "--from 3 --personal") == ["--from", "3", "--personal"]


def test_a_revision_leaves_earlier_turns_as_they_were_judged(world, hear):
    name = world.json("remember", RULE)["name"]
    steps = [handover(name), prompt("Go on"), write("good.md"), stop()]
    record_session(world.project, "s1", *steps, at=time.time() - 1)
    learn(world)
    time.sleep(3)  # The session's steps are a second apart.
    revision = submit_lesson(world.project, f"{RULE} Add the weekday.", name=name)
    stricter = answer(findings=[{"turn": 1, "rule": 1, "evidence": "", "outcome": "missed"}])
    world.model.script = lambda request: (
        stricter if request.role == "record" else answer(overlaps=[])
    )
    learn(world)
    world.hardwon("accept", revision.id)
    learn(world)

    record = field_records(world.project, world.project.files())[name]
    assert (record.chances_after, record.ignored, len(asked(world, "record"))) == (1, 0, 2)


def test_a_rule_keeps_its_record_under_a_new_name(world, hear):
    name = world.json("remember", RULE)["name"]
    steps = [handover(name), prompt("Go on"), write("bad.md"), stop()]
    record_session(world.project, "s1", *steps, at=time.time())
    learn(world)

    world.hardwon("edit", name, "Put the year first in dates.")

    [rule] = rules_in_force(world.project.files())
    record = field_records(world.project, world.project.files())[rule.name]
    assert (rule.name != name, record.handed_over, record.ignored) == (True, 1, 1)
