"""What a tripwire would have stopped, and which of those calls the user had asked for."""

import pytest

from hardwon.loop.round import run_round
from hardwon.memory.tripwires import CallTripwire, TextTripwire
from hardwon.model.runner import Runner
from hardwon.model.scripted import answer
from hardwon.proposals.backtest import Breaches, History
from hardwon.proposals.proposal import Backtest
from support.memory import skill
from support.proposals import submit_lesson
from support.replays import put
from support.roles import asked, roles
from support.traces import bash, edit, prompt, record_session, stop, tool

RELEASE = """---
description: Cut a release
disable-model-invocation: true
---
1. See that the version is not out yet:
   ```bash
   OUT=$(npm view shop version)
   ```
2. Run `npm publish --access public`.

Never use:

- `npm install`
"""


@pytest.fixture
def project(world):
    world.configure(learn=True)
    world.model.script = roles(page=None)
    put(world.repo, {"CLAUDE.md": "Use pnpm, not `npm`.", ".claude/commands/release.md": RELEASE})
    for number in range(3):
        steps = prompt("/release 1.2"), bash("cd pkg && npm view shop version"), stop("Publish?")
        steps += prompt("yes"), bash("npm publish --access public"), bash("npm view shop"), stop()
        record_session(world.project, f"release{number}", *steps)
    return world.project


def learn(world):
    return run_round(Runner(world.home, world.project.name), world.project).proposal


def install_with_npm(project):
    for session in ("s1", "s2"):
        record_session(project, session, prompt("Add it"), bash(f"npm install {session}-pad"))


def test_what_the_users_own_command_requires_breaks_no_rule(world, project):
    assert learn(world) is None and not asked(world, "tripwire")
    assert "broken in" not in world.hardwon("audit").stdout
    install_with_npm(project)
    assert "broken in 2 sessions" in world.hardwon("audit").stdout


def test_a_tripwire_that_would_stop_it_is_handed_back_with_what_it_would_have_stopped(
    world, project
):
    install_with_npm(project)
    replies, others = [["npm"], ["npm", "install"]], roles(page=None)
    world.model.script = lambda request: (
        answer(call={"has": replies.pop(0), "fix": "Use pnpm."})
        if request.role == "tripwire"
        else others(request)
    )

    proposal = learn(world)

    handed_back = asked(world, "tripwire")[-1].text
    assert "`npm view`, 6 times: 6 where you had asked for it" in handed_back
    assert "`npm publish`, 3 times" in handed_back and "npm publish --access public" in handed_back
    world.hardwon("report", "--output", world.folder / "report.html")
    screens = [world.hardwon(*words).stdout for words in (["review"], ["why", proposal.id])]
    for text in (*screens, (world.folder / "report.html").read_text()):
        text = " ".join(text.replace("&#39;", "'").split())
        assert text.count("2 times: 2 going only by the rule's words") == 2
        assert "npm install s2-pad" in text and "rightly" not in text
    (stopped,) = world.json("review")[0]["backtests"][0]["stopped"]
    assert (stopped["command"], stopped["fired"], stopped["rightly"]) == ("`npm install`", 2, 0)


@pytest.mark.parametrize(
    ("said", "line", "wire", "is_asked_for"),
    [
        ("Check the version with `npm view shop`.", "npm view shop", {}, True),
        ("Can you install it with npm?", "npm install x", {}, True),
        ("Install it.", "npm install x", {"has": ["npm install"]}, False),
        ("Install it, but not with npm.", "npm install x", {}, False),
        ("Why does npm install fail?", "npm install x", {}, False),
        ("It says:\n```\nnpm install failed\n```", "npm install x", {}, False),
        ("/release", "npm view shop && npm install x", {}, False),
        ("Look at /release/notes", "npm publish", {}, False),
        ("Fix it and push", "git push", {"has": ["git push"]}, True),
        ("Fix it and push", "git push --force", {"has": ["git push", "--force"]}, False),
        ("Run pytest", "pytest", {"has": ["pytest"], "lacks": ["uv"]}, False),
        ("/release", "npm publish", {"after_running": ["pnpm test"]}, False),
    ],
)
def test_only_that_very_command_is_asked_for(world, said, line, wire, is_asked_for):
    put(world.repo, {".claude/commands/release.md": RELEASE})
    record_session(world.project, "s1", prompt(said), bash(line))
    wire = CallTripwire(**{"has": ["npm"], "fix": "No."} | wire)
    found = History(world.project).backtest(skill("a"), wire, Breaches())
    assert (found.fired, found.asked_for) == (1, is_asked_for)


def test_a_skill_that_the_agent_invokes_can_ask_for_an_edit(world):
    text = "---\ndescription: Ship\n---\nAdd the version to CHANGELOG.md."
    put(world.repo, {".claude/skills/ship/SKILL.md": text})
    change = edit(world.repo / "CHANGELOG.md")
    record_session(world.project, "s1", prompt("Go"), tool("Skill", {"skill": "ship"}), change)
    record_session(world.project, "s2", prompt("Go"), change)
    wire = TextTripwire(files=["CHANGELOG.md"], fix="Leave it.")
    (stopped,) = History(world.project).backtest(skill("a"), wire, Breaches()).stopped
    assert (stopped.command, stopped.fired, stopped.asked_for) == (
        "a write to `CHANGELOG.md`",
        2,
        1,
    )


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("- Never edit: `flake.lock` by hand", "gh pr edit 2 --title x"),
        ("Rows use padding, not raw `\\t`.", "python3 -c 'for t in open(\"a/b\"): print(t)'"),
    ],
)
def test_a_label_or_an_escape_bans_no_command(world, rule, line):
    put(world.repo, {"CLAUDE.md": rule})
    record_session(world.project, "s1", prompt("Go"), bash(line))
    assert "broken in" not in world.hardwon("audit").stdout


def test_forgetting_a_session_erases_what_a_backtest_quotes_of_it(world):
    project = world.project
    record_session(project, "quoted", prompt("Go"), bash("npm run private-word"))
    found = History(project).backtest(skill("a"), CallTripwire(has=["npm"], fix="No."), Breaches())
    submit_lesson(project, "A rule.", backtests=[found])
    assert "private-word" in world.hardwon("review").stdout
    world.hardwon("forget", "quoted", "--yes")
    assert "private-word" not in world.hardwon("review", "--json").stdout


def test_a_backtest_that_was_stored_without_its_commands_keeps_its_quotations(world):
    stored = Backtest(tripwire="It stops.", sessions=1, fired=1, rightly=0, others={"s": "npm ci"})
    submit_lesson(world.project, "A rule.", backtests=[stored])
    assert "Such as: npm ci" in " ".join(world.hardwon("review").stdout.split())
