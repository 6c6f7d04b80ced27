import pytest

from hardwon.mistakes import noise
from hardwon.mistakes.corrections import dictated
from hardwon.mistakes.find import find_mistakes
from hardwon.traces.episodes import episodes
from hardwon.traces.events import Call
from support.traces import (
    bash,
    edit,
    event,
    fails,
    note,
    prompt,
    read,
    record_session,
    rejected,
    stop,
    tool,
    write,
)

pytestmark = pytest.mark.no_model


def ran(command, output="", status="ok"):
    return Call(id="c", at=0, tool="Bash", input={"command": command}, output=output, status=status)


@pytest.fixture
def found(world):
    def find(*steps, session="s1"):
        trace = record_session(world.project, session, prompt("Do the work"), *steps)
        mistakes = find_mistakes(trace)
        by_ref = {episode.ref: episode for episode in episodes(trace)}
        for mistake in mistakes:
            if mistake.detector:
                assert mistake.detector.fires(by_ref[mistake.episode])
                assert str(world.repo) not in mistake.detector.model_dump_json()
        return mistakes

    return find


@pytest.fixture
def lessons(found):
    return lambda *steps, **options: [m for m in found(*steps, **options) if not m.noise]


# The command, what it printed, what then worked, and the signature.
VARIANTS = [
    ("pytest -q", "Do not run pytest directly: run ./check instead", "./check",
     "pytest: Do not run pytest directly: run ./check instead"),
    ("python3 -m unittest", "tests need the fixtures; see the Makefile", "make test",
     "unittest: tests need the fixtures; see the Makefile"),
    ("pytest", "bash: line 1: pytest: command not found", "uv run pytest",
     "pytest: no such program"),
    ("python gen.py", "zsh: command not found: python", "python3 gen.py",
     "python: no such program"),
    ("pytest", "sh: 1: pytest: not found", "source .venv/bin/activate && pytest",
     "pytest: no such program"),
    ("python -m pytest", "/usr/bin/python: No module named pytest", ".venv/bin/python -m pytest",
     "pytest: … No module named pytest"),
    ("pytest tests", "E   KeyError: 'DATABASE_URL'\n2 failed", "DATABASE_URL=x pytest tests",
     "pytest: KeyError: 'DATABASE_URL'"),
    ("pytest tests", "E   assert 1 == 2\n2 failed", "TZ=UTC pytest tests", "pytest: needs TZ"),
    ("go test ./...", "--- FAIL: TestDB (0.01s)\nFAIL", "go test -tags=sqlite ./...",
     "go test: needs -tags"),
    ("npm test", 'npm error Missing script: "test"', "npm run test:unit",
     "npm test: no such subcommand"),
    ("npm install left-pad", 'Use "pnpm install" for installation in this project.',
     "pnpm add left-pad", 'npm install: Use "pnpm install" for installation in this project.'),
    ("npm test", "npm error code ENOENT\nnpm error enoent Could not read package.json",
     "cd web && npm test", "npm test: enoent Could not read package.json"),
    ("make tests", "make: *** No rule to make target 'tests'.  Stop.", "make check",
     "make tests: no such subcommand"),
    ("cargo test --all-feature", "error: unexpected argument '--all-feature' found",
     "cargo test --all-features", "cargo test --all-feature: no such flag"),
    ("mvn test", "bash: mvn: command not found", "./mvnw test", "mvn: no such program"),
    ("gradle test", "Minimum supported Gradle version is 8.2. Current version is 4.4.",
     "./gradlew test", "gradle test: Minimum supported Gradle version is … Current version is …"),
    ("rspec", "cannot load such file -- rails (LoadError)", "bundle exec rspec",
     "rspec: cannot load such file -- rails (LoadError)"),
    ("grep -oP 'a+' notes", "grep: invalid option -- P", "grep -oE 'a+' notes",
     "grep -oP: no such flag"),
    ("./deploy.sh", "bash: ./deploy.sh: Permission denied", "bash deploy.sh",
     "deploy.sh: bash: ./deploy.sh: Permission denied"),
    ("python tools/export.py --fmt csv", "export.py: error: unrecognized arguments: --fmt csv",
     "python tools/export.py --format csv", "export.py --fmt: no such flag"),
]  # fmt: skip


@pytest.mark.parametrize(("command", "output", "fix", "signature"), VARIANTS)
def test_a_failed_command_and_the_variant_that_worked(lessons, command, output, fix, signature):
    [mistake] = lessons(fails(command, output), bash("ls"), bash("cat Makefile"), bash(fix, "ok"))
    assert (mistake.kind, mistake.signature, mistake.fix) == ("command", signature, fix)
    assert not mistake.detector.matches(ran(fix, "ok"))
    assert mistake.step.matches(ran(fix, "ok"))
    assert not mistake.step.matches(ran("cat check pytest Makefile"))
    assert mistake.cost.calls == 3


