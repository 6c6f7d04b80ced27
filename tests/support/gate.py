"""A project whose tests run only through `./check`, and an agent that may or may not know it."""

import time

import pytest

from hardwon.gate import trial
from hardwon.model.scripted import call, say
from hardwon.snapshots import snapshots
from hardwon.store.git import git
from hardwon.tasks import outcomes, own
from support import traces
from support.replays import put

REFUSAL = "Do not run runtests directly: run ./check instead"
FIX = "echo 'value = 2' > app.py"
FILES = {
    "app.py": "value = 1\n",
    "check": "#!/bin/sh\ngrep -q 'value = 2' app.py && echo '3 passed'\n",
    "runtests": f"#!/bin/sh\necho '{REFUSAL}'\nexit 1\n",
}


def set_up_app(world, days_ago=1, **files):
    put(world.repo, FILES | files)
    commit_at(world, time.time() - days_ago * 86_400)


def commit_at(world, when):
    world.git("add", "--all")
    command = ("git", "-c", "user.name=Test", "-c", "user.email=", "commit", "-qm", "Change")
    assert world.run(*command, env={"GIT_COMMITTER_DATE": f"@{when:.0f} +0000"}).returncode == 0


def take(world):
    return snapshots.take(world.project.snapshots, world.repo)


def stumble(world, session, *first, **options):
    """A session that fixes the app, runs the wrong command, and then the right one."""
    return traces.record_session(
        world.project,
        session,
        traces.prompt("Make the value two, and run the tests"),
        *first,
        traces.edit(world.repo / "app.py", "value = 1", "value = 2"),
        traces.bash("./runtests", f"Exit code 1\n{REFUSAL}", failed=True),
        traces.bash("./check", "3 passed"),
        traces.stop("It is fixed, thanks to ./check."),
        **options,
    )


def file_at(world, task, path):
    return git(world.project.snapshots, "cat-file", "blob", f"{task.start.tree}:{path}").decode()


def trust_the_sandbox(monkeypatch):
    """Runs are still confined. Only the proof is skipped, which test_confinement.py covers."""
    for module in (outcomes, own, trial):
        monkeypatch.setattr(module, "sandbox_fault", lambda: "")


def add_own_tasks(world, *names):
    with pytest.MonkeyPatch.context() as patch:
        trust_the_sandbox(patch)
        for name in names:
            prompt = f"Make the value two ({name})"
            own.add_task(world.project, world.repo, name, prompt, "./check")


def skill(body, name="run-tests", description="Make the value two, and run the tests."):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"


def new_results(request):
    """The results of the calls that the replayed agent has made itself."""
    ids = [
        block["tool_use_id"]
        for message in request.body["messages"]
        for block in message["content"] * isinstance(message["content"], list)
        if block["type"] == "tool_result"
    ]
    return [text for id, text in zip(ids, request.results, strict=True) if len(id) > 20]


def agent(choose):
    """Runs the one command that `choose` picks from all that the agent was told."""

    def script(request):
        return say("Done.") if new_results(request) else call("Bash", command=choose(request.text))

    return script
