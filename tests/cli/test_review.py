import pytest

from hardwon.proposals.proposal import Example, find_proposal, read_proposals, save
from hardwon.proposals.trial_record import Trial
from hardwon.proposals.user_edit import revise
from support.proposals import lesson, submit_lesson


def test_a_proposal_fits_one_screen_and_trace_text_cannot_touch_the_terminal(world):
    example = Example(
        episode="s1/p1", failed="make \x1b[2J\x1b]0;x\x07", error="\x1b[35mred\r\x9b1m"
    )
    submit_lesson(world.project, "\n".join(f"Step {n}." for n in range(60)), example=example)

    piped = world.hardwon("review").stdout
    slash = world.hook("UserPromptExpansion", command_name="hardwon:review")["reason"]

    assert len(piped.splitlines()) <= 40
    assert not set(piped) & set("\x1b\x07\r\x9b")
    assert "\x1b[32m+Step 0." in slash and "/hardwon:accept" in slash
    assert "\x1b[2J" not in slash and "\x1b[35m" not in slash
    assert "+Step 59." in world.hardwon("review", "1").stdout
    assert "\x1b" not in world.in_terminal("review", presses="q", env={"NO_COLOR": "1"})


def test_the_id_is_needed_only_when_several_wait(world):
    assert "No proposal is waiting" in world.hardwon("accept", code=1).stderr
    submit_lesson(world.project, "Check twice.", level="generalist")
    submit_lesson(world.project, "Cut once.", level="generalist")

    assert "which of p1, p2" in world.hardwon("accept", code=1).stderr
    assert "no proposal 'p9'" in world.hardwon("reject", "p9", code=1).stderr
    world.hardwon("accept", "p2")
    world.hardwon("accept")
    assert "is accepted" in world.hardwon("accept", "p1", code=1).stderr
    assert world.project.files().read("agents/generalist.md") == "- Cut once.\n- Check twice.\n"

    world.hardwon("undo", "p2")
    assert world.project.files().read("agents/generalist.md") == "- Check twice.\n"


def test_in_a_terminal_one_can_accept_reject_and_skip_with_a_key_each(world):
    for name in ("one", "two", "three", "four"):
        submit_lesson(world.project, f"Rule {name}.", name=name)

    world.in_terminal("review", presses=["a", "w", "too vague\n", "s", "r"])

    proposals = [find_proposal(world.project.files(), id) for id in ("p1", "p2", "p3", "p4")]
    assert [(p.status, p.reason) for p in proposals] == [
        ("accepted", ""),
        ("rejected", "too vague"),
        ("pending", ""),
        ("rejected", ""),
    ]


def test_an_edit_passes_the_guards_again_and_loses_its_verdict(world):
    submit_lesson(world.project, "Run the checks.", trial=Trial(verdict="better", finished=True))
    editor = world.folder / "editor"
    editor.touch(0o755)

    def edit(addition):
        editor.write_text(f'#!/bin/sh\necho "{addition}" >> "$1"\n')
        return world.in_terminal("review", presses="eq", env={"EDITOR": str(editor)})

    assert "holds a secret" in edit("ghp_" + "aB3dE6gH9" * 4)
    assert world.json("review")[0]["verdict"] == "better"
    edit("Use sudo.")
    (proposal,) = world.json("review")
    assert (proposal["verdict"], "+Use sudo." in proposal["diff"]) == ("untested", True)
    assert proposal["flags"]


def test_a_hand_edit_of_a_skill_is_not_lost_to_an_undo(world):
    submit_lesson(world.project, "Run the checks.")
    world.hardwon("accept")
    skill = world.project.path / "skills/a-rule/SKILL.md"
    skill.write_text(skill.read_text() + "And mine.\n")

    assert "has changed since" in world.hardwon("undo", code=1).stderr
    assert "And mine." in str(world.hook("SessionStart", source="startup"))


def test_a_frozen_memory_is_handed_over_and_refuses_every_change(world):
    submit_lesson(world.project, "First rule.", name="first")
    world.hardwon("accept")
    submit_lesson(world.project, "Second rule.", name="second")
    world.hardwon("freeze")

    for command in (["accept"], ["undo"], ["skills", "add", world.project.path / "skills/first"]):
        assert "frozen" in world.hardwon(*command, code=1).stderr
    assert "First rule." in str(world.hook("SessionStart", source="startup"))
    world.hook("UserPromptSubmit", prompt="Still recorded", prompt_id="p1")
    assert world.json("status")["prompts"] == 1

    world.hardwon("thaw")
    world.hardwon("accept")