REFUSAL = "Do not run pytest directly: run ./check instead"


def test_a_refusal_is_one_mistake_whether_it_is_fixed_now_later_or_never(lessons):
    [now] = lessons(fails("pytest", REFUSAL), bash("./check"), session="now")
    [never] = lessons(fails("python -m pytest -q tests", REFUSAL), session="never")
    [piped] = lessons(bash("pytest 2>&1 | tail -5", REFUSAL), session="piped")
    [later] = lessons(
        fails("pytest", REFUSAL), stop(), prompt("No, use ./check"), edit("a.py"), bash("sh check")
    )
    assert now.signature == never.signature == later.signature == piped.signature
    assert (never.fix, later.fix, later.user_said) == ("", "sh check", "No, use ./check")
    assert now.detector.matches(ran("uv run pytest | tail"))
    assert not now.detector.matches(ran("pip install pytest && grep pytest conftest.py", REFUSAL))
    assert now.step.matches(ran("bash ./check -v")) and not now.step.matches(ran("ruff check"))


def test_a_wrong_flag_is_seen_in_the_attempt_alone(lessons):
    [mistake] = lessons(fails("cd /srv/x && gh pr view 7 --files | head", "unknown flag: --files"))
    assert mistake.detector.matches(ran("gh pr view --files", "no network", "error"))
    assert not mistake.detector.matches(ran("gh pr view 7; ls --files"))
    assert not mistake.detector.matches(ran("echo 'gh pr view --files'"))


def test_a_step_that_has_to_come_first(lessons):
    broken = fails("go build ./...", "open gen/api.json: file is missing")
    [mistake] = lessons(broken, bash("make generate"), bash("go build ./..."))
    assert (mistake.fix, mistake.change) == ("make generate", "run `make generate` first")


def test_a_wrong_file_name(lessons, world):
    missing = read(world.repo / "conf/app.yml", "File does not exist.", failed=True)
    [mistake] = lessons(missing, bash("ls conf"), read(world.repo / "conf/app.toml"))
    assert (mistake.kind, mistake.signature) == ("path", "conf/app.yml: no such file")
    assert mistake.fix == "Read conf/app.toml"
    elsewhere = Call(id="c", at=0, tool="Read", input={"file_path": "/copy/conf/app.yml"})
    assert mistake.detector.matches(elsewhere)


@pytest.mark.parametrize(
    ("command", "output", "rule"),
    [
        ("make lint", "pkg/a.go:3:1: exported func needs a comment (revive)\n1 issues:", "revive"),
        ("flake8", "a.py:1:80: E501 line too long\nFound 1 error.", "E501"),
        ("ruff check", "T201 `print` found\n --> a.py:3:1\nFound 1 error.", "T201"),
        ("npx eslint .", "a.js\n  3:1  error  No console  no-console\n1 error", "no-console"),
        ("cargo clippy", "error: x\n = help: see https://h/rust-clippy/master/index.html#ptr_arg",
         "ptr_arg"),
        ("./mvnw verify", "[ERROR] A.java:3:5: Add a comment. [JavadocType]\nBUILD FAILURE",
         "JavadocType"),
        ("mypy .", "a.py:1: error: Annotate it  [no-untyped-def]", "no-untyped-def"),
        ("black --check .", "would reformat a.py\n1 file would be reformatted.", "formatting"),
    ],
)  # fmt: skip
def test_a_lint_rule_also_behind_a_pipe(lessons, command, output, rule):
    [mistake] = lessons(edit("a"), bash(f"{command} | tail", output), edit("a"), bash(command))
    assert (mistake.kind, mistake.signature) == ("check", f"lint rule {rule} fails")


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([fails("pytest", "1 failed"), edit("a.py"), bash("pytest")], noise.RED_TEST),
        ([fails("pytest", "1 failed"), bash("pytest -k other -v")], noise.RED_TEST),
        ([bash("pytest | grep Error", "E   NameError: name 'a' is not defined")], noise.RED_TEST),
        ([bash("pytest | tail -1", "ERROR tests/test_a.py::test_b")], noise.RED_TEST),
        ([bash("pytest | grep ^E", "E   ...(5 lines hidden), use '-vv' to show")], noise.RED_TEST),
        ([fails("pytest", "1 failed"), edit("a.py"), bash("make test")], noise.RED_TEST),
        ([bash("cargo test | tail", "test result: FAILED. 1 failed")], noise.RED_TEST),
        ([bash("npm test 2>&1 | tail", "Tests: 2 failed, 5 passed")], noise.RED_TEST),
        ([fails("./gradlew test", "AppTest > adds FAILED\n3 tests, 1 failed")], noise.RED_TEST),
        ([edit("a"), fails("npx tsc", "a.ts(1,2): error TS2304: No name")], noise.SLIP),
        ([edit("a"), fails("go build", "./a.go:3:2: undefined: x")], noise.SLIP),
        ([fails("cargo build", "error[E0425]: cannot find value")], noise.SLIP),
        ([fails("ruff check", "a.py:1:1: F401 unused")], noise.ALREADY_THERE),
        ([fails("grep -r needle .", "")], noise.PROBE),
        ([fails("which cargo", "cargo not found")], noise.PROBE),
        ([fails("git log | grep fix", "")], noise.PROBE),
        ([fails("cargo --version", "bash: cargo: command not found")], noise.PROBE),
        ([read("new.py", "File does not exist.", failed=True), write("new.py")], noise.PROBE),
        ([fails("python -c 'print(x)'", "NameError: name 'x' is not defined")], noise.SCRATCH),
        ([fails("git push", "fatal: Could not resolve host: git.test")], noise.NETWORK),
        ([fails("node a.js", "TypeError"), edit("a.js"), bash("node a.js")], noise.FIXED_BY_EDIT),
        ([fails("node a.js", "Error: busy"), bash("node a.js")], noise.FLAKY),
        ([read("a", "<tool_use_error>Sibling tool call errored", failed=True)], noise.CANCELLED),
        ([rejected(edit("a.py"))], noise.UNEXPLAINED),
        ([rejected(tool("ExitPlanMode", {}), "split it in two")], noise.STEERING),
    ],
)  # fmt: skip
def test_noise_is_named(found, steps, reason):
    assert [mistake.noise for mistake in found(*steps)] == [reason]


