import pytest

from hardwon.cli.commands.why import _find
from hardwon.errors import HardwonError
from hardwon.proposals.retiring import retire
from hardwon.report.history import History
from hardwon.report.story import Story
from hardwon.wiki.pages import Pattern, signpost, write_pattern
from support.memory import remember, skill


def story(world, name):
    history = History(world.project)
    return Story(history, _find(history, name))


def test_it_leads_back_to_the_errors_and_forward_to_the_record(learned):
    text = " ".join(learned.hardwon("why", "run-check").stdout.split())

    in_order = [
        "Run `./check`.",
        "Runs pytest bare",
        "3 Mar 2025, session s1 It ran pytest -q",
        "Do not run pytest directly",
        "In all, 3 times in 3 sessions",
        "p1 new skill run-check: accepted, 10 Mar 2025",
        "1 pair of full replays: 1 won",
        "p2 revised skill run-check: waiting for you",
        "Handed over 1 time in 1 session",
    ]
    places = [text.index(part) for part in in_order]
    assert places == sorted(places)
    data = learned.json("why", "run-check")
    assert [error["episode"] for error in data["errors"]] == ["s1/p1", "s2/p1"]
    assert data["revisions"][0]["replays"][0]["after"]["steps"] == ["STEP-WITH"]


def test_every_kind_of_name(learned):
    texts = {"agents/generalist.md": "- A", "routing.md": "- B", "agents/tester.md": "Tests."}
    remember(learned, skill("bare-pytest"), texts=texts)
    kinds = {
        "Run Check": "skill",
        "skills/run-check/": "skill",
        "tester": "specialist",
        "generalist": "generalist",
        "routing.md": "routing",
        "check-first": "pattern",
        "bare-pytest": "skill",
        "patterns/bare-pytest.md": "pattern",
        "P2": "proposal",
        "1": "proposal",
    }

    assert {name: story(learned, name).kind for name in kinds} == kinds
    assert story(learned, "bare-pytest").origin == "Written or added by you."
    assert [p.id for p in story(learned, "pattern/bare-pytest").proposals] == ["p1", "p2"]


def test_a_retired_skill_keeps_its_story_through_a_merged_page(learned):
    retire(learned.project, "run-check")
    with learned.project.change("Merge") as files:
        write_pattern(files, Pattern(name="wrong-runner", title="Wrong runner"))
        files.write("wiki/patterns/bare-pytest.md", signpost("wrong-runner.md"))

    told = story(learned, "run-check")

    assert (told.state, told.text.strip(), len(told.errors)) == ("retired", "Run `./check`.", 2)
    assert [page.name for page in told.patterns] == ["wrong-runner"]
    assert told.proposals[-1].action == "retire" and told.records[0].handed_over == 1
    assert story(learned, "bare-pytest").name == "wrong-runner"


@pytest.mark.parametrize(
    ("typed", "hint"),
    [("run-chek", "'run-check'"), ("bare", "'bare-pytest'"), ("?", "list the names")],
)
def test_a_mistyped_name_gets_a_suggestion(learned, typed, hint):
    with pytest.raises(HardwonError, match=hint):
        story(learned, typed)


def test_the_slash_commands_answer_with_no_model_call(learned):
    remember(learned, skill("loud", body="\x1b[2JBODY"))

    def slash(name, arguments=""):
        fields = {"command_name": f"hardwon:{name}", "command_args": arguments}
        return learned.hook("UserPromptExpansion", **fields)["reason"]

    assert "\ufffd[2JBODY" in slash("why", "loud")
    assert "report.html" in slash("report")
    assert ".claude/skills/loud" in slash("export")
    assert learned.model.requests == []