@pytest.mark.parametrize("action", ["shorten", "limit", "merge", "lesson"])
def test_an_edit_is_not_refused_for_what_became_of_earlier_proposals(world, action):
    """The level was open when the proposal was made, and the user's edit cannot change it."""
    for name, kind in (("first", "lesson"), ("second", action)):
        submit_lesson(world.project, f"The {name} rule.", name=name, action=kind, status="accepted")
    waiting = submit_lesson(world.project, "Run the checks.", failure_type="procedure")

    revise(world.project, waiting.id, waiting.changes[0].after + "Read their output.\n")

    stored = find_proposal(world.project.files(), waiting.id)
    assert "Read their output." in stored.added and stored.failure_type == "procedure"


def slash(world, name, words="", session="s1"):
    command = {"command_name": f"hardwon:{name}", "command_args": words}
    return world.hook("UserPromptExpansion", session, **command)["reason"]


def statuses(world):
    return [proposal.status for proposal in read_proposals(world.project.files())]


def test_with_no_id_a_slash_command_decides_the_one_just_shown_and_shows_the_next(world):
    for name in ("one", "two", "three"):
        submit_lesson(world.project, f"Rule {name}.", name=name)

    assert "which of p1, p2, p3" in slash(world, "accept")
    slash(world, "review", "p2")
    assert "which of" in slash(world, "accept", session="another")
    assert "+Rule one." in slash(world, "accept")
    assert "+Rule three." in slash(world, "reject", "too vague")
    assert statuses(world) == ["rejected", "accepted", "pending"]
    assert "Rule two." in str(world.hook("UserPromptSubmit", prompt="Go on", prompt_id="p1"))
    assert "to go" not in slash(world, "accept")
    assert statuses(world) == ["rejected", "accepted", "accepted"]


def test_a_bare_accept_takes_nothing_but_what_the_user_has_just_read(world):
    for name in ("one", "two", "three"):
        submit_lesson(world.project, f"Rule {name}.", name=name)

    slash(world, "review")
    slash(world, "status")
    assert "which of" in slash(world, "accept")
    slash(world, "review")
    world.hardwon("edit", "p1", "Other words.")
    assert "changed since you saw it" in slash(world, "accept")
    world.hardwon("reject", "p1")
    assert "p1 is rejected" in slash(world, "accept")
    assert statuses(world) == ["rejected", "pending", "pending"]


@pytest.mark.parametrize("fields", [{"flags": ["is risky"]}, {"level": "specialist"}])
def test_what_is_flagged_or_changes_the_repository_is_shown_whole_first(world, fields):
    submit_lesson(world.project, "\n".join(f"Step {n}." for n in range(60)), **fields)

    assert "+Step 59." in world.in_terminal("review", presses="q")
    assert "Read p1 before" in slash(world, "accept")
    assert "+Step 59." in slash(world, "review")
    assert "Accepted p1" in slash(world, "accept")


def test_a_proposal_is_short_until_the_user_asks_for_more(world):
    said = Example(episode="s1/p1", kind="request", user_said="run the checks first!")
    ends = {"old": "Leave the checks to CI."}
    submit_lesson(world.project, "Run ./check before each commit.", example=said, replaces=ends)

    short, whole, _ = world.in_terminal("review", presses="mq").split("left)")

    for words in ("Run ./check before each commit.", said.user_said, ends["old"]):
        assert words in short
    assert len(short.split()) <= 60 and "Lives in" in whole


def test_keys_that_were_typed_before_a_proposal_was_shown_decide_nothing(world):
    submit_lesson(world.project, "Run the checks.")

    world.in_terminal("review", keys="a", presses="q")

    assert statuses(world) == ["pending"]


def test_a_reason_that_begins_with_a_number_rejects_no_other_proposal(world):
    for name in ("one", "two"):
        submit_lesson(world.project, f"Rule {name}.", name=name)
    slash(world, "review")

    assert "/hardwon:reject p1 WHY" in slash(world, "reject", "2 spaces are right")
    assert statuses(world) == ["pending", "pending"]
    slash(world, "reject", "p1 2 spaces are right")
    slash(world, "reject", "2 too vague")
    reasons = [proposal.reason for proposal in read_proposals(world.project.files())]
    assert reasons == ["2 spaces are right", "too vague"]


def test_a_bare_accept_does_not_take_what_a_long_list_pushed_out_of_the_answer(world):
    steps = "\n".join(f"Step {n} {'of it ' * 4}" for n in range(85))
    submit_lesson(world.project, steps, flags=["is risky"])
    with world.project.change("Propose") as files:
        for number in range(70):
            save(files, lesson(files, "A rule.", name=f"rule-{number}"))

    assert "+Step 84" not in slash(world, "review")
    assert "which of" in slash(world, "accept")
    assert "+Step 84" in slash(world, "review", "p1")
    assert "Accepted p1" in slash(world, "accept")


def test_escape_ends_the_review_in_a_terminal_and_a_small_cost_is_not_nothing(world):
    submit_lesson(world.project, "Run the checks.", cost_usd=0.003)

    assert "$0.003 to write" in world.in_terminal("review", presses="m\x1b")
    assert statuses(world) == ["pending"]