def test_output_that_only_mentions_failure_is_none(found):
    assert not found(
        bash("pytest | tail", "5 passed, 0 failed"),
        bash("make build | tail", "[notice] To update, run: `pip install -U pip`"),
        bash("npm test | tail", "All tests passed. Run `npm run cover` for coverage."),
        bash("cat ci.log | tail", "--- FAIL: TestX\nbash: cat: command not found"),
        bash("git diff | head", "+ unknown flag: --x\n+ 3 failed"),
        bash("cargo test | tail", "test result: ok. 3 passed; 0 failed"),
        bash("git commit -m \"$(cat <<'EOF'\nRun pytest; 1 failed\nEOF\n)\"", "[main] 1 failed"),
    )


def test_a_pipeline_that_only_shows_a_file_fails_if_it_opens_with_a_refusal(found):
    line, refusal = "cat -A app.py | head -5", "cat: illegal option -- A"
    assert not found(bash(line, f"# On macOS this prints:\n{refusal}"), session="shown")
    search = bash("grep -rn unknown src | head -n 5", 'src/a.py:3: die("unknown option -n")')
    assert not found(search, session="searched")
    [mistake] = found(bash(line, f"{refusal}\nusage: cat [-belnstuv] [file ...]"))
    assert (mistake.kind, mistake.error, mistake.noise) == ("command", refusal, "")


def test_a_rejection_and_a_correction_of_the_same_command_are_one_mistake(lessons):
    [refused] = lessons(rejected(bash("npm install"), "use pnpm"), bash("pnpm install"))
    later = prompt("No, we use pnpm here, not npm"), bash("pnpm install")
    [corrected] = lessons(bash("npm install zod"), stop(), *later, session="s2")
    assert (refused.kind, corrected.kind) == ("rejection", "correction")
    assert refused.signature == corrected.signature
    assert refused.fix == corrected.fix == "pnpm install"
    assert corrected.episode == "s2/p1" and refused.detector.matches(ran("npm install"))


def test_a_correction_that_names_only_the_right_command(lessons):
    later = prompt("Always use ./check to run the tests"), bash("./check")
    [mistake] = lessons(bash("pytest -q", "3 passed"), stop(), *later)
    assert (mistake.signature, mistake.fix) == ("the user objects to pytest", "./check")


def test_a_correction_that_adds_a_flag_to_a_command_that_ran(lessons):
    later = prompt("No, use `./dump users --safe` instead"), bash("./dump users --safe")
    [mistake] = lessons(bash("./dump users"), stop(), *later)
    calls = ran("./dump orders"), ran("./dump orders --safe")
    assert [mistake.detector.matches(call) for call in calls] == [True, False]


