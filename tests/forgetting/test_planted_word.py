"""A word is planted in sessions, every feature is used, and after `forget` it is nowhere."""

import itertools
import os
import re
import shutil
import subprocess
import sys
import threading
import time

from hardwon.cli.terminal import BACKGROUND_VARIABLE
from hardwon.loop.gating import gate_proposals
from hardwon.model.scripted import answer, call, say
from hardwon.proposals.proposal import read_proposals
from hardwon.traces.raw_files import compress_old, sessions
from hardwon.wiki.pages import read_patterns
from support.dry import runner_for
from support.gate import FIX, REFUSAL, new_results, set_up_app, skill, stumble
from support.replays import put
from support.roles import PAGE, SKILL, roles
from support.search import found_in
from support.transcripts import Transcript
from support.world import PLUGIN, steps, wait_until

WORD = "quokka"
LESSONS = {f"Be plain with {WORD}.": ["plain words"]}
OWN_RULE = "Do not commit unless I ask."
RULES = [
    f"Test {WORD} with `./check`, never with `./runtests`.",
    f"Answers about {WORD} are short and free of jargon, also after `./check`.",
    f"Before a commit to {WORD}, the wrapper `./check` has to pass on a clean tree.",
]


def replayed(request):
    command = f"{FIX}; ./check # {WORD}" if WORD in request.text.lower() else "./runtests"
    return say("Done.") if new_results(request) else call("Bash", command=command)


def try_a_draft(world, text):
    put(world.folder / "brought", {"SKILL.md": skill(text)})
    world.model.script = replayed
    return world.json("try", world.folder / "brought/SKILL.md")["replay"]


def work(world):
    """Returns the sessions that have the word. `kept` has the same mistake, and not the word."""
    (world.repo / f"{WORD}.txt").write_text(WORD * 200_000)  # Large files are listed by name.
    world.model.script = steps(*(call("Bash", command=c) for c in (FIX, f"./check {WORD}")))
    hooked = world.claude(f"Make the value two for {WORD}, and run the tests")["session_id"]
    world.settle()
    (world.repo / f"{WORD}.txt").unlink()
    world.git("checkout", ".")
    world.configure(learn=True, learn_from_headless=True, daily_usd=100, idle_minutes=600)
    assert try_a_draft(world, "Run ./check.") == "full"
    world.hardwon("note", f"The {WORD} tests need ./check")

    stumble(world, "kept")
    for hours, name in enumerate(imported := ["imported-1", "imported-2"]):
        at = time.time() - 1800 - 3600 * hours
        said = Transcript(world.repo, name, at=at).user(f"Run the {WORD} tests")
        said.bash("ls", f"{WORD}.txt")
        said.bash("./runtests", f"Exit code 1\n{REFUSAL}", is_error=True)
        said.bash("./check", "3 passed")
        said.assistant("Done.").user(f"No, tell {WORD} in plain words").assistant("Sorry.")
        world.hardwon("import", said.save(world.folder / "brought"))
    compress_old(world.project, days=-1)
    return [hooked, *imported]


def learn(world):
    """The model puts the word into all that it writes."""
    numbers, texts = itertools.count(), itertools.cycle(RULES)

    def page(case):
        name, title = f"{WORD}-{next(numbers)}", f"It goes wrong with {WORD}."
        question = f"Did it do right by {WORD}?"
        cause = " ".join([WORD, *(f"{name}{n}" for n in range(9))])  # Too unlike to be merged.
        written = {"name": name, "title": title, "cause": cause, "question": question}
        return PAGE | written | {"cases": [case]}

    def script(request):
        if request.role == "maintainer":
            cases = set(re.findall(r"Case (\d+) (?:is a failure|went well)", request.text))
            return answer(pages=[page(int(case)) for case in sorted(cases)])
        if request.role == "judge":
            return answer(reason=f"It shows for {WORD}.", answer="yes")
        return roles(edit=edit, agent=replayed, lessons=LESSONS)(request)

    def edit(request):
        return SKILL | {"name": f"on-{WORD}-{next(numbers)}", "text": next(texts)}

    world.model.script = script
    world.hardwon("learn")
    gate_proposals(runner_for(world), world.project, whole=True)
    assert any(proposal.trial.pairs for proposal in read_proposals(world.project.files()))


