"""The backtest, from transcripts to its figures. The replies that the relay gets are scripted."""

import json
import re
import runpy
import subprocess
import sys
import time

from support.rollouts import Rollout
from support.transcripts import START, Transcript
from support.world import PLUGIN

DAY = 86_400
REPLIES = {
    "You read what a developer said": {"lessons": []},
    "You keep a wiki": {
        "pages": [{"cases": [1], "name": "lint", "title": "T", "cause": "C", "fix": "Use -q."}]
    },
    "You diagnose one failure": {"evidence": "It lacked a fact.", "failure_type": "procedure"},
    "You write one short correction": {
        "level": "skill",
        "name": "quiet-lint",
        "description": "Use when running the linter.",
        "text": "Pass `-q` to `lintall`, which has no `--silent`.",
    },
}
JUDGMENTS = {
    "Below are lessons": {"1": ["p1"], "2": []},
    "A tool watches": {"p1": {"reason": "It recurs.", "wanted": True}},
}


def printed_by(script, *arguments, relay, answer):
    command = [sys.executable, PLUGIN / f"bench/{script}.py", *arguments, "--relay", relay]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        try:
            for _ in range(3_000):
                if run.poll() is not None:
                    break
                for request in relay.glob("*.request.md"):
                    reply = relay / request.name.replace("request.md", "reply.json")
                    if not reply.exists() and (content := answer(request.read_text())):
                        reply.write_text(json.dumps(content))
                time.sleep(0.1)
        finally:
            run.kill()
        return run.stdout.read()


def in_backtest(text):
    calls = {start: {"tool": "StructuredOutput", "input": one} for start, one in REPLIES.items()}
    for start, content in (calls | JUDGMENTS).items():
        if start in text:
            assert ("LABEL" in text) == (start == "Below are lessons")
            return content
    return None


def in_replays(text):
    """An agent that keeps the rule if it has it, and judges that go by the flag."""
    if "# Incidents" in text:
        return {"i1": 1}
    if "Judge each run" in text:
        assert "which has no" not in text
        runs = re.findall(r"## Run (\w+)\n\n(.*)", text)
        return {
            n: {"reason": "So.", "is": "spared" if "-q" in did else "repeated"} for n, did in runs
        }
    if "# How to reply" in text:
        flag = "-q" if "which has no" in text else "--silent"
        return {"tool": "Bash", "input": {"command": f"lintall {flag}"}}
    return None


def in_notes(text):
    if note := re.search(r"<note id=(\w+)>\n.*\nLint with -q", text):
        return {"1": [note[1]], "2": []}
    return None


def test_a_rule_is_offered_after_the_second_of_four_sessions_and_spares_the_third(world):
    names = ("in", "relay", "labels.json", "kept")
    folder, relay, labels, kept = (world.folder / name for name in names)
    subprocess.run(["git", "clone", "-q", world.repo, folder / "code"], check=True)
    in_codex = Rollout(world.repo, START + 3 * DAY).user("Tidy the rest")
    in_codex.shell("lintall --silent", "unknown flag: --silent", 2).shell("lintall -q", "ok")
    path = in_codex.save(folder / "codex")
    path.rename(path.with_stem(in_codex.session))
    sessions = ["s0", "s1", "s2", in_codex.session]
    for number, name in enumerate(sessions[:3]):
        session = Transcript(world.repo, name, START + number * DAY).user(f"Tidy part {number}")
        session.bash("lintall --silent", "Exit code 2\nunknown flag: --silent", is_error=True)
        session.bash("lintall -q", "ok")
        if number == 2:
            session.bash("cat ~/.claude/projects/p/memory/MEMORY.md", "Lint with -q")
        session.assistant("Done.").save(folder / "claude-code")
    lessons = [{"lesson": f"LABEL {name}", "sessions": sessions} for name in ("found", "missed")]
    labels.write_text(json.dumps({"lessons": lessons}))

    printed = printed_by(
        "backtest", folder, labels, "--keep", kept, relay=relay, answer=in_backtest
    )
    assert "| LABEL found | 4 | 2 | 2 |" in printed
    assert "| LABEL missed | 4 | never | 0 |" in printed
    for line in ("1 of 2 lessons with three", "came after it: 2 of 4", "Wanted: 1 of 1"):
        assert line in printed

    printed = printed_by("repetitions", folder, labels, kept, relay=relay, answer=in_replays)
    assert "1 of 4 labelled repetitions make a task, in 1 of 2 lessons." in printed
    assert "| 1 | repeated: So. | spared: So. |" in printed

    printed = printed_by("written_down", folder, labels, kept, relay=relay, answer=in_notes)
    assert "| 4 | after 3; 1 more | never | after 3; 1 more | after 2; 2 more |" in printed
    assert "| LABEL missed | 4 | never | never | never | never |" in printed


def test_a_request_that_comes_again_is_answered_apart(tmp_path):
    def names():
        with runpy.run_path(str(PLUGIN / "bench/relay.py"))["Relay"](tmp_path) as relay:
            return [relay.post("The same words") for _ in range(2)]

    first = names()
    assert first[0] != first[1] and names() == first
