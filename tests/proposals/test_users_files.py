"""Which of the user's files the proposer and `audit` count, and as what."""

import pytest

from hardwon.loop.round import run_round
from hardwon.memory.auto_memory import memory_file
from hardwon.model.runner import Runner
from hardwon.proposals import decisions, impact_log
from hardwon.proposals.told import users_rules
from hardwon.proposals.trial_record import Attempt, Pair, Trial
from support.proposals import submit_lesson
from support.replays import put
from support.roles import SKILL, asked, roles
from support.traces import (
    bash,
    fails,
    prompt,
    read,
    record_session,
    stop,
    tool,
    wrong_test_command,
)
from support.upkeep import accepted

RULE = SKILL["text"]
RELEASE = ".claude/commands/release.md"
STEPS = "".join(f"- Look at the version in the package file {n} once more.\n" for n in range(200))
WRONG = fails("pytest -q", "Do not run pytest directly: run ./check instead")


@pytest.fixture
def project(world):
    world.configure(learn=True)
    world.model.script = roles()
    return world.project


def learn(world):
    run_round(Runner(world.home, world.project.name), world.project)
    return asked(world, "proposer")[0].text


def fail_twice(project, *before):
    for session in ("s1", "s2"):
        record_session(project, session, *before, WRONG, bash("./check", "3 passed"), stop())


def test_the_line_of_a_command_that_leads_to_a_wrong_folder_is_mended_and_put_back(world, project):
    text = f"---\ndisable-model-invocation: true\n---\n{STEPS}- Run `cd apps/cli && npm publish`.\n"
    put(world.repo, {RELEASE: text, "apps/cli/package.json": "{}"})
    inside, add = str(world.repo / "apps/cli"), "git add apps/cli/package.json"
    for session in ("s1", "s2"):
        record_session(
            project,
            session,
            *(prompt("/release patch"), stop("Shall I publish?"), prompt("Go on")),
            bash("cd apps/cli && npm publish"),
            fails(
                add, "fatal: pathspec 'apps/cli/package.json' did not match any files", cwd=inside
            ),
            bash(f"cd {world.repo} && {add}", cwd=inside),
            stop(),
        )
    old, new = "cd apps/cli && npm publish", "npm publish ./apps/cli"
    mend = {"level": "instructions", "name": RELEASE, "replaces": old, "text": new}
    world.model.script = roles(edit=mend)

    shown = learn(world)

    assert f"line 204: - Run `{old}`" in shown.partition(RELEASE)[2]
    world.hardwon("accept")
    assert (world.repo / RELEASE).read_text() == text.replace(old, new)
    world.hardwon("undo")
    assert (world.repo / RELEASE).read_text() == text


@pytest.mark.parametrize(
    ("path", "use"),
    [
        (".claude/commands/ci/go.md", lambda repo: prompt("/ci:go now")),
        (".claude/commands/ci/go.md", lambda repo: tool("Skill", {"skill": "ci:go"})),
        (".claude/skills/go/SKILL.md", lambda repo: tool("Skill", {"skill": "go"})),
        (".claude/skills/go/more.md", lambda repo: read(repo / ".claude/skills/go/more.md")),
        (".claude/agents/a.md", lambda repo: tool("Agent", {"subagent_type": "go"})),
    ],
)
def test_only_what_was_in_use_is_shown_and_it_is_no_standing_rule(world, project, path, use):
    unused = {".claude/commands/other.md": "UNUSED: run `pytest -q`."}
    put(world.repo, {path: f"---\nname: go\n---\n{RULE}\n", **unused})
    fail_twice(project, prompt("Test it"), use(world.repo))

    shown = learn(world)

    assert f"{path}\nline 4: {RULE}" in shown and "UNUSED" not in shown
    assert len(world.json("review")) == 1 and not users_rules(project, everywhere=True)


