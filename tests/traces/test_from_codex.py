"""Importing what the real Codex writes."""

import pytest

from hardwon.cli import codex_plugin
from hardwon.memory.tripwires import CallTripwire
from hardwon.traces.episodes import read_episodes
from hardwon.traces.events import turned_back
from hardwon.traces.importer import import_transcripts
from hardwon.traces.raw_files import sessions
from support.codex import function, patch, script, scripted_codex, shell
from support.memory import remember, skill

pytestmark = pytest.mark.no_model

GOOD = ("*** Add File: new.txt", "+hello", "*** Update File: README.md", "@@", "-An app.", "+Ours.")
BAD = ("*** Update File: README.md", "@@", "-Not there", "+x")
SLOW = {"cmd": "sleep 1; echo late; exit 4", "yield_time_ms": 250}
DENIED = "echo Read-only file system; exit 1"  # Codex takes this for its sandbox, and has no item.


def by_shell(*lines):
    text = "\n".join(["apply_patch <<'EOF'", "*** Begin Patch", *lines, "*** End Patch", "EOF"])
    return function("exec_command", cmd=text)


def plainly(command):
    return function("exec_command", cmd=command)


@pytest.fixture
def codex(world):
    with scripted_codex(world) as codex:
        yield codex


def only_episode(world, *paths):
    assert import_transcripts(world.home, paths).skipped == {}
    (session,) = sessions(world.project)
    (episode,) = read_episodes(world.project, session)
    return episode


@pytest.mark.parametrize(
    ("model", "run", "edit", "slow"),
    [
        ("", shell, patch, script("exec_command", SLOW)),
        ("other", plainly, by_shell, function("exec_command", **SLOW)),
    ],
)
def test_commands_and_patches(world, codex, model, run, edit, slow):
    steps = run("echo no; exit 3"), edit(*GOOD), edit(*BAD), run(DENIED), slow, run("sleep 2")
    codex.exec("Tidy up", *steps, model=model)

    episode = only_episode(world, codex.folder / "sessions")

    assert (episode.host, episode.typed, episode.final_reply) == ("codex", "Tidy up", "Done.")
    found = [
        (c.action.line or c.action.path.removeprefix(f"{world.repo}/"), c.status, c.output[:16])
        for c in episode.calls
    ]
    assert found == [
        ("echo no; exit 3", "error", "Exit code 3\nno\n"),
        ("README.md", "ok", ""),
        ("new.txt", "ok", ""),
        ("README.md", "error", "apply_patch veri"),
        (DENIED, "error", "Exit code 1\nRead"),
        (SLOW["cmd"], "error", "Exit code 4\nlate"),
        ("sleep 2", "ok", ""),
    ]
    assert {call.cwd for call in episode.calls} == {str(world.repo)}


def test_a_command_that_a_script_computes_is_read_from_its_item(world, codex):
    code = "for (const n of [0, 1]) await tools.exec_command({cmd: `exit ${n}`})"
    codex.exec("Go", shell("") | {"input": code})
    episode = only_episode(world, codex.folder / "sessions")
    assert [(c.action.line, c.status) for c in episode.calls] == [
        ("exit 0", "ok"),
        ("exit 1", "error"),
    ]


def test_a_subagent_is_found_from_its_parents_file(world, codex):
    spawn = function("spawn_agent", message="Look", fork_context=True)
    waits = [plainly("sleep 1"), plainly("sleep 1")]  # One for each agent, in either order.
    codex.exec("Go", spawn | {"namespace": "multi_agent_v1"}, *waits, model="other")
    parent, child = sorted(codex.folder.rglob("rollout-*.jsonl"))

    episode = only_episode(world, parent)

    agent = child.stem[-36:]
    assert episode.delegation(agent).input["prompt"] == "Look"
    assert [event.id for event in episode.events if event.type == "subagent"] == [agent]
    assert [call.action.line for call in episode.calls] == ["", "sleep 1", "sleep 1"]


def test_calls_with_no_item_are_joined_to_what_the_hooks_saw(world, codex):
    codex_plugin.add(world.home.path)
    remember(world, skill("status", tripwires=[CallTripwire(has=["git status"], fix="No.")]))
    codex.exec("Go", shell("git status"), shell("git status"), shell(DENIED), shell("sleep 3"))
    world.settle()

    for _ in range(2):
        episode = only_episode(world, codex.folder / "sessions")
        assert [call.status for call in episode.calls] == ["error", "ok", "error", "ok"]
        assert turned_back(episode.events) - {""} == {episode.calls[0].id}
