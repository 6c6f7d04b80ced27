"""How many of a project's known lessons `mistakes` finds, and what it shows first.

.venv/bin/python bench/lessons.py TRANSCRIPTS [LABELS] [--relay FOLDER]

LABELS is a JSON file whose `lessons` each have a `lesson`, a `kind`, `keywords` and the ids of its
`sessions`. A lesson is found if one of the first 30 entries that recur shares two sessions with
it, those are a third of the entry's, and the entry shows half of its keywords. Its `routines` are
found in the same way, among the entries that are listed as routines.

With --relay, the reader first reads all prompts, through bench/relay.py. It never sees LABELS.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

SCRIPTS = Path(__file__).parents[1] / "scripts"
sys.path.insert(0, str(SCRIPTS))

from hardwon.mistakes.reader import read_batch, unread_batches  # noqa: E402
from hardwon.mistakes.survey import read_survey  # noqa: E402
from hardwon.model.account import Consent  # noqa: E402
from hardwon.model.runner import Runner  # noqa: E402
from hardwon.model.scripted import isolated_environment  # noqa: E402
from hardwon.store.home import Home  # noqa: E402
from relay import Relay  # noqa: E402

ENTRIES = 30


def finds(entry, lesson):
    sessions = {episode.partition("/")[0] for episode in entry["episodes"]}
    shared = len(sessions.intersection(lesson["sessions"]))
    text = " ".join(entry[field] for field in ("signature", "example", "fix")).lower()
    shown = sum(keyword.lower() in text for keyword in lesson["keywords"])
    return shared >= max(2, len(sessions) / 3) and 2 * shown >= len(lesson["keywords"])


def recall(entries, lessons):
    recurring = [entry for entry in entries if entry["sessions"] > 1][:ENTRIES]
    results = {}
    for lesson in lessons:
        ranks = (rank for rank, entry in enumerate(recurring, 1) if finds(entry, lesson))
        rank = next(ranks, None)
        place = f"entry {rank}" if rank else "MISSED"
        yield f"  {place:<9} {lesson['kind']:<11} {lesson['lesson']}"
        for kind in (lesson["kind"], *(["all stated"] if lesson["kind"] != "failure" else [])):
            results.setdefault(kind, []).append(bool(rank))
    for kind, found in sorted(results.items()):
        yield f"{kind}: {sum(found)} of {len(found)}"


def routines_found(entries, routines, there):
    """Of those with five sessions. `there` are the sessions that could be imported."""
    listed = [entry for entry in entries if entry["routine"]]
    for routine in (routine for routine in routines if len(routine["sessions"]) >= 5):
        place = "listed" if any(finds(entry, routine) for entry in listed) else "MISSED"
        sessions = f"{len(there.intersection(routine['sessions']))} of {len(routine['sessions'])}"
        yield f"  {place:<9} routine     {routine['routine']} ({sessions} sessions are here)"


def read_everything(folder):
    home = Home()
    Consent(home).give(None)
    home.change_setting("learn_from_codex", True)
    project = home.project(folder)
    runner, seen, prompts = Runner(home, project.name), read_survey(project), 0
    for batch in unread_batches(runner, project, seen):
        read_batch(runner, project, batch, project.cache / "replies")
        prompts += len(batch)
    per_100 = 100 * runner.spent_usd / max(seen.active_sessions, 1)
    return (
        f"Reading {prompts} prompts took {runner.tokens:,} tokens and ${runner.spent_usd:.4f}: "
        f"${per_100:.4f} for 100 sessions."
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("labels", type=Path, nargs="?")
    parser.add_argument("--relay", type=Path, metavar="FOLDER")
    arguments = parser.parse_args()
    labels = json.loads(arguments.labels.read_bytes()) if arguments.labels else {}
    relay = Relay(arguments.relay) if arguments.relay else None
    with tempfile.TemporaryDirectory() as folder, relay or nullcontext():
        # With no relay, nothing listens at that port, and nothing is sent.
        url = relay.url if relay else "http://127.0.0.1:9"
        environment = isolated_environment(Path(folder, "home"), url)
        os.environ.clear()
        os.environ.update(environment)

        def hardwon(*words):
            command = [sys.executable, SCRIPTS / "hardwon/__main__.py", *words, "--project", folder]
            return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

        hardwon("import", arguments.transcripts.resolve())
        cost = read_everything(folder) if relay else "No model read anything, so it cost nothing."
        print(hardwon("mistakes"))
        entries = json.loads(hardwon("mistakes", "--json"))
    there = {path.stem for path in arguments.transcripts.rglob("*.jsonl")}
    routines = routines_found(entries, labels.get("routines", []), there)
    print(*recall(entries, labels.get("lessons", [])), *routines, cost, sep="\n")


if __name__ == "__main__":
    main()
