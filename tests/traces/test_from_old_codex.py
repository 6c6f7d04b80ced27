"""Importing the transcripts of Codex up to 0.146."""

import copy
import json
from pathlib import Path

import pytest

from hardwon import recording
from hardwon.hosts import own_words, reason_given
from hardwon.hosts.codex.javascript import calls_in
from hardwon.traces.calls import went_wrong
from hardwon.traces.episodes import read_episodes
from hardwon.traces.importer import complete_sessions, import_transcripts
from hardwon.traces.raw_files import sessions
from hardwon.traces.trace import read_trace
from support.rollouts import Rollout, printed, ran
from support.transcripts import START

pytestmark = pytest.mark.no_model

PATCH = (
    "*** Begin Patch\n*** Add File: new.py\n+a\n*** Update File: old.py\n@@\n-b\n+c\n*** End Patch"
)


@pytest.fixture
def folder(world):
    return Path(world.env["HOME"], ".codex/sessions")


@pytest.fixture
def work(world):
    return Rollout(world.repo).user("Run the tests")


def imported(world, folder, *rollouts):
    for rollout in rollouts:
        rollout.save(folder)
    report = import_transcripts(world.home, [folder])
    return report.sessions, report.prompts, report.tool_calls, report.tool_errors


def calls(world, folder, rollout):
    imported(world, folder, rollout)
    events = read_trace(world.project, rollout.session).events
    return [event for event in events if event.type == "call"]


def outcomes(world, folder, rollout):
    return [(c.action.line, c.status, c.output) for c in calls(world, folder, rollout)]


def applied(world, **fields):
    changes = {
        f"{world.repo}/old.py": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-b\n+c\n"},
        f"{world.repo}/new.py": {"type": "add", "content": "a\n"},
    }
    return {"type": "patch_apply_end", "success": True, "changes": changes, **fields}


def test_a_session_is_read_from_codexs_own_folders(world, folder, work):
    used = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 7}
    work.shell("pytest", "boom\n", 1, workdir="api").message("assistant", "It fails.")
    for _ in range(2):
        work.event("token_count", info={"total_token_usage": used, "last_token_usage": used})
    work.user("$hardwon:status").user("Again").event("turn_aborted", reason="interrupted")
    work.add("compacted").event("of_tomorrow").save(folder)
    Rollout(world.repo, source="exec").user("Old").save(folder.parent / "archived_sessions")

    report = world.json("import")

    assert [report[n] for n in ("sessions", "prompts", "tool_calls", "tool_errors")] == [2, 3, 1, 1]
    assert [*map(len, report["skipped"].values())] == [1]
    first, second = read_episodes(world.project, work.session)
    call, reply = first.events
    assert (first.host, first.model, first.final_reply) == ("codex", "gpt-test", "It fails.")
    assert (call.output, call.cwd) == ("Exit code 1\nboom\n", f"{world.repo}/api")
    assert (reply.usage.input, reply.usage.cache_read, reply.usage.output) == (40, 60, 7)
    assert [event.type for event in second.events] == ["interrupt", "compaction"]
    headless = {read_trace(world.project, one).headless for one in sessions(world.project)}
    assert headless == {True, False}
    assert imported(world, folder) == (0, 0, 0, 0)


def test_a_polled_command_is_one_call_also_if_it_is_imported_meanwhile(world, folder, work):
    work.call("exec_command", {"cmd": "make"}, ran("one\n", process=7))
    assert outcomes(world, folder, work) == [("make", "unanswered", "one\n")]
    work.call("write_stdin", {"session_id": 7}, ran("two\n", process=7))
    work.call("write_stdin", {"session_id": 7}, ran("three\n", 2))
    work.call("write_stdin", {"session_id": 7}, "write_stdin failed: Unknown process id 7")
    assert outcomes(world, folder, work) == [("make", "error", "Exit code 2\none\ntwo\nthree\n")]


