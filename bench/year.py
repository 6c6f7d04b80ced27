"""A year of use: whether what an agent is handed, and what a round reads, stay bounded.

.venv/bin/python bench/year.py [--sessions N] [--keep FOLDER]

The sessions, the user and the model's replies are scripted, and the clock is set. Hand-over, the
rounds (through Claude Code), the guards and the housekeeping are the real code. The user accepts
every proposal, and nothing is replayed. A token is taken to be four characters.
"""

import argparse
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import clock

DAY = 86_400
DAYS = 365
FIRST_DAY = clock.now = clock.now - (DAYS + 1) * DAY

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from hardwon.base import (  # noqa: E402
    locations,
    recording,
)
from hardwon.errors import HardwonError  # noqa: E402
from hardwon.live import handover  # noqa: E402
from hardwon.live.session import Session  # noqa: E402
from hardwon.loop.publish import publish  # noqa: E402
from hardwon.loop.round import run_round  # noqa: E402
from hardwon.memory.skills import read_skills  # noqa: E402
from hardwon.model.account import Consent  # noqa: E402
from hardwon.model.runner import Runner  # noqa: E402
from hardwon.model.scripted import (  # noqa: E402
    Block,
    Request,
    ScriptedModel,
    answer,
    isolated_environment,
)
from hardwon.proposals import decisions  # noqa: E402
from hardwon.proposals.proposal import pending  # noqa: E402
from hardwon.store.git import git  # noqa: E402
from hardwon.store.home import Home  # noqa: E402
from hardwon.upkeep.housekeeping import keep_house  # noqa: E402
from hardwon.wiki.pages import read_patterns  # noqa: E402

MODEL = "claude-scripted-1"
AREAS = ("billing", "search", "mailer", "gateway", "ledger", "uploads")
JOBS = ("migrate", "seed", "bundle", "reindex", "publish", "translate", "profile", "package")
DAYS_BETWEEN_ROUNDS = 4
DAYS_BETWEEN_HOUSEKEEPING = 8
# How often the agent makes a mistake: without its rule, and with it.
UNTOLD, TOLD = 0.8, 0.03


@dataclass(frozen=True)
class Chore:
    """A job with a wrong way and a right way, which the project needs for a while."""

    area: str
    job: str
    first_day: float
    last_day: float
    is_habit: bool

    @property
    def tool(self) -> str:
        return f"{self.area}-{self.job}"

    @property
    def right(self) -> str:
        return f"./tools/{self.tool}.sh"

    @property
    def rule(self) -> str:
        return f"To {self.job} {self.area}, run `{self.right}`, never `{self.tool}` itself."


def plan_chores(chance: random.Random) -> list[Chore]:
    """They arrive at a steady pace. One in four is needed for good."""
    pairs = list(itertools.product(AREAS, JOBS))
    chance.shuffle(pairs)
    chores = []
    for number, (area, job) in enumerate(pairs):
        first = number * (DAYS - 10) / len(pairs)
        lasts = DAYS if number % 4 == 0 else chance.uniform(30, 90)
        chores.append(Chore(area, job, first, first + lasts, is_habit=number % 7 == 3))
    return chores


