"""The steps with which the agent answered a message, before it edited anything."""

from collections.abc import Iterator
from itertools import islice, takewhile

from hardwon import hosts
from hardwon.actions.programs import is_inline_script, only_looks, purpose, read_command
from hardwon.actions.shell import Command
from hardwon.traces.calls import acts, is_edit, main_commands
from hardwon.traces.events import Call

MERGE, OPEN, PUSH, COMMIT = "gh pr merge", "gh pr create", "git push", "git commit"
PULL, DELETE = "git pull", "git branch -d"
PUBLISHING = (MERGE, OPEN, PUSH, COMMIT)  # Each takes in those after it.
_SAME = {
    "glab mr merge": MERGE,
    "glab mr create": OPEN,
    "git switch": "git checkout",
    "gh api graphql": "gh api",
}
_FIRST_CALLS = 12
_SCRATCH = ("/tmp/", "/private/", "/var/")  # Where the text of a commit or a pull request goes.


def first_steps(calls: list[Call]) -> list[str]:
    """In order. Once it edits, it is at work on a task."""
    own = (call for call in calls if not call.agent and call.status != "rejected")
    taken = islice(filter(acts, takewhile(_edits_nothing, own)), _FIRST_CALLS)
    return list(dict.fromkeys(step for call in taken for step in steps_of(call)))


def _edits_nothing(call: Call) -> bool:
    is_scratch = all(path.startswith(_SCRATCH) for path in call.action.edited)
    return is_scratch and not is_edit(call, call.cwd)


def steps_of(call: Call) -> Iterator[str]:
    """Such as `git push`, or `/name` for a skill. To have to ask for a check is a lesson."""
    yield from filter(None, map(step_of, main_commands(call)))
    if call.action.kind == "skill":
        yield f"/{hosts.helper_of(call.tool, call.input).lstrip('/').rpartition(':')[2]}"


def step_of(command: Command) -> str:
    run = read_command(command)
    inner, name = Command(run.words), " ".join([run.program, *run.subcommand])
    if name in ("git branch", PUSH) and not run.flags.isdisjoint(("-d", "-D", "--delete")):
        return DELETE
    is_aside = only_looks(inner) or is_inline_script(inner) or purpose(inner)
    return "" if is_aside else _SAME.get(name, name)
