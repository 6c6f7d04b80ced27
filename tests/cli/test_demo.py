from pathlib import Path

from hardwon.demo.replies import DemoReplies


def test_the_demo_rejects_a_harmful_lesson_proves_a_good_one_and_touches_nothing(world):
    facts = world.json("demo")

    outcomes = [(p["name"], p["verdict"], p["status"]) for p in facts["proposals"]]
    assert outcomes == [
        ("skip-the-tests", "worse", "rejected"),
        ("run-the-tests", "better", "accepted"),
    ]
    assert facts["commands_before"] == ["python3 -m unittest", "./check"]
    assert (facts["commands_after"], facts["scripted"]) == (["./check"], True)
    assert (world.model.requests, world.home.projects()) == ([], [])
    assert list(Path(world.env["CLAUDE_CONFIG_DIR"]).iterdir()) == []


def test_the_live_demo_uses_the_users_endpoint_and_says_who_pays(world):
    world.model.script = DemoReplies(start_badly=False)

    shown = world.hardwon("demo", "--live").stdout

    assert "paid by the API account" in shown and "scripted" not in shown
    assert "Proved to help" in shown and "Spent $0." in shown
    assert world.model.requests
