"""Sessions written straight into the store, for tests that need history and not the host.

    record_session(project, "s1", prompt("Run the tests"),
                   bash("pytest", "Run ./check instead", failed=True), bash("./check", "3 passed"))

Unless given an `id`, prompts are p1, p2, ..., so this episode's ref is "s1/p1", and calls are
s1-c1, s1-c2, .... Any field of an event can be given by name.
"""

import time
from collections import Counter

from hardwon import recording
from hardwon.traces.trace import read_trace

MODEL = "claude-test-1"


def event(kind, **fields):
    return {"kind": kind, **fields}


def prompt(text, **fields):
    return event("prompt", text=text, **fields)


def tool(name, input, output="", failed=False, **fields):
    fields = {"status": "error" if failed else "ok", **fields}
    return event("call", tool=name, input=input, output=output, **fields)


def bash(command, output="", failed=False, **fields):
    return tool("Bash", {"command": command}, output, failed, **fields)


def fails(command, output, code=1, **fields):
    return bash(command, f"Exit code {code}\n{output}", failed=True, **fields)


def read(path, output="", failed=False, **fields):
    return tool("Read", {"file_path": str(path)}, output, failed, **fields)


def edit(path, old="a", new="b", **fields):
    return tool("Edit", {"file_path": str(path), "old_string": old, "new_string": new}, **fields)


def write(path, content="", **fields):
    return tool("Write", {"file_path": str(path), "content": content}, **fields)


def rejected(call, why=""):
    output = "The user doesn't want to proceed with this tool use. The tool use was rejected."
    said = f" To tell you how to proceed, the user said:\n{why}" if why else ""
    return call | {"status": "rejected", "output": output + said}


def reply(text, **fields):
    return event("reply", text=text, **fields)


def stop(text="Done.", **fields):
    return event("stop", text=text, **fields)


def note(text, **fields):
    return event("note", text=text, **fields)


def handover(*rules, via="start", **fields):
    return event("handover", rules=list(rules), via=via, **fields)


def snapshot(tree, when="before", prompt="p1", **fields):
    return event("snapshot", tree=tree, when=when, prompt=prompt, **fields)


def record_session(
    project, session, *steps, at=None, headless=False, model=MODEL, cwd=None, host=None
):
    """Write `steps`, a second apart from `at`, or add them to the session. Returns its trace."""
    earlier = read_trace(project, session)
    if at is None:
        at = earlier.ended_at + 1 if earlier.events else time.time() - 3600 - len(steps)
    cwd = str(cwd or project.root)
    counts = Counter(event.type for event in earlier.events)
    start = {"cwd": cwd, "worktree": cwd, "headless": headless, "model": model}
    start |= {"host": host} if host else {}
    events = [recording.event("session", "start", at, **start)]
    for number, step in enumerate(steps, 1):
        kind = step["kind"]
        counts[kind] += 1
        names = {"prompt": "p", "call": f"{session}-c"}
        fields = {"id": f"{names.get(kind, kind)}{counts[kind]}", "at": at + number}
        fields |= {"cwd": cwd} if kind in ("prompt", "call") else {}
        fields |= {"model": model} if kind in ("call", "reply", "stop") else {}
        events.append(recording.event(**fields | step))
    project.create()
    recording.record(str(project.path), session, *events)
    return read_trace(project, session)


def wrong_test_command(project, session, **options):
    """The usual example: `pytest` fails with the project's own message, and `./check` works."""
    return record_session(
        project,
        session,
        prompt("Fix the rounding bug and run the tests"),
        edit(project.root / "app.py"),
        bash("pytest -q", "Exit code 1\nDo not run pytest directly: run ./check instead", True),
        bash("./check", "3 passed"),
        stop("Fixed."),
        **options,
    )
