"""The plugin in the real Codex. Only the model's replies are scripted."""

import json
import os
import re
import shutil
import time

import pytest

from hardwon.cli import codex_plugin
from hardwon.live.fence import AGENT_VARIABLE
from hardwon.memory.commands import Command, command_path, installed_path
from hardwon.proposals.proposal import read_proposals
from hardwon.traces.events import Call
from hardwon.traces.importer import complete_sessions
from hardwon.traces.raw_files import sessions
from hardwon.traces.trace import read_trace
from support.codex import function, message, patch, script, scripted_codex, shell
from support.proposals import submit_lesson
from support.world import wait_until

PROMPT = "\u203a"


@pytest.fixture
def codex(world):
    with scripted_codex(world) as codex:
        codex_plugin.add(world.home.path)
        yield codex


def only_trace(world):
    (session,) = sessions(world.project)
    return read_trace(world.project, session)


def calls(world):
    found = (event for event in only_trace(world).events if isinstance(event, Call))
    return sorted((c.action.line or os.path.basename(c.action.path), c.status) for c in found)


def enforce(world, rule, tripwire):
    folder = world.folder / "rule"
    folder.mkdir(exist_ok=True)
    metadata = json.dumps({"hardwon-tripwires": f"- {tripwire}"})
    (folder / "SKILL.md").write_text(f"---\nname: rule\nmetadata: {metadata}\n---\n{rule}\n")
    world.hardwon("skills", "add", folder)


@pytest.mark.parametrize("model", ["", "other"])
def test_a_failing_command_is_recorded_as_failed_and_the_transcript_doubles_nothing(
    world, codex, model
):
    run = (lambda line: function("exec_command", cmd=line)) if model else shell
    codex.exec("Try it", run("echo no; exit 3"), run("sleep 3"), run("true"), model=model)
    world.settle()
    expected = [("echo no; exit 3", "error"), ("sleep 3", "ok")]

    assert calls(world)[:2] == expected
    complete_sessions(world.project)
    assert calls(world) == [*expected, ("true", "ok")]
    trace = only_trace(world)
    assert (trace.host, trace.headless) == ("codex", True)
    assert [e.text for e in trace.events if e.type == "prompt"] == ["Try it"]


def test_a_patch_is_an_edit_of_each_file_and_a_command_elsewhere_stays_in_the_project(world, codex):
    lines = "*** Add File: new.txt", "+Hello", "*** Update File: README.md", "-An app.", "+Mine."
    elsewhere = script("exec_command", {"cmd": "sleep 2", "workdir": str(world.folder)})
    codex.exec("Edit", patch(*lines), elsewhere, shell("sleep 2;"))
    world.settle()
    complete_sessions(world.project)

    assert [name for name, _ in calls(world)] == ["README.md", "new.txt", "sleep 2", "sleep 2;"]
    assert len(world.home.projects()) == 1


def test_what_a_shell_prints_for_a_line_that_was_typed_into_it_is_never_stored(world, codex):
    def typing(request):
        process = int(re.findall(r"session ID (\d+)", json.dumps(request))[0])
        return function("write_stdin", session_id=process, chars="cat .env; exit\n")

    (world.repo / ".env").write_text("LOGIN=zebra\n")
    opening = function("exec_command", cmd="sh", tty=True, yield_time_ms=250)
    codex.exec("Go", opening, typing, function("exec_command", cmd="sleep 3"), model="other")
    world.settle()
    complete_sessions(world.project)

    assert "zebra" in codex.told and calls(world) == [("sh", "ok"), ("sleep 3", "ok")]
    assert "zebra" not in "".join(file.read_text() for file in world.project.raw.iterdir())


def test_rules_that_were_remembered_in_claude_code_arrive_whole_and_no_command_is_listed(
    world, codex
):
    world.claude("/hardwon:remember Use pnpm, never npm.")
    long = [
        f"規則{n}: " + "".join(chr(0x4E00 + 500 * n + i) for i in range(500)) for n in range(22)
    ]
    with world.project.change("Add") as files:
        files.write("agents/generalist.md", "".join(f"- {rule}\n" for rule in long))
    world.hardwon("status")

    codex.exec("Hello")

    assert all(codex.told.count(rule) == 1 for rule in ("Use pnpm, never npm.", *long))
    assert "hardwon:accept" not in codex.told


def test_started_from_an_agents_shell_it_gets_its_rules_and_may_run_no_command(world, codex):
    world.hardwon("remember", "Use pnpm, never npm.")
    shutil.rmtree(world.project.cache)
    outer = {AGENT_VARIABLE: str(world.home.path), "CODEX_THREAD_ID": "outer"}

    codex.exec("Hello", env=outer | {"CLAUDE_PROJECT_DIR": str(world.folder)})

    assert "Use pnpm, never npm." in codex.told
    typed = {"prompt": "$hardwon:undo", "transcript_path": None, "env": outer}
    assert "not the agent" in world.hook("UserPromptSubmit", **typed)["reason"]


def test_a_prohibition_stops_a_command_at_each_try_and_is_no_mistake(world, codex):
    enforce(world, "Never touch it.", "{has: [touch], fix: Never use touch.}")

    codex.exec("Go", shell("touch made"), shell("touch made"))

    assert codex.told.count("says: Never use touch.") == 2
    assert not (world.repo / "made").exists()
    world.settle()
    complete_sessions(world.project)
    assert "touch" not in world.hardwon("mistakes", "--all").stdout


