"""A word is planted in all of Codex's sessions. It reaches a model only while the user agrees."""

import ast
import itertools
import re
import time

import pytest

from hardwon.errors import CannotSpend
from hardwon.loop.round import run_round
from hardwon.model.runner import Runner
from hardwon.model.scripted import answer, call
from hardwon.proposals.proposal import pending
from hardwon.tasks.task import read_tasks
from hardwon.traces.episodes import read_episodes
from hardwon.traces.sendable import Sendable
from support.gate import REFUSAL, set_up_app, skill
from support.replays import put
from support.roles import PAGE, SKILL, messages_in, roles
from support.rollouts import Rollout
from support.routines import SHIP, publishing
from support.traces import bash, edit, fails, note, prompt, record_session, stop
from support.world import PLUGIN

WORD = "quokka"
PATCH = f"*** Begin Patch\n*** Add File: {WORD}.py\n+x = 1\n*** End Patch"


def work(project, session, word, hours_ago, **options):
    """A failure and its cure, a wish, a routine and a note, each with the word."""
    record_session(
        project,
        session,
        prompt(f"Fix the rounding of {word} in {session} and run the tests"),
        edit(project.root / f"{word}.py"),
        fails("./runtests", REFUSAL),
        bash(f"./runtests --{word}" if word == WORD else "./check", f"3 passed for {word}"),
        stop(f"Fixed {word}."),
        prompt(f"No, tell it in plain words, {word}"),
        stop(f"Sorry, {word}."),
        prompt(f"commit, push and open a PR for {word}"),
        *publishing(),
        stop(),
        note(f"Keep {word} small"),
        at=time.time() - hours_ago * 3600,
        **options,
    )


def in_codex(world, count=4):
    for n in range(count):
        work(world.project, f"codex{n}", WORD, 100 - 24 * n, host="codex", model="gpt-5")


def in_claude_code(world, name, hours_ago):
    for n in range(4):
        work(world.project, f"{name}{n}", "prices", hours_ago - n)


def echoing(world):
    """The model puts the word into all that it writes, once it has read it."""
    numbers = itertools.count()

    def script(request):
        word, n = WORD if WORD in request.text else "prices", next(numbers)
        own = " ".join(f"{word}{n}x{k}" for k in range(9))  # Too unlike to be merged.
        if request.role == "maintainer":
            texts = {"title": f"On {word}.", "cause": own, "question": f"Right by {word}?"}
            cases = sorted({*re.findall(r"Case (\d+) is a failure", request.text)})
            pages = [PAGE | texts | {"name": f"{word}-{n}-{c}", "cases": [int(c)]} for c in cases]
            return answer(pages=pages)
        if request.role == "reader":
            said = messages_in(request).items()
            plain, ship = (
                [{"message": n, "words": text} for n, text in said if cue in text]
                for cue in ("plain words", "open a PR")
            )
            wish = {"quotes": plain, "rule": f"Be plain with {word}.", "scope": "project"}
            return answer(
                lessons=[wish | {"kind": "correction"}] if plain else [],
                routines=[{"quotes": ship, "steps": f"Ship {word}."}] if ship else [],
            )
        if request.role == "writer":
            return answer(**SHIP | {"name": f"{word}-{n}", "description": f"Ship {word}"})
        if request.role == "check":
            times = re.findall(r"^Time (\d+)", request.text, re.M)
            return answer(times=[{"time": int(t), "is_the_job": True} for t in times])
        if request.role == "judge":
            return answer(reason="It shows.", answer="yes")
        if request.role == "question":
            return answer(question="Did it do well?")
        if request.role == "proposer" and not request.results:
            names = ("index.md", "logs.md", "skill-impact.md", "codex0/p1")
            return [call("mcp__store__read", name=name) for name in names]
        text = f"Run `./check`, or `./runtests --{word}`: {own}."
        rule = SKILL | {"name": f"{word}-{n}", "description": own, "text": text}
        return roles(edit=rule)(request)

    world.model.script = script


def learn(world):
    """Returns what `learn` printed, the roles that were asked, and those that got the word."""
    known = len(world.model.requests)
    said = world.hardwon("learn").stdout
    requests = world.model.requests[known:]
    return said, {r.role for r in requests}, {r.role for r in requests if WORD in str(r.body)}


@pytest.fixture
def both(world):
    world.configure(learn=True, daily_usd=100, idle_minutes=600)
    set_up_app(world, days_ago=9)
    echoing(world)
    in_codex(world)
    return world


