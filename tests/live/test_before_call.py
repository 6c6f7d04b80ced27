"""The shell script before each call may spare Python's start, but never changes an answer."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardwon.live import fence, handover, tripwires
from hardwon.memory.index.refresh import WATCHWORDS
from hardwon.memory.tripwires import CallTripwire, StopTripwire, TextTripwire
from support.memory import remember, session, skill
from support.world import BEFORE_CALL, PLUGIN

pytestmark = pytest.mark.no_model

# macOS's /bin/sh is bash, and Debian's is dash.
SHELLS = [path for name in ("dash", "bash") if (path := shutil.which(name))]
RULES = (
    skill("gh", tripwires=[CallTripwire(has=["gh pr diff", "--stat"], fix="Drop it.")]),
    skill("say", tripwires=[CallTripwire(has=['say "é/*"'], fix="Hush.")]),
    skill("panic", tripwires=[CallTripwire(tool="Edit", has=["panic("], fix="Return it.")]),
    skill("check", tripwires=[StopTripwire(check="make test", fix="Test.")], paths=["*.go"]),
    skill("docs", 900, paths=["docs/**"]),
    skill("text", tripwires=[TextTripwire(text=["panic("], fix="Return it.")]),
)


@pytest.fixture(params=SHELLS)
def reaches_python(request, world):
    """Runs the script with a `python3` that only repeats what it is given."""
    fake = world.folder / "bin/python3"
    fake.parent.mkdir()
    fake.write_text("#!/bin/sh\nexec cat\n")
    fake.chmod(0o755)
    session(world).record("prompt", text="Go")

    def run(tool, input, ascii=False, **fields):
        payload = {"session_id": "s1", "cwd": str(world.repo), "tool_name": tool, **fields}
        text = json.dumps(payload | {"tool_input": input}, ensure_ascii=ascii, separators=",:")
        env = {"PATH": f"{fake.parent}:{world.env['PATH']}", "CLAUDE_PLUGIN_ROOT": str(PLUGIN)}
        done = world.run(request.param, "-c", BEFORE_CALL, input=text, env=env)
        assert done.stdout in ("", text)
        return bool(done.stdout)

    return run


def test_an_ordinary_call_starts_no_python(world, reaches_python):
    for rules in ((), RULES):
        remember(world, *rules)
        assert not reaches_python("Bash", {"command": 'ls -l "$HOME" * && git log'})
        assert not reaches_python("Read", {"file_path": str(world.repo / "README.md")})


def test_the_shell_notes_an_edit_as_python_would(world, reaches_python):
    remember(world, *RULES)
    tripwires.arm(session(world))
    assert not reaches_python("Write", {"file_path": str(world.repo / "a.go"), "content": "x"})
    assert "`make test` has not run" in tripwires.hold_stop(session(world))


def test_whatever_is_in_doubt_goes_to_python(world, reaches_python):
    listing = {"command": "ls"}
    assert reaches_python("Bash", listing, session_id="not-recorded")
    assert reaches_python("Bash", {"command": "x" * 8_000})
    remember(world, *RULES)
    (world.project.path / WATCHWORDS).unlink()
    assert reaches_python("Bash", listing)
    remember(world, skill("small", only_models=["haiku"]))
    assert reaches_python("Bash", listing)


def test_no_call_that_python_would_act_on_is_skipped(world, reaches_python):
    remember(world, *RULES)
    store = world.home.path
    (world.repo / "link").symlink_to(store)
    (world.repo / "docs").mkdir()
    (world.repo / "docs/a.md").touch()
    (world.repo / "manual").symlink_to(world.repo / "docs")
    paths = [store / "format", f"../{store.parent.name}/{store.name}", "$HARDWON_HOME/x", "a.go"]
    paths += ["link/x", *(world.repo / p for p in ("link/x", "a.go", "manual/a.md", "docs/a.md"))]
    words = ["gh pr  diff --stat", 'say "é/*"', "panic(", "make\ttest", "hardwon", "ls", "&&"]
    texts = st.lists(st.sampled_from([*words, *map(str, paths)]), max_size=3).map(" ".join)
    files = st.sampled_from([*map(str, paths), str(world.repo / "README.md")])
    calls = (
        st.tuples(st.just("Bash"), st.fixed_dictionaries({"command": texts}))
        | st.tuples(st.just("Read"), st.fixed_dictionaries({"file_path": files}))
        | st.tuples(st.just("Grep"), st.fixed_dictionaries({"pattern": texts, "path": files}))
        | st.tuples(st.just("Glob"), st.fixed_dictionaries({"pattern": files}))
        | st.tuples(st.just("Edit"), st.fixed_dictionaries({"file_path": files, "new": texts}))
    )

    @settings(max_examples=200)
    @given(calls, st.booleans())
    def check(call, ascii):
        fresh = session(world, os.urandom(8).hex(), tool_name=call[0], tool_input=call[1])
        handover.at_start(fresh)
        steps = (fence.refusal, lambda s: any(tripwires.turn_back(s)), handover.for_call)
        acts = any(step(fresh) for step in steps)
        noted = Path(fresh.state, tripwires.STEPS)
        if acts or (noted.exists() and "ran\t" in noted.read_text()):
            assert reaches_python(*call, ascii)

    check()


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("script", ["case $x in\n", "exit 2\n", None])
def test_a_damaged_or_missing_script_blocks_no_call(world, shell, script):
    (world.folder / "hooks").mkdir()
    if script:
        (world.folder / "hooks/before-call.sh").write_text(script)
    done = world.run(shell, "-c", BEFORE_CALL, env={"CLAUDE_PLUGIN_ROOT": str(world.folder)})
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_call_is_text_to_the_shell(world, reaches_python):
    remember(world, *RULES)
    planted = world.folder / "planted"
    for text in (f"$(touch {planted})", f"`touch {planted}`", f"/a; touch {planted}", "/%s\\n*"):
        reaches_python("Read", {"file_path": text}, session_id=text)
        reaches_python("Bash", {"command": text})
    assert not planted.exists()
