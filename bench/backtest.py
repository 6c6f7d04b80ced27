"""When a project's known lessons would have been offered, had Hardwon been there from the start.

.venv/bin/python bench/backtest.py PROJECT LABELS --relay FOLDER [--keep FOLDER] [--no-codex]

PROJECT is as for bench/dry_tasks.py, and LABELS as for bench/lessons.py. At each pause of
`idle_minutes`, the clock and the checkout are set to that time, the transcripts so far are
imported, and the worker's steps run with the default settings. Each proposal is accepted at once.
All the roles answer through bench/relay.py, and never see LABELS.

The sessions are those in PROJECT/claude-code and PROJECT/codex. --no-codex leaves the latter out.

No agent is replayed. Each pair is charged at Hardwon's estimate and counts as a win, so a verdict
says how far the tasks could take a perfect rule. The recorded agent never had any rule.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from bisect import bisect_right
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from itertools import accumulate, pairwise
from pathlib import Path

import clock

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from backtest_report import report
from dry_tasks import bare_machine
from hardwon.errors import HardwonError
from hardwon.gate.pairs import Pairs
from hardwon.loop.learn import STEPS, Learning
from hardwon.loop.publish import publish
from hardwon.memory.installing import installed
from hardwon.model.account import Consent
from hardwon.model.budget import Ledger
from hardwon.proposals import decisions
from hardwon.proposals.proposal import headline, pending, read_proposals
from hardwon.proposals.trial_record import Attempt, Pair
from hardwon.store.home import Home
from hardwon.traces.importer import import_transcripts
from relay import Relay


class Transcript:
    def __init__(self, path):
        self.name, self._lines = path.name, path.read_bytes().splitlines(keepends=True)
        times = [_time_of(line) for line in self._lines]
        self.times = list(filter(None, times))
        self._written, self._given = list(accumulate(times, max)), 0

    def write_so_far(self, folder):
        """Writes nothing if it has not grown."""
        end = bisect_right(self._written, clock.now)
        if end > self._given and self._written[end - 1]:
            (folder / self.name).write_bytes(b"".join(self._lines[:end]))
            self._given = end


def _time_of(line):
    try:
        record = json.loads(line)
        is_work = record["type"] in ("user", "assistant", "response_item", "event_msg")
        stamp = record["timestamp"].replace("Z", "+00:00")
        return datetime.fromisoformat(stamp).timestamp() if is_work else 0
    except (ValueError, LookupError):
        return 0


def pauses(transcripts, seconds):
    """The times at which the worker would start."""
    times = sorted(time for transcript in transcripts for time in transcript.times)
    return [at + seconds for at, then in pairwise([*times, float("inf")]) if then - at > seconds]


def head(folder):
    return subprocess.check_output(["git", "-C", folder, "rev-parse", "HEAD"], text=True).strip()


def check_out(code, history):
    """The code as it was, since later instruction files may hold the very lessons."""

    def git(*words):
        return subprocess.run(["git", "-C", code, *words], capture_output=True, text=True).stdout

    commit = git("rev-list", "-1", "--first-parent", f"--until=@{clock.now:.0f}", history).strip()
    if commit and commit != git("rev-parse", "HEAD").strip():
        git("clean", "-fdq")
        git("rm", "-rfq", ".")
        git("reset", "--quiet", commit)
        git("checkout-index", "-afu")  # Unlike `checkout`, it passes over a file that is missing.


def keep_edits(files, code):
    """The developer would have committed what accepting changed in the repository."""
    accepted = (p for p in read_proposals(files) if p.status == "accepted")
    for change in (p.changes[0] for p in accepted if p.level == "instructions"):
        file = code / change.path
        text = file.read_text(encoding="utf-8") if file.exists() else ""
        if change.before in text and change.after not in text:
            file.write_text(text.replace(change.before, change.after), encoding="utf-8")
    for path, text in installed(files).items():
        (code / path).parent.mkdir(parents=True, exist_ok=True)
        (code / path).write_text(text, encoding="utf-8")


def won_pair(pairs, task, earlier):
    """In place of `Pairs.run`."""
    with ExitStack() as stack:
        for reserved in pairs._reserve(stack, task, earlier):
            is_warm = pairs._last_dry == clock.now
            pairs._runner._settle(reserved, pairs._costs.of(task, earlier, is_warm), 0)
            pairs._last_dry = clock.now
    before = Attempt(passed=task.moment.lesson == "control")
    after = Attempt(passed=True)
    return Pair(task=task.name, replay="dry", at=clock.now, before=before, after=after)


def learn(home, project, steps, is_new_day):
    run = Learning(home, project, unattended=True)
    for step in steps:
        try:
            if is_new_day or step is not Learning.keep_house:
                step(run)
        except HardwonError as error:
            print(f"  {error}", file=sys.stderr)
    while waiting := pending(project.files()):  # To accept one may withdraw another.
        proposal = waiting[0]
        print(f"  {proposal.id} {headline(proposal)}: {proposal.summary}", file=sys.stderr)
        try:
            decisions.accept(project, proposal.id)
        except HardwonError as error:
            decisions.reject(project, proposal.id, str(error))
    publish(project)


def live_through(transcripts, code, folder, steps):
    home = Home(folder / "store")
    shutil.copytree(code, folder / "code", symlinks=True)
    project, day = home.project(folder / "code"), None
    history = head(code)
    times = pauses(transcripts, 60 * home.settings().idle_minutes)
    clock.now = min(transcript.times[0] for transcript in transcripts)
    Consent(home).give(None)
    home.change_setting("learn_from_codex", True)
    for number, clock.now in enumerate(times, 1):
        left = Ledger(home).balance().available_usd
        print(f"Pause {number} of {len(times)}, {date.today()}, ${left:.2f} left", file=sys.stderr)
        check_out(project.root, history)
        keep_edits(project.files(), project.root)
        with tempfile.TemporaryDirectory() as grown:
            for transcript in transcripts:
                transcript.write_so_far(Path(grown))
            import_transcripts(home, [Path(grown)], project)
        learn(home, project, steps, is_new_day=day != date.today())
        day = date.today()
        with (folder / "pauses.txt").open("a") as lines:  # For bench/repetitions.py.
            print(clock.now, head(project.path), file=lines)
    spent = Counter()
    for entry in Ledger(home).entries():
        spent[entry.role] += entry.usd * (entry.kind != "allowance")
    return project, +spent


def argument_parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("--relay", type=Path, metavar="FOLDER", required=True)
    return parser


def read_transcripts(project, folders=("claude-code", "codex")):
    paths = [path for name in folders for path in sorted((project / name).glob("*.jsonl"))]
    return [one for one in map(Transcript, paths) if one.times]


def starts_of(transcripts):
    return {Path(one.name).stem: one.times[0] for one in transcripts}


def kept(description, **counts):
    """For the benchmarks that go on from a finished backtest: their arguments, and its project."""
    parser = argument_parser(description)
    parser.add_argument("backtest", type=Path)
    for name, default in counts.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    arguments = parser.parse_args()
    arguments.backtest = folder = arguments.backtest.resolve()
    if not (folder / "pauses.txt").exists():
        parser.error(f"{folder} is no --keep folder of bench/backtest.py")
    arguments.labels = json.loads(arguments.labels.read_bytes())
    arguments.starts = starts_of(read_transcripts(arguments.project))
    return arguments, Home(folder / "store").project(folder / "code")


def parse_arguments(description):
    parser = argument_parser(description)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build it in this new folder")
    parser.add_argument("--no-codex", action="store_true", help="leave Codex's sessions out")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists already")
    folders = ["claude-code"] if arguments.no_codex else ["claude-code", "codex"]
    arguments.transcripts = read_transcripts(arguments.project, folders)
    if not arguments.transcripts:
        parser.error(f"{arguments.project} holds no transcripts in {' or '.join(folders)}")
    return arguments


@contextmanager
def backtest(arguments, steps=STEPS):
    """Yields the relay, the project as it is after the last session, and what was spent."""
    Pairs.run = won_pair
    with (
        tempfile.TemporaryDirectory() as scratch,
        Relay(arguments.relay) as relay,
        bare_machine(relay.url),
    ):
        folder = (arguments.keep or Path(scratch)).resolve()
        code = arguments.project / "code"
        yield relay, *live_through(arguments.transcripts, code, folder, steps)


def main():
    arguments = parse_arguments(__doc__)
    labels = json.loads(arguments.labels.read_bytes())
    starts = starts_of(arguments.transcripts)
    with backtest(arguments) as (relay, project, spent):
        print(*report(relay, project, labels, starts, spent), sep="\n")


if __name__ == "__main__":
    main()
