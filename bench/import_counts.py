"""Compares what `import` finds in a folder of transcripts with that folder's `counts.json`.

    python bench/import_counts.py FOLDER

`counts.json` maps each file to its `human_prompts`, `tool_calls`, `tool_errors` and
`user_rejections`. Every session that differs is listed, with what accounts for the difference.

A folder with no such file is taken for Codex's, in the form of versions up to 0.146, and is counted
here by plain searches that share no code with the import.
"""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from hardwon.store.home import Home
from hardwon.traces.importer import import_transcripts
from hardwon.traces.trace import read_trace
from hardwon.traces.transcript_files import Skipped, find_sources

NAMES = ("human_prompts", "tool_calls", "tool_errors", "user_rejections")
PRINTED_FAILURE = re.compile(r'(?:(?<!\\)"exit_code": ?|^EXIT=)-?[1-9]', re.M)


def count_events(events, has_own_file):
    found, notable = Counter(), Counter()
    for event in events:
        if event.type == "prompt":
            found["human_prompts"] += 1
            notable["slash commands that the model answered"] += event.text.startswith("/")
        elif event.type == "call":
            failed = event.status in ("error", "rejected")
            rejected = event.status == "rejected"
            found.update(tool_calls=1, tool_errors=failed, user_rejections=rejected)
            if event.agent not in ("", "sidechain") and not has_own_file(event.agent):
                notable["calls found only in progress records"] += 1
                notable["errors among those"] += failed
            bare = rejected and not event.output.startswith("The user")
            notable["rejections without the usual sentence"] += bare
    return found, +notable


def count_codex_file(path):
    found, asked = Counter(sessions=1), {}
    for line in path.read_text(encoding="utf-8").split("\n"):
        record = json.loads(line or "{}")
        body = record.get("payload", {})
        kind, given = body.get("type"), body.get("input", "")
        found["prompts"] += kind == "user_message"
        found["interruptions"] += kind == "turn_aborted"
        found["compactions"] += record.get("type") == "compacted"
        found["MCP calls"] += kind == "mcp_tool_call_end"
        found["edits"] += len(body["changes"]) if kind == "patch_apply_end" else 0
        if kind in ("function_call", "custom_tool_call"):
            asked[body["call_id"]] = body["name"], given
            found["commands"] += body["name"] == "exec_command"
            found["commands in scripts"] += given.count("tools.exec_command(")
        elif kind in ("function_call_output", "custom_tool_call_output"):
            (tool, given), output = asked.get(body["call_id"], ("", "")), body["output"]
            texts = [output] if isinstance(output, str) else [p.get("text", "") for p in output]
            if any(re.match("(Script error:\n)?apply_patch verification", text) for text in texts):
                found["failed edits"] += len(re.findall(r"\*\*\* (?:\w+ File|Move to): ", given))
            elif tool in ("exec_command", "write_stdin"):
                found["failed commands"] += bool(re.search("with code [^0]", texts[0][:100]))
            elif tool in ("exec", "wait"):
                codes = PRINTED_FAILURE.findall("\n".join(texts))
                found["failed commands in scripts"] += len(codes)
    return found


def count_codex_events(events):
    found = Counter(sessions=bool(events))
    names = {"prompt": "prompts", "interrupt": "interruptions", "compaction": "compactions"}
    for event in events:
        if event.type in names:
            found[names[event.type]] += 1
        elif event.type == "call" and event.action.kind == "shell":
            where = " in scripts" if "-" in event.id else ""
            found[f"commands{where}"] += 1
            found[f"failed commands{where}"] += event.output.startswith("Exit code")
        elif event.type == "call" and event.action.is_editing:
            found["edits" if event.status == "ok" else "failed edits"] += 1
        elif event.type == "call":
            found["MCP calls"] += event.action.kind == "mcp"
    return found


def compare_codex(folder):
    ours, theirs = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch, "store"))
        project = home.project(scratch)
        import_transcripts(home, [folder], project)
        for path in sorted(folder.rglob("*.jsonl")):
            wanted = count_codex_file(path)
            found = count_codex_events(read_trace(project, path.stem[-36:]).events)
            ours.update(found)
            theirs.update(wanted)
            if gaps := {n: found[n] - wanted[n] for n in found | wanted if found[n] != wanted[n]}:
                print(path.stem[-36:], gaps)
    for name in sorted(ours | theirs):
        print(f"{name:27} import {ours[name]:6}   counted {theirs[name]:6}")


def main(folder):
    if not (folder / "counts.json").exists():
        return compare_codex(folder)
    expected = json.loads((folder / "counts.json").read_text())
    ours, theirs = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch, "store"))
        project = home.project(scratch)
        import_transcripts(home, [folder], project)
        for source in find_sources([folder], Skipped()):
            wanted = Counter()
            for file in source.files:
                wanted.update(expected[file.relative_to(folder).as_posix()])
            names = {file.stem.removeprefix("agent-") for file in source.files}
            events = read_trace(project, source.session).events
            found, notable = count_events(events, names.__contains__)
            ours.update(found)
            if gaps := {n: found[n] - wanted[n] for n in NAMES if found[n] != wanted[n]}:
                print(source.session[:8], gaps, dict(notable))
    for counts in expected.values():
        theirs.update(counts)
    for name in NAMES:
        print(f"{name:16} import {ours[name]:6}   counts.json {theirs[name]:6}")
    return None


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
