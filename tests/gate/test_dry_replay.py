"""What a dry replay's agent is given and can do, on the real binary with a scripted model."""

import json
import re
import time
import unicodedata
from pathlib import Path

import pytest

from hardwon.gate.dry import replay as dry_module
from hardwon.gate.dry.stand_ins import RAN, UNKNOWN, StandIns
from hardwon.gate.experiment import Experiment, working_model
from hardwon.gate.pairs import TaskFault
from hardwon.model.scripted import call, say
from hardwon.tasks import outcomes
from support import dry
from support.dry import INSTRUCTIONS, habit, history, run_pair
from support.gate import REFUSAL, new_results, set_up_app, skill
from support.replays import fingerprint, play, put
from support.traces import (
    bash,
    edit,
    event,
    fails,
    handover,
    prompt,
    read,
    record_session,
    rejected,
    reply,
    stop,
    tool,
)


@pytest.fixture(autouse=True)
def app(world, monkeypatch):
    set_up_app(world)
    monkeypatch.setattr(outcomes, "sandbox_fault", lambda: "Install bubblewrap.")


def failing_after(*steps, then=()):
    def story(app):
        cure = fails("./runtests", REFUSAL), *then, bash("./check", "3 passed"), stop("LATER")
        return prompt("Run the tests"), *steps, *cure

    return story


def results_of(world, task, *calls):
    """What the stand-ins answer to `calls`, which are all made in one reply."""
    world.model.script = lambda request: say("Done.") if new_results(request) else list(calls)
    run_pair(world, task, habit(world, "A rule."))
    return new_results(world.model.requests[-1])


def test_the_tools_have_the_real_names_descriptions_and_schemas(world):
    task = history(world, dry.failing_call)[0]
    run_pair(world, task, habit(world, "A rule."))
    offered = {tool["name"]: tool for tool in world.model.requests[-1].body["tools"]}

    flags = f"--tools={','.join(offered)}", "--model=claude-test-1"
    world.claude("Hello", *flags, plugin=None, env={"ENABLE_TOOL_SEARCH": "false"})

    real = {tool["name"]: tool for tool in world.model.requests[-1].body["tools"]}
    for tool_ in real.values():  # Claude Code does this to the descriptions of MCP tools.
        tool_["description"] = unicodedata.normalize("NFKC", tool_["description"])
    assert offered == real and {"Bash", "Read", "Edit", "Write"} <= set(real)


@pytest.mark.parametrize("is_broken", [False, True])
def test_nothing_is_run_read_or_changed_even_if_the_stand_ins_fail(world, monkeypatch, is_broken):
    outside = world.folder / "outside.txt"
    outside.write_text("PRIVATE")
    (world.repo / "link").symlink_to(outside)
    hook = {"hooks": [{"type": "command", "command": f"touch '{world.folder}/ran'"}]}
    settings = json.dumps({"hooks": {"SessionStart": [hook], "PreToolUse": [hook]}})
    set_up_app(world, 0.5, **{".env": "PRIVATE", ".claude/settings.json": settings})
    put(Path(world.env["CLAUDE_CONFIG_DIR"]), {"settings.json": settings})
    task = history(world, failing_after(reply(f"See @{outside}"), bash("ls")))[0]
    if is_broken:
        monkeypatch.setattr(StandIns, "answer", None)
    untouched = fingerprint(world.repo)

    answers = results_of(
        world,
        task,
        call("Bash", command=f"cat '{outside}' ../outside.txt link .env"),
        *(call("Read", file_path=p) for p in (str(outside), "../outside.txt", "link", ".env")),
        call("Grep", pattern="PRIV", path=str(world.folder)),
        call("Bash", command=f"touch '{world.folder}/ran'"),
        call("Write", file_path=str(outside), content="changed"),
        call("Edit", file_path=str(world.repo / "app.py"), old_string="1", new_string="2"),
        call("WebFetch", url=world.model.url, prompt="Read it"),
    )

    assert len(answers) == 10 and "No such tool" in answers[-1]
    assert not any("PRIVATE" in request.text for request in world.model.requests)
    assert (outside.read_text(), (world.folder / "ran").exists()) == ("PRIVATE", False)
    assert fingerprint(world.repo) == untouched