@pytest.mark.parametrize(
    ("tool", "argument", "output", "status", "kept"),
    [
        ("shell_command", "ls x", "Exit code: 2\nWall time: 0 seconds\nOutput:\nno", "error", None),
        (
            "shell",
            ["bash", "-lc", "ls x"],
            '{"output":"no","metadata":{"exit_code":2}}',
            "error",
            None,
        ),
        (
            "shell_command",
            "ls x",
            "aborted by user after 3.1s",
            "rejected",
            "aborted by user after 3.1s",
        ),
        (
            "shell_command",
            "ls x",
            "exec command rejected by user",
            "rejected",
            "exec command rejected by user",
        ),
        (
            "shell_command",
            "ls x",
            'exec_command failed: CreateProcess { message: "Rejected(\\"rejected by user\\")" }',
            "rejected",
            "rejected by user",
        ),
    ],
)
def test_how_a_command_ended(world, folder, work, tool, argument, output, status, kept):
    work.call(tool, {"command": argument}, output)
    assert outcomes(world, folder, work) == [("ls x", status, kept or "Exit code 2\nno")]
    assert reason_given(kept or "") == ""


def test_a_scripts_commands_get_what_it_printed(world, folder, work):
    two = "await Promise.all([tools.exec_command({cmd:'a'}), tools.exec_command({cmd:'b'})])"
    results = [{"output": "A", "exit_code": 0}, {"output": "B", "exit_code": 1}]
    work.call("exec", two, printed(json.dumps(results))).call("exec", two, printed("A and B"))
    work.call("exec", 'tools.exec_command({cmd:"c"})', printed("one ", "SESSION_ID=5"))
    work.call("exec", "tools.write_stdin({session_id:5})", printed(state="running with cell ID 3"))
    work.call("wait", {"cell_id": "3"}, printed('{"chunk_id":"a","exit_code":4}', "two"))

    assert outcomes(world, folder, work) == [
        ("a", "ok", "A"),
        ("b", "error", "Exit code 1\nB"),
        ("a", "unanswered", ""),
        ("b", "unanswered", ""),
        ("c", "error", "Exit code 4\none two"),
    ]


def test_with_no_exit_code_the_output_tells_a_failure(world, folder, work):
    for output in ("1 failed", "2 passed"):
        work.call(
            "exec", 'text((await tools.exec_command({cmd:"pytest"})).output)', printed(output)
        )
    assert [went_wrong(call) for call in calls(world, folder, work)] == [True, False]


@pytest.mark.parametrize(
    ("script", "argument"),
    [
        ('tools.run({"cmd": "a \\"b\\"", n: 1})', {"cmd": 'a "b"', "n": "1"}),
        (
            "const cmd = 'it\\'s\\n'; tools.run({cmd, at: `${cmd}/x`})",
            {"cmd": "it's\n", "at": "it's\n/x"},
        ),
        ('const p = "tools.other(1)"; // tools.other(2)\ntools.run(p)', "tools.other(1)"),
        ('tools.run({cmd: "a" + b, env: {cmd: "c"}})', {"cmd": None, "env": None}),
        ("tools.run({cmd: `gh pr view ${number}`})", {"cmd": None}),
        ("tools.run(", None),
    ],
)
def test_a_script_is_read_as_far_as_it_is_literal(script, argument):
    assert calls_in(script) == [("run", argument)]


def test_a_patch_is_an_edit_of_each_file(world, folder, work):
    work.call("apply_patch", PATCH, "Exit code: 0\nWall time: 0\nOutput:\n", applied(world))
    work.call("exec", "tools.apply_patch(a + b)", printed("{}"), applied(world, call_id="exec-1"))
    work.call("apply_patch", PATCH, "apply_patch verification failed: Failed to find b")

    edits = [(c.tool, Path(c.action.path).name, c.status) for c in calls(world, folder, work)]

    good = [("Write", "new.py", "ok"), ("Edit", "old.py", "ok")]
    assert edits == [*good, *good, ("Write", "new.py", "error"), ("Edit", "old.py", "error")]


