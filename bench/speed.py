"""What Hardwon costs in time, each figure as a ratio in one interleaved run.

.venv/bin/python bench/speed.py [--year FOLDER] [--against CHECKOUT] [--only PART] [--runs N]

PART is hooks, session, start, each or commands. CHECKOUT is another version, with which a session's
start and each hook are compared.
FOLDER is what `bench/year.py --keep` left. The baseline is the interpreter of an empty virtual
environment: installed packages slow `python3 -c pass` down, which would flatter every ratio.

A command's aim is that it keeps nobody waiting without a sign. So each is run on a terminal, and
its longest silence is given, also with no cache. Its ratio is only for information.
"""

import argparse
import itertools
import json
import os
import pty
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "scripts"))

from hardwon.memory.skills import Skill, skill_path  # noqa: E402
from hardwon.memory.tripwires import CallTripwire  # noqa: E402
from hardwon.model.host import claude_binary  # noqa: E402
from hardwon.model.scripted import ScriptedModel, call, isolated_environment, say  # noqa: E402
from hardwon.proposals.decisions import submit  # noqa: E402
from hardwon.proposals.proposal import Change, Proposal  # noqa: E402
from hardwon.store.home import Home  # noqa: E402

HARDWON = (sys.executable, ROOT / "scripts/hardwon/__main__.py")
HOOKS = json.loads((ROOT / "hooks/hooks.json").read_text())["hooks"]
CALLS = 50
SKILLS = 500


class Machine:
    """A throwaway home and a small repository."""

    def __init__(self, folder, url):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
        self.folder = folder
        self.project = folder / "project"
        self.project.mkdir()
        self.env = isolated_environment(folder / "home", url)
        self.env["PATH"] = f"{folder}/bare/bin:{self.env['PATH']}"
        self.env |= {"HARDWON_PYTHON": sys.executable, "CLAUDE_PLUGIN_ROOT": str(ROOT)}
        os.environ.clear()
        os.environ.update(self.env)
        self.run("git", "init", "--quiet")

    def run(self, *command, input=""):
        started = time.perf_counter()
        self.output = subprocess.run(
            [str(part) for part in command],
            input=input.encode(),
            cwd=self.project,
            env=self.env,
            stdout=subprocess.PIPE,
            check=True,
        ).stdout
        return time.perf_counter() - started

    def type(self, line):
        """Run a command on a terminal. Returns its time, and the longest that it wrote nothing."""
        ours, theirs = pty.openpty()
        times, shown = [time.perf_counter()], b""
        with subprocess.Popen(
            [*HARDWON, *line.split()],
            cwd=self.project,
            env=self.env | {"TERM": "xterm"},
            stdin=subprocess.DEVNULL,  # So that it asks nothing.
            stdout=theirs,
            stderr=theirs,
        ) as process:
            os.close(theirs)
            with suppress(OSError):  # Linux's way to say that the other end is closed.
                while chunk := os.read(ours, 65_536):
                    times.append(time.perf_counter())
                    shown += chunk
        times.append(time.perf_counter())
        os.close(ours)
        assert process.returncode == 0, shown
        return times[-1] - times[0], max(b - a for a, b in itertools.pairwise(times))

    def bare(self):
        return self.run(self.folder / "bare/bin/python3", "-c", "pass")

    def hook(self, event, session="bench", **fields):
        """As the host runs it, shell included."""
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.project)}
        command = HOOKS[event][0]["hooks"][0]["command"]
        return self.run("/bin/sh", "-c", command, input=json.dumps(payload | fields))


def compare(label, ours, baseline, times, pause=0.0):
    ours(), baseline()
    pairs = []
    for _ in range(times):
        time.sleep(pause)  # Lets a hook's detached child end outside the next measurement.
        pairs.append((baseline(), ours()))
    theirs, mine = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"{label:<52}{mine * 1000:9.1f} ms /{theirs * 1000:9.1f} ms = {mine / theirs:.3f}")


