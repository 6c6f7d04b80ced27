"""The user turns against a rule. The models' replies are scripted."""

import re
import time

import pytest

from hardwon.audit.ignored_rules import ignored_rules
from hardwon.loop.learn import STEPS, Learning
from hardwon.memory.agents import GENERALIST
from hardwon.memory.rulebook import Rulebook
from hardwon.mistakes.survey import read_survey
from hardwon.model.scripted import answer
from hardwon.proposals import decisions
from hardwon.proposals.origins import rules_in_force
from hardwon.proposals.proposal import pending, read_proposals
from hardwon.wiki.pages import read_patterns
from support.memory import in_force, remember
from support.proposals import submit_lesson
from support.replays import put
from support.roles import PAGE, SKILL, asked, messages_in, roles
from support.traces import bash, prompt, record_session, wrong_test_command
from support.upkeep import accepted, ago

PNPM = "Use pnpm, never npm."


def says(world, session, text, *steps, at=None):
    record_session(world.project, session, prompt(text), *steps, at=at or time.time() + 5)


def learn(world, unattended=False):
    run = Learning(world.home, world.project, unattended)
    for step in STEPS[: -1 if world.home.settings().learn else 2]:
        step(run)
    return pending(world.project.files())


def prefixes(request, scope="project"):
    """Models that understand "the prefix is X", and nothing else."""
    text = request.text
    if request.role == "reader":
        said = [
            (n, m)
            for n, one in messages_in(request).items()
            if (m := re.search(r"[Tt]he prefix is (\w+)", one))
        ]
        known = re.findall(r"^(R?\d+)\. Start names with (\w+)", text, re.M)
        lessons = [
            {"quotes": [{"message": n, "words": m[0], "said_as": "standing"}]}
            | {"rule": f"Start names with {m[1]}."}
            | {"known": next((int(k) for k, same in known if same == m[1] and k.isdigit()), 0)}
            | {"kind": "convention", "scope": scope}
            | {"against": [number for number, prefix in known if prefix != m[1]]}
            for n, m in said[-1:]
        ]
        return answer(lessons=lessons)
    if request.role == "maintainer":
        return answer(pages=[PAGE | {"name": "prefix"}])
    if request.role == "record":
        return answer(findings=[])
    prefix = re.findall(r"[Tt]he prefix is (\w+)", text)[-1:]
    rule = f"Start names with {''.join(prefix)}."
    if request.role == "reviser":
        ended = re.findall(r"^(\S+) \(\d{4}-", text, re.M)
        once = "just here" in text
        return answer(ended=[] if once else ended, text=rule, name="prefix", for_one_task=once)
    if request.role == "proposer":
        return answer(
            level="generalist" if "habit" in text.rpartition("Diagnosed")[2][:12] else "skill",
            name="prefix",
            text=rule,
        )
    return answer(overlaps=[]) if request.role == "comparer" else answer(level="none")


@pytest.fixture
def learning(world):
    world.configure(learn=True, daily_usd=50)
    world.model.script = prefixes


@pytest.mark.no_model
def test_with_no_model_a_prompt_that_turns_a_rule_round_is_heard_and_not_escalated(world):
    world.hardwon("remember", PNPM)
    world.hardwon("reject")  # Its tripwire.
    says(world, "one-off", "use npm")
    assert learn(world) == []
    says(world, "a", "Fix it. From now on use npm, never pnpm", bash("npm i"), at=time.time() + 9)
    says(world, "b", "Add a package", bash("npm i left-pad"), at=time.time() + 99)

    (proposal,) = learn(world)

    assert proposal.replaces == {"use-pnpm-never-npm": PNPM} and proposal.trial.finished
    decisions.reject(world.project, proposal.id)
    assert learn(world) == []
    assert not ignored_rules(world.project, world.project.files(), read_survey(world.project))


@pytest.mark.no_model
def test_a_line_of_claude_md_that_the_user_turned_against_is_not_escalated(world):
    put(world.repo, {"CLAUDE.md": f"- {PNPM}\n"})
    for session in "ab":
        says(world, session, "Add a package", bash("npm i left-pad"))

    def ignored():
        return ignored_rules(world.project, world.project.files(), read_survey(world.project))

    assert len(ignored()) == 1
    says(world, "c", "We use npm now.")
    assert ignored() == []


@pytest.mark.no_model
def test_the_reason_for_a_rejection_is_heard_at_once(world):
    world.hardwon("remember", PNPM)
    submit_lesson(world.project, "Enforce it.")
    assert '"We use npm."' in world.hardwon("reject", "p3", "we use npm now").stdout
    world.hardwon("accept")
    assert in_force(world) == ["We use npm."]


def test_any_other_reason_goes_to_the_reviser_once(world, learning):
    world.hardwon("remember", "Start names with g.")
    submit_lesson(world.project, "Enforce it.")
    world.hardwon("reject", "names have moved on, the prefix is h")
    (proposal,) = learn(world)
    learn(world)
    assert "Start names with h." in proposal.added and len(asked(world, "reviser")) == 1


