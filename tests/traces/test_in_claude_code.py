"""The real binary writes the transcript and fires the hooks. Only the model is scripted."""

import json
from pathlib import Path

from hardwon.model.scripted import call, say
from hardwon.store.home import Home
from hardwon.store.trees import read_blob
from hardwon.traces.episodes import episodes
from hardwon.traces.importer import complete_sessions, import_transcripts
from hardwon.traces.raw_files import sessions
from hardwon.traces.totals import totals
from hardwon.traces.trace import read_trace
from hardwon.traces.transcript_files import default_transcripts
from support.world import steps

SEEN_BY_BOTH = ("call", "reply", "subagent", "compaction", "interrupt")


def script(world):
    readme = str(world.repo / "README.md")
    work = {
        "Tidy up": [
            [say("Looking."), call("Bash", command="echo out; echo err >&2")],
            [call("Read", file_path=readme), call("Bash", command="echo boom; exit 1")],
            call("Edit", file_path=readme, old_string="absent", new_string="x"),
            call("Edit", file_path=readme, old_string="An app", new_string="The app"),
            call("Agent", description="d", prompt="Look round", run_in_background=False),
        ],
        "Look round": [call("Bash", command="echo inside")],
    }

    def reply(request):
        opening = json.dumps(request.body["messages"][0])
        left = next((steps for text, steps in work.items() if text in opening), None)
        return left.pop(0) if left else say("Done.")

    return reply


def story(project):
    def told(episode):
        # Hooks see a subagent start a moment earlier, and make up a compaction's id.
        own = {"subagent": {"transcript", "at"}, "compaction": {"id", "at"}}
        events = [e.model_dump(exclude=own.get(e.type)) for e in episode.events]
        steps = [event for event in events if event["type"] in SEEN_BY_BOTH]
        return [(episode.ref, episode.prompt, episode.final_reply, episode.model), *steps]

    traces = [read_trace(project, session) for session in sessions(project)]
    places = [(trace.cwd, trace.worktree, trace.headless) for trace in traces]
    return places + [part for t in traces for episode in episodes(t) for part in told(episode)]


def test_a_session_is_the_same_whether_hooked_or_imported(world):
    world.model.script = script(world)
    session = world.claude("Tidy up")["session_id"]
    world.claude("/hardwon:status", "--resume", session)
    world.claude("/compact", "--resume", session)
    world.claude("Once more", "--resume", session)
    world.claude("A side road", "--resume", session, "--fork-session")
    world.settle()
    complete_sessions(world.project)

    fresh = Home(Path(world.folder, "another store"))
    import_transcripts(fresh, [default_transcripts()])
    expected = {"sessions": 2, "prompts": 3, "tool_calls": 7, "tool_errors": 2}
    assert totals(world.project) == totals(fresh.project(world.repo)) == expected
    assert story(world.project) == story(fresh.project(world.repo))

    before = [path.read_bytes() for path in sorted(world.project.raw.iterdir())]
    import_transcripts(world.home, [default_transcripts()])
    assert [path.read_bytes() for path in sorted(world.project.raw.iterdir())] == before


def test_work_in_an_entered_worktree_is_snapshotted(world):
    entered = world.repo / ".claude/worktrees/feature"
    world.model.script = steps(
        call("EnterWorktree", name="feature"),
        call("Write", file_path=str(entered / "new.py"), content="value = 1"),
    )
    session = world.claude("Work in a worktree")["session_id"]
    world.settle()

    (episode,) = episodes(read_trace(world.project, session))

    assert (episode.worktree, episode.before) == (str(entered), None)
    assert read_blob(world.project.snapshots, episode.after.tree, "new.py") == b"value = 1"
