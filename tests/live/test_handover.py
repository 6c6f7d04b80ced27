import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hardwon.actions import globs
from hardwon.live import handover
from hardwon.live.context_window import ENDED, HEADER
from hardwon.memory.agents import GENERALIST, ROUTING
from hardwon.memory.index.refresh import build_index, refresh_index
from hardwon.memory.skills import Skill, skill_path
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
    assert bodies(tester) == ["generalist", "a", "own", "go"]
    assert reading(world, "main.go", agent_id="1") == ""


def parts(world, id="s1", **fields):
    """As the host runs them: each hook by itself, in no order."""
    event = {"hook_event_name": "SessionStart"} | fields
    given = [handover.at_start(session(world, id, **event), part) for part in (3, 0, 4, 2, 1)]
    assert all(len(text.encode("utf-16-le")) // 2 < 10_000 for text in given)
    return "\n".join(given)


def test_no_accepted_rule_is_left_out_at_any_start(world):
    names = [f"rule{number}" for number in range(40)]
    remember(world, *(skill(name, 700, errors=["no table"]) for name in names), origin="learned")
    remember(world, skill("go", 900, paths=["*.go"]))
    assert sorted(bodies(parts(world, source="startup"))) == sorted(names)
    assert bodies(reading(world, "main.go")) == ["go"]

    assert not bodies(parts(world, source="resume"))
    subagent = {"hook_event_name": "SubagentStart", "agent_id": "1", "agent_type": "Explore"}
    for fields in ({"source": "compact"}, subagent):
        assert sorted(bodies(parts(world, **fields))) == sorted([*names, "go"])
    assert sorted(bodies(parts(world, source="clear"))) == sorted(names)


def test_short_rules_cost_little_more_than_the_same_lines_as_a_list(world):
    lines = [f"Keep the module number {number} free of global state." for number in range(10)]
    remember(world, *(Skill.of_rule(f"{n} {x}") for n, x in enumerate(lines)), origin="remembered")
    listed = "".join(f"- {n} {line}\n" for n, line in enumerate(lines))
    assert listed.strip() in (text := parts(world)) and len(text.strip()) <= 1.15 * len(listed)


def test_a_library_stands_whole_or_is_matched_and_a_pin_makes_one_stand(world):
    remember(world, skill("learned", 1400), origin="learned")
    remember(world, *(skill(name, 1400) for name in "abc"))
    assert sorted(bodies(parts(world))) == ["a", "b", "c", "learned"]
    remember(world, skill("d", 1400), skill("e", 1400))
    remember(world, skill("e", 1400), pinned=True)
    assert sorted(bodies(parts(world, "s2"))) == ["e", "learned"]


def test_a_new_skill_under_test_stands_beside_a_library_that_does_not(world):
    remember(world, *(skill(name, 1400) for name in "abcd"))
    with_edit = world.project.files()
    with_edit.write(skill_path("new"), skill("new", 1400).render())
    build_index(with_edit, world.project.path)
    assert bodies(parts(world)) == ["new"]


def test_what_five_hooks_cannot_hold_is_in_a_copy_and_comes_with_the_next_prompts(world):
    habits = [f"- BODY-{number}. {'🙂' * 50}" for number in range(500)]
    remember(world, texts={GENERALIST: "\n".join(habits)})

    text = parts(world)

    rest = Path(re.search(r"rules are in (.*)\. Read it", text)[1]).read_text()
    assert sorted(bodies(text + rest), key=int) == [str(number) for number in range(500)]
    later = "".join(handover.for_prompt(session(world, prompt="Go")) for _ in range(2))
    assert bodies(later) == bodies(rest)


def test_a_list_that_a_person_wrote_keeps_its_headings_and_code(world):
    written = "# Tests\n\n* Run this:\n  ```\n  make test\n  ```\n* Be quick.\n"
    remember(world, skill("a"), texts={GENERALIST: written}, origin="learned")
    assert parts(world).strip().split("\n", 1)[1] == (
        "- About a. BODY-a.\n\n## Tests\n\n* Run this:\n  ```\n  make test\n  ```\n\n- Be quick."
    )


def test_the_next_prompt_tells_what_was_reworded_or_ended_and_only_once(world):
    def told():
        return handover.for_prompt(session(world, prompt="Go")).partition(HEADER)

    remember(
        world, skill("a"), skill("b"), texts={GENERALIST: "- BODY-x.\n- BODY-y."}, origin="learned"
    )
    parts(world)
    remember(world, skill("a", body="BODY-new."), texts={GENERALIST: "- BODY-y."})
    ended, _, new = told()
    assert ended.startswith(ENDED) and (bodies(ended), bodies(new)) == (["x", "a"], ["new"])
    assert not any(told())

    (world.project.path / "cache/index").write_bytes(b"damaged")
    assert not any(told())
    for folder in ("skills", "agents"):
        shutil.rmtree(world.project.path / folder)
    refresh_index(world.project)
    assert sorted(bodies(told()[0])) == ["b", "new", "y"]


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
        (r"app/\[id\]/p?ge.tsx", "app/[id]/page.tsx", True),
        ("*a" * 40 + "b", "a" * 200, False),
    ],
)
def test_globs(glob, path, fits):
    assert globs.matches(glob, path) == fits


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
