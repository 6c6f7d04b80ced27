import json
import shutil
import time
from pathlib import Path

import pytest

from hardwon import recording
from hardwon.mistakes.survey import read_survey
from hardwon.traces import importer, transcript_files
from hardwon.traces.episodes import episodes
from hardwon.traces.fingerprints import mark_forgotten
from hardwon.traces.importer import complete_sessions, import_transcripts
from hardwon.traces.raw_files import sessions, trace_files
from hardwon.traces.totals import totals
from hardwon.traces.trace import read_trace
from support.traces import bash, event, prompt, record_session
from support.transcripts import START, Transcript

pytestmark = pytest.mark.no_model


@pytest.fixture
def folder(world):
    return Path(world.env["CLAUDE_CONFIG_DIR"], "projects", "app")


@pytest.fixture
def work(world):
    transcript = Transcript(world.repo).user("Run the tests")
    return transcript.bash("pytest", "Exit code 1\nboom", is_error=True).assistant("It fails.")


def counts(report):
    return report.sessions, report.prompts, report.tool_calls, report.tool_errors


def imported(world, folder):
    return counts(import_transcripts(world.home, [folder]))


def stored(world):
    return {path.name: path.read_bytes() for path in world.project.raw.iterdir()}


def test_importing_again_adds_only_what_is_new(world, folder, work):
    work.save(folder)
    assert imported(world, folder) == (1, 1, 1, 1)
    before = stored(world)
    assert imported(world, folder) == (0, 0, 0, 0)
    assert stored(world) == before
    work.user("Again").bash("ls").save(folder)
    assert imported(world, folder) == (0, 1, 1, 0)
    first, second = episodes(read_trace(world.project, work.session))
    assert (first.final_reply, first.next_prompt) == ("It fails.", second.prompt)
    assert read_survey(world.project).sessions[work.session].usage.output == 3 * 7


def test_only_what_the_user_typed_is_a_prompt(world, folder):
    def command(name):
        return f"<command-name>/{name}</command-name><command-args>now</command-args>"

    transcript = Transcript(world.repo).user("Caveat", isMeta=True)
    transcript.user(command("model")).user("<local-command-stdout>Set</local-command-stdout>")
    transcript.user("<bash-input>ls</bash-input>").user("Summary", isCompactSummary=True)
    transcript.user(command("hardwon:status")).assistant("No hook answered.")
    transcript.user(command("review")).user("Review it", isMeta=True).assistant("Reviewed.")
    transcript.user("<task-notification>done</task-notification>").user("Sub", isSidechain=True)
    transcript.user([{"type": "text", "text": "[Request interrupted by user]"}])
    opened = {"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}
    transcript.user([opened, {"type": "text", "text": "<b> is wrong"}])
    queued = {"type": "queued_command", "commandMode": "prompt", "prompt": "And this"}
    transcript.add("attachment", attachment=queued).save(folder)
    imported(world, folder)
    found = episodes(read_trace(world.project, transcript.session))
    assert [episode.prompt for episode in found] == ["/review now", "<b> is wrong", "And this"]


def test_a_subagent_counts_once_wherever_it_appears(world, folder, work):
    def agent(name):
        return Transcript(world.repo, work.session, work.at, isSidechain=True, agentId=name)

    below, beside, nested = (agent(name).user("Look").bash(f"ls {name}") for name in "abc")
    below.assistant("Found it.").save(folder / work.session / "subagents", "agent-a")
    beside.save(folder, "agent-b")
    agent("w").user("Warmup").assistant("Ready.").save(folder, "agent-w")
    for record in below.records + nested.records:
        data = {"type": "agent_progress", "agentId": record["agentId"], "message": record}
        work.add("progress", data=data)
    work.save(folder)
    assert imported(world, folder) == (1, 1, 4, 1)
    events = read_trace(world.project, work.session).events
    reports = {event.id: event.report for event in events if event.type == "subagent"}
    assert reports == {"a": "Found it.", "b": "", "c": ""}


def fork_of(world, original):
    fork = Transcript(world.repo, at=original.at)
    fork.records = [r | {"sessionId": fork.session, "promptId": "new"} for r in original.records]
    return fork.user("Go on").bash("ls")


def test_a_resumed_session_repeats_nothing_even_without_the_cache(world, folder, work):
    work.save(folder)
    imported(world, folder)
    shutil.rmtree(world.project.cache, ignore_errors=True)
    fork_of(world, work).save(folder)
    assert imported(world, folder) == (1, 1, 1, 0)


def test_short_ids_in_different_sessions_are_different_calls(world, folder):
    for at in (START, START + 999):
        use = {"type": "tool_use", "id": "call_0", "name": "Bash", "input": {}}
        Transcript(world.repo, at=at).user("Hi").assistant(use).save(folder)
    assert imported(world, folder) == (2, 2, 2, 0)


def test_forgotten_sessions_stay_out_and_so_do_their_copies(world, folder, work):
    work.save(folder)
    imported(world, folder)
    mark_forgotten(world.project, [work.session])
    trace_files(world.project, work.session)[0].unlink()
    fork = fork_of(world, work)
    fork.save(folder)
    assert imported(world, folder) == (1, 1, 1, 0)
    assert sessions(world.project) == [fork.session]


def test_excluded_folders_and_pauses_stay_out(world, folder, work):
    work.save(folder)
    world.configure(exclude=[str(world.repo)])
    assert "session in an excluded folder" in import_transcripts(world.home, [folder]).skipped
    world.configure(exclude=[])
    world.project.pause()
    work.at = time.time()
    work.user("Something private").save(folder)
    assert imported(world, folder) == (1, 1, 1, 1)
    assert b"private" not in stored(world)[f"{work.session}.jsonl"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", ",\r").encode(),
        lambda text: text.replace("}\n{", "}{", 2).encode(),
        lambda text: text.replace("boom", "boom \\ud83d").encode(),
        lambda text: text.encode().replace(b"boom", b"boom \xff"),
        lambda text: f"\n[1]\n{text}{text}".encode() + b'{"type": "us',
    ],
)
def test_an_untidy_file_reads_like_a_clean_one(world, folder, work, resave):
    path = work.save(folder)
    path.write_bytes(resave(path.read_text()))
    assert imported(world, folder) == (1, 1, 1, 1)
    assert imported(world, folder) == (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("record", "agent"),
    [
        ({"type": "session.start", "data": {"sessionId": "1"}}, "Copilot CLI"),
        ({"role": "user", "content": "Hello"}, "another agent"),
    ],
)
def test_another_agents_transcript_is_named(world, folder, work, record, agent):
    work.save(folder)
    (folder / "other.jsonl").write_text(json.dumps(record) + "\n")
    report = world.json("import", folder)
    assert report["sessions"] == 1
    assert list(report["skipped"]) == [f"transcript of {agent}, which Hardwon does not read"]