def test_what_comes_out_of_a_key_file_or_goes_into_one_is_masked(world, folder, work):
    work.call("exec", 'tools.exec_command({cmd:"cat .env"})', printed("PIN=plum-orchard-71\n"))
    work.call("exec", "tools.exec_command({cmd})", printed("PIN=quince-orchard-72\n"))
    work.call("apply_patch", "*** Begin Patch\n*** Add File: .env\n+PIN=fig-orchard-73\n", "failed")
    work.shell("login plum-orchard-71").message("assistant", "It is fig-orchard-73.")

    assert len(calls(world, folder, work)) == 4
    assert b"orchard" not in (world.project.raw / f"{work.session}.jsonl").read_bytes()


def test_a_fork_adds_only_what_is_new(world, folder, work):
    work.shell("pytest").message("assistant", "Done.")
    fork = Rollout(world.repo, START + 100, forked_from_id=work.session)
    for record in work.records:
        fork.add(record["type"], **record["payload"])
    fork.user("Go on").shell("ls")

    assert imported(world, folder, fork, work) == (2, 2, 2, 0)
    assert [e.prompt for e in read_episodes(world.project, fork.session)] == ["Go on"]


def test_subagents_belong_to_the_session_at_any_depth(world, folder, work):
    def spawned(parent):
        source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.session}}}
        child = Rollout(world.repo, parent.at + 1, source=source)
        for record in parent.records:
            child.add(record["type"], **record["payload"])
        return child.user("The brief").shell("ls").message("assistant", "Found.")

    child = spawned(work.shell("pwd"))
    grandchild = spawned(child)

    assert imported(world, folder, work, child, grandchild) == (1, 1, 3, 0)
    (episode,) = read_episodes(world.project, work.session)
    assert [call.agent for call in episode.calls] == ["", child.session, grandchild.session]
    assert [e.report for e in episode.events if e.type == "subagent"] == ["Found."] * 2


@pytest.mark.parametrize(
    ("turn", "last"), [("external-import-turn-1", "Yes."), (None, "<EXTERNAL SESSION IMPORTED>")]
)
def test_what_codex_imported_from_claude_code_is_left_out(world, folder, turn, last):
    rollout = Rollout(world.repo).user("Use tabs", turn).event("agent_message", message=last)
    assert imported(world, folder, rollout) == (0, 0, 0, 0)
    assert imported(world, folder, rollout.user("Now the tests")) == (1, 1, 0, 0)


def test_a_removed_worktree_of_the_app_is_known_by_its_remote(world, folder):
    world.git("remote", "add", "origin", "https://example.com/app.git")
    git = {"repository_url": "https://example.com/app.git"}
    gone = Rollout(folder.parent / "worktrees/0a1b/app", git=git).user("One")
    imported(world, folder, gone, Rollout(world.repo).user("Two"))
    assert len(sessions(world.project)) == 2


def test_what_release_0_2_0_recorded_is_mended(world, folder, work):
    work.call("exec", "tools.exec_command({cmd:'make'})", printed('{"exit_code":2,"output":"no"}'))
    work.call("exec", "tools.apply_patch(patch)", printed("{}"), applied(world, call_id="exec-2"))
    start = {"cwd": str(world.repo), "transcript": str(work.save(folder))}
    world.project.create()
    recording.record(
        str(world.project.path),
        work.session,
        recording.event("session", "start", START, **start),
        recording.event("prompt", "random", START + 4, text="Run the tests"),
        recording.event("call", "exec-1", START + 8, tool="Bash", input={"command": "make"}),
        recording.event("call", "exec-2", START + 10, tool="apply_patch", input={"command": PATCH}),
    )

    complete_sessions(world.project)
    assert imported(world, folder) == (0, 0, 0, 0)

    (episode,) = read_episodes(world.project, work.session)
    found = [(call.tool, call.status) for call in episode.calls]
    assert (episode.host, found) == ("codex", [("Bash", "error"), ("Write", "ok"), ("Edit", "ok")])


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (
            "\n# Files mentioned by the user:\n\n## a: /a\n\n## My request for Codex:\nfix it\n",
            "fix it",
        ),
        ("# In app browser:\n- Current URL: /\n\n## My request for Codex:\nfix it", "fix it"),
        ("<heartbeat>\n<instructions>Always check CI</instructions>\n</heartbeat>", ""),
        ('<codex_internal_context source="goal">\nGo on\n</codex_internal_context>', ""),
        ("Automation: Daily\nAutomation ID: daily\n\nAlways check CI", ""),
        ("PLEASE IMPLEMENT THIS PLAN:\n# Plan", ""),
        ("Automation: never on main", "Automation: never on main"),
    ],
)
def test_what_the_app_adds_is_not_the_users_words(prompt, typed):
    assert own_words(prompt) == typed