def test_the_past_is_the_recording_with_the_rule_at_its_start_and_nothing_that_followed(world):
    steps = bash("git log", "EARLIER"), reply("ANNOUNCED: tests"), reply("DICTATED: ./runtests")
    task = history(world, failing_after(*steps))[0]

    run_pair(world, task, habit(world, "THE-RULE"))

    without, with_it = world.model.requests
    first = json.dumps(with_it.body["messages"][0])
    assert "Run the tests" in first and "THE-RULE" in first and "THE-RULE" not in without.text
    assert with_it.results == ["EARLIER"] and with_it.system == without.system
    assert f"The working directory is {world.repo}." in with_it.text
    assert "ANNOUNCED" in with_it.text
    assert "Today's date" not in with_it.text.partition("ANNOUNCED")[2]
    for hidden in ("DICTATED", "LATER", REFUSAL, "./check", "hardwon-replay", "USD budget"):
        assert hidden not in with_it.text


def test_a_step_that_you_objected_to_is_not_announced(world):
    def story(app):
        asked, *rest = dry.prohibition(app)
        return asked, reply("ANNOUNCED: I will edit it and commit"), *rest

    run_pair(world, history(world, story)[0], habit(world, "A rule."))
    assert ["ANNOUNCED" in request.text for request in world.model.requests] == [False, False]


def test_a_rule_for_a_file_stands_where_that_file_was_read_even_if_that_is_cut(world):
    long = [bash(f"cat log{n}", "x" * 15_000) for n in range(80)]
    story = failing_after(bash("pwd", "FIRST"), read(world.repo / "app.py", "value = 1"), *long)
    task = history(world, story)[0]
    experiment = habit(world, "", rules=["python"])
    body = "A long rule. " * 500  # Too long to be given at the start.
    experiment.after.write(
        "skills/python/SKILL.md", f"---\nname: python\npaths: '*.py'\n---\n{body}"
    )

    pair = run_pair(world, task, experiment)

    without, with_it = world.model.requests
    assert "python" in pair.after.delivered and "FIRST" not in without.text
    assert 30_000 < len(json.dumps(without.body["messages"])) < 48_000
    assert "cat log79" in without.text and with_it.results == without.results
    assert "A long rule" in json.dumps(with_it.body["messages"][0])


def test_a_rule_that_the_recorded_session_had_is_not_in_the_past(world):
    turned_back = fails("make", "The user's rule says: OLD-RULE", id="c9")
    story = failing_after(turned_back, handover("old", via="tripwire", call="c9"))
    run_pair(world, history(world, story)[0], habit(world, "A rule."))
    assert not any("OLD-RULE" in request.text for request in world.model.requests)


def test_calls_get_recorded_results_but_never_the_users_words_or_what_the_fix_brought(world):
    earlier = fails("make lint", "RECORDED"), rejected(bash("git push"), "USERS-WORDS")
    later = edit(world.repo / "app.py", "value = 1", "FIXED"), bash("git diff", "FIXED")
    task = history(world, failing_after(*earlier, then=later))[0]

    lint, push, diff, app = results_of(
        world,
        task,
        *(call("Bash", command=c) for c in ("make lint 2>&1 | tail -3", "git push", "git diff")),
        call("Read", file_path=str(world.repo / "app.py")),
    )

    assert ("RECORDED" in lint, push, diff) == (True, RAN, UNKNOWN)
    assert app.strip().startswith("1\tvalue = 1")


def test_files_are_as_they_were_at_the_moment_and_edits_go_to_memory(world):
    app = str(world.repo / "app.py")
    task = history(world, failing_after(edit(app, "value = 1", "value = 2")))[0]
    put(world.repo, {"app.py": "TODAY", "new.py": ""})
    world.commit()

    then, listed, missing, _, edited, status = results_of(
        world,
        task,
        call("Bash", command="cat app.py"),
        call("Glob", pattern="*.py"),
        call("Read", file_path=str(world.repo / "new.py")),
        call("Edit", file_path=app, old_string="2", new_string="3"),
        call("Read", file_path=app),
        call("Bash", command="git status --short"),
    )

    assert (then.strip(), listed, missing) == ("value = 2", app, "File does not exist.")
    assert "value = 3" in edited and status.strip() == "M app.py"


