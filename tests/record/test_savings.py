import random

from hardwon.ageing.housekeeping import keep_house
from hardwon.record.savings import avoided
from support.traces import bash, wrong_test_command
from support.upkeep import accepted, ago, other_work


def test_a_useless_rule_that_came_after_bad_luck_seldom_claims_a_saving():
    draw, claims = random.Random(1), 0
    for _ in range(500):
        before = []
        while len(before) < 20 or sum(before[-10:]) < 6:
            before.append(draw.random() < 0.3)
        saved = avoided(before, [draw.random() < 0.3 for _ in range(60)])
        claims += bool(saved and saved.estimate)
    assert claims <= 20


def test_status_and_one_line_a_week_say_what_was_avoided(world):
    assert world.json("status")["avoided"] is None
    for number in range(18):
        wrong_test_command(world.project, f"s{number}", at=ago(40 - number))
    accepted(world.project, days=10)
    other_work(world.project, 5, bash("./check", "3 passed"), name="early")
    assert "too little data" in world.hardwon("status").stdout

    other_work(world.project, 15, bash("./check", "3 passed"))
    saved = world.json("status")["avoided"]

    assert (
        saved["mistakes"]["low"] < saved["mistakes"]["estimate"] == 20 == saved["calls"]["estimate"]
    )
    assert "observation" in saved["summary"] and "$0.00 was spent" in saved["summary"]
    lines = []
    for session in "ab":
        keep_house(world.project)
        attended = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}
        lines.append("avoided" in str(world.hook("SessionStart", session, env=attended)))
    assert lines == [True, False]
