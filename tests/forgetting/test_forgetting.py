import pytest

from hardwon.loop.round import run_round
from hardwon.model.runner import Runner
from hardwon.proposals import impact_log
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.trial_record import Attempt, Pair, Trial
from hardwon.store.git import git
from hardwon.store.records import write_record
from hardwon.tasks.derive import derive_tasks
from hardwon.tasks.task import TRIES
from hardwon.wiki.pages import Pattern, read_patterns, write_pattern
from support.gate import set_up_app, stumble, trust_the_sandbox
from support.proposals import submit_lesson
from support.roles import PAGE, SKILL, roles
from support.traces import bash, prompt, record_session, wrong_test_command

CANARY = "CANARY-7431"


def everything(project):
    """Every byte in the project's folder, with git's objects unpacked."""
    found = b"".join(path.read_bytes() for path in project.path.rglob("*") if path.is_file())
    for repository in (project.path / ".git", project.snapshots):
        if repository.exists():
            found += git(repository, "cat-file", "--batch-all-objects", "--batch")
    return found.decode(errors="replace")


@pytest.fixture
def learned(world):
    project = world.project
    wrong_test_command(project, "kept-session")
    (world.repo / "draft.txt").write_text(CANARY)
    world.hook("UserPromptSubmit", session="private-session", prompt=CANARY, prompt_id="p0")
    world.settle()
    (world.repo / "draft.txt").unlink()
    failure = "Exit code 1\nDo not run pytest directly: run ./check instead"
    steps = prompt(CANARY), bash("pytest -q", failure, True), bash(f"./check {CANARY}", "3 passed")
    record_session(project, "private-session", *steps)
    world.configure(learn=True)
    world.model.script = roles(page=PAGE | {"title": f"Wrong runner in {CANARY}."})
    assert run_round(Runner(world.home, project.name), project).proposal
    return project


@pytest.mark.parametrize("accepted", [False, True])
def test_no_quotation_is_left_anywhere_and_the_rest_stays(world, learned, accepted):
    if accepted:
        world.hardwon("accept")
    assert CANARY in everything(learned)

    world.hardwon("forget", "private", "--yes")

    assert CANARY not in everything(learned)
    status = world.json("status")
    assert (status["sessions"], status["patterns"], status["skills"]) == (1, 1, int(accepted))
    assert (SKILL["text"] in str(world.hook("SessionStart", source="startup"))) == accepted
    world.hook("UserPromptSubmit", prompt="Snapshots still work", prompt_id="p1")
    world.settle()
    assert '"tree"' in (learned.raw / "s1.jsonl").read_text()


def test_what_replays_of_a_session_left_goes_too_and_their_scores_stay(world, monkeypatch):
    trust_the_sandbox(monkeypatch)
    set_up_app(world)
    project = world.project
    stumble(world, "private-session")
    names = [task.name for task in derive_tasks(project).made]
    arms = {"before": Attempt(passed=True, steps=[CANARY]), "after": Attempt(passed=False)}
    pairs = [Pair(task=name, session="private-session", **arms) for name in names]
    unusable = f"It lost. The task '{names[0]}' cannot be used. `{CANARY}` passes."
    submit_lesson(project, "A rule.", trial=Trial(reason=unusable, pairs=pairs))
    with project.change("Try") as files:
        write_record(files, f"{TRIES}/ran.json", Trial(pairs=pairs))
        write_record(files, f"{TRIES}/never-ran.json", Trial(reason=unusable))
        write_record(
            files,
            f"{TRIES}/other.json",
            Trial(pairs=[Pair(task="own", **arms | {"before": arms["after"]})]),
        )
        files.write(f"{TRIES}/damaged.json", pairs[0].model_dump_json()[:-1])
        impact_log.note(files, "Tried a skill: untested", f"Verdict: untested. {unusable}")

    world.hardwon("forget", "private", "--yes")

    files, left = project.files(), everything(project)
    assert len(names) == 2 and [text for text in (CANARY, *names) if text in left] == []
    assert files.under(TRIES) == [f"{TRIES}/other.json"]
    (proposal,) = read_proposals(files)
    assert (proposal.trial.losses, len({pair.task for pair in proposal.trial.pairs})) == (2, 2)
    assert "Verdict: untested. It lost. Erased with" in files.read(impact_log.IMPACT)


def test_nothing_goes_without_a_yes_or_with_a_wrong_name(world, learned):
    refused = world.hardwon("forget", "private", code=2)
    assert "private-session" in refused.stdout and "--yes" in refused.stderr
    world.hardwon("forget", "private", "nobody", "--yes", code=1)
    assert world.json("status")["sessions"] == 2

    world.hardwon("forget", "--all", "--yes")
    assert CANARY not in everything(learned)
    status = world.json("status")
    assert (status["sessions"], status["patterns"], status["pending"]) == (0, 0, 0)


def test_a_page_with_a_similar_name_keeps_its_signpost(world):
    wrong_test_command(world.project, "private")
    with world.project.change("Add pages") as files:
        for name, session in (("lint", "private"), ("go-lint", "other")):
            write_pattern(files, Pattern(name=name, episodes=[f"{session}/p1"], archived=True))

    world.hardwon("forget", "private", "--yes")

    files = world.project.files()
    assert [page.name for page in read_patterns(files)] == ["go-lint"]
    assert files.under("wiki/patterns") == ["wiki/patterns/go-lint.md"]


def test_another_session_goes_on_masking_the_secrets_that_it_has_met(world):
    def run(command, output):
        fields = {"tool_input": {"command": command}, "tool_response": output}
        world.hook("PostToolUse", tool_name="Bash", tool_use_id=command, **fields)

    wrong_test_command(world.project, "private")
    run("cat .env", "SHOP=plainlyworded")
    world.hardwon("forget", "private", "--yes")
    run("./shop", "Signed in with plainlyworded")

    assert "Signed in" in (left := everything(world.project)) and "plainlyworded" not in left
