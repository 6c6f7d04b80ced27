"""Noise and cures of the kinds that Codex's sessions have."""

import pytest

from hardwon.mistakes import noise
from hardwon.mistakes.find import find_mistakes
from hardwon.traces.importer import import_transcripts
from hardwon.traces.trace import read_trace
from support.rollouts import Rollout, printed

pytestmark = pytest.mark.no_model


@pytest.fixture
def work(world):
    return Rollout(world.repo).user("Go")


def found(world, rollout):
    import_transcripts(world.home, [rollout.save(world.folder / "in")])
    return find_mistakes(read_trace(world.project, rollout.session))


@pytest.mark.parametrize(
    ("line", "output", "code", "reason"),
    [
        ("rg -n absent src", "", 1, noise.PROBE),
        ("gh pr checks 7", "lint\tpending\t0", 8, noise.PROBE),
        ("git commit -m x", "fatal: cannot write: Read-only file system", 128, noise.SANDBOX),
        ("npm run dev", "Error: listen EPERM: operation not permitted", 1, noise.SANDBOX),
        ("npm run dev", "error: port 1 is taken, trying 2\n^C", 1, noise.NETWORK),
        ("./e2e", "ERROR: assertion failed: [a] is not b", 1, noise.RED_TEST),
        (
            "cargo clippy",
            "error: function `a` is never used\nerror: could not compile",
            101,
            noise.SLIP,
        ),
    ],
)
def test_a_failure_that_teaches_nothing(world, work, line, output, code, reason):
    assert [m.noise for m in found(world, work.shell(line, output, code))] == [reason]


def test_a_retry_outside_the_sandbox_is_no_cure(world, work):
    work.shell("make", "mkdir: /opt/x: Operation not permitted", 2)
    work.shell("make", sandbox_permissions="require_escalated")
    assert [(m.noise, bool(m.cure)) for m in found(world, work)] == [(noise.SANDBOX, False)]


@pytest.mark.parametrize(
    ("complaint", "reason"),
    [
        (
            "apply_patch verification failed: Failed to find expected lines",
            "an edit that did not match",
        ),
        ("Command blocked by PreToolUse hook: The user's rule 'a' says: No.", noise.REFUSED),
        ("Command blocked by PreToolUse hook: That is Hardwon's store.", noise.REFUSED),
        ("Command blocked by PreToolUse hook: a.py is generated.", ""),
    ],
)
def test_a_patch_that_was_refused(world, work, complaint, reason):
    code = 'tools.apply_patch("*** Begin Patch\\n*** Update File: a.py\\n-a\\n+b")'
    work.call("exec", code, printed(f"Script error:\n{complaint}", state="failed"))
    assert [m.noise for m in found(world, work)] == [reason]


@pytest.mark.parametrize(
    ("line", "error", "worked", "cure"),
    [
        ("cargo test a --lib", "error: no library targets found", "cargo test a", "drop `--lib`"),
        ("cargo test a --lib", "test result: FAILED. In the library", "cargo test a", ""),
        ("cargo test a b && cargo check", "error: unexpected argument 'b'", "cargo check", ""),
        (
            "hk install",
            "zsh:1: command not found: hk",
            "mise x hk -- hk install",
            "add `mise x hk --`",
        ),
        (
            "vc show 1a2b3c4d",
            "Error: 1a2b3c4d: use 'vc log show' instead",
            "vc log show 5e6f7a8b",
            "add `log`",
        ),
        ("rm -rf a/out && gen -o a/out", "Error: a/out is no place", "rm -rf b/out", ""),
        ("mux capture old-yaml", "Error: No agent in 'old-yaml'", "mux capture beads", ""),
        ("node <<E\nrequire()\nE", "Error: which format?", "node --esm <<E\nimport\nE", ""),
        ("sed -n 1p e2e/run", "sed: e2e/run: No such file or directory", "gh run view", ""),
    ],
)
def test_the_cure(world, work, line, error, worked, cure):
    (mistake,) = found(world, work.shell(line, error, 1).shell(worked))
    assert mistake.cure.describe() == cure


def test_a_program_for_a_tool_is_not_cured_by_the_next_one(world, work):
    def run(code, text, has_failed):
        result = {"Ok": {"content": [{"type": "text", "text": text}], "isError": has_failed}}
        use = {"server": "repl", "tool": "js", "arguments": {"code": code}}
        work.event("mcp_tool_call_end", call_id=work.new_id(), invocation=use, result=result)

    run("var a = open();\nshow(a)", "║ Please run the installer: ║\n║  ║\n║ npx get ║", True)
    run("var b = open();\nshow(b)", "", False)

    (mistake,) = found(world, work)
    assert mistake.cure.describe() == "Please run the installer: npx get"