def test_a_line_past_the_limit_is_skipped_and_named(world, folder, work, monkeypatch):
    monkeypatch.setattr(transcript_files, "MAX_LINE_BYTES", 1_000_000)
    path = work.user("x" * 2_500_000).user("Next").save(folder)
    report = import_transcripts(world.home, [path])
    assert (report.prompts, report.skipped) == (2, {"line over 1 MB": [f"{path}:6"]})


def test_secrets_are_masked_and_long_output_is_cut(world, folder, work):
    token = "ghp_" + "aB3dE6gH9" * 4
    work.bash(f"echo {token}", f"{token} {'x ' * 50_000} end").save(folder)
    imported(world, folder)
    trace = stored(world)[f"{work.session}.jsonl"].decode()
    assert token not in trace and recording.CUT_MARK in trace and len(trace) < 30_000


def test_rejections_are_told_from_errors(world, folder, work):
    work.bash("npm i", "The user doesn't want to proceed with this tool use.", is_error=True)
    work.bash("git push", "add the changelog first", is_error=True)
    work.bash("rm x", "This command requires approval", is_error=True).save(folder)
    imported(world, folder)
    [episode] = episodes(read_trace(world.project, work.session))
    assert [call.status for call in episode.calls] == ["error", "rejected", "rejected", "error"]


def test_completing_a_growing_transcript_keeps_what_the_hooks_know(
    world, folder, work, monkeypatch
):
    whole, work.records = work.records, work.records[:3]
    path, call = work.save(folder), whole[2]["message"]["content"][0]["id"]
    hooked = prompt("Run the tests"), bash("pytest", "boom", failed=True, id=call)
    start = event("session", id="start", transcript=str(path))
    record_session(world.project, work.session, start, *hooked, event("compaction"), at=START + 5)
    complete_sessions(world.project)
    [episode] = episodes(read_trace(world.project, work.session))
    assert [(call.status, call.output) for call in episode.calls] == [("error", "boom")]

    work.records = whole
    work.add("system", subtype="compact_boundary").save(folder)
    complete_sessions(world.project)
    [episode] = episodes(read_trace(world.project, work.session))
    assert (episode.id, episode.final_reply) == ("p1", "It fails.")
    assert [event.type for event in episode.events].count("compaction") == 1
    assert episode.calls[0].output == "Exit code 1\nboom"
    assert totals(world.project)["prompts"] == 1

    before = stored(world)
    assert imported(world, folder) == (0, 0, 0, 0) and stored(world) == before
    monkeypatch.setattr(importer, "TraceMerge", None)  # An unchanged transcript is not opened.
    complete_sessions(world.project)


def test_a_session_counts_as_imported_only_if_no_hook_saw_it(world, folder, work):
    hooked = Transcript(world.repo).user("Look").bash("ls")
    for transcript in (work, hooked):
        transcript.save(folder)
    world.hook("SessionStart", hooked.session, transcript_path=f"{folder}/{hooked.session}.jsonl")
    imported(world, folder)
    found = read_survey(world.project).sessions
    assert (found[work.session].imported, found[hooked.session].imported) == (True, False)

    path = f"{folder}/{work.session}.jsonl"
    world.hook("SessionStart", work.session, source="resume", transcript_path=path)
    assert not read_survey(world.project).sessions[work.session].imported


def test_the_commands_from_nothing_to_a_recurring_mistake(world, folder):
    assert "Found no sessions" in world.hardwon("import").stdout
    assert "hardwon import" in world.hardwon("mistakes").stdout
    for _ in range(2):
        session = Transcript(world.repo).user("Show the change")
        session.bash("gh pr view --all", "Exit code 1\nunknown flag: --all\x1b[2J", is_error=True)
        session.bash("gh pr view").bash("grep x y", "Exit code 1", is_error=True).save(folder)
    (folder / "empty.jsonl").touch()
    report = world.json("import")
    assert (report["sessions"], list(report["skipped"])) == (2, ["empty file"])
    [listed] = world.json("mistakes")
    assert (listed["sessions"], listed["fix"]) == (2, "gh pr view")
    shown = world.hardwon("mistakes").stdout
    assert "gh pr view --all: no such flag" in shown and "\x1b" not in shown
    assert "grep x y" in world.hardwon("mistakes", "--noise").stdout
