"""The real binary and the real hooks. Only the model's replies are scripted."""

import shutil

from hardwon.live.context_window import ENDED
from hardwon.memory.agents import GENERALIST, ROUTING, Specialist
from hardwon.memory.installing import install
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import CallTripwire, StopTripwire
from hardwon.model.scripted import call, say
from support.memory import remember, skill
from support.world import steps


def test_each_level_reaches_the_right_agents(world):
    tester = Specialist(name="tester", description="Tests.", prompt="BODY-specialist")
    remember(world, skill("a"), skill("own", agent="tester"), origin="learned", why="PRIVATE")
    remember(world, texts={"agents/tester.md": tester.render()})
    install(world.project.files(), [world.repo], None)
    remember(world, texts={ROUTING: "- BODY-routing", GENERALIST: "BODY-generalist"})
    delegating = steps(
        *(
            call("Agent", description="d", prompt=kind, subagent_type=kind, run_in_background=False)
            for kind in ("general-purpose", "tester")
        )
    )
    world.model.script = lambda r: delegating(r) if "MAIN-TASK" in r.text else say("Done.")

    world.claude("MAIN-TASK")

    requests = world.model.requests
    general, specialist = (request for request in requests if "MAIN-TASK" not in request.text)
    rules = ("routing", "generalist", "a.", "own", "specialist")
    counts = [
        [r.text.count(f"BODY-{n}") for n in rules] for r in (requests[-1], general, specialist)
    ]
    assert counts == [[1, 1, 1, 0, 0], [0, 1, 1, 0, 0], [0, 1, 1, 1, 1]]
    assert not any("PRIVATE" in request.text for request in requests)


def test_skills_arrive_just_in_time_stay_on_resume_and_return_after_compaction(world):
    remember(
        world,
        skill("standing"),
        skill("docs", 900, paths=["*.md"]),
        origin="learned",
    )
    remember(world, skill("cure", 6000, errors=["no such widget"]))
    world.model.script = steps(
        call("Read", file_path=str(world.repo / "README.md")),
        call("Bash", command="echo no such widget; exit 1"),
    )

    def held(request):
        return [request.text.count(f"BODY-{name}") for name in ("standing", "docs", "cure")]

    resume = f"--resume={world.claude('Go')['session_id']}"
    assert [held(request) for request in world.model.requests] == [[1, 0, 0], [1, 1, 0], [1, 1, 1]]
    world.model.script = lambda request: say("<summary>Short.</summary>")
    world.claude("More", resume)
    assert held(world.model.requests[-1]) == [1, 1, 1]
    world.claude("/compact", resume)
    world.claude("And more", resume)
    assert not world.model.requests[-1].results
    assert held(world.model.requests[-1]) == [1, 1, 1]


def test_both_tripwires_fire_once(world):
    wires = [
        CallTripwire(has=["echo", "--stat"], fix="FIX-CALL"),
        StopTripwire(check="make test", fix="FIX-STOP"),
    ]
    remember(world, skill("wired", tripwires=wires))
    world.model.script = steps(
        call("Bash", command="echo ran --stat"),
        call("Bash", command="echo ran --stat"),
        call("Write", file_path=str(world.repo / "a.txt"), content="a"),
    )

    world.claude("Go")

    *_, stopping, held = world.model.requests
    assert "FIX-CALL" in held.results[0] and held.results[1].startswith("ran --stat")
    assert len(world.model.requests) == 5
    assert "FIX-STOP" in held.text and "FIX-STOP" not in stopping.text


def test_a_skill_for_one_model_reaches_only_that_model(world):
    remember(world, skill("crutch", only_models=["haiku"]))
    world.model.script = steps(call("Bash", command="true"))
    for model in ("haiku", "sonnet"):
        world.claude("Go", f"--model={model}")
        assert ("BODY-crutch" in world.model.requests[-1].text) == (model == "haiku")


def test_a_large_rulebook_reaches_a_session_and_explore_also_after_compact_and_clear(world):
    rules = [f"Keep the part number {number} of the app small." for number in range(100)]
    rules += [f"Mind the long rule {number}.".ljust(599, "~") + "." for number in range(20)]
    skills = (
        Skill.of_rule(text).model_copy(update={"name": f"r{n}"}) for n, text in enumerate(rules)
    )
    remember(world, *skills, origin="remembered")
    shutil.rmtree(world.project.cache)  # All hooks of the start wait for the one that builds it.
    explore = call(
        "Agent", description="d", prompt="Look", subagent_type="Explore", run_in_background=False
    )
    world.model.script = lambda r: steps(explore)(r) if "MAIN-TASK" in r.text else say("Done.")

    def counts(request):
        return {request.text.count(rule) for rule in rules}

    resume = f"--resume={world.claude('MAIN-TASK')['session_id']}"
    main, subagent, _ = world.model.requests
    assert "MAIN-TASK" not in subagent.text and counts(main) == counts(subagent) == {1}
    world.model.script = lambda request: say("<summary>Short.</summary>")
    for command in ("/compact", "/clear"):
        resume = f"--resume={world.claude(command, resume)['session_id']}"
        world.claude("More", resume)
        assert "MAIN-TASK" not in world.model.requests[-1].text
        assert counts(world.model.requests[-1]) == {1}


def test_a_rule_that_is_replaced_in_mid_session_is_taken_back_at_the_next_prompt(world):
    world.hardwon("remember", "Use pnpm.")
    resume = f"--resume={world.claude('Go')['session_id']}"
    world.claude("/hardwon:remember Use npm. --replace use-pnpm", resume)
    world.claude("More", resume)
    text = world.model.requests[-1].text
    assert text.count(f"{ENDED}\n- Use pnpm.") == text.count("- Use npm.") == 1
