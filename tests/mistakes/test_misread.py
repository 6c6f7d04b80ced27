"""The reader gets something wrong. It runs in real Claude Code, with scripted replies."""

import json
import time

import pytest

from hardwon.mistakes.reader_answers import Batch, Lesson, ReaderAnswers
from hardwon.model.scripted import answer
from support.roles import asked, messages_in, roles
from support.traces import bash, prompt, record_session, stop

SAID = "No, don\u2019t use npm, instal it with pnpm"
RULE = "Install with pnpm."


def said_in_sessions(world, said=SAID, sessions=4):
    world.configure(learn=True)
    for number in range(1, sessions + 1):
        steps = [bash("npm i zod"), stop(), prompt(said), bash("pnpm add zod")]
        at = time.time() - 900 + 10 * number
        record_session(world.project, f"s{number}", prompt(f"Job {number}x"), *steps, at=at)


def reads(world, words, off_by=0, **fields):
    def script(request):
        if request.role != "reader":
            return roles(None)(request)
        numbers = [n for n, text in messages_in(request).items() if not text.startswith("Job")]
        quotes = [{"message": number + off_by, "words": words} for number in numbers]
        lesson = {"quotes": quotes, "rule": RULE, "kind": "correction", "scope": "project"}
        return answer(lessons=[lesson | fields] if quotes else [])

    world.model.script = script


def listed(world):
    return [(entry["signature"], entry["sessions"]) for entry in world.json("mistakes", "--all")]


@pytest.mark.parametrize(
    ("said", "quoted", "stored"),
    [
        (SAID, "don't use npm", "don\u2019t use npm"),
        (SAID, "Install it with pnpm.", "instal it with pnpm"),
        ("Nein, das nächste mal bitte mit pnpm", "das naechste Mal bitte", "das nächste mal bitte"),
        (
            "不对\uff0c别用npm\uff0c以后都用pnpm安装",
            "别用npm, 以后都用pnpm",
            "别用npm\uff0c以后都用pnpm",
        ),
        ("这个改得不错\uff0c以后记得加注释", "注释", "注释"),
        ("不", "不", "不"),
        ("stop", "Stop!", "stop"),
        ("the latest one is fine, but test it", "test", "test"),
    ],
)
def test_a_quotation_is_stored_in_the_users_spelling(world, said, quoted, stored):
    said_in_sessions(world, said, sessions=2)
    reads(world, quoted)
    world.hardwon("learn")
    assert listed(world) == [(RULE, 2)] and len(asked(world, "reader")) == 1
    [lesson] = ReaderAnswers(world.project).lessons.values()
    assert set(lesson.quotes.values()) == {stored}


@pytest.mark.parametrize(
    "wrong",
    [
        {"words": "always prefer yarn"},
        {"words": "with pnpm", "known": 7, "rule": ""},
        {"words": "with pnpm", "rule": " "},
        {"words": "", "quotes": []},
        {"words": "", "quotes": [{"message": 99, "words": "prefer yarn"}]},
        {"words": "n"},
        {"words": "pn"},
        {"words": "it"},
    ],
    ids=str,
)
def test_an_answer_that_fails_its_check_is_no_answer(world, wrong):
    said_in_sessions(world)
    before = listed(world)
    reads(world, **wrong)

    said = world.hardwon("learn").stdout
    assert listed(world) == before != []
    assert "gave no usable answer" in said

    reads(world, "with pnpm")
    world.hardwon("learn")
    assert listed(world) == [(RULE, 4)]


def test_one_character_of_a_chinese_prompt_is_no_quotation(world):
    said_in_sessions(world, "把首页的标题改成蓝色")
    reads(world, "的")
    world.hardwon("learn")
    assert RULE not in str(listed(world))


def test_misread_messages_are_asked_about_again_but_not_for_ever(world):
    said_in_sessions(world)
    reads(world, "always prefer yarn")
    counts = []
    for _ in range(4):
        world.hardwon("learn")
        counts.append(len(asked(world, "reader")))

    assert counts == [2, 4, 6, 6]
    reads(world, "with pnpm")
    world.hardwon("learn", "--retry")
    assert listed(world) == [(RULE, 4)]


@pytest.mark.parametrize("invented", [False, True])
def test_a_lesson_that_the_last_release_lost_comes_back(world, invented):
    said_in_sessions(world)
    before = listed(world)
    refs = [f"s{session}/p{number}" for session in range(1, 5) for number in (1, 2)]
    lesson = {"id": "m1", "rule": "Invented.", "kind": "request", "scope": "project"}
    lessons = [lesson | {"quotes": dict.fromkeys(refs, "o")}] if invented else []
    line = {"v": 1, "at": 1, "model": "haiku", "small": False, "read": refs, "lessons": lessons}
    (world.project.path / "reader.jsonl").write_text(json.dumps(line) + "\n")
    (world.project.path.parents[1] / "format").write_text("2\n")
    world.hardwon("status")

    assert listed(world) == before
    reads(world, "don't use npm")
    world.hardwon("learn")
    world.hardwon("learn")
    assert listed(world) == [(RULE, 4)] and len(asked(world, "reader")) == 1


@pytest.mark.parametrize("others", [300, 3_000])
def test_the_reader_is_shown_a_rare_lesson_among_many(world, others):
    said_in_sessions(world)
    rules = [RULE, *(f"Keep the module number {n} free of globals." for n in range(others))]
    lessons = [
        Lesson(id=f"m{n}", rule=rule, kind="request", scope="project", quotes={"old/p1": rule})
        for n, rule in enumerate(rules)
    ]
    ReaderAnswers(world.project).add(Batch(at=0, model="m", read=["old/p1"], lessons=lessons))
    reads(world, "with pnpm")

    world.hardwon("learn")

    text = asked(world, "reader")[0].text
    assert RULE in text and text.count("free of globals") >= 300 and len(text) < 80_000


@pytest.mark.parametrize("words", ["with pnpm", "always prefer yarn"])
def test_a_wrong_number_loses_no_lesson(world, words):
    said_in_sessions(world)
    before = listed(world)
    reads(world, words, off_by=-1)
    world.hardwon("learn")
    assert listed(world) == before != []

    reads(world, "with pnpm")
    world.hardwon("learn", "--retry")
    assert listed(world) == [(RULE, 4)]