def hooks(machine):
    log = "".join(f"tests/test_{n}.py::test_case PASSED [{n}%]\n" for n in range(50))
    outputs = {
        "a test log": log,
        "source code": (ROOT / "scripts/hardwon/model/runner.py").read_text(),
        "a secret": f"{log}token=ghp_{'aB3dE6gH9' * 4}",
    }
    tool = {"tool_name": "Bash", "tool_input": {"command": "make test"}}

    def time_hook(label, event, **fields):
        compare(label, lambda: machine.hook(event, **tool | fields), machine.bare, 150)

    for label, output in outputs.items():
        time_hook(f"Recording hook, {label}", "PostToolUse", tool_response={"stdout": output})
    for label, command in {"an ordinary call": "make test", "one for Python": "ls hardwon"}.items():
        time_hook(f"Pre-tool hook, {label}", "PreToolUse", tool_input={"command": command})

    words = sorted({*(ROOT / "README.md").read_text().split()})
    for number in range(SKILLS):
        about = " ".join(words[(number * step) % len(words)] for step in range(1, 25))
        skill = machine.folder / "skills" / f"skill-{number}" / "SKILL.md"
        skill.parent.mkdir(parents=True)
        skill.write_text(f"---\ndescription: {json.dumps(about)}\n---\n{about * 8}\n")
    machine.run(*HARDWON, "skills", "add", machine.folder / "skills")
    for event, fields in {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": f"Please look into {about}"},
    }.items():
        compare(
            f"{event} hook, {SKILLS} skills",
            lambda event=event, fields=fields: machine.hook(event, uuid.uuid4().hex, **fields),
            machine.bare,
            60,
            pause=0.15,
        )


def hooks_against(machine, checkout):
    """Each hook's CPU time over that of another version, with no rules and with a tripwire."""
    call = {"tool_name": "Bash", "tool_input": {"command": "make test"}, "tool_use_id": "c"}
    code = (checkout / "scripts/hardwon/model/runner.py").read_text()
    payloads = {
        "SessionStart": {"source": "startup"},
        "UserPromptSubmit": {"prompt": "Please fix the test"},
        "PreToolUse": call | {"tool_input": {"command": "gh pr diff 1 --stat"}},
        "PostToolUse": call | {"tool_response": {"stdout": code}},
        "PostToolUseFailure": call | {"error": "Exit code 2\nmake: *** [test] Error 1"},
        "Stop": {"last_assistant_message": "Done."},
    }
    wire = CallTripwire(has=["gh pr diff", "--stat"], fix="Drop it.")
    rule = machine.folder / "stat.md"
    rule.write_text(Skill(name="stat", description="A.", body="B.", tripwires=[wire]).render())

    def use(root):
        store = machine.folder / ("ours" if root == ROOT else "theirs")
        machine.env |= {"CLAUDE_PLUGIN_ROOT": str(root), "HARDWON_HOME": str(store)}

    def cpu_time(root, event):
        use(root)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        machine.hook(event, **payloads[event])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(after[:2]) - sum(before[:2])

    for label in ("no rules", "a tripwire"):
        for event in payloads:
            ours, theirs = (partial(cpu_time, root, event) for root in (ROOT, checkout))
            compare(f"{event} hook, {label}", ours, theirs, 60, pause=0.05)
        for root in (ROOT, checkout):
            use(root)
            main = root / "scripts/hardwon/__main__.py"
            machine.run(sys.executable, main, "skills", "add", "--replace", rule)


def reply(request):
    if "Hello" in request.text:
        return say("Hello.")
    time.sleep(0.5)
    done = len(request.results)
    return call("Bash", command=f"echo step {done}") if done < CALLS else say("Done.")


def session(machine):
    claude = (claude_binary(), "--print", "--allowedTools=Bash")
    # The second tripwire never fires, but each call has its word, so Python has to decide.
    for label, words in {"no call": ["pytest"], "every call": ["echo"]}.items():
        wire = CallTripwire(has=words, lacks=["step"], fix="Not so.")
        skill = Skill(name="rule", description="Tests.", body="Use make.", tripwires=[wire])
        (machine.folder / "rule.md").write_text(skill.render())
        machine.run(*HARDWON, "skills", "add", "--replace", machine.folder / "rule.md")
        compare(
            f"A {CALLS}-call session, {label} near a tripwire",
            lambda: machine.run(*claude, f"--plugin-dir={ROOT}", input="Go"),
            lambda: machine.run(*claude, input="Go"),
            5,
            pause=2,
        )


