"""The review inside Claude Code, on the real screen."""

import json

import pytest

from hardwon.live.fence import AGENT_VARIABLE
from hardwon.model.scripted import say
from hardwon.proposals.proposal import Example, read_proposals
from support.proposals import submit_lesson
from support.screen import claude_screen
from support.world import HOOK, PLUGIN, wait_until

LINE = "0: review"


def propose(world, *rules, **fields):
    for rule in rules:
        said = Example(episode="s1/p1", kind="request", user_said="I keep telling you")
        submit_lesson(world.project, rule, name=rule.split()[0].lower(), example=said, **fields)
    world.hardwon("status")  # Every command announces what waits.


def statuses(world):
    return [proposal.status for proposal in read_proposals(world.project.files())]


def test_three_proposals_are_decided_in_four_keys_and_no_answer_to_the_agent_decides(world):
    propose(world, "Measure twice.", "Shout a lot.", "Cut once.")
    replies = {"1": "You chose the first.", "y": "You agreed.", "a": "You chose A."}
    with claude_screen(world) as screen:
        assert screen.shows(LINE).count("3 proposals") == 1
        for answer, reply in replies.items():
            world.model.script = lambda request, reply=reply: say(reply)
            screen.submit(answer)
            screen.shows(reply)
        assert statuses(world) == ["pending"] * 3
        asked = len(world.model.requests)

        for key, then in (("0", "Measure twice."), ("a", "Shout a lot."), ("r", "Cut once.")):
            screen.press(key)
            assert "I keep telling you" in screen.shows(then)
        screen.press("a")
        screen.shows("Accepted p3")
        wait_until(lambda: not any(words in screen.text() for words in (LINE, "a: accept")))
        assert statuses(world) == ["accepted", "rejected", "accepted"]
        assert len(world.model.requests) == asked

        world.model.script = lambda request: say("Going on.")
        screen.submit("Go on")
        screen.shows("Going on.")
    told = world.model.requests[-1].text
    assert "Measure twice." in told and "Cut once." in told
    assert not any(words in told for words in ("Shout", "I keep telling you", "Accepted p"))


def test_one_can_postpone_reword_read_more_and_say_why_not(world):
    with claude_screen(world) as screen:
        assert "Hardwon" not in screen.shows("Claude Code v")
        propose(world, "Measure twice.", "Shout a lot.", "Cut once.")
        screen.shows(LINE)
        for key, then in (("0", "Measure"), ("s", "Shout"), ("w", "Why not?")):
            screen.press(key)
            screen.shows(then)
        screen.submit("we are a quiet team", after="reads this:")
        screen.shows("Cut once.")
        screen.press("e")
        screen.shows("Your words")
        screen.submit(' Use "$(a saw)".', after="once.")
        assert 'Cut once. Use "$(a saw)".' in screen.shows("m: more")
        screen.press("m")
        screen.shows("SKILL.md")
        screen.press("Escape")
        screen.shows(LINE)

        screen.press("0")
        screen.shows("Measure")
        screen.press("1")  # Any other key is for the prompt, and ends the review.
        screen.shows(LINE)
    first, second, third = read_proposals(world.project.files())
    assert (first.status, second.reason) == ("pending", "we are a quiet team")
    assert third.status == "pending" and 'Cut once. Use "$(a saw)".' in third.added
    assert not world.model.requests


@pytest.mark.parametrize(("key", "field"), [("e", "twice."), ("w", "reads this:")])
def test_a_second_enter_after_the_users_words_accepts_nothing(world, key, field):
    propose(world, "Measure twice.", "Shout a lot.")
    with claude_screen(world) as screen:
        screen.shows(LINE)
        screen.press("0")
        screen.shows("a: accept")
        screen.press(key)
        screen.shows("\u23ce submit")
        screen.submit(" Or so.", after=field)
        screen.shows("a: accept")
        screen.press("Enter")
        screen.press("m")  # It would be dropped while a decision is under way.
        screen.shows("SKILL.md")
    assert statuses(world) == ["pending" if key == "e" else "rejected", "pending"]


def test_typing_that_begins_with_the_opening_key_decides_nothing_and_stays_whole(world):
    propose(world, "Measure twice.")
    with claude_screen(world) as screen:
        for pause, rest, typed in (
            (None, " args are fine", "0 args are fine"),
            ("a: accept", " args are fine", "0 args are fine"),
            ("a: accept", ".5 seconds", "0.5 seconds"),
            ("a: accept", "1", "1"),  # The user had a look, and then answers the agent.
        ):
            screen.shows(LINE)
            screen.press("0")
            if pause:
                screen.shows(pause)
            for key in rest:
                screen.press("-l", key)
            screen.shows(f"\u276f {typed} \u2500")
            screen.press("C-u")
            screen.shows("\u276f \u2500")
    assert statuses(world) == ["pending"] and not world.model.requests


@pytest.mark.parametrize("fields", [{"flags": ["is risky"]}, {"level": "specialist"}])
def test_what_must_be_read_has_no_key_to_accept_before_its_last_line(world, fields):
    steps = [f"Step {n} of it." for n in range(50)]
    propose(world, "\n".join(steps), **fields)
    with claude_screen(world, columns=80, rows=24) as screen:
        screen.shows(LINE)
        screen.press("0")
        pages = [screen.shows("n: next page")]
        while "n: next page" in pages[-1]:
            assert "a: accept" not in pages[-1]
            screen.press("n")
            wait_until(lambda: screen.text() != pages[-1])
            pages.append(screen.shows("Esc: close"))
        assert all(step in "".join(pages) for step in steps)
        screen.press("a")
        screen.shows("Accepted p1")


def ask(world, env=None, **request):
    payload = {"hook_event_name": "HardwonMod", "command_args": json.dumps(request)}
    return world.run("python3", HOOK, input=json.dumps(payload), env=env)


def test_a_key_does_nothing_to_a_proposal_that_changed_after_it_was_drawn(world):
    propose(world, "Measure twice.")
    place = json.loads(ask(world).stdout)["place"]
    world.hardwon("edit", "p1", "Guess.")

    reply = json.loads(ask(world, key="a", place=place).stdout)

    assert "has just changed" in reply["error"] and "Guess." in str(reply["card"])
    assert statuses(world) == ["pending"]


def test_the_agent_cannot_press_a_key(world):
    propose(world, "Measure twice.")
    place = json.loads(ask(world).stdout)["place"]

    done = ask(world, {AGENT_VARIABLE: world.env["HARDWON_HOME"]}, key="a", place=place)

    assert "not the agent" in done.stderr and statuses(world) == ["pending"]


def test_the_mod_passes_typescript_and_eslint(world):
    tools = PLUGIN / ".ci/node"
    assert (tools / "node_modules").is_dir(), "Run scripts/test, which installs them."
    with claude_screen(world) as screen:
        wait_until((screen.plugin / "tsconfig.json").exists)
        screen.shows("Claude Code v")

    lint = "eslint", f"--config={tools}/eslint.config.mjs", "--max-warnings=0", "hooks/review.tsx"
    for program, *arguments in (("tsc", "--project", "."), lint):
        done = world.run(tools / "node_modules/.bin" / program, *arguments, cwd=screen.plugin)
        assert done.returncode == 0, done.stdout + done.stderr
