"""A year of use: whether what an agent is handed, and what a round reads, stay bounded.

.venv/bin/python bench/year.py [--sessions N] [--conventions N] [--keep FOLDER]

The sessions, the user and the model's replies are scripted, and the clock is set. Hand-over, the
rounds (through Claude Code), the guards and the housekeeping are the real code. The user accepts
every proposal, and nothing is replayed. A token is taken to be four characters.

The agent runs commands that fail, and breaks conventions, which the user then corrects. The reader
files those corrections, so the list of known lessons that it is shown grows over the year.
"""

import argparse
import itertools
import os
import random
import re
import statistics
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import clock

DAY = 86_400
DAYS = 365
FIRST_DAY = clock.now = clock.now - (DAYS + 1) * DAY

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from hardwon import recording  # noqa: E402
from hardwon.ageing.housekeeping import keep_house  # noqa: E402
from hardwon.disk import locations  # noqa: E402
from hardwon.errors import HardwonError  # noqa: E402
from hardwon.hosts import hook_of  # noqa: E402
from hardwon.live import handover  # noqa: E402
from hardwon.live.session import Session  # noqa: E402
from hardwon.loop.publish import publish  # noqa: E402
from hardwon.loop.round import run_round  # noqa: E402
from hardwon.memory.skills import read_skills  # noqa: E402
from hardwon.mistakes.reader_answers import ReaderAnswers  # noqa: E402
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
from hardwon.wiki.pages import read_patterns  # noqa: E402

MODEL = "claude-scripted-1"
AREAS = ("billing", "search", "mailer", "gateway", "ledger", "uploads")
JOBS = ("migrate", "seed", "bundle", "reindex", "publish", "translate", "profile", "package")
THINGS = (
    *("clock", "logger", "cache", "queue", "parser", "locale", "retry", "cursor", "schema", "hash"),
    *("router", "mutex", "timer", "codec", "pager", "socket", "metric", "buffer", "theme", "flag"),
)
DAYS_BETWEEN_ROUNDS = 4
DAYS_BETWEEN_HOUSEKEEPING = 8
# How often the agent makes a mistake: without its rule, and with it.
UNTOLD, TOLD = 0.8, 0.03
TOUCHES_A_CONVENTION = 0.25  # The share of sessions.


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

    @property
    def sign(self) -> str:
        """What tells a scripted role that it is asked about this."""
        return f"failed: `{self.tool}`"

    def page(self) -> dict[str, object]:
        return {
            "name": f"runs-{self.tool}-directly",
            "title": f"The agent runs {self.tool} directly, which this project refuses.",
            "cause": f"To {self.job} {self.area} takes settings that only its wrapper loads.",
            "fix": f"Run `{self.right}`.",
        }

    def edit(self) -> dict[str, object]:
        if self.is_habit:
            return {"level": "generalist", "text": self.rule}
        return {
            "level": "skill",
            "name": self.tool,
            "description": f"Use when you need to {self.job} {self.area}.",
            "text": f"{self.rule} The wrapper loads the settings of {self.area} first.",
        }


@dataclass(frozen=True)
class Convention:
    """A way to write code that no failing call shows, so the user has to say it."""

    area: str
    thing: str
    first_day: float
    last_day: float
    is_habit = False

    @property
    def wrong(self) -> str:
        return f"old_{self.area}_{self.thing}"

    @property
    def right(self) -> str:
        return f"{self.area}.{self.thing}"

    @property
    def rule(self) -> str:
        return f"Use `{self.right}` for the {self.thing} of {self.area}, never `{self.wrong}`."

    @property
    def sign(self) -> str:
        return f"don't use {self.wrong}"

    def page(self) -> dict[str, object]:
        return {
            "name": f"uses-the-old-{self.area}-{self.thing}",
            "title": f"The agent uses {self.wrong}, which the user wants gone.",
            "cause": f"Older code in {self.area} still has that {self.thing}.",
            "fix": f"Use `{self.right}`.",
            "wrote": self.wrong,
        }

    def edit(self) -> dict[str, object]:
        return {
            "level": "skill",
            "name": f"{self.area}-{self.thing}",
            "description": f"Use when you work on the {self.area} {self.thing}.",
            "text": self.rule,
        }


Lesson = TypeVar("Lesson", Chore, Convention)