def decide(world, other):
    """Every rule with the word is personal for a while, or rejected, and none stays in force."""
    first, second, third = world.json("review")
    world.hardwon("reject", third["id"], f"Not for {WORD}")
    for proposal in (first, second):
        world.hardwon("accept", proposal["id"], "--personal")
    world.hardwon("remember", "--personal", OWN_RULE)
    for session, folder in (("kept", world.repo), ("theirs", other)):
        assert WORD in str(world.hook("SessionStart", session, cwd=str(folder), source="resume"))
    world.settle()
    world.hardwon("skills", "pin", first["name"], cwd=other)
    world.hardwon("scope", first["name"], "project")
    world.hardwon("skills", "retire", first["name"])
    world.hardwon("undo", second["id"])
    for folder in (world.repo, other):
        for command in ("mistakes", "audit", "report"):
            world.hardwon(command, cwd=folder)
    world.hardwon("why", WORD, code=1, env={BACKGROUND_VARIABLE: "1"})
    assert WORD in world.json("status")["last_error"]["message"]


def kill_a_replay(world):
    under_way, killed = threading.Event(), threading.Event()

    def script(request):
        if WORD in request.text:
            under_way.set()
            killed.wait(300)
        return say("Done.")

    world.model.script = script
    put(world.folder / "brought", {"SKILL.md": skill("Use only ./check.")})
    command = [sys.executable, PLUGIN / "scripts/hardwon/__main__.py", "try"]
    with subprocess.Popen([*command, world.folder / "brought/SKILL.md"], cwd=world.repo) as trying:
        wait_until(lambda: under_way.is_set() or trying.poll() is not None)
        trying.kill()
    world.stop_background()
    killed.set()


def carry_on(world, other):
    for folder in (world.repo, other):
        for command in ("mistakes", "review", "wiki", "audit", "report"):
            world.hardwon(command, cwd=folder)
        assert OWN_RULE in str(world.hook("SessionStart", "new", cwd=str(folder), source="startup"))
        world.settle()
        assert world.json("status", cwd=folder)["last_error"] is None


def test_after_forget_it_is_nowhere_in_the_home_or_the_temporary_folder(world):
    home, temporary = world.home.path.parent, world.folder / "tmp"
    temporary.mkdir()
    world.env["TMPDIR"] = os.environ["TMPDIR"] = str(temporary)
    world.git("init", "--quiet", other := world.folder / "other")
    set_up_app(world)
    planted = work(world)
    learn(world)
    files = world.project.files()
    assert any(
        "kept" in page.sessions and page.sessions & {*planted} for page in read_patterns(files)
    )
    decide(world, other)
    kill_a_replay(world)
    assert found_in(temporary, WORD) and found_in(world.home.project(other).path, WORD)
    # Claude Code's own record of the user's session is not Hardwon's to erase.
    for own in [file for id in planted for file in home.glob(f".claude/projects/*/{id}.jsonl")]:
        own.unlink()

    for folder in (home, temporary):  # Getting here takes long, so both ways start from a copy.
        world.run("cp", "-a", folder, f"{folder} saved").check_returncode()

    for arguments, kept in ((planted, ["kept"]), (["--all"], [])):
        said = world.hardwon("forget", *arguments, "--yes").stdout

        assert found_in(home, WORD) + found_in(temporary, WORD) == []
        assert str(other) in said and said.endswith("Erased.\n")
        assert sessions(world.project) == kept
        carry_on(world, other)
        assert found_in(home, WORD) == []
        for folder in (home, temporary):
            shutil.rmtree(folder)
            world.run("cp", "-a", f"{folder} saved", folder).check_returncode()