def test_a_nested_file_counts_only_where_the_failing_episodes_worked(world, project):
    files = {"api/CLAUDE.md": "API-RULE", "api/a.py": "", "fixtures/CLAUDE.md": RULE}
    put(world.repo, files | {"fixtures/a.py": "", "template/CLAUDE.md": RULE})
    record_session(project, "s0", prompt("Look"), read(world.repo / "fixtures/a.py"), stop())
    fail_twice(project, prompt("Test it"), read(world.repo / "api/a.py"))

    shown = learn(world)

    assert "api/CLAUDE.md: API-RULE" in shown and RULE not in shown
    assert len(world.json("review")) == 1


def test_a_nested_rule_that_they_all_had_is_not_written_again(world, project):
    put(world.repo, {"api/CLAUDE.md": "Test it with ./check from the top.", "api/a.py": ""})
    world.model.script = roles(edit=SKILL | {"text": "Test it with ./check from the top."})
    fail_twice(project, prompt("Test it"), read(world.repo / "api/a.py"))

    learn(world)

    assert "in force already" in asked(world, "proposer")[1].text and not world.json("review")


def test_a_wish_in_auto_memory_is_one_that_did_not_help(world, project):
    memory, wish = memory_file(world.repo, []), "Run the tests with ./check from the top folder."
    put(memory.parent, {memory.name: wish})
    world.model.script = roles(edit=SKILL | {"text": wish})
    put(world.repo, {"CLAUDE.md": "Be brief."})
    fail_twice(project, prompt("Test it"))

    before, _, noted = learn(world).partition("it did not help")

    assert wish not in before and wish in noted.partition("</data>")[0]
    assert [one.is_auto_memory for one in users_rules(project)] == [False, True]
    world.hardwon("accept")
    assert [rule["duplicate_of"] for rule in world.json("audit")["rules"]] == [None] * 3


def test_the_proposer_gets_what_came_of_earlier_edits_and_no_log_of_replays(world, project):
    lost = Pair(task="t", before=Attempt(passed=True), after=Attempt(passed=False))
    trial = Trial(verdict="worse", reason="It broke the build.", pairs=[lost])
    decisions.reject(project, submit_lesson(project, "Always squash.", trial=trial).id, "")
    with project.change("Try") as files:
        impact_log.note(files, "Tried a skill: worse", trial.summary(), "+++ b/a.md\n+Rebase.")
        impact_log.note(files, "Tested a rule again", trial.summary())
    fail_twice(project, prompt("Test it"))

    shown = learn(world)

    assert "It broke the build." in shown and shown.count("Always squash.") == 1
    assert "worse. The edit: +Rebase." in shown and "replays" not in shown


def test_audit_reads_commands_and_agents_and_takes_no_line_of_them_for_a_rule(world):
    agent = ".claude/agents/tester.md"
    lines = ["Never run `pytest`.", RULE, "Read `docs/gone.md`.", "Good: `src/made/up.ts`"]
    put(world.repo, {RELEASE: "\n\n".join(lines), agent: RULE, "docs/gone.md": "", "check": ""})
    world.commit()
    (world.repo / "docs/gone.md").unlink()
    wrong_test_command(world.project, "s1")
    accepted(world.project)

    found = {(r["path"], r["line"]): r for r in world.json("audit")["rules"]}

    assert [r["owner"] for r in found.values() if r["standing"]] == ["hardwon"]
    assert (agent, 1) in found
    findings = {place: rule["findings"] for place, rule in found.items() if rule["findings"]}
    assert findings == {(RELEASE, 5): ["`docs/gone.md` is gone"]}
    shown = world.hardwon("audit").stdout
    assert shown.startswith("1 rule,") and RELEASE in shown and agent not in shown


def test_audit_takes_no_specialist_of_hardwons_for_an_agent_of_the_users(world, project):
    with project.change("Add a specialist") as files:
        files.write("agents/tester.md", RULE)
    put(world.repo, {".claude/agents/tester.md": RULE, ".claude/agents/theirs.md": "Review."})

    assert [file["path"] for file in world.json("audit")["files"]] == [".claude/agents/theirs.md"]