def start(machine, against):
    """A session with one reply and no rule. Each plugin has a store of its own."""

    def one_reply(plugin, store):
        time.sleep(1.2)  # The last session's worker must have ended.
        machine.env["HARDWON_HOME"] = str(machine.folder / store)
        return machine.run(claude_binary(), "--print", f"--plugin-dir={plugin}", input="Hello")

    ours, theirs = partial(one_reply, ROOT, "ours"), partial(one_reply, against, "theirs")
    compare("A start with no rules, against that checkout", ours, theirs, 100)


def commands(machine, year, runs):
    """On a copy of the year's store, in a session that has just done something new."""
    (root,) = year.glob("**/projects/*/root")
    store = shutil.copytree(root.parents[2], machine.folder / "year")
    machine.env["HARDWON_HOME"] = str(store)
    machine.project = Path(root.read_text().strip())
    project = Home(store).project(machine.project)
    skill = min(path.parent.name for path in project.path.glob("skills/*/SKILL.md"))
    file = skill_path(skill)

    def propose():
        """A revision, since a year leaves no room for another skill."""
        text = Skill(name=skill, description="When it applies.", body=uuid.uuid4().hex).render()
        with project.change("Propose") as files:
            change = Change(path=file, before=files.read(file), after=text)
            submit(files, Proposal(level="skill", name=skill, summary="A fault.", changes=[change]))

    def once(line, before=(), after=(), cached=True):
        machine.hook("UserPromptSubmit", prompt="Go on.", prompt_id=uuid.uuid4().hex)
        for step in before:
            propose() if step == "propose" else machine.type(step)
        time.sleep(0.1)  # For the prompt's snapshot.
        if not cached:
            shutil.rmtree(project.cache, ignore_errors=True)
        seconds, silence = machine.type(line)
        for step in after:
            machine.type(step)
        return seconds, silence

    around = {
        "pause": {"after": ["resume"]},
        "resume": {"before": ["pause"]},
        "review": {"before": ["propose"], "after": ["reject"]},
        "reject": {"before": ["propose"]},
        "accept": {"before": ["propose"], "after": ["undo"]},
        "undo": {"before": ["propose", "accept"]},
    }
    lines = ["status", "config", "note Not that.", "mistakes", "wiki", "skills", "export --dry-run"]
    lines += [f"why {skill}", "audit", "report", "import", "tasks", "help", *around]
    print(f"{'':<10}{'With caches':^33}{'With none':^22}")
    print(f"{'Command':<10}{'takes':>11}{'ratio':>11}{'silence':>11}{'takes':>11}{'silence':>11}")
    silences = {}
    for line in lines:
        name, steps = line.partition(" ")[0], around.get(line, {})
        cold, cold_silence = once(line, **steps, cached=False)
        rows = [(machine.bare(), *once(line, **steps)) for _ in range(runs)]
        bare, warm, quiet = zip(*rows, strict=True)
        seconds, silences[name] = statistics.median(warm), max(cold_silence, *quiet)
        print(
            f"{name:<10}{seconds:9.2f} s{seconds / statistics.median(bare):11.1f}"
            f"{max(quiet):9.2f} s{cold:9.2f} s{cold_silence:9.2f} s",
            flush=True,
        )
    worst = max(silences, key=silences.get)
    print(f"The longest silence is {silences[worst]:.2f} s, in `{worst}`. The aim is about 1 s.")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--year", type=Path)
    parser.add_argument("--only", choices=["hooks", "session", "start", "each", "commands"])
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--runs", type=int, default=9, help="of each command")
    options = parser.parse_args()
    parts = {"hooks": hooks, "session": session}
    if options.against:
        parts["start"] = partial(start, against=options.against.resolve())
        parts["each"] = partial(hooks_against, checkout=options.against.resolve())
    if options.year:
        parts["commands"] = lambda machine: commands(machine, options.year, options.runs)
    for name, part in parts.items():
        if options.only in (None, name):
            with (
                tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
                ScriptedModel(reply) as model,
            ):
                part(Machine(Path(folder), model.url))


if __name__ == "__main__":
    main()