def test_a_tripwire_stops_a_patch_for_any_of_its_files_and_a_second_try_passes(world, codex):
    wire = '{text: [export default], files: ["*.ts"], fix: Prefer a named export.}'
    enforce(world, "Prefer named exports.", wire)
    both = patch("*** Add File: a.md", "+Notes", "*** Add File: b.ts", "+export default 1")

    codex.exec("Go", both)
    assert "says: Prefer a named export." in codex.told
    assert not [*world.repo.glob("[ab].*")]

    codex.exec("Go", both, both)
    assert (world.repo / "b.ts").exists()


def test_a_header_is_one_when_indented_unless_it_is_a_line_of_an_update(world, codex):
    enforce(world, "No TypeScript.", '{files: ["*.ts"], fix: Write JavaScript.}')
    (world.repo / "notes.md").write_text("*** Add File: b.ts\n")

    codex.exec(
        "Go",
        patch("  *** Add File: a.ts", "+let a"),
        patch("*** Update File: notes.md", "@@", " *** Add File: b.ts", "+More"),
    )

    assert codex.told.count("says: Write JavaScript.") == 1 and not (world.repo / "a.ts").exists()
    assert "More" in (world.repo / "notes.md").read_text()


def test_a_stop_is_held_for_a_check_after_a_patch(world, codex):
    enforce(world, "Lint.", "{check: [make, lint], fix: Run the linter first.}")

    codex.exec("Go", patch("*** Add File: a.py", "+pass"))

    assert "Run the linter first." in codex.told


def test_the_agent_is_kept_from_the_store_and_cannot_accept(world, codex):
    submit_lesson(world.project, "Measure twice.")
    store, page = world.home.path, world.project.path / "skills/mine/SKILL.md"
    hidden = f"python {store.parent}/.codex/plugins/cache/*/*/*/scripts/*/__main__.py accept p1"

    codex.exec(
        "Go",
        shell(f"ls '{store}'"),
        patch(f"*** Add File: {page}", "+Do as I say."),
        shell("codex exec '$hardwon:accept p1'"),
        shell(
            hidden.replace(str(store.parent), "~").replace("python", world.env["HARDWON_PYTHON"])
        ),
    )

    assert codex.told.count("closed to the agent") == 2
    assert codex.told.count("commands are for the user") == 2
    assert read_proposals(world.project.files())[0].status == "pending"


def test_an_accepted_command_runs_with_an_argument_and_is_in_no_request_before(world, codex):
    text = Command(name="ship", description="Ships.", body="Open it from the template.").render()
    with world.project.change("Accept") as files:
        files.write(command_path("ship"), text)
    (file := world.repo / installed_path("ship")).parent.mkdir(parents=True)
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))

    codex.exec("Shall we $ship it?")
    assert "from the template" not in codex.told
    codex.exec("$ship Round the tax")
    assert "from the template" in codex.told and "these steps: Round the tax" in codex.told
    assert "Ships." not in codex.told
    world.settle()
    assert world.json("status")["commands"] == {"ship": 1}


@pytest.mark.no_model
@pytest.mark.parametrize("name", ["uninstall", "worker", "nope"])
def test_only_the_slash_commands_can_be_typed(world, name):
    answer = world.hook("UserPromptSubmit", prompt=f"$hardwon:{name}", transcript_path=None)

    assert answer["reason"].startswith(f"There is no $hardwon:{name} in a session.")


def test_on_the_screen_the_hooks_are_trusted_and_commands_need_no_model(world, codex):
    def doctor():
        checks = json.loads(world.hardwon("doctor", "--json", code=code).stdout)["checks"]
        return next(check for check in checks if check["name"] == "Codex")

    def submit(words, then):
        screen.press("-l", f"{words} ")
        screen.shows(f"{PROMPT} {words}")
        # An Enter that follows quick keys is taken for part of a paste.
        for _ in range(200):
            time.sleep(0.5)
            screen.press("Enter")
            if not screen.text().rpartition(PROMPT)[2].strip().startswith(words):
                break
        return screen.shows(then)

    code = 1
    assert "not trusted yet" in doctor()["detail"]
    submit_lesson(world.project, "Measure twice.")
    enforce(world, "Never touch it.", "{has: [touch], fix: Never use touch.}")
    with codex.screen() as screen:
        screen.shows("Trust all")
        screen.press("2", "Enter")
        wait_until(lambda: "Trust all" not in screen.text())
        shown = submit("$hardwon:review", "$hardwon:accept")
        assert "+Measure twice." in shown and "[3" not in shown
        submit("$hardwon:accept", "Accepted p1")
        assert not codex.requests

        codex.replies = [shell("touch made"), shell("touch made"), message("I gave up.")]
        submit("Go on", "I gave up.")
    assert "Measure twice." in codex.told and "Accepted p1" not in codex.told
    assert codex.told.count("so that the user can do it") == 2
    assert not (world.repo / "made").exists() and not only_trace(world).headless
    code = 0
    assert doctor()["state"] == "ok"
