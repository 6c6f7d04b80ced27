"""How much longer a session of real recorded calls takes, with no tripwire in force and with ten.

.venv/bin/python bench/tripwire_speed.py PROJECT [--runs N] [--tripwires 0 10]

PROJECT is as for bench/dry_tasks.py. A scripted agent repeats 50 calls of one of its sessions in
a throwaway folder, with half a second for each reply. None of the recorded commands runs: each gets
`exit 0` as its first line. Hooks read the rest as usual. 25 rules are in force each time.
The last row is for hooks that do nothing, which shows what Claude Code itself takes to run them.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from pathlib import Path

# First, since it puts the package on the path.
from speed import CALLS, HARDWON, HOOKS, ROOT, Machine, compare

# isort: split
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import parse_tripwires
from hardwon.model.host import claude_binary
from hardwon.model.scripted import ScriptedModel, call, say
from hardwon.proposals.backtest import History
from hardwon.store.home import Home

TRIPWIRES = [
    {"has": "npm install"},
    {"has": "cat -A"},
    {"has": "bun run test", "lacks": "doppler"},
    {"has": "git commit", "unless_asked": "commit"},
    {"has": "git push", "after_running": "bun verify"},
    {"has": "gh pr create", "after_writing": ".changeset/*.md"},
    {"text": "export default", "files": "src/**/*.ts"},
    {"text": "console.log(", "files": "packages/**/*.ts"},
    {"changed": "**/src/**", "needs": "*.test.ts"},
    {"check": "bun run lint"},
]
RULES = 25
# About as long as the rules that real histories give.
BODY = "When you change this part, keep to the way of the files beside it, and run its checks. " * 3
TOOLS = ("Bash", "Read", "Edit", "Write")


def recorded_calls(folder):
    """The first of a session that is drawn from those with enough, each with its checkout."""
    sessions = [
        [
            (one, episode.worktree)
            for episode in session
            for one in episode.calls
            if one.tool in TOOLS
            and (one.action.line or one.action.path.startswith(episode.worktree))
        ]
        for session in History(Home().project(folder)).sessions
    ]
    return random.Random(0).choice([calls for calls in sessions if len(calls) >= CALLS])[:CALLS]


def harmless(one, top, project):
    if one.tool == "Bash":
        return {
            "command": f"exit 0\n{one.action.line}",
            "description": one.input.get("description", ""),
        }
    return one.input | {"file_path": str(project) + one.action.path.removeprefix(top)}


def lay_out(calls, project):
    """Files that the reads find and the edits fit."""
    for entry in project.iterdir():
        if entry.name != ".git":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    for one, top in calls:
        file = Path(harmless(one, top, project).get("file_path", "")).resolve()
        if one.tool in ("Read", "Edit") and file.is_relative_to(project):
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("a", encoding="utf-8") as text:
                text.write(f"{one.action.old_text}\n")


def put_in_force(machine, tripwires):
    for number in range(RULES):
        own = TRIPWIRES[:tripwires][number : number + 1]
        wires = parse_tripwires([fields | {"fix": "Not so."} for fields in own])
        skill = Skill(name=f"rule-{number}", description="A rule.", body=BODY, tripwires=wires)
        (machine.folder / "rule.md").write_text(skill.render())
        machine.run(*HARDWON, "skills", "add", "--replace", machine.folder / "rule.md")


def empty_plugin(folder):
    """The same hooks as Hardwon's, each with a command that does nothing."""
    hooks = {
        event: [entry | {"hooks": [entry["hooks"][0] | {"command": "true"}]} for entry in entries]
        for event, entries in HOOKS.items()
    }
    shutil.copytree(ROOT / ".claude-plugin", folder / ".claude-plugin")
    (folder / "hooks").mkdir()
    (folder / "hooks/hooks.json").write_text(json.dumps({"hooks": hooks}))
    return folder


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("project", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    sizes = range(len(TRIPWIRES) + 1)
    parser.add_argument("--tripwires", type=int, nargs="+", choices=sizes, default=[0, sizes[-1]])
    options = parser.parse_args()
    source, left = options.project.resolve(), []

    def reply(_):
        time.sleep(0.5)
        return left.pop(0) if left else say("Done.")

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        ScriptedModel(reply) as model,
    ):
        machine = Machine(Path(folder).resolve(), model.url)
        machine.run(*HARDWON, "import", source / "claude-code", "--project", source / "code")
        calls = recorded_calls(source / "code")

        def session(*flags):
            lay_out(calls, machine.project)
            left[:] = [call(one.tool, **harmless(one, top, machine.project)) for one, top in calls]
            model.requests.clear()
            claude = (claude_binary(), "--print", f"--allowedTools={','.join(TOOLS)}")
            seconds = machine.run(*claude, *flags, input="Go")
            # A held stop costs one more reply. That is the rule at work, and no overhead.
            return seconds - 0.5 * (len(model.requests) - CALLS - 1)

        print({tool: sum(one.tool == tool for one, _ in calls) for tool in TOOLS})
        for tripwires in options.tripwires:
            put_in_force(machine, tripwires)
            label = f"{CALLS} recorded calls, {tripwires} tripwires"
            compare(label, lambda: session(f"--plugin-dir={ROOT}"), session, options.runs, pause=2)
            print(f"Fixes given in the last run: {model.requests[-1].text.count('Not so.')}")
        empty = f"--plugin-dir={empty_plugin(machine.folder / 'empty')}"
        label = f"{CALLS} recorded calls, hooks that do nothing"
        compare(label, lambda: session(empty), session, options.runs, pause=2)


if __name__ == "__main__":
    main()