class Year:
    def __init__(self, folder: Path, model: ScriptedModel) -> None:
        self.chance = random.Random(1)
        self.chores = plan_chores(self.chance)
        self.model = model
        self.repo = folder / "app"
        (self.repo / "tools").mkdir(parents=True)
        for chore in self.chores:
            (self.repo / chore.right).write_text("#!/bin/sh\n")
        git(self.repo, "init", "--quiet")
        git(self.repo, "add", "--all")
        git(self.repo, "commit", "--quiet", "--message", "Start")
        self.home = Home()
        Consent(self.home).give(None)
        self.project = self.home.project(self.repo)
        self.project.create()
        self.accepted: Counter[str] = Counter()
        model.script = self.reply

    def work(self, session: str, day: int) -> None:
        """One session: a chore of the season, and some plain work."""
        current = [chore for chore in self.chores if chore.first_day <= day <= chore.last_day]
        (chore,) = self.chance.choices(current, [1 / (day - c.first_day + 5) for c in current])
        payload = {"session_id": session, "cwd": str(self.repo), "model": MODEL}
        place = {"cwd": str(self.repo), "model": MODEL}

        def record(kind: str, id: str = "", **fields: object) -> None:
            clock.now += 20
            event = recording.event(kind, id or f"{session}-{clock.now:.0f}", clock.now, **fields)
            recording.record(str(self.project.path), session, event)

        def call(tool: str, output: str = "", status: str = "ok", **input: str) -> None:
            record("call", tool=tool, input=input, output=output, status=status, **place)

        record("session", "start", worktree=str(self.repo), **place)
        told = handover.at_start(Session(payload))
        source = str(self.repo / "src" / f"{chore.area}.py")
        for number, prompt in enumerate(
            [f"Fix a bug, then {chore.job} {chore.area}", "Add a test"]
        ):
            record("prompt", f"p{number}", text=prompt, cwd=str(self.repo))
            told += handover.for_prompt(Session(payload | {"prompt": prompt}))
            call("Read", "def handle(request):\n    return 1\n" * 20, file_path=source)
            call("Edit", file_path=source, old_string="return 1", new_string="return 2")
            if number == 0:
                if self.chance.random() < (TOLD if chore.right in told else UNTOLD):
                    refusal = f"Exit code 1\nDo not run {chore.tool} directly: run {chore.right}"
                    call("Bash", f"{refusal} instead", "error", command=chore.tool)
                call("Bash", "done", command=chore.right)
            call("Bash", "41 passed", command="make test")
            record("stop", text="Done.", model=MODEL)
        os.utime(locations.trace_path(str(self.project.path), session), (clock.now, clock.now))

    def learn(self) -> list[int]:
        """Rounds as the worker runs them. Returns the tokens read by each that ran every role."""
        read = []
        for _ in range(4):
            self.model.requests.clear()
            result = run_round(Runner(self.home, self.project.name), self.project)
            if result.episodes_read and result.pattern:
                read.append(sum(len(request.text) for request in self.model.requests) // 4)
            if not result.did_something:
                break
        return read

    def review(self) -> None:
        for proposal in pending(self.project.files()):
            try:
                self.accepted[decisions.accept(self.project, proposal.id).action] += 1
            except HardwonError as error:
                decisions.reject(self.project, proposal.id, str(error))
        publish(self.project)

    def reply(self, request: Request) -> Block:
        def chore_in(text: str) -> Chore:
            return max(self.chores, key=lambda chore: text.rfind(f"failed: `{chore.tool}`"))

        if request.role == "reader":
            return answer(lessons=[])
        if request.role == "maintainer":
            cases = re.findall(r"Case (\d+) is a failure(.*?)(?=Case \d|\Z)", request.text, re.S)
            return answer(pages=[page(int(n), chore_in(text)) for n, text in cases])
        chore = chore_in(request.text)
        if request.role == "diagnosis":
            kind = "habit" if chore.is_habit else "procedure"
            return answer(evidence=f"It ran {chore.tool}, which refuses.", failure_type=kind)
        if "Earlier corrections" in request.text or "was refused" in request.text:
            return answer(level="none")
        if chore.is_habit:
            return answer(level="generalist", text=chore.rule)
        return answer(
            level="skill",
            name=chore.tool,
            description=f"Use when you need to {chore.job} {chore.area}.",
            text=f"{chore.rule} The wrapper loads the settings of {chore.area} first.",
        )

    def tokens_at_start(self) -> int:
        """What the real hook gives a new session. A pause keeps it out of the record."""
        paused = self.project.path / locations.PAUSED
        paused.touch()
        payload = {"hook_event_name": "SessionStart", "session_id": f"probe-{clock.now:.0f}"}
        done = subprocess.run(
            [sys.executable, "-IS", ROOT / "hooks/hook.py"],
            input=json.dumps(payload | {"cwd": str(self.repo), "source": "startup"}).encode(),
            capture_output=True,
            check=True,
        )
        paused.unlink()
        given = json.loads(done.stdout or "{}").get("hookSpecificOutput", {})
        return len(given.get("additionalContext", "")) // 4


def page(case: int, chore: Chore) -> dict[str, object]:
    return {
        "cases": [case],
        "name": f"runs-{chore.tool}-directly",
        "title": f"The agent runs {chore.tool} directly, which this project refuses.",
        "cause": f"To {chore.job} {chore.area} takes settings that only its wrapper loads.",
        "fix": f"Run `{chore.right}`.",
    }


def simulate(year: Year, sessions: int) -> bool:
    print("month  sessions  skills  pages  archived  at start  rounds  mean read  most read")
    read: list[int] = []
    means: list[float] = []
    done = 0
    for day in range(DAYS):
        clock.now = FIRST_DAY + day * DAY
        while done < sessions * (day + 1) // DAYS:
            done += 1
            year.work(f"{year.chance.getrandbits(64):016x}", day)
        if day % DAYS_BETWEEN_ROUNDS == 0:
            read += year.learn()
            if day % DAYS_BETWEEN_HOUSEKEEPING == 0:
                keep_house(year.project)
            year.review()
        if (day + 1) * 12 // DAYS > len(means):
            files, at_start = year.project.files(), year.tokens_at_start()
            pages = Counter(pattern.archived for pattern in read_patterns(files))
            means.append(statistics.mean(read or [0]))
            print(
                f"{len(means):5}{done:10,}{len(read_skills(files)):8}{pages[False]:7}"
                f"{pages[True]:10}{at_start:10,}{len(read):8}{means[-1]:11,.0f}"
                f"{max(read, default=0):11,}",
                flush=True,
            )
            read = []
    growth = means[-1] / means[0]
    print(f"Accepted: {', '.join(f'{what} {n}' for what, n in year.accepted.items())}.")
    print(f"Tokens at session start, at the end: {at_start:,} (the bound is 1,500).")
    print(f"A round reads {growth:.2f} times what it read in the first month (the bound is 1.5).")
    return at_start < 1_500 and growth <= 1.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sessions", type=int, default=2_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build it in this new folder")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists already")
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        folder = (arguments.keep or Path(scratch)).resolve()
        environment = isolated_environment(folder / "home", model.url)
        os.environ.clear()
        os.environ.update(environment, HARDWON_PYTHON=sys.executable)
        year = Year(folder, model)
        within_bounds = simulate(year, arguments.sessions)
        year.home.change_setting("learn", False)
    if arguments.keep:
        print(f"HARDWON_HOME={year.home.path} hardwon status --project {year.repo}")
    sys.exit(0 if within_bounds else 1)


if __name__ == "__main__":
    main()
