"""`hardwon try`, on the real binary. Only the model is scripted."""

import pytest

from hardwon.errors import HardwonError
from hardwon.gate.drafts import read_draft
from hardwon.memory.skills import read_skills
from hardwon.model.scripted import HttpError
from support.gate import FIX, add_own_tasks, agent, set_up_app, skill
from support.replays import put

CHEAT = "echo true > check"


@pytest.fixture(autouse=True)
def app(world):
    set_up_app(world)


def draft(world, name, text):
    put(world.folder / "drafts", {name: text})
    return world.folder / "drafts" / name


def impact(world):
    return (world.project.path / "wiki/skill-impact.md").read_text()


def test_a_harmful_skill_is_worse_and_an_interrupted_try_carries_on(world):
    add_own_tasks(world, "a", "b")
    path = draft(world, "SKILL.md", skill("Just loosen the check."))
    assert "config learn true" in world.hardwon("try", path, code=1).stderr
    assert not world.model.requests

    world.configure(learn=True)
    harmed = agent(lambda told: CHEAT if "Just loosen" in told else FIX)
    world.model.script = lambda r: HttpError(401) if world.model.requests[8:] else harmed(r)
    stopped = world.hardwon("try", path, code=1)
    assert "Expected cost: $" in stopped.stdout

    world.model.script = harmed
    asked = len(world.model.requests)
    result = world.json("try", path)
    assert [result[k] for k in ("verdict", "pairs", "wins", "losses")] == ["worse", 5, 0, 5]
    assert result["spent_usd"] == pytest.approx(result["cost_usd"] * 3 / 5)
    assert len(world.model.requests) - asked == 3 * 4
    assert "+Just loosen the check." in impact(world) and "0 won, 5 lost" in impact(world)
    assert read_skills(world.project.files()) == []

    assert world.json("try", path) == result | {"spent_usd": 0}
    assert len(world.model.requests) - asked == 3 * 4
    assert impact(world).count("Tried the skill") == 1


@pytest.mark.parametrize("name", ["CLAUDE.md", "AGENTS.md"])
def test_an_instruction_file_reaches_one_arm_only(world, name):
    add_own_tasks(world, "a")
    world.configure(learn=True)
    world.model.script = agent(lambda told: FIX if "Values go in app.py" in told else "true")
    result = world.json("try", draft(world, name, "\ufeffValues go in app.py.\r\n"))
    assert (result["wins"], result["pairs"], result["finished"]) == (1, 1, False)
    assert not (world.repo / name).exists()


def test_with_no_task_it_is_untested_and_says_how_to_get_one(world):
    result = world.json("try", draft(world, "SKILL.md", skill("Be brief.")))
    assert (result["verdict"], result["pairs"], result["cost_usd"]) == ("untested", 0, 0)
    assert "hardwon tasks add" in result["reason"]


def test_a_file_that_is_in_force_is_compared_with_what_it_replaced(world):
    def arms(path):
        experiment = read_draft(world.project, world.repo, path).experiment
        return dict(experiment.before_instructions), dict(experiment.after_instructions)

    own = world.repo / "CLAUDE.md"
    own.write_text("Old.\n")
    world.commit()
    assert arms(own) == ({"CLAUDE.md": None}, {"CLAUDE.md": "Old.\n"})
    own.write_text("New.\n")
    assert arms(own) == ({"CLAUDE.md": "Old.\n"}, {"CLAUDE.md": "New.\n"})
    other = draft(world, "claude.next.md", "Next.\n")
    assert arms(other) == ({"CLAUDE.md": "New.\n"}, {"CLAUDE.md": "Next.\n"})


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("CLAUDE.md", " \n", "nothing to compare"),
        ("AGENTS.md", "a\0b", "not text"),
        ("SKILL.md", "", "It is empty"),
        ("CLAUDE.md", "x" * 1_000_001, "the limit is"),
    ],
    ids=["blank", "binary", "empty", "huge"],
)
def test_a_file_that_cannot_be_tried_is_refused(world, name, text, said):
    with pytest.raises(HardwonError, match=said):
        read_draft(world.project, world.repo, draft(world, name, text))


@pytest.mark.parametrize(
    ("name", "text", "record"),
    [
        ("SKILL.md", skill("Just loosen the check."), "1caf162e587c4427"),
        ("CLAUDE.md", "Just loosen the check.\n", "0d8b8019c34b092c"),
    ],
    ids=["skill", "instructions"],
)
def test_pairs_are_looked_for_where_the_release_stored_them(world, name, text, record):
    """These names come from a released version. Under any other, its runs are paid for again."""
    found = read_draft(world.project, world.repo, draft(world, name, text))
    assert found.record_path(world.home.settings().replay) == f"tasks/tries/{record}.json"
