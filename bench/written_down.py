"""When each labelled lesson was written down, and when Hardwon would have offered it.

.venv/bin/python bench/written_down.py PROJECT LABELS BACKTEST --relay FOLDER

PROJECT and LABELS are as for bench/backtest.py. BACKTEST is its `--keep` folder, and FOLDER the
same as there, so that the rules are not matched to the lessons again.

A note is what the sessions show of auto memory, what an agent wrote into an instruction file, or
what a commit added to one, whoever made it. An independent model says which notes teach a lesson.
"""

import re
import subprocess
from collections import Counter
from math import inf

from backtest import kept
from backtest_report import first_offers, numbered
from hardwon.mistakes.survey import read_survey
from hardwon.traces.episodes import read_episodes
from relay import Relay

AUTO_MEMORY = re.compile(r"\.claude/projects/[^/\s]+/memory/")
INSTRUCTIONS = re.compile(r"(CLAUDE|CLAUDE\.local|AGENTS)\.md$|\.claude/rules/")
ROOM = 80_000  # Characters of notes in one request.
FIND = """\
Below are lessons that a coding agent should have learned in one project, and notes from the files
that it is given in each session. For each lesson, list the notes that teach it: an agent that kept
the note would not make that mistake again, or need to be asked for that. A note on a related
subject is no match. A note holds only the lines that no earlier one had.

Reply with one JSON object, with a key for each lesson: {"1": ["n3", "n7"], "2": []}
"""


def in_sessions(project):
    """Each note's time, place and text. One that is only read was written by then."""
    for session in read_survey(project).sessions:
        for call in (call for turn in read_episodes(project, session) for call in turn.calls):
            action = call.action
            text = action.new_text if action.is_editing else f"{action.line}\n{call.output}"
            if call.status != "ok":
                continue
            if AUTO_MEMORY.search(action.line or action.path):
                yield call.at, "auto memory", text
            elif action.is_editing and INSTRUCTIONS.search(action.path):
                yield call.at, "instructions", text


def in_commits(code):
    names = ("*CLAUDE.md", "*AGENTS.md", ".claude/rules")
    command = ["git", "-C", code, "log", "-p", "-U0", "--format=%x00%at", "--", *names]
    for commit in subprocess.check_output(command, text=True).split("\0")[1:]:
        added = re.findall(r"(?m)^\+(?!\+\+ )(.*)", commit)
        yield float(commit.partition("\n")[0]), "instructions", "\n".join(added)


def first_notes(relay, notes, lessons):
    """For each lesson, the time at which each place first had it."""
    seen, batches = set(), [""]
    for number, (_, place, text) in enumerate(notes):
        new = [line for line in text.splitlines() if line.strip() and (place, line) not in seen]
        seen.update((place, line) for line in new)
        if part := "\n".join(new):
            batches += [""] * (len(batches[-1]) + len(part) > ROOM)
            batches[-1] += f"\n<note id=n{number}>\n{part}\n</note>\n"
    head = f"{FIND}\n# Lessons\n\n{numbered(lesson['lesson'] for lesson in lessons)}\n\n# Notes\n"
    replies = relay.ask(*(head + batch for batch in batches if batch))
    for number in range(1, len(lessons) + 1):
        own = sorted(notes[int(id[1:])] for reply in replies for id in reply[str(number)])
        yield {place: at for at, place, _ in reversed(own)}


def report(lessons, starts, noted, offers):
    yield (
        "| Lesson | Sessions | Auto memory | Instructions | Either | Hardwon |\n" + "|---" * 6 + "|"
    )
    totals = {name: Counter() for name in ("auto memory", "instructions", "either", "Hardwon")}
    for lesson, places, offered in zip(lessons, noted, offers, strict=False):
        times = [starts[session] for session in lesson["sessions"] if session in starts]
        moments = places | {"either": min(places.values(), default=inf), "Hardwon": offered}
        cells = [lesson["lesson"], str(len(times))]
        for name, counts in totals.items():
            at = moments.get(name, inf)
            after = sum(time > at for time in times)
            cells.append("never" if at == inf else f"after {len(times) - after}; {after} more")
            counts.update({"ever": at < inf, "sessions after": after})
            counts["before the first"] += after == len(times)
            counts["before the third"] += len(times) >= 3 and len(times) - after < 3
            counts["lessons with three"] += len(times) >= 3
        yield f"| {' | '.join(cells)} |"
    yield from (f"{name}: {dict(counts)}" for name, counts in totals.items())


def main():
    arguments, project = kept(__doc__)
    lessons = arguments.labels["lessons"]
    notes = sorted([*in_sessions(project), *in_commits(arguments.project / "code")])
    with Relay(arguments.relay) as relay:
        noted = list(first_notes(relay, notes, lessons))
        offers = first_offers(relay, project, arguments.labels)
    print(*report(lessons, arguments.starts, noted, offers), sep="\n")


if __name__ == "__main__":
    main()
