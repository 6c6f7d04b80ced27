"""What a replay gives the model, and what it reports. Replies are scripted."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hardwon.disk import locations
from hardwon.errors import HardwonError, ModelUnavailable, Yielded
from hardwon.gate.experiment import WorkingModel
from hardwon.memory.agents import GENERALIST, Specialist, specialist_path
from hardwon.model.account import Consent
from hardwon.model.runner import Runner
from hardwon.model.scripted import HttpError, call, say
from hardwon.sandbox.workspace import Check, Start
from hardwon.traces.events import handed_over
from support.replays import bash, calls, fingerprint, own_temporary_folder, play, put, start_here
from support.world import PLUGIN, steps


def with_skill(world, name, body, more=""):
    memory = world.project.files()
    text = f"---\nname: {name}\ndescription: Baking sourdough bread\n{more}---\n{body}\n"
    memory.write(f"skills/{name}/SKILL.md", text)
    return memory


def test_ordinary_work_succeeds_and_is_traced(world):
    put(
        world.repo,
        {"app/sum.py": "print(1 - 1)\n", "check": "#!/bin/sh\npython app/sum.py | grep 2"},
    )
    start = start_here(world)
    before = fingerprint(world.repo)
    file = str(world.repo / "app/sum.py")
    token = "ghp_" + "a1B2" * 9

    result = play(
        world,
        [say("First the check."), bash("./check")],
        call("Read", file_path=file),
        call("Edit", file_path=file, old_string="absent", new_string="x"),
        call("Edit", file_path=file, old_string="-", new_string="+"),
        bash(f"cd app && echo {token} | tee ~/note > /tmp/note"),
        bash("cat /tmp/note; rg -l print .; git add -A . && git commit -qm Fix && git status -s"),
        say("Fixed."),
        start=start,
        check=Check(command="./check", protected=["check"]),
        working=WorkingModel("claude-test-1"),
    )

    made = calls(result)
    assert [c.status for c in made] == ["error", "ok", "error", "ok", "ok", "ok"]
    assert made[3].input["file_path"] == file
    assert made[5].output.splitlines()[1:] == ["./sum.py", "?? ../check"]
    assert token not in repr(result.trace) and "[masked:" in made[5].output
    assert (result.check.passed, result.answer, result.run.turns) == (True, "Fixed.", 7)
    assert (result.run.model, result.run.tokens, handed_over(result.trace.events)) == (
        "claude-test-1",
        7700,
        [],
    )
    assert result.run.cost_usd > 0
    assert (result.trace.cwd, result.trace.worktree) == (str(world.repo), str(world.repo))
    assert [e.type for e in result.trace.events[:4]] == ["session", "prompt", "reply", "call"]
    assert fingerprint(world.repo) == before
    assert list(world.project.raw.glob("*")) == []
    assert world.home.last_activity() == 0
    assert [
        p for p in (Path.home() / ".claude").rglob("*") if p.is_file() and p.name != ".claude.json"
    ] == []


def test_a_session_that_started_in_a_subfolder_can_work_above_it(world):
    put(world.repo, {"api/CLAUDE.md": "Rule of the API.", "CLAUDE.md": "Rule of the top."})
    result = play(
        world,
        call("Write", file_path=str(world.repo / "by-tool"), content="a"),
        bash("pwd; printf b > ../by-shell"),
        start=start_here(world, subfolder="api"),
        check=Check(command="cat ../by-tool ../by-shell"),
    )
    assert calls(result)[1].output == result.trace.cwd == str(world.repo / "api")
    assert result.check.output == "ab"
    assert all(f"Rule of the {x}." in world.model.requests[0].text for x in ("API", "top"))


@pytest.mark.parametrize("where", ["nowhere", "in the home", "in a .claude folder"])
def test_the_checkout_may_be_anywhere(world, where):
    worktree = {
        "nowhere": "",
        "in the home": str(Path.home() / "code/app [2]"),
        "in a .claude folder": str(world.repo / ".claude/worktrees/next"),
    }[where]
    start = Start(tree=start_here(world).tree, worktree=worktree)
    (world.repo / "README.md").unlink()
    result = play(
        world,
        call("Write", file_path="a", content="a"),
        bash("cat a README.md > b"),
        start=start,
        check=Check(command="cat b"),
    )
    assert result.check.output == "aAn app.\n"


def test_what_is_reached_through_a_link_is_there_for_the_agent(world):
    home = Path.home()
    put(home, {"versions/2/bin/tool": "#!/bin/sh\necho tool", "app/.gitignore": "build\n"})
    put(home, {"app/build/where": f"{home}/app/.gitignore"})
    (home / "current").symlink_to("versions/2")
    os.environ["PATH"] += f":{home}/current/bin"
    world.repo = home / "app"
    start = start_here(world, worktree=str(home / "deleted worktree"))
    result = play(world, bash('tool; cat "$(cat build/where)"'), start=start)
    assert calls(result)[0].output == "tool\nbuild"


def test_skills_arrive_through_the_hooks_when_they_apply(world):
    memory = with_skill(world, "sourdough", "Feed the starter. " * 40, "paths: '*.dough'\n")
    memory.write(GENERALIST, "Always wash your hands.\n")

    def heard(prompt, **options):
        result = play(world, prompt=prompt, memory=memory, **options)
        text = world.model.requests[-1].text
        assert "wash your hands" in text
        assert ("Feed the starter" in text) == ("sourdough" in handed_over(result.trace.events))
        return "Feed the starter" in text

    assert heard("Bake sourdough bread")
    assert not heard("Rename a variable")
    assert heard("Rename a variable", all_skills=True)


def test_a_long_skill_can_be_read_and_runs_are_alike_for_the_cache(world):
    memory = with_skill(world, "sourdough", "Knead.\n" * 3000 + "The last line.")
    read = call("Read", file_path="/run/handouts/rules/skills/sourdough/SKILL.md", offset=2990)
    start = start_here(world)
    for _ in range(2):
        result = play(world, read, start=start, prompt="Bake sourdough bread", memory=memory)

    first, _, again, _ = world.model.requests
    assert read["input"]["file_path"] in first.text
    assert "The last line." in calls(result)[0].output
    assert first.text.splitlines() == again.text.splitlines()
    assert first.body["tools"] == again.body["tools"]
    assert {*first.tools} - {"DeferredToolPlaceholder"} == {"Bash", "Read", "Edit", "Write"}


def test_the_memorys_specialist_replaces_the_one_in_the_snapshot(world):
    put(world.repo, {".claude/agents/baker.md": Specialist(name="baker", prompt="Old.").render()})
    memory = world.project.files()
    memory.write(specialist_path("baker"), Specialist(name="baker", prompt="You bake.").render())
    delegate = steps(call("Agent", subagent_type="baker", description="Bake", prompt="Go"))
    bake = steps(bash("echo loaf > bread"), say("Baked."))
    world.model.script = lambda request: (bake if "You bake." in request.system else delegate)(
        request
    )

    result = play(world, memory=memory, check=Check(command="grep loaf bread"))

    delegation, baking = calls(result)
    [subagent] = [event for event in result.trace.events if event.type == "subagent"]
    assert result.check.passed
    assert (delegation.agent, baking.agent, subagent.agent_type) == ("", subagent.id, "baker")
    assert "Baked." in subagent.report


@pytest.mark.parametrize("beside", ["nothing", "a file", "a link"])
def test_a_tried_agents_file_reaches_the_model_once(world, beside):
    put(world.repo, {"AGENTS.md": "Old advice."})
    if beside == "a file":
        put(world.repo, {"CLAUDE.md": "Other advice."})
    elif beside == "a link":
        (world.repo / "CLAUDE.md").symlink_to("AGENTS.md")
    play(world, instructions={"AGENTS.md": "New advice."})
    text = world.model.requests[0].text
    assert (text.count("New advice."), text.count("Old advice.")) == (1, 0)
    assert ("Other advice." in text) == (beside == "a file")


def test_instructions_replace_a_link_and_not_its_target(world):
    put(world.folder, {"shared.md": "Shared advice."})
    (world.repo / "CLAUDE.md").symlink_to(world.folder / "shared.md")
    play(world, instructions={"CLAUDE.md": "New advice."})
    assert "New advice." in world.model.requests[0].text
    assert (world.folder / "shared.md").read_text() == "Shared advice."
    with pytest.raises(HardwonError, match="not inside the project"):
        play(world, instructions={"../CLAUDE.md": ""})


def test_settings_for_a_small_local_model_apply(world):
    world.configure(replay__system_prompt="Be brief.", replay__tools=["Bash"], replay__model="tiny")
    world.configure(replay__free=True, replay__base_url=world.model.url)
    del os.environ["ANTHROPIC_BASE_URL"]

    result = play(
        world, bash("echo hi"), working=WorkingModel("large"), extra_context="So far: nothing."
    )

    request = world.model.requests[0]
    assert request.system.endswith("Be brief.\n\nSo far: nothing.") and len(request.system) < 200
    assert (request.tools, request.body["model"], result.run.cost_usd) == (["Bash"], "tiny", 0)
    assert calls(result)[0].output == "hi"


def test_a_prompt_is_only_text_and_the_turn_limit_is_a_result(world):
    world.model.script = lambda request: bash("echo again")
    result = play(world, prompt="/clear the cache", max_turns=2, extra_context="So far: little.")
    assert "/clear the cache" in world.model.requests[0].text
    assert "So far: little." in world.model.requests[0].system
    assert (result.run.turns, result.answer, len(calls(result))) == (2, "", 2)


def test_a_subscription_login_in_claudes_folder_is_used_and_hidden(world):
    del os.environ["ANTHROPIC_API_KEY"], os.environ["CLAUDE_CONFIG_DIR"]
    login = {"accessToken": "dummy-login", "expiresAt": 4e12, "scopes": ["user:inference"]}
    put(Path.home(), {".claude/.credentials.json": json.dumps({"claudeAiOauth": login})})
    put(Path.home(), {".claude.json": "{}"})
    Consent(world.home).give(world.repo)
    play(world, call("Write", file_path="s", content="cat ~/.claude/.cred*"), bash("sh s"))
    assert world.model.requests[0].headers["authorization"] == "Bearer dummy-login"
    assert "dummy-login" not in world.model.requests[-1].text
    # Asking Claude Code who would pay touches this file, as any start does. The replay must not.
    assert "projects" not in json.loads((Path.home() / ".claude.json").read_text())


def test_the_plugin_may_lie_in_the_checkout_that_is_replayed(world, monkeypatch):
    for part in (".claude-plugin", "hooks", "scripts"):
        shutil.copytree(PLUGIN / part, world.repo / part, ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(locations, "PACKAGE", str(world.repo / "scripts/hardwon"))
    memory = with_skill(world, "sourdough", "Feed the starter first.")
    result = play(world, bash("rm -r hooks scripts"), bash("true"), memory=memory, all_skills=True)
    assert handed_over(result.trace.events) == ["sourdough"]
    assert [c.status for c in calls(result)] == ["ok", "ok"]


def test_parallel_replays_do_not_see_each_other(world):
    start = start_here(world)
    world.configure(learn=True, daily_usd=100)
    runner = Runner(world.home, world.project.name)

    def script(request):
        name = "left" if "Sign left" in request.text else "right"
        return steps(bash(f"echo {name} | tee -a signed /tmp/signed"))(request)

    def sign(name):
        check = Check(command="cat signed")
        return play(world, start=start, prompt=f"Sign {name}", runner=runner, check=check)

    world.model.script = script
    with ThreadPoolExecutor() as pool:
        assert [r.check.output for r in pool.map(sign, ["left", "right"])] == ["left\n", "right\n"]


def test_failures_of_the_machine_are_no_result_and_leave_nothing(world, monkeypatch):
    temporary = own_temporary_folder(world, monkeypatch)
    with pytest.raises(HardwonError, match="set-up command"):
        play(world, start=start_here(world, setup="false"))
    assert world.model.requests == []

    with pytest.raises(ModelUnavailable, match="sign in"):
        play(world, HttpError(401))

    busy = Runner(world.home, "p", lambda: any(temporary.glob("*/copy/began")))
    with pytest.raises(Yielded):
        play(world, bash("setsid sleep 300 & touch began; sleep 300"), runner=busy)

    world.settle(5)
    assert list(temporary.iterdir()) == []
