"""The backtest, from transcripts to its figures. The replies that the relay gets are scripted."""

import json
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


def answer_waiting(relay):
    calls = {start: {"tool": "StructuredOutput", "input": one} for start, one in REPLIES.items()}
    for request in relay.glob("*.request.md"):
        text, reply = request.read_text(), relay / request.name.replace("request.md", "reply.json")
        for start, content in (calls | JUDGMENTS).items():
            if start in text and not reply.exists():
                assert ("LABEL" in text) == (start == "Below are lessons")
                reply.write_text(json.dumps(content))


def test_a_rule_is_offered_after_the_second_of_four_sessions(world):
    folder, relay, labels = (world.folder / name for name in ("in", "relay", "labels.json"))
    subprocess.run(["git", "clone", "-q", world.repo, folder / "code"], check=True)
    in_codex = Rollout(world.repo, START + 3 * DAY).user("Tidy the rest")
    in_codex.shell("lintall --silent", "unknown flag: --silent", 2).shell("lintall -q", "ok")
    path = in_codex.save(folder / "codex")
    path.rename(path.with_stem(in_codex.session))
    sessions = ["s0", "s1", "s2", in_codex.session]
    for number, name in enumerate(sessions[:3]):
        session = Transcript(world.repo, name, START + number * DAY).user(f"Tidy part {number}")
        session.bash("lintall --silent", "Exit code 2\nunknown flag: --silent", is_error=True)
        session.bash("lintall -q", "ok").assistant("Done.").save(folder / "claude-code")
    lessons = [{"lesson": f"LABEL {name}", "sessions": sessions} for name in ("found", "missed")]
    labels.write_text(json.dumps({"lessons": lessons}))
    command = [sys.executable, PLUGIN / "bench/backtest.py", folder, labels, "--relay", relay]

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        try:
            for _ in range(3_000):
                if run.poll() is not None:
                    break
                answer_waiting(relay)
                time.sleep(0.1)
        finally:
            run.kill()
        printed = run.stdout.read()

    assert "| LABEL found | 4 | 2 | 2 |" in printed
    assert "| LABEL missed | 4 | never | 0 |" in printed
    for line in ("1 of 2 lessons with three", "came after it: 2 of 4", "Wanted: 1 of 1"):
        assert line in printed


def test_a_request_that_comes_again_is_answered_apart(tmp_path):
    def names():
        with runpy.run_path(str(PLUGIN / "bench/relay.py"))["Relay"](tmp_path) as relay:
            return [relay.post("The same words") for _ in range(2)]

    first = names()
    assert first[0] != first[1] and names() == first
