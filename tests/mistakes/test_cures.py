"""A cure does the failed call's job. Where none did, there is none."""

import pytest

from hardwon.mistakes.survey import survey
from support.traces import bash, edit, fails, prompt, read, stop

UNSET = "api:test: (pass) rejects an invalid key\napi:test: error: Missing QUEUE_URL\n1 fail"
HOOK = "FAIL a.test.ts\nhusky - pre-commit script failed (code 1)"
REFUSED = "error: the remote does not accept this upload"


@pytest.mark.parametrize(
    ("failed", "worked", "change"),
    [
        (bash("grep -r x --include=*.go .", "(eval):1: no matches found: --include=*.go"),
         "grep -r x --include='*.go' .", "quote the argument"),
        (fails("git add app/[id].vue", "zsh: no matches found: app/[id].vue"),
         "git add 'app/[id].vue'", "quote the argument"),
        (fails("make; status=$?", "(eval):1: read-only variable: status"),
         "make; code=$?", "write `code` for `status`"),
        (fails("timeout 9 make", "(eval):1: command not found: timeout"),
         "make", "drop `timeout 9`"),
        (fails("timeout 9 go vet", "bash: line 1: timeout: command not found"),
         "gtimeout 9 go vet", "write `gtimeout` for `timeout`"),
        (fails("poetry run -C api pytest --fast", "pytest: error: unrecognized arguments: --fast"),
         "poetry run -C api pytest", "drop `--fast`"),
        (fails("shrink cargo test", "error: unrecognized subcommand 'cargo'"),
         "cargo test", "run `cargo test` instead"),
        (fails("npm test", UNSET), "vault run -- npm test", "add `vault run --`"),
        (fails("bun test", "3 fail"), "bun run test", "run `bun run test` instead"),
        (fails("sed -i s/a/b/ f.c", 'sed: 1: "f.c": invalid command code f'),
         "sed -i '' s/a/b/ f.c", "add `''`"),
    ],
)  # fmt: skip
def test_the_changed_command_is_the_cure(history, failed, worked, change):
    [group] = history(*[[failed, bash(worked, "fine"), bash("shrink git status")]] * 2)
    assert (group.example.fix, group.example.change) == (worked, change)


@pytest.mark.parametrize(
    "steps",
    [
        [fails("npm test", UNSET), bash("npm run build")],
        [fails("npm test", UNSET), bash("npm run lint")],
        [fails("npm test", UNSET), bash("npm test src/one.test.ts")],
        [fails("npm test", UNSET), bash("cd web && npm test")],
        [fails("npm test", UNSET), bash("make test | grep -c ok", "0")],
        [fails("npm test", UNSET), bash("make test || true")],
        [fails("npm test", UNSET), bash("make test", agent="another")],
        [fails("npm test", UNSET), stop(), prompt("Now the docs"), bash("make test")],
        [fails("git commit -m x", HOOK), bash("git commit -m x --no-verify")],
        [fails("git commit -m x", HOOK), bash("HUSKY=0 git commit -m x")],
        [fails("git commit -m x", HOOK), bash("git commit -n -m x")],
        [fails("git push", REFUSED), bash("git push --force")],
        [fails("./upload a.zip", REFUSED), bash("./upload other.txt --to elsewhere now")],
    ],
)  # fmt: skip
def test_a_mistake_whose_cure_is_not_known(history, steps):
    [group] = history(steps, steps)
    assert (group.example.fix, group.example.change) == ("", "")
    assert "(pass)" not in group.example.error


def test_the_apology_is_no_cure(history):
    did = bash("git add a.c && git push")
    steps = [did, stop(), prompt("Never push without asking"), bash("git revert HEAD")]
    [group] = history(steps, steps)
    example = group.example
    assert (example.fix, example.change) == ("", "do not run `git push`")
    assert example.step.runs == ["git", "add"]


def test_a_step_that_comes_first_is_the_one_that_got_past_this_error(history):
    unbuilt = fails("go run .", "error: open gen/api.json: no such file")
    other = fails("go run .", "error: the port is not allowed")
    steps = [unbuilt, bash("make generate"), other, bash("make setup"), bash("go run .")]
    example = next(g.example for g in history(steps, steps) if "api.json" in g.example.error)
    assert (example.fix, example.change) == ("make generate", "run `make generate` first")


def test_the_cure_that_most_sessions_agree_on_is_shown(history):
    def cured_by(command):
        return [fails("npm test", UNSET), bash(command)]

    [group] = history(cured_by("make test"), cured_by("make test"), cured_by("./check"))
    assert group.example.fix == "make test"


@pytest.mark.parametrize(
    "steps",
    [
        [bash("npm test | tail", "error: cannot connect\n  at a.test.ts:3\n\n 9 pass\n 0 fail")],
        [bash("pytest | tail", "ERROR retrying\n9 passed in 0.1s")],
        [fails("gh issue list", 'Get "https://example.com/v3": unexpected EOF')],
        [fails("git commit -m x", "error: no answer\nfatal: failed to write commit object")] * 3,
        [fails("gh pr checks 4", "build fail 1m https://example.com/1")],
        [bash("ls docs/*.md", "(eval):1: no matches found: docs/*.md"), bash("ls docs")],
        [fails("./validate", '{\n"status": "fail",\n"count": 2\n}')],
    ],
)  # fmt: skip
def test_what_holds_no_lesson_however_often(history, steps):
    assert not history(steps, steps, steps)


def test_noise_that_one_change_cures_again_and_again_is_no_noise(history, world):
    def guess(then):
        missing = read(world.repo / "docs/step-1.md", "File does not exist.", failed=True)
        return [missing, read(world.repo / f"docs/{then}.md")]

    assert not history(guess("step-one"), guess("step-two"))
    assert not any(mistake.fix for mistake in survey(world.project).mistakes)
    [group] = history(guess("step-one"))
    assert (group.sessions, group.example.fix) == (3, "Read docs/step-one.md")


def test_an_install_is_a_cure_also_with_edits_in_between_once_it_recurs(history):
    missing = fails("npm run lint", "Error: Cannot find module 'glob'")
    steps = [missing, edit("a.js"), bash("npm ci"), bash("npm run lint")]
    [group] = history(steps, steps)
    assert group.example.change == "run `npm ci` first"