@pytest.mark.parametrize("level", ["skill", "generalist"])
def test_a_wish_can_change_any_number_of_times_and_come_back(world, learning, level):
    if level == "generalist":
        remember(world, texts={GENERALIST: "- Start names with z.\n"})
    for number, prefix in enumerate("gfhg"):
        says(
            world,
            f"s{number}",
            f"Good work. The prefix is {prefix}",
            at=time.time() + 99 * (number + 1),
        )
        (proposal,) = learn(world)
        decisions.accept(world.project, proposal.id)
        assert (in_force(world), proposal.level) == ([f"Start names with {prefix}."], level)

    (rule,) = rules_in_force(world.project.files())
    assert [lesson.id for lesson in rule.lessons] == [proposal.id]
    assert len(asked(world, "proposer")) == (level == "skill") and not asked(world, "diagnosis")
    assert all(page.outdated for page in read_patterns(world.project.files()))
    assert [group.signature for group in read_survey(world.project).groups()] == [rule.words]


def test_it_is_heard_and_listed_first_however_much_waits(world, learning):
    world.hardwon("remember", "Start names with g.")
    for number in range(3):
        submit_lesson(world.project, f"Rule {number}.", name=f"r{number}")
    says(world, "a", f"{'Some background. ' * 200} The prefix is h. {'And more. ' * 200}")
    assert [bool(p.replaces) for p in learn(world, unattended=True)] == [True, False, False, False]


def test_an_exception_is_no_change_of_mind_until_it_is_made_again(world, learning):
    world.hardwon("remember", "Start names with g.")
    says(world, "a", "The prefix is h just here")
    assert learn(world) == learn(world) == [] and len(asked(world, "reviser")) == 1
    assert read_survey(world.project).groups() == []

    says(world, "b", "Again: the prefix is h", at=time.time() + 99)
    assert learn(world)[0].replaces and "The prefix is h" in asked(world, "reviser")[1].text


def test_what_waits_is_withdrawn_when_the_user_changes_their_mind_again(world, learning):
    for number, prefix in enumerate("gf"):
        says(world, f"s{number}", f"The prefix is {prefix}", at=ago(3 - number))
        (proposal,) = learn(world)
    assert "Start names with f." in proposal.added
    assert read_proposals(world.project.files())[0].is_withdrawn


def test_a_rule_that_a_later_session_undid_is_opened_again_though_accepted_since(world, learning):
    says(world, "old", "The prefix is g", at=ago(9))
    (stale,) = learn(world)
    says(world, "new", "The prefix is h", at=ago(5))
    decisions.accept(world.project, stale.id)
    (proposal,) = learn(world)
    assert proposal.replaces == {"prefix": "Start names with g."}


def test_what_was_said_before_a_rule_was_typed_does_not_replace_it(world, learning):
    says(world, "old", "The prefix is h", at=ago(5))
    world.hardwon("remember", "Start names with g.")
    assert learn(world) == [] and not asked(world, "reviser")


def test_the_proposer_merges_across_levels_and_the_lessons_go_along(world, learning):
    project = world.project
    remember(world, texts={GENERALIST: "- Test before you finish.\n- Be kind.\n"})
    old = accepted(
        project, "Set SHOP_TAX for the tests.", name="tax", mistakes=["m1"], detectors=[]
    )
    habit = Rulebook(project.files()).rules[0].id
    for session in "ab":
        wrong_test_command(project, session)
    world.model.script = roles(edit=SKILL | {"merges": ["tax", habit]})

    (proposal,) = learn(world)
    decisions.accept(project, proposal.id)

    assert in_force(world) == ["Be kind.", SKILL["text"]]
    assert [p.id for p in rules_in_force(project.files())[1].lessons] == [old.id, proposal.id]
    decisions.undo(project, proposal.id)
    assert len(in_force(world)) == 3


@pytest.mark.parametrize("is_typed_since", [False, True])
def test_the_proposer_retires_a_rule_but_not_one_that_the_user_typed_since(
    world, learning, is_typed_since
):
    for session in "ab":
        wrong_test_command(world.project, session, at=time.time() + (-999 if is_typed_since else 9))
    world.hardwon("remember", "Test with pytest.")
    world.model.script = roles(edit={"level": "none", "contradicts": ["test-with-pytest"]})
    assert [p.action for p in learn(world)] == ["retire"] * (not is_typed_since)


def test_repeats_and_clashes_are_found_by_meaning_and_asked_about_once(world, learning):
    rules = ["Indent with tabs.", "Keep it brief.", "Four spaces a level.", "No long answers."]
    for rule in rules:
        world.hardwon("remember", rule)

    def compare(request):
        n = {text: int(n) for n, text in re.findall(r"^(\d)\. NEW: (.*)$", request.text, re.M)}
        pairs = [(0, 2, "contradicts"), (1, 3, "repeats")]
        return answer(
            overlaps=[
                {"first": n[rules[a]], "second": n[rules[b]], "relation": r} for a, b, r in pairs
            ]
        )

    world.model.script = compare
    assert "contradicts" in world.hardwon("learn").stdout
    assert sum(bool(rule["findings"]) for rule in world.json("audit")["rules"]) == 3
    world.hardwon("accept", "all")
    assert (learn(world), in_force(world)) == ([], [rules[2], rules[1]])
    assert len(world.model.requests) == 1


@pytest.mark.no_model
def test_with_no_model_only_the_sentences_on_that_subject_change(world):
    world.hardwon("remember", f"{PNPM} Never commit to master. Add with `pnpm add`.")
    says(world, "a", "From now on use npm, never pnpm")
    decisions.accept(world.project, learn(world)[0].id)
    assert in_force(world) == ["Use npm, never pnpm. Never commit to master."]