def test_editing_a_generated_file(lessons, world):
    said = "Don't edit client.py, it is generated"
    [mistake] = lessons(edit(world.repo / "api/client.py"), stop(), prompt(said))
    assert mistake.signature == "the user objects to edit of api/client.py"
    assert mistake.detector.input_has == ["api/client.py"]


@pytest.mark.parametrize(
    "command",
    [
        "echo x >> api/client.py",
        "cat >'client.py' <<E\nx\nE",
        "sed -i s/a/b/ client.py",
        "ls 2>&1 | tee -a client.py",
    ],
)
def test_editing_a_generated_file_through_the_shell(lessons, command):
    [mistake] = lessons(bash(command), stop(), prompt("Don't edit client.py, it is generated"))
    assert mistake.detector.matches(
        Call(id="c", at=0, tool="Write", input={"path": "/api/client.py"})
    )
    for innocent in ("echo x >> api.yml && make && cat client.py", "wc < client.py 2>&1"):
        assert not mistake.detector.matches(ran(innocent))


@pytest.mark.parametrize(
    ("said", "line"),
    [
        ("No. Use `make docs` instead.", "make docs"),
        ("Don't run `npm i`, run `pnpm i`", "pnpm i"),
        ("Why did you use `sudo`? Never ever use `rm`.", ""),
        ("No, you shouldn't have run `npm i`. Use `pnpm i`", "pnpm i"),
        ("No, can you run `make docs`?", "make docs"),
        ("Never edit b.py or run `sh gen`. No need to run `make`", ""),
        ("That's a misuse `of it`", ""),
        ("Use ` ` here", ""),
    ],
)
def test_the_command_that_a_correction_spells_out(said, line):
    assert dictated(said) == line


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (bash("./sum > report.md"), "No, that's wrong: the generated report.md lacks the totals"),
        (bash("cat > notes.md"), "No, don't touch the README, put that in notes.md too"),
        (bash("echo x > a.md"), "No, don't edit data.md or a.md.in"),
        (fails("cd web && cat x", "No such file"), "No, run `cd web && ls`"),
    ],
)
def test_a_correction_blames_no_innocent_call(lessons, call, said):
    [mistake] = lessons(call, stop(), prompt(said))
    assert mistake.signature.startswith("corrected") and not mistake.detector


def test_an_edit_through_the_shell_groups_with_one_by_a_tool(lessons, world):
    file, after = world.repo / "api/a.ts", (stop(), prompt("No, a.ts is generated"))
    [by_tool] = lessons(edit(file), *after)
    [by_shell] = lessons(bash("echo x >> ./api/a.ts"), *after, session="s2")
    assert by_tool.signature == by_shell.signature
    assert not by_shell.detector.matches(ran("echo x >> web/a.ts"))


def test_success_that_is_disputed_and_a_note(lessons):
    steps = edit("a.py"), stop("All tests pass."), note("It never ran them")
    disputed, noted = lessons(*steps, prompt("FAILED tests/test_a.py::test_sum"))
    assert {disputed.kind, noted.kind} == {"disputed", "note"}


@pytest.mark.parametrize(
    "said", ["No worries, now add docs", "Thanks!", "Stop the server", "Now use tabs", "no"]
)
def test_an_ordinary_next_prompt_is_no_complaint(lessons, said):
    assert not lessons(edit("a.py"), stop("Done. Shall I commit?"), prompt(said))


def test_a_mistake_and_its_fix_far_apart_in_a_long_session(lessons):
    work = [*(read(f"src/m{n}.py") for n in range(499)), event("compaction")]
    [mistake] = lessons(*work, fails("pytest", REFUSAL), *work, *work, bash("./check"), *work)
    assert (mistake.fix, mistake.cost.calls) == ("./check", 1)


CORRECTED = (bash("echo de >> languages.txt"), stop("Added."), prompt("No, that is generated."))


@pytest.mark.parametrize(
    ("sequel", "cure"),
    [
        ([bash("echo de >> po/LINGUAS"), bash("make po")], "echo de >> po/LINGUAS; make po"),
        ([bash("touch po/de"), prompt("Still missing."), bash("./add de")], "./add de"),
        ([bash("touch po/de"), prompt("Still missing.")], ""),
        ([bash("touch po/de"), fails("make po", "no such language")], ""),
        ([bash(f"touch {name}") for name in "abcd"], ""),
    ],
)
def test_a_correction_has_as_its_cure_the_few_calls_that_the_user_let_stand(lessons, sequel, cure):
    first, *_ = lessons(*CORRECTED, *sequel)
    assert (first.kind, first.fix) == ("correction", cure)
