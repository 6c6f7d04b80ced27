"""How much of a project's history the maintainer and the proposer read.

.venv/bin/python bench/reading.py TRANSCRIPTS

Rounds run until nothing is left, through real Claude Code. The scripted model writes a page for
every case and a skill for every page, and never uses its read tool. A token is four characters.
"""

import json
import os
import re
import sys
import tempfile
import uuid
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.loop.round import run_round
from hardwon.mistakes.survey import read_survey
from hardwon.model.account import Consent
from hardwon.model.runner import Runner
from hardwon.model.scripted import ScriptedModel, answer, isolated_environment
from hardwon.store.home import Home
from hardwon.traces.importer import import_transcripts


def reply(request):
    name = uuid.uuid4().hex[:8]
    if request.role == "reader":
        return answer(lessons=[])
    if request.role == "maintainer":
        prose = {"title": "A sentence. " * 6, "cause": "A sentence. " * 20, "fix": "Do so. " * 20}
        numbers = re.findall(r"^Case (\d+) ", request.text, re.MULTILINE)
        return answer(pages=[{"cases": [int(n)], "name": f"{name}-{n}", **prose} for n in numbers])
    if request.role == "diagnosis":
        return answer(evidence="A sentence. " * 10, failure_type="procedure")
    worked = " ".join(re.findall(r"^then worked: (.*)", request.text, re.MULTILINE)[-1:])
    text = " ".join(uuid.uuid4().hex[:6] for _ in range(40))
    return answer(level="skill", name=name, description="When it applies.", text=f"{text} {worked}")


def conversation_characters(folder):
    """Of the messages alone: a transcript's own bookkeeping is no text that anyone would read."""
    total = 0
    for line in (line for file in folder.rglob("*.jsonl") for line in file.open("rb")):
        try:
            content = json.loads(line).get("message", {}).get("content", "")
        except ValueError:
            continue
        for block in [{"text": content}] if isinstance(content, str) else content:
            parts = (block.get(key, "") for key in ("text", "thinking", "input", "content"))
            total += sum(len(str(part)) for part in parts)
    return total


def main():
    transcripts = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, ScriptedModel(reply) as model:
        environment = isolated_environment(Path(folder, "home"), model.url)
        os.environ.clear()
        os.environ.update(environment)
        home = Home()
        Consent(home).give(None)
        home.change_setting("daily_usd", 100)
        project = home.project(folder)
        import_transcripts(home, [transcripts], project)
        runner, rounds = Runner(home, project.name), 0
        while run_round(runner, project).did_something:
            rounds += 1
        read = sum(len(r.text) + len(json.dumps(r.body["tools"])) for r in model.requests) // 4
        usage = [session.usage for session in read_survey(project).sessions.values()]
    print(f"{rounds} rounds and {len(model.requests)} requests read {read:,} tokens, which is")
    for label, tokens in {
        "in the transcript files": sum(f.stat().st_size for f in transcripts.rglob("*.jsonl")) // 4,
        "in their messages alone": conversation_characters(transcripts) // 4,
        "that the sessions were billed for": sum(sum(u.model_dump().values()) for u in usage),
    }.items():
        print(f"  {read / tokens:6.2%} of the {tokens:,} {label}")


if __name__ == "__main__":
    main()
