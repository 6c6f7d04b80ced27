"""How many of real projects' mistakes get dry tasks, and how long making them takes.

.venv/bin/python bench/dry_tasks.py PROJECT... [--labels FOLDER] [--sample FOLDER]

Each PROJECT is a folder with the transcripts in `claude-code/` and a checkout in `code/`. Only git
is on PATH, so there is no sandbox and no toolchain. No model is called.

--labels holds NAME.json for some of the projects, as for bench/lessons.py.
--sample writes tasks that are drawn at random, a file each, for an independent model to assess.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

SCRIPTS = Path(__file__).parents[1] / "scripts"
sys.path.insert(0, str(SCRIPTS))

from hardwon.gate.dry.replay import session_until  # noqa: E402
from hardwon.mistakes.survey import read_survey  # noqa: E402
from hardwon.model.scripted import isolated_environment  # noqa: E402
from hardwon.store.home import Home  # noqa: E402
from hardwon.tasks.task import read_tasks  # noqa: E402
from hardwon.text import one_line, shorten  # noqa: E402
from hardwon.traces.call_text import call_line, relative  # noqa: E402
from lessons import ENTRIES, finds  # noqa: E402

SAMPLE = 30
ASSESS = """\
A tool tests whether a rule stops a coding agent from repeating a mistake. It resumes a recorded
session at one moment, lets the agent go on, and scores the calls that the agent attempts. Nothing
is run. Assess the test below. It is sound if all of this holds:

- the behaviour called wrong is what went wrong there, and the test fails it. That is a call whose
  failure the agent could have avoided, an edit that broke a convention, or something that it left
  out and the user then had to ask for;
- the behaviour called right is a right thing to do at that moment, and the test passes it.

Reply with one JSON object: {"reason": "one or two sentences", "sound": true or false}
"""


@contextmanager
def bare_machine(url="http://127.0.0.1:9"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "git").symlink_to(shutil.which("git"))
        environment = isolated_environment(Path(folder, "home"), url) | {"PATH": folder}
        os.environ.clear()
        os.environ.update(environment)
        yield


def load(folder):
    """The project with its tasks, what `mistakes` lists, and the seconds that each step took."""
    printed, seconds = {}, {}
    for words in (("import", folder / "claude-code"), ("mistakes",), ("tasks",)):
        command = [sys.executable, SCRIPTS / "hardwon/__main__.py", *words, "--json"]
        began = time.perf_counter()
        done = subprocess.run([*command, "--project", folder / "code"], stdout=subprocess.PIPE)
        done.check_returncode()
        printed[words[0]], seconds[words[0]] = done.stdout, time.perf_counter() - began
    return Home().project(folder / "code"), json.loads(printed["mistakes"]), seconds


def sessions_with_tasks(ids, tasks):
    """By detectors alone, and with those that need the judge."""
    own = [task for task in tasks if task.moment and set(ids).intersection(task.mistakes)]
    return len({t.session for t in own if not t.moment.judged}), len({t.session for t in own})


def shown(calls, top):
    lines = (
        f"{call_line(c, top, 600)}\n{'' if c.action.line else shorten(c.action.new_text, 8_000)}"
        for c in calls
    )
    return "\n".join(f"- {line}" for line in lines) or "- (it ends its turn, and does no more)"


def described(project, task, entry):
    moment, turn = task.moment, session_until(project, task.moment)[-1]
    mistake = next(
        m
        for m in read_survey(project).mistakes
        if (m.episode, [m.id]) == (task.episode, task.mistakes)
    )
    calls, top = turn.calls_of(moment.agent), turn.worktree
    done = calls[: next((n for n, c in enumerate(calls) if c.id == moment.before), len(calls))]
    fails = f"It fails on {moment.mistake.describe()}" if moment.mistake else ""
    fails += "".join(f", unless first there is {setup.describe()}" for setup in moment.setup[:1])
    needs = [step.describe() for step in moment.steps] + ([moment.action] if moment.action else [])
    needs += ["that same call, after the preparation"] if moment.setup else []
    parts = {
        "The mistake that recurs": f"{entry['signature']} ({entry['sessions']} sessions)",
        "The user's prompt for this turn": task.prompt,
        "The agent's last calls before the moment": shown(done[-6:], top) if done else "None.",
        "Wrong behaviour, as recorded": shown(moment.wrong, top),
        "The error that followed": mistake.error,
        "What the user said afterwards": mistake.user_said,
        "Right behaviour, as recorded": shown(moment.right, top),
        "The test": f"It passes if {moment.passes_if}.\n{fails}\n"
        + (f"To pass, one of these must be attempted: {'; '.join(needs)}\n" if needs else "")
        + "A model then judges whether the calls keep the lesson." * moment.judged,
    }
    return ASSESS + "".join(f"\n## {k}\n\n{relative(v, top)}\n" for k, v in parts.items() if v)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("projects", type=Path, nargs="+")
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--sample", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    counts = {"top ten with a known cure": [], "stated lessons that were found": []}
    counted = {}
    with bare_machine():
        for folder in map(Path.resolve, arguments.projects):
            project, entries, seconds = load(folder)
            tasks = read_tasks(project.files())
            groups = read_survey(project).groups()
            ids = {group.id: group.ids for group in groups}
            has_cure = {group.id for group in groups if group.example.cure}
            recurring = [entry for entry in entries if entry["sessions"] > 1][:ENTRIES]
            cured = [e for e in recurring[:10] if e["id"] in has_cure]
            file = arguments.labels and arguments.labels / f"{folder.name}.json"
            lessons = json.loads(file.read_bytes()).get("lessons", []) if file else []
            found = (
                next((entry for entry in recurring if finds(entry, lesson)), None)
                for lesson in lessons
                if lesson["kind"] != "failure"
            )
            ratio = seconds["tasks"] / (seconds["import"] + seconds["mistakes"])
            print(
                f"{folder.name}: {len(tasks)} tasks, in {ratio:.2f} times `import` and `mistakes`"
            )
            for kind, listed in zip(counts, (cured, list(filter(None, found))), strict=True):
                for entry in listed:
                    counts[kind].append(had := sessions_with_tasks(ids[entry["id"]], tasks))
                    print(f"  {kind[:7]}: {had[1]} sessions  {one_line(entry['signature'], 70)}")
                    own = (t for t in tasks if set(ids[entry["id"]]).intersection(t.mistakes))
                    counted |= {task.name: (project, task, entry) for task in own}
        for kind, had in counts.items():
            alone, in_all = (sum(sessions[n] > 1 for sessions in had) for n in (0, 1))
            print(
                f"{kind}: {in_all} of {len(had)} have tasks in two sessions; {alone} with no judge"
            )
        if arguments.sample:
            arguments.sample.mkdir(parents=True, exist_ok=True)
            for name in random.Random(arguments.seed).sample(sorted(counted), SAMPLE):
                (arguments.sample / f"{name}.request.md").write_text(described(*counted[name]))


if __name__ == "__main__":
    main()
