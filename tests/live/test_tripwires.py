import json
import sys

import pytest

from hardwon.live import tripwires
from hardwon.live.handover import at_start
from hardwon.live.tripwires import arm, hold_stop
from hardwon.memory.tripwires import CallTripwire, StopTripwire, TextTripwire
from support.memory import calling, handovers, remember, session, skill
from support.world import PLUGIN

pytestmark = pytest.mark.no_model

STAT = CallTripwire(has=["gh pr diff", "--stat"], lacks=["--help"], fix="Drop --stat.")
CHECK = StopTripwire(check="make test", fix="Run the tests.")


def turn_back(session):
    return tripwires.turn_back(session)[0]


def bash(world, command, **fields):
    return turn_back(calling(world, "Bash", {"command": command}, **fields))


def edit(world, path="a.go", **fields):
    at_start(session(world, **fields))  # Or the rule for that file would turn the edit back.
    return turn_back(calling(world, "Edit", {"file_path": str(world.repo / path)}, **fields))


def test_which_commands_trip(world):
    remember(world, skill("gh", tripwires=[STAT]))
    expected = {
        "cd x && gh  pr diff 12 \\\n --stat | head": True,
        "gh pr diff --status": False,
        "cat <<EOF\ngh pr diff\n--stat\nEOF": False,
        "gh pr diff --stat --help": False,
        "gh pr diff 12; git diff --stat": False,
        "timeout 9 gh pr diff -R 'a;b' --stat 2>&1": True,
    }
    assert {c: bool(bash(world, c, id=f"s{n}")) for n, c in enumerate(expected)} == expected


@pytest.mark.parametrize(
    ("has", "running", "mentioning"),
    [
        (
            "pytest",
            ["pytest -q", "cat pytest.ini && uv run pytest", ".venv/bin/pytest", "sh -c 'pytest'"],
            ["cat pytest.ini", "grep -r pytest .", "pip install pytest", "git add pytest.ini"],
        ),
        (
            "git push",
            ["git add . &&\n git -C x push", "x=$(git push)", "true | xargs git push"],
            [
                "gh pr create -b 'git push'",
                "cat <<EOF\ngit push\nEOF",
                "ls # git push",
                "git stash push",
            ],
        ),
        ("bun run test", ["bun run test 2>&1 |\n tail"], ["bun run test:env", "echo bun run test"]),
        (
            "cat -A",
            ["sed -n 1p x | cat -A"],
            ["git commit -m 'cat -A'", "ls -A", "cat x | grep -A 2 y"],
        ),
        (".env", ["cat .env", "echo A=1 >> .env"], ["echo .env"]),
        ("node_modules", ["rm -rf node_modules"], ["ls node_modules"]),
        (
            "DROP TABLE",
            ["echo 'DROP TABLE x' | psql", "psql -c 'DROP TABLE x'"],
            ["echo DROP TABLE"],
        ),
        (["git commit"], ["git -C sub commit", "git -c a=b commit"], ["git log --grep commit"]),
        ("git add .", ["git add ."], ["git add src/a.py"]),
        ("npm install", ["sudo npm install -g x"], ["npm ls | grep install"]),
        ("jq", ["cat x | jq ."], ["git merge x -m 'fix jq'", "sudo apt-get -y -q install jq"]),
    ],
)
def test_a_mention_does_not_fire(world, has, running, mentioning):
    remember(world, skill("a", tripwires=[CallTripwire(has=has, fix="No.")]))
    assert [c for c in mentioning if bash(world, c)] == []
    assert [c for n, c in enumerate(running) if not bash(world, c, id=f"s{n}")] == []


@pytest.mark.parametrize("once", [False, True])
def test_what_must_come_first_outlasts_a_prompt_but_not_an_edit(world, once):
    wire = CallTripwire(has="git push", after_running=["make test"], once=once, fix="Test.")
    remember(world, skill("a", tripwires=[wire], paths=["*.go"]))
    assert bash(world, "git push") == ""
    edit(world)
    arm(session(world, prompt="Ship it"))
    assert bash(world, "git push")
    arm(session(world, prompt="Again"))
    assert bash(world, "make test && git push") == ""
    edit(world)
    assert bool(bash(world, "git push")) != once