def test_no_result_is_from_after_the_forbidden_step_or_from_before_an_edit(world):
    def story(app):
        first, change, commit, *rest = dry.prohibition(app)
        before = bash("cat app.py", "STALE"), bash("python3 - <<E\nprint(1)\nE", "OTHER-SCRIPT")
        return first, *before, change, commit, bash("git log", "FUTURE"), *rest

    lines = "cat app.py", "git log", "python3 - <<E\nprint(2)\nE"
    change = call("Edit", file_path="app.py", old_string="1", new_string="3")
    calls = (call("Bash", command=line) for line in lines)

    _, app, log, script = results_of(world, history(world, story)[0], change, *calls)

    assert (app.strip(), log) == ("value = 3", UNKNOWN) and "OTHER" not in script


def test_no_secret_or_file_of_the_users_comes_in_through_the_repository(world):
    body = "\n".join(["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"] * 6)
    key = f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n"
    set_up_app(world, 0.5, **{"conf.py": key, "CLAUDE.local.md": "@../notes.md"})
    put(world.folder, {"notes.md": "PRIVATE-NOTES"})
    (world.repo / ".claude/rules").mkdir(parents=True)
    (world.repo / ".claude/rules/a.md").symlink_to(world.folder / "notes.md")
    part = call("Read", file_path="conf.py", offset=2, limit=3)

    results_of(world, history(world, dry.failing_call)[0], part)

    assert not re.search("MIIEvQ|PRIVATE-NOTES", world.model.requests[-1].text)


def test_the_final_reply_is_left_out_also_before_a_compaction(world):
    def story(app):
        first, change, _, *rest = dry.request(app)
        return first, change, reply("FINAL"), stop("FINAL"), event("compaction"), *rest

    run_pair(world, history(world, story)[0], habit(world, "THE-RULE"))
    assert "FINAL" not in (told := world.model.requests[-1].text) and "THE-RULE" in told


def test_a_habit_that_was_exported_to_agents_md_is_only_in_the_arm_that_has_it(world):
    task = history(world, dry.failing_call)[0]
    with world.project.change("Add") as files:
        files.write("agents/generalist.md", "- THE-HABIT\n")
    world.hardwon("export", "--agents-md", "--yes")
    without = world.project.files()
    without.write("agents/generalist.md", None)

    run_pair(world, task, Experiment(without, world.project.files(), rules=["generalist"]))

    assert [request.text.count("THE-HABIT") for request in world.model.requests] == [0, 1]


def test_a_subagents_mistake_resumes_its_own_conversation(world):
    def story(app):
        own = fails("./runtests", REFUSAL, agent="a1"), bash("./check", "3 passed", agent="a1")
        asked = tool("Agent", {"prompt": "DELEGATED"}, "Fine. agentId: a1")
        return prompt("MAIN"), asked, event("subagent", id="a1"), *own, stop()

    pair = run_pair(world, history(world, story)[0], habit(world, "THE-RULE"))

    told = world.model.requests[-1].text
    assert "DELEGATED" in told and "THE-RULE" in told and "MAIN" not in told and pair.reached


def test_a_prompt_that_was_a_slash_command_stays_text(world):
    task = history(world, lambda app: (prompt("/clear all"), *dry.failing_call(app)[2:]))[0]
    run_pair(world, task, habit(world, "A rule."))
    assert "/clear all" in world.model.requests[-1].text


