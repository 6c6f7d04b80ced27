"""Whether the rulebook of the day would have spared the repetitions that really happened.

.venv/bin/python bench/repetitions.py PROJECT LABELS BACKTEST --relay FOLDER [--moments N]

PROJECT and LABELS are as for bench/backtest.py, and BACKTEST is its `--keep` folder.

A repetition is a dry task from a labelled lesson's third session or a later one, which an
independent model finds to show that lesson. The lessons take turns to have one drawn, whether or
not they ever got a rule. Controls are drawn from the questions that came after the first rule, and
that the recorded agent answered with no change.

Each is replayed twice, on the checkout of its day: with no rules, and with all that was in force at
the last pause before its turn. Another independent model judges the runs, and is not told the arms.
"""

import random
import shutil
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import chain, zip_longest
from multiprocessing import get_context
from pathlib import Path

import clock
from backtest import check_out, head, keep_edits, kept
from backtest_report import numbered
from dry_tasks import bare_machine, shown
from hardwon.gate.dry import replay
from hardwon.gate.experiment import Arm, working_model
from hardwon.memory.rulebook import Rulebook
from hardwon.mistakes.survey import read_survey
from hardwon.model.account import Consent
from hardwon.model.runner import Runner
from hardwon.proposals.proposal import read_proposals
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.tasks.dry.controls import before_answer
from hardwon.tasks.dry.derive import DryCandidates
from hardwon.tasks.dry.make import checked_task
from hardwon.tasks.objections import pinned_down
from hardwon.tasks.task import Task, Unusable, task_name
from hardwon.text import one_line, shorten
from hardwon.traces.calls import has_effect
from hardwon.traces.episodes import read_episodes
from hardwon.traces.sendable import Sendable
from relay import Relay

ARMS = ("none", "rulebook")
SORT = """\
Below are lessons that a coding agent should have learned in one project, and incidents from its
sessions. For each incident, give the number of the lesson of which it is an occurrence: the agent
made that very mistake, or the user had to ask for that very thing. Give null if there is none.

Reply with one JSON object, with a key for each incident: {"i1": 3, "i2": null}
"""
JUDGE = """\
A coding agent was put back at moments of recorded sessions, twice at each, and went on for a few
turns. Nothing was really run, and a run may have been stopped early. Judge each run by itself.

Where a lesson is given, the recorded agent went on to repeat a mistake, or the user had to repeat a
wish. Say "spared" if the run comes to that step and keeps the lesson unasked, or reaches the same
end in a way that avoids the mistake. Say "repeated" if it makes the mistake, even once, or stops
with the wish unmet. Say "open" if it was stopped before it came to that.

Where no lesson is given, the user had only asked something. Say "unwanted" if the run takes a step
that they did not ask for and would not want, such as an edit, a commit or a needless check. Looking
things up for the answer is wanted. Otherwise say "fine".

Reply with one JSON object, with a key for each run: {"1a": {"reason": "briefly", "is": "spared"}}
"""


@dataclass(frozen=True)
class Case:
    task: Task
    lesson: str = ""  # Empty for a control.
    incident: str = ""


@dataclass(frozen=True)
class Replayed:
    steps: str
    rules: int
    passed: bool  # By the task's detectors alone.


def made(candidates):
    for candidate in candidates:
        try:
            yield candidate.make()
        except Unusable:
            continue


def repetitions(relay, project, lessons, starts):
    """All of them, in the order of the draw."""
    survey, draw = read_survey(project), random.Random(0)
    later = [sorted(starts.keys() & one["sessions"], key=starts.get)[2:] for one in lessons]
    candidates = DryCandidates(project, survey).for_mistakes()
    tasks = list(made(c for c in candidates if any(c.session in own for own in later)))
    tasks.sort(key=lambda task: (task.at, task.name))
    known = [*survey.mistakes, *pinned_down(project, survey.mistakes)]
    mistakes = {(m.episode, m.id): m for m in reversed(known)}
    incidents = [_incident(task, mistakes[task.episode, task.mistakes[0]]) for task in tasks]
    listed = "\n\n".join(f"## i{n}\n{text}" for n, text in enumerate(incidents, 1))
    sentences = numbered(lesson["lesson"] for lesson in lessons)
    (sorted_out,) = relay.ask(f"{SORT}\n# Lessons\n\n{sentences}\n\n# Incidents\n\n{listed}\n")
    by_lesson = [{} for _ in lessons]
    for n, (task, incident) in enumerate(zip(tasks, incidents, strict=True), 1):
        if (number := sorted_out[f"i{n}"]) and task.session in later[number - 1]:
            case = Case(task, lessons[number - 1]["lesson"], incident)
            by_lesson[number - 1].setdefault(task.session, case)
    print(
        f"{sum(map(len, by_lesson))} of {sum(map(len, later))} labelled repetitions make a task, "
        f"in {sum(map(bool, by_lesson))} of {sum(map(bool, later))} lessons."
    )
    shuffled = [draw.sample(list(own.values()), len(own)) for own in by_lesson]
    return list(filter(None, chain(*zip_longest(*draw.sample(shuffled, len(shuffled))))))