@pytest.mark.parametrize(
    ("prompt", "is_asked"),
    [
        *(
            (p, True)
            for p in ("Fix it, and commit", "Don't forget to commit", "It's not ok. Commit")
        ),
        *(
            (p, False)
            for p in ("Don't run the whole test suite or commit", "I'll commit it myself")
        ),
        *((p, False) for p in ("Do not, for any reason, commit", "no commit yet", "不要commit")),
        *(("yes please", True), ("nope", False), ("first fix the lint error", False)),
    ],
)
def test_what_asks_for_a_call(world, prompt, is_asked):
    wire = CallTripwire(has="git commit", unless_asked=["commit"], fix="Wait.")
    remember(world, skill("a", tripwires=[wire]))
    hold_stop(session(world, last_assistant_message="Done. Shall I commit?"))
    arm(session(world, prompt=prompt))
    assert (bash(world, "git commit") == "") == is_asked


def test_removing_a_text_or_keeping_it_is_not_writing_it(world):
    remember(world, skill("a", tripwires=[TextTripwire(text=["export default"], fix="No.")]))
    (file := world.repo / "a.ts").write_text("export default 1")
    assert bash(world, "sed -i 's/export default/export const a =/' a.ts") == ""
    assert bash(world, "echo 1 > b.ts && grep -rn 'export default' .") == ""
    rewrite = {"file_path": str(file), "content": "export default 2"}
    assert turn_back(calling(world, "Write", rewrite)) == ""
    assert bash(world, "sed -i 's/export const a =/export default/' a.ts")


def test_only_the_same_call_again_is_an_override(world):
    remember(world, skill("a", tripwires=[STAT]))
    for number in (1, 2, 1, 1):
        bash(world, f"gh pr diff {number} --stat")
        assert ("override", ["a"]) not in handovers(world) or number == 1
    assert [via for via, _ in handovers(world)] == ["tripwire", "tripwire", "override"]


def test_a_write_is_turned_back_once_however_many_rules_wait_and_is_then_no_edit(world):
    rules = [skill(f"r{number}", 1400, paths=["*.go"]) for number in range(8)]
    remember(world, *rules, skill("check", tripwires=[CHECK]))
    assert "BODY-r0" in edit(world)
    assert hold_stop(session(world)) == edit(world) == ""


def test_the_second_try_passes_however_many_tripwires_match(world):
    other = CallTripwire(tool="bash", has=["--stat"], fix="Use --name-only.")
    remember(world, skill("a", tripwires=[STAT]), skill("b", tripwires=[other]))
    reason = bash(world, "gh pr diff --stat")
    assert STAT.fix in reason and other.fix in reason
    assert bash(world, "gh pr diff --stat") == ""
    assert bash(world, "gh pr diff --stat", agent_id="sub") == reason
    assert handovers(world)[0] == ("tripwire", ["a", "b"])


def test_other_tools_trip_on_their_path_and_new_text_only(world):
    wire = CallTripwire(tool="Write|Edit", has=[".go", "panic("], fix="Return an error.")
    remember(world, skill("go", tripwires=[wire]))
    change = {"file_path": "a.go", "old_string": "panic(e)", "new_string": "return e"}
    assert turn_back(calling(world, "Edit", change)) == ""
    assert wire.fix in turn_back(calling(world, "Edit", change | {"new_string": "panic(e)"}))


@pytest.mark.parametrize(
    ("command", "is_held"),
    [
        *(("make -j2 test | tail", False), ("make test-one", True), ('grep "make test" x', True)),
        *(("out=$(make test)", False), ("xargs make test", False), ('test "$(make test)"', False)),
    ],
)
def test_stop_is_held_once_unless_the_check_ran_after_the_last_edit(world, command, is_held):
    remember(world, skill("check", tripwires=[CHECK]))
    world.project.pause()
    bash(world, "make test")
    assert hold_stop(session(world)) == ""
    edit(world, agent_id="sub")
    bash(world, command)
    assert hold_stop(session(world, stop_hook_active=True)) == ""
    assert (CHECK.fix in hold_stop(session(world))) == is_held
    assert hold_stop(session(world)) == ""


def test_only_edits_to_the_skills_files_call_for_its_check(world):
    remember(world, skill("check", tripwires=[CHECK], paths=["*.go"]))
    edit(world, "README.md")
    edit(world, "../elsewhere.go")
    assert hold_stop(session(world)) == ""
    edit(world)
    assert "`make test` has not run" in hold_stop(session(world))


def test_nothing_heavy_is_imported_before_a_call(world):
    remember(world, skill("go", tripwires=[STAT, CHECK], paths=["*.go"]))
    payload = calling(world, "Bash", {"command": "ls"}, hook_event_name="PreToolUse").hook.payload
    hook = sys.executable, "-IS", "-X", "importtime", PLUGIN / "hooks/hook.py"
    lines = world.run(*hook, input=json.dumps(payload)).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "hardwon.live.tripwires" in imported
    assert not imported & {"re", "json", "typing", "hardwon.live.prompt_matching"}
