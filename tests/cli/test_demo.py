from pathlib import Path

from hardwon.demo.replies import reply
from support.dry import without_a_sandbox


def test_the_demo_rejects_a_harmful_lesson_and_proves_two_with_no_sandbox(world):
    facts = world.json("demo", env=without_a_sandbox(world))

    outcomes = [(p["name"], p["verdict"], p["status"]) for p in facts["proposals"]]
    assert {p["replay"] for p in facts["proposals"][:3]} == {"dry"}
    assert outcomes == [
        ("skip-the-tests", "worse", "rejected"),
        ("run-the-tests", "better", "accepted"),
        ("log-do-not-print", "better", "accepted"),
        ("ship", "untested", "accepted"),
    ]
    assert facts["commands_before"] == ["python3 -m unittest", "./check"]
    assert (facts["commands_after"], facts["scripted"]) == (["./check"], True)
    assert (world.model.requests, world.home.projects()) == ([], [])
    assert list(Path(world.env["CLAUDE_CONFIG_DIR"]).iterdir()) == []


def test_the_live_demo_uses_the_users_endpoint_and_says_who_pays(world):
    world.model.script = reply

    shown = world.hardwon("demo", "--live").stdout

    assert "paid by the API account" in shown and "scripted" not in shown
    assert "Avoids the mistake" in shown and "Followed" in shown and "Spent $0." in shown
    assert world.model.requests