def test_without_the_yes_no_role_gets_a_word_of_codex(both):
    world = both
    in_claude_code(world, "claude", 60)
    world.hardwon("config", "learn", "true")
    world.hardwon("remember", "Use npm.")
    turned = prompt(f"From now on, never use npm for {WORD}.")
    record_session(world.project, "turned", turned, stop(), host="codex", at=time.time())

    said, asked, told = learn(world)
    put(world.folder / "brought", {"SKILL.md": skill("Run ./check.")})
    world.hardwon("try", world.folder / "brought/SKILL.md", "--budget", "1")

    assert asked >= {"reader", "maintainer", "proposer", "record", "writer", "check"}
    assert any(request.role == "agent" for request in world.model.requests)
    assert not told and not any(WORD in str(r.body) for r in world.model.requests)
    for text in (said, world.hardwon("status").stdout):
        assert "5 Codex sessions are left out" in text and "learn_from_codex true" in text
    assert max(entry["sessions"] for entry in world.json("mistakes")) == 8


def test_with_the_yes_they_go_and_after_it_is_withdrawn_nothing_made_from_them_does(both):
    world = both
    terms = world.hardwon("config", "learn_from_codex", "true").stdout
    assert "What you told Codex" in terms and "haiku and sonnet, paid by the API account" in terms

    said, _, told = learn(world)

    assert told >= {"reader", "maintainer", "proposer", "record", "writer"}
    assert "left out" not in said and not read_tasks(world.project.files())
    world.hardwon("reject", world.json("review")[0]["id"], f"Word {WORD} better")
    assert pending(world.project.files())

    world.hardwon("config", "learn", "false")
    world.hardwon("config", "learn", "true")
    in_claude_code(world, "claude", 0)
    _, asked, told = learn(world)

    assert asked >= {"reader", "maintainer", "proposer", "writer"} and not told
    assert WORD in world.project.files().read("wiki/index.md")


def test_a_run_that_began_with_the_yes_stops_when_it_is_withdrawn(both):
    both.configure(learn_from_codex=True)
    runner = Runner(both.home, both.project.name)
    both.hardwon("config", "learn_from_codex", "false")

    with pytest.raises(CannotSpend, match="learn_from_codex"):
        run_round(runner, Sendable(both.project, runner.with_codex))

    assert not both.model.requests


def test_a_change_of_mind_told_to_codex_is_heard_by_code_alone(world):
    world.configure(learn=True, idle_minutes=600)
    world.model.script = roles()
    world.hardwon("remember", "Always add a changelog entry.")
    turned = prompt("From now on, never add a changelog entry.")
    record_session(world.project, "turned", turned, stop(), host="codex", at=time.time())

    world.hardwon("learn")

    assert [bool(proposal["replaces"]) for proposal in world.json("review")] == [True]
    assert not world.model.requests
    assert "learn_from_codex true" in world.hardwon("note", "Be brief").stdout


@pytest.mark.no_model
@pytest.mark.parametrize(
    ("event", "fields"),
    [
        ("PostToolUse", {"tool_name": "apply_patch", "tool_input": {"command": PATCH}}),
        ("UserPromptSubmit", {"prompt": f"$hardwon:note Keep {WORD} small"}),
    ],
)
def test_a_session_is_known_as_codexs_wherever_its_recording_begins(world, event, fields):
    world.hook(event, transcript_path=None, tool_use_id="c1", **fields)

    assert read_episodes(world.project, "s1")
    assert not read_episodes(Sendable(world.project, with_codex=False), "s1")


@pytest.mark.no_model
def test_an_import_names_the_agent_of_a_session_that_older_hooks_recorded(world):
    rollout = Rollout(world.repo)
    rollout.user(f"Mend {WORD}")
    record_session(world.project, rollout.session, prompt(f"Mend {WORD}"))

    world.hardwon("import", rollout.save(world.folder / "brought"))

    assert world.json("status")["codex_left_out"] == 1


@pytest.mark.no_model
def test_a_session_that_older_hooks_recorded_is_codexs_after_its_transcript_is_gone(world):
    gone = str(world.folder / "rollout-2025-06-15T15-06-40-old.jsonl")
    start = {"kind": "session", "id": "start", "transcript": gone}
    record_session(world.project, "old", start, prompt(f"Mend {WORD}"))

    assert [episode.host for episode in read_episodes(world.project, "old")] == ["codex"]
    assert not read_episodes(Sendable(world.project, with_codex=False), "old")


@pytest.mark.no_model
def test_code_that_has_a_runner_takes_only_a_sendable_project():
    """mypy does the rest."""
    found = []
    for file in (PLUGIN / "scripts/hardwon").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.FunctionDef):
                types = " ".join(ast.unparse(a.annotation) for a in node.args.args if a.annotation)
                if "Runner" in types and "Project" in types:
                    found.append(node.name)

    assert found == []
