"""The benchmark of recall, and the relay that lets a model answer in files."""

import json
import subprocess
import sys

from support.transcripts import START, Transcript
from support.world import PLUGIN, wait_until

WORDINGS = ["Nie ohne Kommentar!", "explain such things in the code"]


def test_the_reader_answers_through_the_relay_and_never_sees_the_labels(world):
    transcripts, relay, labels = (world.folder / name for name in ("in", "relay", "labels.json"))
    for number, words in enumerate(WORDINGS):
        session = Transcript(world.repo, f"s{number}", START + 1000 * number).user("Go")
        session.bash("make").user(words).assistant("Yes.").save(transcripts)
    found = {"kind": "request", "keywords": ["comment"], "sessions": ["s0", "s1"]}
    missed = found | {"kind": "failure", "keywords": ["segfault"]}
    labels.write_text(json.dumps({"lessons": [x | {"lesson": "LABEL"} for x in (found, missed)]}))
    command = [sys.executable, PLUGIN / "bench/lessons.py", transcripts, labels, "--relay", relay]

    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        request = wait_until(lambda: next(relay.glob("*.request.md"), None) or run.poll())
        quotes = [{"message": n, "words": words} for n, words in enumerate(WORDINGS[::-1], 1)]
        lesson = {"rule": "Comment it.", "kind": "request", "scope": "project", "quotes": quotes}
        reply = {"tool": "StructuredOutput", "input": {"lessons": [lesson]}}
        request.with_name(request.name.replace("request.md", "reply.json")).write_text(
            json.dumps(reply)
        )
        printed, _ = run.communicate(timeout=300)

    asked = request.read_text()
    assert WORDINGS[0] in asked and "LABEL" not in asked
    for line in (" 1. Comment it.", "all stated: 1 of 1", "failure: 0 of 1", "Reading 2 prompts"):
        assert line in printed
