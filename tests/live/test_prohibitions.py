"""A ban holds, and a session answers only for its own edits. The hooks and the shell are real."""

import time

import pytest

from hardwon.memory.tripwires import CallTripwire, StopTripwire, TextTripwire, TogetherTripwire
from hardwon.model.scripted import call
from support.memory import handovers, remember, skill
from support.replays import put
from support.world import steps

NO_VERIFY = CallTripwire(has=["git commit", "--no-verify"], fix="Let the hooks run.")
BAN = skill("hooks", body="Never skip the git hooks.", tripwires=[NO_VERIFY])
ATTENDED = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}
COMMIT = "git -c user.name=T -c user.email= commit --allow-empty"


def before(world, line, env=ATTENDED, session="s1", id="c1"):
    fields = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": id}
    return world.hook("PreToolUse", session, env, **fields).get("hookSpecificOutput", {})


def run(world, line, session="s1"):
    """As the host does it, with a hook on either side."""
    assert not before(world, line, session=session)
    began = time.time()
    world.run("sh", "-c", line)
    fields = {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": line}
    world.hook("PostToolUse", session, duration_ms=1000 * (time.time() - began), **fields)


def begin(world, *rules, sessions=("s1",)):
    remember(world, *rules)
    for session in sessions:
        world.hook("SessionStart", session, source="startup")
        world.hook("UserPromptSubmit", session, prompt="Go")


def test_with_nobody_there_no_try_gets_through(world):
    remember(world, BAN)
    tries = [call("Bash", command=f"{COMMIT} {flags}") for flags in ("-nm a", "-nm a", "-n -m b")]
    world.model.script = steps(*tries, call("Bash", command=f"{COMMIT} -m 'Ban --no-verify'"))

    world.claude("Commit")

    assert world.run("git", "log", "--format=%s").stdout.split("\n")[0] == "Ban --no-verify"
    assert not {"a", "b"} & {*world.run("git", "log", "--format=%s").stdout.split()}
    assert "make it again and it will run" not in world.model.requests[-1].text


@pytest.mark.no_model
def test_a_repeat_goes_to_the_user_and_is_an_override_only_if_they_allow_it(world):
    begin(world, BAN)
    assert before(world, "git commit -n")["permissionDecision"] == "deny"
    asked = before(world, "git commit -n", id="c2")
    assert asked["permissionDecision"] == "ask"
    assert "Let the hooks run." in asked["permissionDecisionReason"]
    assert "override" not in dict(handovers(world))

    world.hook("PostToolUse", tool_name="Bash", tool_input={}, tool_use_id="c2")
    assert "override" in dict(handovers(world))
    assert before(world, "git commit -n", id="c3")["permissionDecision"] == "ask"


@pytest.mark.no_model
def test_another_tripwire_turns_back_each_call_and_lets_its_second_try_pass(world):
    begin(world, skill("stat", tripwires=[CallTripwire(has="gh pr diff --stat", fix="Drop it.")]))
    tries = [before(world, f"gh pr diff {number} --stat") for number in (1, 2, 1, 2)]
    assert [answer.get("permissionDecision") for answer in tries] == ["deny", "deny", None, None]


@pytest.mark.parametrize(
    ("fields", "wire", "prohibits"),
    [
        ({"body": "Never skip the git hooks."}, NO_VERIFY, True),
        ({}, TextTripwire(files=["gen/"], fix="Do not edit these. Run `make gen`."), True),
        ({}, CallTripwire(has="git push", unless_asked=["push"], fix="Wait."), True),
        ({}, NO_VERIFY.model_copy(update={"prohibition": True}), True),
        ({"body": "Never skip them."}, NO_VERIFY.model_copy(update={"prohibition": False}), False),
        ({"body": "Do not pass it.", "errors": ["unknown flag"]}, NO_VERIFY, False),
        ({"body": "Don't forget the hooks."}, NO_VERIFY, False),
        ({"body": "Never stop untested."}, StopTripwire(check="make test", fix="Test."), False),
    ],
)
def test_which_tripwires_are_prohibitions_and_are_named_as_such(fields, wire, prohibits):
    rule = skill("a", tripwires=[wire], **fields)
    stored = type(rule).parse(rule.render(), "a")
    assert ("prohibition" in stored.describe(stored.tripwires[0])) == prohibits


@pytest.mark.no_model
@pytest.mark.parametrize(
    ("line", "is_edit"),
    [
        ("cat <<E > a.py\n1\nE", True),
        ("cd src && cat > a.py < /dev/null", True),
        ("sed -i s/1/2/ src/b.py notes.md", True),
        ("cat > ../a.py < /dev/null", False),
    ],
)
def test_an_edit_by_the_shell_calls_for_the_check(world, line, is_edit):
    put(world.repo, {"src/b.py": "1", "notes.md": "1"})
    check = StopTripwire(check="make test", fix="Test.")
    begin(world, skill("check", tripwires=[check], paths=["*.py"]))
    run(world, line)
    assert ("decision" in world.hook("Stop")) == is_edit


@pytest.mark.no_model
def test_a_session_is_not_held_for_what_another_wrote(world):
    put(world.repo, {"src/.keep": "", "generate": "echo 1 > $1"})
    wire = TogetherTripwire(changed="src/*.py", needs="tests/**", fix="Add a test.")
    begin(world, skill("tests", tripwires=[wire]), sessions=("s1", "s2"))

    run(world, "echo 1 > src/a.py", "s2")
    world.hook("UserPromptSubmit", "s2", prompt="More")
    run(world, "ls")
    run(world, "sh generate src/b.py", "s2")

    assert world.hook("Stop", "s1") == {}
    assert "Add a test." in world.hook("Stop", "s2")["reason"]


@pytest.mark.no_model
def test_a_path_counts_from_the_folder_that_the_agent_is_in(world):
    put(world.repo, {"src/generated/a.sql": "1"})
    begin(world, skill("gen", tripwires=[TextTripwire(files=["src/generated/**"], fix="No.")]))
    fields = {"tool_name": "Bash", "tool_input": {"command": "sed -Ei s/1/2/ a.sql"}}
    answer = world.hook("PreToolUse", cwd=str(world.repo / "src/generated"), **fields)
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"


@pytest.mark.no_model
def test_order_holds_within_one_line(world):
    wire = CallTripwire(has="git commit", after_running=["make test"], fix="Test first.")
    begin(world, skill("order", tripwires=[wire]))
    assert before(world, "git commit -am a && make test")
    assert before(world, "make test; sed -i s/a/b/ a.py; git commit -am b")
    assert not before(world, "sh -c 'make test' && git commit -am c && echo c >> NOTES.md")
