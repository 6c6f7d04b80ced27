"""Compares what `import` finds in a folder of transcripts with that folder's `counts.json`.

    python bench/import_counts.py FOLDER

`counts.json` maps each file to its `human_prompts`, `tool_calls`, `tool_errors` and
`user_rejections`. Every session that differs is listed, with what accounts for the difference.
"""

import json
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


def main(folder):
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


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