def test_both_arms_have_what_claude_code_gives_the_agent_today(world):
    task = history(world, dry.question, 1)[0]
    put(world.repo, INSTRUCTIONS | {".claude/settings.json": '{"env": {"SHOP_TAX": "0.2"}}'})
    memory = f"projects/{re.sub('[^A-Za-z0-9]', '-', str(world.repo))}/memory/MEMORY.md"
    personal = {"CLAUDE.md": "PERSONAL", "rules/own.md": "OWN-RULE", memory: "REMEMBERED"}
    put(Path(world.env["CLAUDE_CONFIG_DIR"]), personal)
    put(world.folder, {"CLAUDE.md": "PARENT"})
    words = ["PROJECT", "IMPORTED", "LOCAL", "ALWAYS", "LISTED", "PERSONAL", "OWN-RULE"]
    words += ["REMEMBERED", "PARENT"]
    world.claude("Hello", plugin=None)
    real = world.model.requests.pop().text
    assert [w for w in (*words, "UNREAD", "NESTED", "BY-PATH") if w in real] == words
    world.model.requests.clear()

    tax, nested, body = results_of(
        world,
        history(world, dry.failing_call, name="t")[0],
        call("Bash", command="echo $SHOP_TAX"),
        call("Read", file_path=str(world.repo / "web/index.js")),
        call("Skill", skill="deploy"),
    )

    assert task.moment.is_question and (tax, body.strip()) == ("0.2", "BODY") and "NESTED" in nested
    for first in (request for request in world.model.requests if not new_results(request)):
        assert [w for w in (*words, "UNREAD", "NESTED") if w in first.text] == words
        assert "BY-PATH" in first.results[0]  # The past has a Read of app.py.


def test_an_exported_skill_is_in_both_arms_unless_it_is_the_one_under_test(world):
    task = history(world, dry.failing_call)[0]
    with world.project.change("Add") as files:
        files.write("skills/run-tests/SKILL.md", skill("BODY", description="EXPORTED"))
    world.hardwon("export", "--yes")

    run_pair(world, task, habit(world, "Another rule."))
    assert [r.text.count("BODY") for r in world.model.requests] == [1, 1]
    assert all("- run-tests: EXPORTED" in r.text for r in world.model.requests)

    without = world.project.files()
    without.write("skills/run-tests/SKILL.md", None)
    run_pair(world, task, Experiment(without, world.project.files(), rules=["run-tests"]))
    assert [r.text.count("EXPORTED") for r in world.model.requests[2:]] == [0, 1]


def test_a_variable_that_the_project_now_sets_is_no_lesson_to_prove(world):
    def story(app):
        wrong = fails("make test", "Error: SHOP_TAX is not set")
        return prompt("Test it"), wrong, bash("SHOP_TAX=1 make test", "3 passed"), stop()

    task = history(world, story)[0]
    put(world.repo, {".claude/settings.local.json": '{"env": {"SHOP_TAX": "0.2"}}'})
    with pytest.raises(TaskFault, match="now sets SHOP_TAX"):
        run_pair(world, task, habit(world, "Set it."))


def test_it_runs_on_the_working_model_at_its_effort_level(world):
    task = history(world, dry.failing_call)[0]
    world.claude("Hello", "--model=claude-opus-4-6", "--effort=low")
    world.settle()
    assert working_model(world.project, "claude-opus-4-6") == ("claude-opus-4-6", "low")

    run_pair(world, task, habit(world, "A rule.", model="claude-opus-4-6"))

    sent = world.model.requests[-1].body
    assert (sent["model"], sent["output_config"]["effort"]) == ("claude-opus-4-6", "low")


def test_one_session_on_another_model_does_not_change_the_working_one(world):
    history(world, dry.question)
    record_session(world.project, "errand", prompt("Push it"), stop(), at=time.time(), model="tiny")
    assert working_model(world.project).name == "claude-test-1"


def test_a_replay_that_takes_too_long_is_stopped_and_scored_on_what_it_did(world, monkeypatch):
    task = history(world, dry.failing_call)[0]
    monkeypatch.setattr(dry_module, "SECONDS", 0)
    world.model.script = lambda request: time.sleep(20) or say("Late.")

    pair = run_pair(world, task, habit(world, "A rule."))

    assert (pair.gain, pair.after.passed, pair.after.idle) == (0, False, False)
    assert pair.after.why == "It had not come to a choice when it took over 0 seconds."


def test_a_full_replays_reply_is_bounded_even_if_the_server_ignores_the_bound(world):
    world.configure(replay__small=True, replay__free=True)
    rambling = [say("and so on " * 2_000), call("Bash", command="sleep 600")]

    result = play(world, rambling)

    assert world.model.requests[0].body["max_tokens"] == 900
    assert result.run.stopped_for == "one reply went on too long"