def plan(
    chance: random.Random, subjects: Sequence[str], many: int
) -> Iterator[tuple[str, str, float, float]]:
    """Areas and subjects with their seasons. They come at a steady pace, and one in four stays."""
    pairs = list(itertools.product(AREAS, subjects))
    chance.shuffle(pairs)
    for number, (area, subject) in enumerate(pairs[:many]):
        first = number * (DAYS - 10) / many
        yield area, subject, first, first + (DAYS if number % 4 == 0 else chance.uniform(30, 90))


class Year:
    def __init__(self, folder: Path, model: ScriptedModel, conventions: int) -> None:
        self.chance = random.Random(1)
        chores = plan(self.chance, JOBS, len(AREAS) * len(JOBS))
        self.chores = [Chore(*one, is_habit=n % 7 == 3) for n, one in enumerate(chores)]
        self.conventions = [Convention(*one) for one in plan(self.chance, THINGS, conventions)]
        self.known = 0  # How many lessons the reader was last shown.
        self.reader_read: list[int] = []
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

    def of_the_season(self, lessons: list[Lesson], day: int) -> Lesson:
        current = [one for one in lessons if one.first_day <= day <= one.last_day]
        return self.chance.choices(current, [1 / (day - one.first_day + 5) for one in current])[0]

    def errs(self, lesson: Chore | Convention, told: str) -> bool:
        return self.chance.random() < (TOLD if lesson.right in told else UNTOLD)

    def work(self, session: str, day: int) -> None:
        """One session: a chore, some plain work, and at times code that has a convention."""
        chore = self.of_the_season(self.chores, day)
        payload = {"session_id": session, "cwd": str(self.repo), "model": MODEL}
        place = {"cwd": str(self.repo), "model": MODEL}

        def record(kind: str, id: str = "", **fields: object) -> None:
            clock.now += 20
            event = recording.event(kind, id or f"{session}-{clock.now:.0f}", clock.now, **fields)
            recording.record(str(self.project.path), session, event)

        def call(tool: str, output: str = "", status: str = "ok", **input: str) -> None:
            record("call", tool=tool, input=input, output=output, status=status, **place)

        record("session", "start", worktree=str(self.repo), **place)
        told = handover.at_start(Session(hook_of(payload)))
        source = str(self.repo / "src" / f"{chore.area}.py")
        for number, prompt in enumerate(
            [f"Fix a bug, then {chore.job} {chore.area}", "Add a test"]
        ):
            record("prompt", f"p{number}", text=prompt, cwd=str(self.repo))
            told += handover.for_prompt(Session(hook_of(payload | {"prompt": prompt})))
            call("Read", "def handle(request):\n    return 1\n" * 20, file_path=source)
            call("Edit", file_path=source, old_string="return 1", new_string="return 2")
            if number == 0:
                if self.errs(chore, told):
                    refusal = f"Exit code 1\nDo not run {chore.tool} directly: run {chore.right}"
                    call("Bash", f"{refusal} instead", "error", command=chore.tool)
                call("Bash", "done", command=chore.right)
            call("Bash", "41 passed", command="make test")
            record("stop", text="Done.", model=MODEL)
        if self.conventions and self.chance.random() < TOUCHES_A_CONVENTION:
            way = self.of_the_season(self.conventions, day)
            prompt = f"Give {way.area} a {way.thing}"
            record("prompt", "p2", text=prompt, cwd=str(self.repo))
            told += handover.for_prompt(Session(hook_of(payload | {"prompt": prompt})))
            used = way.wrong if self.errs(way, told) else way.right
            call("Edit", file_path=source, old_string="return 2", new_string=f"return {used}()")
            record("stop", text="Done.", model=MODEL)
            if used == way.wrong:
                record("prompt", "p3", text=f"No, {way.sign}. Use {way.right}.", cwd=str(self.repo))
                call("Edit", file_path=source, old_string=way.wrong, new_string=way.right)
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
        while waiting := pending(self.project.files()):  # To accept one may withdraw another.
            proposal = waiting[0]
            try:
                self.accepted[decisions.accept(self.project, proposal.id).action] += 1
            except HardwonError as error:
                decisions.reject(self.project, proposal.id, str(error))
        publish(self.project)

    def reply(self, request: Request) -> Block:
        def lesson_in(text: str) -> Chore | Convention:
            lessons: list[Chore | Convention] = [*self.chores, *self.conventions]
            return max(lessons, key=lambda lesson: text.rfind(lesson.sign))

        if request.role == "reader":
            return self.read(request.text)
        if request.role == "maintainer":
            cases = re.findall(r"Case (\d+) is a failure(.*?)(?=Case \d|\Z)", request.text, re.S)
            return answer(pages=[lesson_in(text).page() | {"cases": [int(n)]} for n, text in cases])
        if request.role == "comparer":
            return answer(overlaps=[])
        if request.role == "tripwire":
            return answer()
        lesson = lesson_in(request.text)
        if request.role == "diagnosis":
            kind = "habit" if lesson.is_habit else "procedure"
            return answer(evidence="It went another way than this project's.", failure_type=kind)
        if "Earlier corrections" in request.text or "was refused" in request.text:
            return answer(level="none")
        return answer(**lesson.edit())

    def read(self, text: str) -> Block:
        """The reader files each correction, under a known lesson if it is shown that one."""
        known = {rule: int(n) for n, rule in re.findall(r"^(\d+)\. (.*)$", text, re.M)}
        said = re.findall(r"^Message (\d+),.*?^Developer: (.*?)$", text, re.M | re.S)
        self.known = len(known)
        self.reader_read.append(len(text) // 4)
        lessons = []
        for way in self.conventions:
            quotes = [{"message": int(n), "words": way.sign} for n, one in said if way.sign in one]
            filed = {"known": known[way.rule]} if way.rule in known else {"rule": way.rule}
            if quotes:
                lessons.append({"quotes": quotes, "kind": "convention", "scope": "project"} | filed)
        return answer(lessons=lessons)

    def tokens_at_start(self) -> int:
        """What hooks give a new session. A pause keeps it out of the record."""
        paused = self.project.path / locations.PAUSED
        paused.touch()
        payload = {"hook_event_name": "SessionStart", "session_id": f"probe-{clock.now:.0f}"}
        given = handover.at_start(
            Session(hook_of(payload | {"cwd": str(self.repo), "source": "startup"}))
        )
        paused.unlink()
        return len(given) // 4


def simulate(year: Year, sessions: int) -> bool:
    print(
        "month  sessions  skills  pages  archived  at start  rounds  mean read  most read"
        "  known  reader read"
    )
    read: list[int] = []
    means: list[float] = []
    readers: list[float] = []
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
            readers.append(statistics.mean(year.reader_read or [0]))
            print(
                f"{len(means):5}{done:10,}{len(read_skills(files)):8}{pages[False]:7}"
                f"{pages[True]:10}{at_start:10,}{len(read):8}{means[-1]:11,.0f}"
                f"{max(read, default=0):11,}{year.known:7}{readers[-1]:13,.0f}",
                flush=True,
            )
            read, year.reader_read = [], []
    growth = means[-1] / means[0]
    print(f"Accepted: {', '.join(f'{what} {n}' for what, n in year.accepted.items())}.")
    print(f"Tokens at session start, at the end: {at_start:,}.")
    print(f"A round reads {growth:.2f} times what it read in the first month (the bound is 1.5).")
    filed = len(ReaderAnswers(year.project).lessons)
    print(
        f"The reader filed {filed} lessons, and was last shown {year.known}. One call of it reads "
        f"{readers[-1] / readers[0]:.2f} times what it read in the first month."
    )
    return growth <= 1.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--sessions", type=int, default=2_000)
    # Real sessions had 31 stated lessons in 1,155, which makes about 60 in this many.
    parser.add_argument("--conventions", type=int, default=60, choices=range(121), metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="build it in this new folder")
    arguments = parser.parse_args()
    if arguments.keep and arguments.keep.exists():
        parser.error(f"{arguments.keep} exists already")
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        folder = (arguments.keep or Path(scratch)).resolve()
        environment = isolated_environment(folder / "home", model.url)
        os.environ.clear()
        os.environ.update(environment, HARDWON_PYTHON=sys.executable)
        year = Year(folder, model, arguments.conventions)
        within_bounds = simulate(year, arguments.sessions)
        year.home.change_setting("learn", False)
    if arguments.keep:
        print(f"HARDWON_HOME={year.home.path} hardwon status --project {year.repo}")
    sys.exit(0 if within_bounds else 1)


if __name__ == "__main__":
    main()
