"""Makes the fixture of today's store format, with today's code and a scripted model.

.venv/bin/python tests/store/make_fixture.py

Run it once for each new format, after adding here whatever that format newly stores.
"""

import os
import shutil
import sys
import tarfile
import time
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).parents[2]
sys.path[:1] = [str(ROOT / "scripts"), str(ROOT / "tests")]

from hardwon.ageing.housekeeping import keep_house  # noqa: E402
from hardwon.disk import worker_locks  # noqa: E402
from hardwon.disk.locations import STORE_FORMAT  # noqa: E402
from hardwon.model.runner import Runner  # noqa: E402
from hardwon.model.scripted import ScriptedModel, answer, call  # noqa: E402
from hardwon.proposals.comparer import compare_new_rules  # noqa: E402
from hardwon.proposals.instruction_edits import passage_change  # noqa: E402
from hardwon.proposals.proposal import save  # noqa: E402
from hardwon.store.git import git  # noqa: E402
from hardwon.traces.raw_files import compress_old  # noqa: E402
from hardwon.wiki.pages import Pattern, write_pattern  # noqa: E402
from support import dry, suites  # noqa: E402
from support.gate import add_own_tasks, set_up_app, skill  # noqa: E402
from support.proposals import submit_lesson  # noqa: E402
from support.replays import put  # noqa: E402
from support.roles import PAGE, roles  # noqa: E402
from support.traces import bash, prompt, record_session  # noqa: E402
from support.transcripts import Transcript  # noqa: E402
from support.world import World, steps  # noqa: E402

# The store quotes its paths, so they must say nothing of the machine.
FOLDER = Path("/tmp/sample")
WRAPPER = "Run the tests with `./check`. Never call `./runtests`."
LOGGER = "Report values with `log.info`, and never with `print`."
NO_EVIDENCE = {"patterns": [], "episodes": []}


def agent(told):
    if "Report the value" in told:
        new = "log.info(value)" if LOGGER in told else "print(value)"
        return [call("Edit", file_path="app.py", old_string="value = 1", new_string=new)]
    return [call("Bash", command="./check" if WRAPPER in told else "./runtests")]


def learn(world, story, name, page, edit, **script):
    """Two sessions to learn from, and two that are held out."""
    for number in range(4):
        at = time.time() - 3600 + 100 * number
        record_session(world.project, f"{name}{number}", *story(world.repo / "app.py"), at=at)
    world.model.script = roles(PAGE | page, edit=edit, agent=dry.scripted(agent), **script)
    world.hardwon("learn")


def learn_two_lessons(world):
    page = {"name": "runs-runtests", "title": "The agent runs ./runtests, which refuses."}
    edit = {"level": "skill", "name": "run-tests", "description": "Use when running the tests."}
    learn(world, dry.failing_call, "tests", page, edit | {"text": WRAPPER, "tripwire": True})
    world.hardwon("accept")
    page = {"name": "prints", "title": "The agent prints.", "cause": "Habit.", "fix": "Log it."}
    page["question"] = "Is it logged, and not printed?"
    edit = {"level": "skill", "name": "log-it", "description": "Use when reporting a value."}
    lessons = {"Log, and do not print.": ["don't use print"]}
    learn(world, dry.convention, "print", page, edit | {"text": LOGGER}, lessons=lessons)


def keep_things_out(world):
    record_session(world.project, "gone", prompt("Forget this"), bash("ls", id=f"toolu_{0:024}"))
    world.hardwon("forget", "gone", "--yes")
    world.hardwon("pause")
    world.hardwon("resume")


def work(world):
    """A session that the hooks record, in which the tripwire fires, and one that is imported."""
    world.model.script = steps(*(call("Bash", command=c) for c in ("./runtests", "git status")))
    world.claude("Look at the tests")
    world.settle()
    world.hardwon("note", "The summary was too long.")

    folder, old = world.folder / "transcripts", Transcript(world.repo, "imported")
    old.user("List the files").bash("ls", "app.py")
    helper = Transcript(world.repo, old.session, old.at, isSidechain=True, agentId="a")
    helper.user("Look").assistant("Found it.").save(folder / "imported/subagents", "agent-a")
    old.user([{"type": "text", "text": "[Request interrupted by user]"}])
    old.add("system", subtype="compact_boundary").save(folder)
    world.hardwon("import", folder)
    os.utime(world.project.raw / "imported.jsonl", (old.at, old.at))
    compress_old(world.project)


