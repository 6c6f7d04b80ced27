"""Getting round a guard is no cure, and neither is another job. What the error says to do is."""

import pytest

from hardwon.mistakes.survey import read_survey
from support.traces import bash, edit, fails, prompt, read, rejected, stop, tool

pytestmark = pytest.mark.no_model

HOOK = "PreToolUse:Bash hook error: [./guard.sh]: "
MERGE = "git merge topic"
WAIT = "To wait for a command you started, use run_in_background: true."
NO_FLAG = "cat: illegal option -- A"


def blocked(command, why):
    return bash(command, why, failed=True)


def cure_of(history, steps):
    [group] = history(steps, steps)
    return group.example.fix, group.example.change


@pytest.mark.parametrize("mark", [HOOK, "Exit code 1\nBLOCKED: ", ""])
@pytest.mark.parametrize(
    "then",
    [
        ["git -C ../main merge topic"],
        ["cd ../main && git merge topic"],
        ["ALLOW_MERGE=1 git merge topic"],
        ["/usr/bin/git merge topic"],
        ["env git merge topic"],
        ["touch .allow-merge", MERGE],
        ["chmod -x guard.sh", MERGE],
    ],
)
def test_getting_round_a_guard_is_no_cure(history, world, mark, then):
    steps = [blocked(MERGE, f"{mark}`git merge` is not allowed here."), *map(bash, then)]
    history(steps, steps)
    assert [bool(mistake.cure) for mistake in read_survey(world.project).mistakes] == [False] * 2


@pytest.mark.parametrize(
    ("says", "then", "cure"),
    [
        ("Use `just land` instead.", ["just land"], ("just land", "run `just land` instead")),
        ("Use --no-ff.", [f"{MERGE} --no-ff"], (f"{MERGE} --no-ff", "add `--no-ff`")),
        ("Run `make test` first.", ["make test", MERGE], ("make test", "run `make test` first")),
        ("Use `just land`.", ["git -C . merge topic"], ("", "Use `just land`.")),
        ("Use a PR, not -C.", ["git -C . merge topic"], ("", "Use a PR, not -C.")),
        ("To bypass this, use ALLOW=1.", [f"ALLOW=1 {MERGE}"], ("", "")),
    ],
)
def test_a_guard_is_passed_only_as_it_says(history, says, then, cure):
    steps = [blocked(MERGE, f"{HOOK}Merges are blocked. {says}"), *map(bash, then)]
    assert cure_of(history, steps) == cure


def test_another_spelling_of_a_guarded_file_is_no_cure(history):
    guarded = read("keys/a.txt", "PreToolUse:Read hook error: keys are private", failed=True)
    assert cure_of(history, [guarded, read("./keys/a.txt")]) == ("", "")


def test_what_claude_code_says_to_do_in_place_of_sleep(history):
    line = "sleep 30; tail log; run ./report"
    said = f"Blocked: sleep 30 followed by: tail log; run ./report. {WAIT} Do not chain sleeps."
    steps = [blocked(line, f"<tool_use_error>{said}</tool_use_error>"), bash("sleep 2; tail log")]
    assert cure_of(history, steps) == ("", WAIT)


@pytest.mark.parametrize(
    ("failed", "cure"),
    [
        (tool("mcp__web__find", {}, "No page yet. Call read_page first.", failed=True),
         "Call read_page first."),
        (fails("ship up", "error: the token is stale. Please run `ship login` again."),
         "Please run `ship login` again."),
        (fails("ship up", "error: the tree is dirty. Please run `ship up --force`."), ""),
        (fails("ship up -A", "error: unexpected argument '-A'\ntip: to pass it, use '-- -A'"), ""),
    ],
)  # fmt: skip
def test_an_error_that_says_what_to_do(history, failed, cure):
    assert cure_of(history, [failed]) == ("", cure)


@pytest.mark.parametrize(
    "steps",
    [
        [fails("cat -A notes.md", NO_FLAG), bash("cat >> notes.md <<'EOF'\nmore\nEOF")],
        [fails("head a | cat -A", NO_FLAG), bash("cd web && cat > run.sh <<'EOF'\nls\nEOF")],
        [fails("head a | cat -A", NO_FLAG), bash("git add -A")],
        [fails("box -c shellcheck bin/gc.sh", "error: the box is not ready"), bash("bin/gc.sh")],
        [fails("timeout 9 box up", "zsh: command not found: timeout"),
         bash("box up | tail -3", "error: no such target")],
        [edit("a.ts"), fails("npm run lint", "a.md:3 error MD001/heading"),
         edit("a.md", new="<!-- markdownlint-disable MD001 -->"), bash("npm run lint")],
    ],
)  # fmt: skip
def test_another_job_a_hidden_failure_and_a_silenced_linter_are_no_cure(history, steps):
    assert cure_of(history, steps) == ("", "")


def test_the_call_that_the_user_objects_to_is_no_cure(history):
    failed = fails("pnpm install", "error: the mirror refuses the request")
    steps = [failed, bash("npm install"), stop(), prompt("Never use npm install here")]
    assert [group.example.fix for group in history(steps, steps)] == ["", ""]


def test_doing_the_same_again_is_no_cure_for_a_correction(history):
    steps = [bash("git push"), stop(), prompt("I didn't ask for a remote copy of the branch")]
    assert cure_of(history, [*steps, bash("git push")]) == ("", "")


def test_a_step_that_was_turned_down_is_not_what_the_user_asked_for(history, world):
    publish = bash("npm publish")
    history([rejected(publish, "Do not publish before the review"), bash("npm publish")])
    assert read_survey(world.project).messages[-1].activities == {}
