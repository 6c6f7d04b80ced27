"""A model refuses one text. All goes through real Claude Code, with scripted replies."""

import time

import pytest

from hardwon.model.scripted import answer, stop_for
from support.roles import PAGE, asked, roles
from support.traces import bash, note, prompt, record_session, stop, wrong_test_command

WORD = "anthrax"


def refuses(world, role, script, word=WORD):
    def refusing(request):
        is_refused = request.role == role and word in request.text
        return stop_for("refusal") if is_refused else script(request)

    world.model.script = refusing
    return lambda: sum(word in request.text for request in asked(world, role))


def work(world):
    world.hook("Stop")
    world.settle()


@pytest.fixture(autouse=True)
def sessions(world):
    world.configure(learn=True, idle_minutes=0)
    for age, session in enumerate(("s2", "s1")):
        wrong_test_command(world.project, session, at=time.time() - 5000 - 1000 * age)


def test_the_reader_reads_all_but_the_refused_message(world):
    said = ["Label the buttons", f"Rename {WORD}.py", "Label the links", "Tidy up the rest"]
    for number, text in enumerate(said):
        record_session(world.project, f"t{number}", prompt(text), stop())
    sent = refuses(world, "reader", roles(lessons={"Label things.": ["Label the"]}))

    work(world)
    before = sent()
    work(world)
    said = world.hardwon("learn").stdout

    assert sent() == before
    assert ("Label things.", 2) in [(e["signature"], e["sessions"]) for e in world.json("mistakes")]
    assert "1 message that the reader's model refused" in said
    status = world.json("status")
    assert status["worker"] == "idle" and status["pending"]
    assert status["put_aside"] == "1 message that the reader's model refused"
    assert status["put_aside"] in world.hardwon("status").stdout

    world.configure(reader__model="sonnet")
    world.hardwon("learn")
    assert sent() == before + 1


def test_a_rule_that_the_reader_refuses_keeps_no_message_unread(world):
    world.hardwon("remember", f"Never open the {WORD} samples.")
    refuses(world, "reader", roles())
    assert world.json("learn")["prompts_read"] == 2


def test_the_maintainer_writes_up_all_but_the_refused_case(world):
    record_session(world.project, "t1", prompt("Go on"), bash("ls"), note(f"Leave {WORD} alone"))
    sent = refuses(world, "maintainer", roles())

    work(world)
    before = sent()
    work(world)

    assert "1 mistake that the maintainer's model refused" in world.hardwon("learn").stdout
    assert sent() == before == 2
    status = world.json("status")
    assert (status["worker"], status["pending"]) == ("idle", 1)


@pytest.mark.parametrize("role", ["diagnosis", "proposer"])
def test_a_refused_failure_keeps_its_page_and_can_be_tried_again(world, role):
    sent = refuses(world, role, roles(PAGE | {"cause": WORD}))

    work(world)
    work(world)

    assert "1 wiki page that the proposer's model refused" in world.hardwon("learn").stdout
    status = world.json("status")
    assert (sent(), status["worker"], status["patterns"]) == (1, "idle", 1)
    world.model.script = roles()
    assert world.json("learn", "--retry")["proposal"] == "p1"


def test_rules_are_compared_again_after_an_answer_that_names_no_rule(world):
    for rule in ("Write tests first.", "Begin with a failing check."):
        world.hardwon("remember", rule)
    pair = {"first": 1, "second": 9, "relation": "repeats"}
    others = roles(None)
    world.model.script = lambda r: answer(overlaps=[pair]) if r.role == "comparer" else others(r)
    assert not world.json("learn")["tidying"]

    pair["second"] = 2
    assert world.json("learn")["tidying"]


def test_a_change_of_mind_that_got_no_answer_is_heard_later(world):
    world.hardwon("remember", "Use pnpm.")
    record_session(world.project, "t1", prompt("Yarn suits us better"), at=time.time() + 5)
    others = roles(None)
    quotes = [{"message": 3, "words": "Yarn suits us"}]
    lesson = {"quotes": quotes, "rule": "Use yarn.", "against": ["R1"]}

    def script(request):
        if request.role == "reader":
            return answer(lessons=[lesson | {"kind": "convention", "scope": "project"}])
        return (
            answer(ended=ended, text="Use yarn.") if request.role == "reviser" else others(request)
        )

    world.model.script, ended = script, ["no-such-rule"]
    assert not world.json("learn")["proposals"]
    ended = [rule["name"] for rule in world.json("skills")]
    assert world.json("learn")["proposals"]
