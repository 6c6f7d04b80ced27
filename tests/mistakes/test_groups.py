"""One entry for one cause, ranked by what it costs now."""

import time

import pytest

from hardwon.mistakes.causes import cause_id
from hardwon.mistakes.survey import read_survey
from hardwon.proposals import decisions
from hardwon.traces.episodes import read_episodes
from hardwon.traces.excerpts import excerpt
from support.traces import bash, edit, fails, prompt, record_session, stop, wrong_test_command
from support.upkeep import accepted

pytestmark = pytest.mark.no_model


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ('ERROR: column "total" does not exist here', 'ERROR: column "age" does not exist here'),
        ("Error: no such column: total", "Error: no such column: u.age"),
        ("fatal: The current branch fix has no upstream branch.",
         "fatal: The current branch feat/b-2 has no upstream branch."),
        ("fatal: 'main' is already checked out at '/a'",
         "failed to run git: fatal: 'dev' is already used by worktree at '/b'"),
        ("error: Cannot find module '@app/core' from 'a/b.ts'",
         "b.ts(1,2): error TS2307: Cannot find module '@app/core' or its types."),
    ],
)  # fmt: skip
def test_one_cause_under_other_names(first, second):
    assert cause_id("x", first) == cause_id("x", second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("x", "No module named 'yaml'"), ("x", "No module named 'numpy'")),
        (("x", "KeyError: 'DB_URL'"), ("x", "KeyError: 'API_KEY'")),
        (("x", "Run a-package now: it has moved"), ("x", "Run b-package now: no key is set")),
        (("docker", "Permission denied"), ("ssh", "Permission denied")),
    ],
)
def test_different_causes_in_like_words(first, second):
    assert cause_id(*first) != cause_id(*second)


def test_one_cause_whichever_command_hit_it(history):
    said = "Error: the daemon of this workspace is not started"
    [group] = history([fails("make docs", said)], [fails("npm run serve", said)])
    assert group.sessions == 2


def test_a_wrapper_has_one_fault_whatever_it_wraps(history):
    first = fails("shrink git log --graph", "error: unexpected argument '--graph' found")
    second = fails("shrink npm test", "error: unrecognized subcommand 'npm'")
    assert len(history([first], [second])) == 1


def test_an_earlier_cd_is_one_cause_whatever_is_missed(history, world):
    there = {"cwd": str(world.repo / "web")}
    first = fails("git add web/a.ts", "fatal: pathspec 'web/a.ts' did not match any files", **there)
    second = fails("cd web && ls", "(eval):cd:1: no such file or directory: web", **there)
    [group] = history([first], [second])
    assert "earlier cd" in group.signature


def test_a_document_in_a_quoted_argument_is_no_command(history):
    line = 'gh issue create --body "$(cat <<\'E\'\nsay "x | y" && z\nE\n)" --label a'
    [group] = history(*[[fails(line, "error: issues are not allowed here")]] * 2)
    assert group.signature.startswith("gh issue create: ")


def test_reports_of_different_bugs_are_no_group(history):
    def disputed(words):
        return [edit("a.py"), stop("Done, it works."), prompt(words), edit("a.py")]

    assert not history(*map(disputed, ["The export is still broken", *["It still fails"] * 2]))


def test_lint_rules_are_one_entry_with_the_rules_inside(history, world):
    def breaks(rule):
        return [edit("a.py"), fails("flake8", f"a.py:1:1: {rule} no")]

    history(breaks("E501"), breaks("E501"), breaks("F401"))
    [entry] = world.json("mistakes")
    assert (entry["sessions"], entry["signature"]) == (3, "lint rules fail: E501, F401")
    assert [rule["sessions"] for rule in entry["lint_rules"]] == [2, 1]


def test_what_is_made_now_comes_before_what_was_made_long_ago(world):
    now = time.time()
    for name, ages in (("old", (200, 201, 202)), ("new", (1, 2))):
        for age in ages:
            failure = fails(name, f"zsh: command not found: {name}")
            record_session(world.project, f"s{age}", prompt("Go"), failure, at=now - age * 86_400)
    first, second = world.json("mistakes")
    assert (first["signature"], second["sessions"]) == ("new: no such program", 3)
    assert first["last_at"] == pytest.approx(now - 86_400, abs=5)


def test_a_mistake_that_a_rule_answers_is_marked_and_goes_last(history, world):
    for session in ("a", "b"):
        wrong_test_command(world.project, session)
    lesson = accepted(world.project)
    history(*[[fails("jq .", "zsh: command not found: jq")]] * 2)
    assert [entry["rule"] for entry in world.json("mistakes")] == ["", lesson.name]

    wrong_test_command(world.project, "c", at=time.time() + 5)
    assert f"{lesson.name}; made again 1 time since" in world.hardwon("mistakes").stdout
    assert world.json("mistakes")[0]["id"] == read_survey(world.project).groups()[0].id

    decisions.undo(world.project, lesson.id)
    assert [entry["rule"] for entry in world.json("mistakes")] == ["", ""]


START_UP = "/home/u/.claude/shell-snapshots/snapshot-bash-17-ab.sh: line 372: "


def test_what_the_shell_says_as_it_starts_is_no_commands_error(world, history):
    warning = f"{START_UP}alias: --: not found\n"
    missing = fails("gh api repos/o/r/replies", f"{warning}gh: Not Found (HTTP 404)")
    other = fails("make docs", f"{warning}sphinx: the theme is invalid")

    (group,) = history([missing], [other], [missing, bash("git status", f"{warning}clean")])

    assert (group.sessions, group.example.error) == (2, "gh: Not Found (HTTP 404)")
    assert "alias" not in excerpt(read_episodes(world.project, "s3")[0])


def test_but_the_error_of_a_function_of_the_users_shell_is(history):
    broken = fails("deploy", f"{START_UP}kubectl: command not found", 127)

    (group,) = history([broken], [broken])

    assert "kubectl: command not found" in group.example.error
