"""Sessions in which the user asks for a pull request, and a command for that."""

import time

from support.traces import bash, edit, prompt, record_session, stop

WORDINGS = ["commit, push and open a PR", "please open a PR for it", "PR this, HELD-OUT", "PR time"]
SHIP = {
    "write": "command",
    "name": "ship",
    "description": "Commit, push and open a pull request",
    "argument_hint": "[title]",
    "steps": [
        {"text": "Commit the changes."},
        {"text": "Push with `git push -u origin <branch>`."},
        {"text": "Open it with `gh pr create`, from the template."},
    ],
}


def day(number):
    return time.time() - (20 - number) * 86_400


def publishing():
    return [bash("git commit -am Fix"), bash("git push -u origin fix"), bash("gh pr create --fill")]


def shipped(project, number, *steps):
    task = [prompt(f"Mend part {number}"), edit(project.root / "app.py"), stop()]
    steps = steps or [prompt(WORDINGS[number]), *publishing(), stop()]
    return record_session(project, f"s{number}", *task, *steps, at=day(number))