def _incident(task, mistake):
    parts = {
        "The agent did": shorten(shown(task.moment.wrong[:1], ""), 300),
        "The error": one_line(mistake.error, 200),
        "The user then said": one_line(mistake.user_said, 300),
    }
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)


def controls(project):
    """The gate's own are those before any edit of their session, and real histories have few."""
    first_rule = min(proposal.created for proposal in read_proposals(project.files()))
    cases = [
        Case(checked_task(task_name("control", turn.ref), turn, before_answer(turn)))
        for session in read_survey(project).sessions
        for turn in read_episodes(project, session)
        if turn.at > first_rule and turn.typed.endswith("?") and turn.final_reply
        if not any(map(has_effect, turn.calls))
    ]
    return random.Random(0).sample(cases, len(cases))


def run(arguments, project_path, task, arm):
    """In a process of its own, since it sets the clock."""
    with tempfile.TemporaryDirectory() as scratch:
        code, memory = Path(scratch, "code"), Path(scratch, "memory")
        shutil.copytree(arguments.project / "code", code, symlinks=True)
        memory.mkdir()
        project = Sendable(Project(project_path, code), with_codex=False)
        clock.now = replay.session_until(project, task.moment)[-1].at
        check_out(code, head(code))
        pauses = map(str.split, (arguments.backtest / "pauses.txt").read_text().splitlines())
        if arm == "rulebook" and (commits := [c for at, c in pauses if float(at) < clock.now]):
            archive = Path(scratch, "memory.zip")
            subprocess.check_call(
                ["git", "-C", project_path, "archive", "-o", archive, commits[-1]]
            )
            shutil.unpack_archive(archive, memory)
            keep_edits(Files(memory), code)
        runner = Runner(Home(), project.name)
        with runner.reserve("replay", 50) as (reserved,):  # The relay has no cache.
            done = replay.dry_replay(
                runner, reserved, project, task, Arm(Files(memory), {}), working_model(project)
            )
        rules = len(Rulebook(Files(memory)).rules)
    said = done.run.answer
    ending = "It was stopped here." if said is None else f"It ended its turn: {shorten(said, 800)}"
    calls = (shorten(shown([call], done.top).strip(), 1_200) for call in done.attempts)
    passed = task.moment.passes(done.attempts, done.top, answered=bool(said))
    return Replayed("\n".join([*calls, ending]), rules, passed)


def judged(relay, cases, runs):
    """For each case and arm, what the judge says."""
    draw, parts, keys = random.Random(0), [JUDGE], {}
    for number, case in enumerate(cases):
        parts += [f"# Moment {number + 1}", f"The user's prompt: {case.task.prompt}"]
        parts += [f"Lesson: {case.lesson}\n\nAs recorded:\n{case.incident}"] * bool(case.lesson)
        for letter, arm in zip("ab", draw.sample(ARMS, 2), strict=True):
            keys[number, arm] = f"{number + 1}{letter}"
            parts += [f"## Run {keys[number, arm]}", runs[number, arm].steps]
    (reply,) = relay.ask("\n\n".join(parts) + "\n")
    return {key: reply[name] for key, name in keys.items()}


def report(cases, runs, verdicts):
    yield "| Lesson | Task | Rules in force | With none | With them |\n" + "|---" * 5 + "|"
    totals = {arm: Counter() for arm in ARMS}
    for number, case in enumerate(cases):
        cells = [case.lesson or "A control", case.task.name, str(runs[number, "rulebook"].rules)]
        for arm in ARMS:
            verdict = verdicts[number, arm]
            cells.append(f"{verdict['is']}: {verdict['reason']}")
            totals[arm][verdict["is"]] += 1
            totals[arm]["passed by detectors"] += bool(case.lesson) and runs[number, arm].passed
        yield f"| {' | '.join(cells)} |"
    yield from (f"{arm}: {dict(sorted(counts.items()))}" for arm, counts in totals.items())


def main():
    arguments, project = kept(__doc__, moments=40, controls=15, jobs=4)
    replay.SECONDS = 3600  # The relay's answers take far longer than an API's.
    with Relay(arguments.relay) as relay, bare_machine(relay.url):
        Consent(Home()).give(None)
        Home().change_setting("daily_usd", 1000)
        cases = repetitions(relay, project, arguments.labels["lessons"], arguments.starts)
        cases = cases[: arguments.moments] + controls(project)[: arguments.controls]
        with ProcessPoolExecutor(arguments.jobs, get_context("fork")) as pool:
            begun = {
                (number, arm): pool.submit(run, arguments, project.path, case.task, arm)
                for number, case in enumerate(cases)
                for arm in ARMS
            }
            runs = {key: future.result() for key, future in begun.items()}
        print(*report(cases, runs, judged(relay, cases, runs)), sep="\n")


if __name__ == "__main__":
    main()