def decide(world):
    world.hardwon("remember", "Keep the changelog newest first.")
    world.hardwon("remember", "--personal", "Answer in short sentences.")
    for level, text, decision in [
        ("generalist", "Read an error's last line first.", ["accept"]),
        ("specialist", "You review migrations.", ["accept"]),
        ("routing", "Check a subagent's result.", ["accept"]),
        ("skill", "Skip the review.", ["reject", "Not here."]),
    ]:
        proposal = submit_lesson(world.project, text, level=level, name="reviewer", **NO_EVIDENCE)
        world.hardwon(decision[0], proposal.id, *decision[1:])
    put(world.folder / "brand", {"SKILL.md": skill("Use the logo.", "brand", "For a banner.")})
    (world.folder / "brand/logo.png").write_bytes(b"\x89PNG\x00\xff")
    world.hardwon("skills", "add", world.folder / "brand")
    world.hardwon("export", "run-tests")
    change = passage_change(world.repo, "CLAUDE.md", "tabs", "spaces")
    proposal = submit_lesson(world.project, "", **NO_EVIDENCE)
    with world.project.change("Propose") as files:
        edit = {"level": "instructions", "name": "CLAUDE.md", "changes": [change]}
        save(files, proposal.model_copy(update=edit))
        write_pattern(files, Pattern(name="cold", text="Nothing of late.", archived=True))


def change_rules(world):
    world.hardwon("remember", "Use pnpm, never npm.")
    world.hardwon("remember", "Use npm, never pnpm.")
    world.hardwon("edit", "keep-the-changelog-newest-first", "Put new entries on top.")
    world.hardwon("remember", "Indent with tabs.")
    submit_lesson(world.project, "Enforce it.", name="enforce", **NO_EVIDENCE)
    world.hardwon("reject", "p15", "Never indent with tabs.")
    world.model.script = lambda r: answer(
        overlaps=[{"first": 1, "second": 2, "relation": "repeats"}]
    )
    compare_new_rules(Runner(world.home, world.project.name), world.project)


def try_and_train(world):
    add_own_tasks(world, "two")
    put(world.folder / "draft", {"SKILL.md": skill("Mind the value.", "mind")})
    world.model.script = steps()
    world.hardwon("try", world.folder / "draft/SKILL.md", "--budget", 3)
    suites.learns(world)
    world.hardwon("train", suites.write_suite(world), "--gate=paper")


def pack(store, target):
    def stays(entry):
        name = Path(entry.name).name
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        return None if name in ("cache", "lock") or name.endswith((".lock", ".sample")) else entry

    for history in store.glob("projects/**/.git"):
        git(history.parent, "gc", "--quiet")
    with tarfile.open(target, "x:gz") as archive:
        for entry in sorted(store.iterdir()):
            archive.add(entry, entry.name, filter=stays)


def main():
    target = Path(__file__).parent / f"fixtures/format-{STORE_FORMAT}.tar.gz"
    if target.exists():
        sys.exit(f"{target} exists, and a fixture is never made again.")
    FOLDER.mkdir()
    world = World(FOLDER)
    try:
        with ScriptedModel() as world.model:
            world.env["ANTHROPIC_BASE_URL"] = world.model.url
            os.environ.clear()
            os.environ.update(world.env)
            set_up_app(world, **{"CLAUDE.md": "Use tabs.\n"})
            world.configure(learn=True, daily_usd=100, exclude=["/sample/private"])
            keep_things_out(world)  # First, since `forget` erases the history.
            learn_two_lessons(world)
            try_and_train(world)
            with FileLock(worker_locks.lock_path(str(world.home.path))):  # Hooks start no worker.
                work(world)
            decide(world)
            change_rules(world)
            keep_house(world.project)
            world.hardwon("status")
        pack(world.home.path, target)
    finally:
        world.stop_background()
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
