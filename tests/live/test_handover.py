import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon.live import handover, triggers
from hardwon.memory.agents import GENERALIST, ROUTING
from hardwon.memory.index.refresh import build_index
from hardwon.memory.skills import skill_path
from support.memory import calling, handovers, remember, session, skill

pytestmark = pytest.mark.no_model

NOTES = {ROUTING: "- BODY-routing.", GENERALIST: "BODY-generalist."}


def bodies(text):
    return re.findall(r"BODY-([\w-]+)\.", text)


def reading(world, path, **fields):
    return handover.for_call(
        calling(world, "Read", {"file_path": str(world.repo / path)}, **fields)
    )


def test_what_a_context_holds_comes_again_only_once_it_is_gone(world):
    remember(world, skill("a"), skill("go", 900, paths=["*.go"]), texts=NOTES)
    standing = ["routing", "generalist", "a"]
    assert bodies(handover.at_start(session(world, source="startup"))) == standing
    assert bodies(reading(world, "cmd/main.go")) == ["go"]
    assert reading(world, "other.go") == handover.at_start(session(world, source="resume")) == ""
    assert bodies(handover.at_start(session(world, source="compact"))) == [*standing, "go"]
    assert bodies(handover.at_start(session(world, source="clear"))) == standing
    assert handovers(world)[:2] == [("start", standing), ("file", ["go"])]


def test_a_subagent_inherits_all_but_routing_and_a_specialist_has_its_own(world):
    own = skill("own", agent="tester", paths=["*.go"])
    remember(world, skill("a"), skill("go", 900, paths=["*.go"]), own, texts=NOTES)
    handover.at_start(session(world))
    assert bodies(reading(world, "main.go")) == ["go"]
    other = handover.at_start(
        session(world, hook_event_name="SubagentStart", agent_id="1", agent_type="Explore")
    )
    tester = handover.at_start(
        session(world, hook_event_name="SubagentStart", agent_id="2", agent_type="tester")
    )
    assert bodies(other) == ["generalist", "a", "go"]
    assert bodies(tester) == ["generalist", "own", "a", "go"]
    assert reading(world, "main.go", agent_id="1") == ""


def test_when_not_all_fit_pinned_then_newest_learned_skills_stand(world):
    remember(world, skill("pinned", 1400), pinned=True)
    for name in ("oldest", "older", "newest"):
        remember(world, skill(name, 1400), origin="learned")
    remember(world, skill("added"))
    text = handover.at_start(session(world))
    assert bodies(text) == ["pinned", "newest", "older"]
    assert len(text) <= 5000


def test_a_skill_that_an_error_brings_gives_up_its_room_first(world):
    for name in ("oldest", "older", "old"):
        remember(world, skill(name, 1400), origin="learned")
    remember(world, skill("newest", 1400, errors=["no such table"]), origin="learned")
    assert bodies(handover.at_start(session(world))) == ["old", "older", "oldest"]


def test_a_new_skill_under_test_stands_although_the_room_is_full(world):
    remember(world, *(skill(name, 1400) for name in ("a", "b", "c")), origin="learned")
    with_edit = world.project.files()
    with_edit.write(skill_path("new"), skill("new", 1400).render())
    build_index(with_edit, world.project.path)
    assert bodies(handover.at_start(session(world)))[0] == "new"


def test_notes_too_long_for_the_start_go_on_in_a_copy(world):
    long = "".join(f"- Habit {number} 🙂\n" for number in range(450))
    remember(world, texts={ROUTING: long, GENERALIST: long})
    text = handover.at_start(session(world))
    assert 4500 < len(text.encode("utf-16-le")) // 2 <= 5000
    assert text.count("This goes on in") == 2
    assert "Habit 449" in handover.at_start(
        session(world, hook_event_name="SubagentStart", agent_id="1")
    )


def test_a_prompt_gets_at_most_three_within_the_cap(world):
    remember(world, *(skill(f"kafka-{n}", 4000, description="Kafka consumers.") for n in range(6)))
    asking = session(world, prompt="Fix the Kafka consumer")
    assert handover.at_start(asking) == ""
    text = handover.for_prompt(asking)
    assert (text.count("## Skill"), len(bodies(text))) == (3, 2)
    assert len(text) < 10_000
    assert handover.for_prompt(asking) == ""


def test_parallel_hooks_send_a_skill_once(world):
    remember(world, skill("go", paths=["*.go"]))
    payload = {"tool_name": "Read", "tool_input": {"file_path": "a.go"}}
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: world.hook("PreToolUse", **payload), range(8)))
    assert sum(map(bool, answers)) == 1


def test_files_count_when_a_command_names_them_but_not_outside_the_project(world):
    remember(world, skill("docs", paths=["*.{md,rst}"]))
    assert reading(world, "../notes.md") == ""
    assert handover.for_call(calling(world, "Bash", {"command": "echo no-such.md"})) == ""
    assert "BODY" in handover.for_call(calling(world, "Bash", {"command": "cat 'README.md'"}))


@pytest.mark.parametrize(
    ("glob", "path", "fits"),
    [
        ("*.go", "a/b/c.go", True),
        ("*.go", "a.gold", False),
        ("src/*.ts", "src/a/b.ts", False),
        ("src/*.ts", "lib/src/b.ts", False),
        ("./src/**/*.ts", "src/b.ts", True),
        ("migrations/", "db/migrations/1.sql", True),
        ("app/[id]/p?ge.tsx", "app/[id]/page.tsx", True),
        ("*a" * 40 + "b", "a" * 200, False),
    ],
)
def test_globs(glob, path, fits):
    assert triggers.matches(glob, path) == fits


def test_a_failure_brings_its_cure_also_from_behind_a_pipe(world):
    remember(world, skill("cure", errors=["Unknown flag: --stat"]))

    def after(command, **fields):
        return handover.for_failure(calling(world, "Bash", {"command": command}, **fields))

    printed = {"stdout": "unknown flag:  --stat", "stderr": ""}
    assert after("gh pr diff", error="Exit code 1") == ""
    assert after("./show-help", tool_response=printed) == ""
    assert after("cd logs && grep flag old.log | head", tool_response=printed) == ""
    assert bodies(after("gh pr diff --stat 2>&1 | tail", tool_response=printed)) == ["cure"]
    assert bodies(after("gh pr diff --stat", error=printed["stdout"], id="s2")) == ["cure"]


def test_a_skill_for_one_model_waits_until_that_model_is_seen(world):
    remember(world, skill("crutch", only_models=["Haiku"]))
    assert handover.at_start(session(world)) == ""
    assert reading(world, "a", model="claude-opus-5") == ""
    assert bodies(reading(world, "a", model="claude-haiku-5")) == ["crutch"]
    assert bodies(handover.at_start(session(world, source="compact"))) == ["crutch"]
    reading(world, "a", model="claude-opus-5")
    assert handover.at_start(session(world, source="compact")) == ""


def test_a_short_rule_for_some_files_reaches_a_session_that_is_older(world):
    handover.at_start(session(world))
    remember(world, skill("go", paths=["*.go"]))
    assert bodies(handover.for_prompt(session(world, prompt="Next"))) == ["go"]