@pytest.mark.parametrize("odd", [None, 7, "x", [1], {"a": None}, ""])
def test_a_field_of_another_type_stops_nothing(world, folder, work, odd):
    work.shell("ls").call("apply_patch", PATCH, "", applied(world)).message("assistant", "Done.")
    work.call("exec", "tools.exec_command({cmd:'a'})", printed("A"))
    work.event("mcp_tool_call_end", call_id="m", invocation={"tool": "t"}, result={"Ok": {}})
    for record in copy.deepcopy(work.records):
        for name in record["payload"]:
            work.records.append(record | {"payload": record["payload"] | {name: odd}})
        work.records += [record | {name: odd} for name in record]
    assert imported(world, folder, work.user("The last"))[0] == 1
    assert "The last" in [e.prompt for e in read_episodes(world.project, work.session)]


def test_what_is_typed_into_a_command_is_kept_out_with_its_output_but_for_one_key(
    world, folder, work
):
    for process, (line, typed) in enumerate({"sh": "cat .env\n", "./ask": "y\n"}.items(), 1):
        work.call("exec_command", {"cmd": line, "tty": True}, ran(process=process))
        work.call("write_stdin", {"session_id": process, "chars": typed}, ran("LOGIN=zebra", 2))

    assert outcomes(world, folder, work) == [
        ("sh", "error", "Exit code 2\n"),
        ("./ask", "error", "Exit code 2\nLOGIN=zebra"),
    ]


def test_no_form_of_patch_brings_a_key_files_values_into_the_trace(world, folder, work):
    lines = ["*** Begin Patch", "*** Update File: .env", "-LOGIN=zebra", "*** End Patch"]
    complaint = "apply_patch verification failed: Failed to find expected lines:\nLOGIN=zebra"
    work.call("shell", {"command": ["apply_patch", "\n".join(lines)]}, "Success. Updated")
    joined = f"await tools.apply_patch({json.dumps(lines)}.join('\\n'))"
    work.call("exec", joined, printed(f"Script error:\n{complaint}", state="failed"))

    found = calls(world, folder, work)

    assert [(call.tool, call.status) for call in found] == [("Edit", "ok"), ("exec", "error")]
    assert "zebra" not in str(found)


def test_of_two_sessions_of_one_minute_either_is_forgotten_by_the_id_shown(world, folder):
    ids = [f"019edb14-{n}000-7000-8000-000000000000" for n in (1, 2)]
    both = [Rollout(world.repo, id=id).user(f"Mend part {id[9]}") for id in ids]
    imported(world, folder, *both)
    listed = world.hardwon("forget", code=2).stderr.splitlines()

    world.hardwon("forget", next(x for x in listed if "part 1" in x).split()[0], "--yes")

    assert imported(world, folder)[0] == 0 and sessions(world.project) == ids[1:]


def test_half_a_character_or_endless_nesting_stops_no_import(world, folder, work):
    work.shell("echo \ud83d", "[" * 100_000).call("shell", {"command": ["ls"]}, "[" * 100_000)

    assert imported(world, folder, work) == (1, 1, 2, 1)
