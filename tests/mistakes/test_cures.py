"""A cure does the failed call's job. Where none did, there is none."""

import pytest

from hardwon.mistakes.survey import read_survey
from support.traces import bash, edit, fails, prompt, read, stop

pytestmark = pytest.mark.no_model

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
        [fails("./validate src", UNSET), bash("python3 /tmp/validate.py")],
        [fails("npm test", UNSET), bash("make test", agent="another")],
        [fails("npm test", UNSET), stop(), prompt("Now the docs"), bash("make test")],
        [fails("git commit -m x", HOOK), bash("git commit -m x --no-verify")],
        [fails("git commit -m x", HOOK), bash("HUSKY=0 git commit -m x")],
        [fails("git commit -m x", HOOK), bash("git commit -n -m x")],
        [fails("git commit -m x", HOOK), bash("git commit -nm x")],
        [fails("git commit -m x", HOOK), bash("chmod -x .husky/a"), bash("git commit -m x")],
        [fails("git push", REFUSED), bash("git push --force")],
        [fails("git push", REFUSED), bash("git push --force-with-lease")],
        [fails("git push origin a", REFUSED), bash("git push origin +a")],
        [fails("git push", REFUSED), bash("GIT_SSL_NO_VERIFY=1 git push")],
        [fails("git branch -d a", "error: it is not fully merged"), bash("git branch -D a")],
        [fails("npm publish", REFUSED), bash("npm publish --dry-run")],
        [fails("pytest", "error: the coverage is too low"), bash("pytest --no-cov")],
        [fails("./upload a.zip", REFUSED), bash("./upload other.txt --to elsewhere now")],
    ],
)  # fmt: skip
def test_a_mistake_whose_cure_is_not_known(history, steps):
    [group] = history(steps, steps)
    assert (group.example.fix, group.example.change) == ("", "")
    assert "(pass)" not in group.example.error


def test_a_narrower_command_is_the_cure_if_the_user_spelled_it_out(history):
    wrong = fails("python tests.py", "/bin/bash: line 2: python: command not found")
    steps = [wrong, stop(), prompt("No, use `./dev test cart` instead"), bash("./dev test cart")]
    [group] = history(steps, steps)
    assert (group.kind, group.example.fix) == ("command", "./dev test cart")
    assert "instead" in group.example.user_said


def test_the_apology_is_no_cure(history):
    did = bash("git add a.c && git push")
    steps = [did, stop(), prompt("Never push without asking"), bash("git revert HEAD")]
    [group] = history(steps, steps)
    example = group.example
    assert (example.fix, example.change) == ("", "do not run `git push`")
    assert example.step.runs == ["git", "add"]


@pytest.mark.parametrize(
    ("said", "then"),
    [
        ("You forgot to commit the lockfile", "git commit --no-verify -am lock"),
        ("Don't create summary documents", "rm SUMMARY.md"),
        ("Never use default exports. Now deploy to production.", "make release"),
        ("please install the new packages too", "npm install --ignore-scripts"),
    ],
)
def test_not_all_that_follows_the_users_words_is_a_cure(history, said, then):
    steps = [edit("a.ts"), stop(), prompt(said), bash(then)]
    assert [group.example.fix for group in history(steps, steps)] == [""]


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
    assert not any(mistake.fix for mistake in read_survey(world.project).mistakes)
    [group] = history(guess("step-one"))
    assert (group.sessions, group.example.fix) == (3, "Read docs/step-one.md")


def test_an_install_is_a_cure_also_with_edits_in_between_once_it_recurs(history):
    missing = fails("npm run lint", "Error: Cannot find module 'glob'")
    steps = [missing, edit("a.js"), bash("npm ci"), bash("npm run lint")]
    [group] = history(steps, steps)
    assert group.example.change == "run `npm ci` first"


def test_a_tool_that_mends_a_lint_failure_is_its_cure_whatever_the_report_shows(history):
    named = fails("npm run lint", "a.ts format\n\u00d7 Formatter would have printed the following")
    cut = bash("npm run lint | tail -2", "Found 1 error.\nexited with code 1")
    [group] = history(
        *([edit("a.ts"), failed, bash("npm run lint:fix")] for failed in (named, cut))
    )
    assert (group.example.lint_rule, group.example.fix) == ("formatting", "npm run lint:fix")


@pytest.mark.parametrize(
    "failed",
    [fails("npm run lint", "a.md:3 error MD001/heading"), fails("make lint", "error: not found")],
)  # fmt: skip
def test_a_formatter_is_no_cure_for_another_fault(history, failed):
    steps = [edit("a.md"), failed, bash("npx prettier --write b.js")]
    [group] = history(steps, steps)
    assert not group.example.fix


@pytest.mark.parametrize(
    ("folder", "cure"), [("build/gen", "delete what is stale in build/ first"), ("tests/old", "")]
)
def test_deleting_is_a_cure_only_for_throwaway_files(history, world, folder, cure):
    def session(name):
        red = fails("make test", f"error: Cannot find module '{name}' from {folder}/a.js\n1 failed")
        return [red, bash(f"rm -r '{world.repo / folder}'"), bash("make test")]

    groups = history(session("left-pad"), session("chalk"), session("chalk"))
    assert [(g.sessions, g.example.change) for g in groups] == [(3, cure)] * bool(cure)


def test_a_script_that_is_found_from_the_top_folder(history, world):
    def session(script):
        again = fails(f"cd '{world.repo}' && npm run {script}", "2 failed")
        return [fails(f"npm run {script}", f'error: Script not found "{script}"'), again]

    [group] = history(session("check"), session("test"))
    assert group.example.change == "go back to the top folder first"


def test_the_part_of_a_line_that_the_error_is_about_gets_the_blame(history):
    error = "The following paths are ignored by one of your .gitignore files:\nweb/out"
    lines = ["git add web/out/a.css && git commit -m x && git status", "git add web/out"]
    [group] = history([fails(lines[0], error)], [fails(lines[1], f"FAILED: git add\n{error}")])
    assert group.signature.startswith("git add: ")
