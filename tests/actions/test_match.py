"""One reading of a call: a tripwire, a detector and `audit` agree, and read as the shell does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardwon.actions.action import Action, typed
from hardwon.live.turn import Turn
from hardwon.memory.bans import banned_commands
from hardwon.memory.index.for_calls import compile_tripwire, watchwords
from hardwon.memory.tripwires import CallTripwire
from hardwon.traces.calls import is_edit
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call
from support.memory import skill


def ran(line):
    return Call(id="c", at=0, tool="Bash", input={"command": line}, cwd="/app")


def verdicts(words, line):
    """Of a tripwire, a detector and a ban in the user's own instructions."""
    wire = compile_tripwire(skill("a"), CallTripwire(has=words, fix="No."))
    fires = bool(Turn([wire], [], str).before(typed(line)))
    if fires:
        index = {"needs_model": False, "files": [], "at_start": [], "tripwires": [wire]}
        lines = watchwords(index).decode().splitlines()
        payload = f'"command" {line}'
        assert any(all(word in payload for word in each.split()) for each in lines), "Not woken"
    [ban] = banned_commands(f"Never run `{words}`.")
    detector = Detector(tool="Bash", input_has=words.split())
    return fires, detector.matches(ran(line)), ban(typed(line))


CASES = {
    "git commit --no-verify": (
        [
            "git commit --allow-empty -nm short",
            "git --git-dir=.git --work-tree . commit --no-verify -m one",
            'git -C "/home/dev/my app" commit --no-verify',
            "sudo -u deploy -E HUSKY=1 git commit -n",
            "bash <<'EOF'\ngit commit --no-verify -m heredoc\nEOF",
            "cat <<EOF | sh\ngit commit -n\nEOF",
            "ssh host 'cd app && git commit -an'",
            "echo `git commit -n`",
            "rtk git commit -n",
            "bash -ce 'git commit --no-verify'",
            "git commit -m $'it\\'s' --no-verify",
            "git commit --no-verify\\\n -m a",
            "cat > a <<'END-MSG'\nx\nEND-MSG\ngit commit -n",
            "git mv a b\n" * 70 + "git commit -n",
            'echo "$(jq -r "a | b" x)" && git commit -n',
        ],
        [
            "git commit -m 'Docs: explain why --no-verify is banned'",
            "git commit -m --no-verify",
            "git commit -mnothing",
            "git commit -am \"$(cat <<'EOF'\nDrop `git commit -n` (at last\nEOF\n)\"",
            "git log -n 3 && git commit",
            "git commit -- -n",
            "sh -c 'echo git commit --no-verify'",
            "bash lint.sh <<EOF\ngit commit -n\nEOF",
            "echo '$(git commit -n)'",
        ],
    ),
    "git push --force": (
        ["git push -f", "git push -uf origin main", "find . -exec git push -f \\;"],
        ["git push --force-with-lease", "git stash push -f", "git push && rm -f a"],
    ),
    "git push": (
        ["git -c a=b push", "bash -euo pipefail <<E\ngit push\nE"],
        ["git stash push", "git commit -m push", "man git push", "echo 'then git push' | pbcopy"],
    ),
    "pytest -s": (["pytest -xs", "uv run pytest -s"], ["pytest -rs", "pytest -kslow"]),
    "xcodebuild -c": (["xcodebuild -c"], ["xcodebuild -scheme a"]),
    "npm i": (["npm install"], ["npm init"]),
    "--no-verify": (["git commit -n", "git push --no-verify"], ["grep -rn -- --no-verify ."]),
    "npm install": (
        ["npm i", "sudo -n npm i -g x", "npm -w web i x"],
        ["npm init", "npm test -- -t install", "pnpm install", "npm ci"],
    ),
    "rm -rf": (
        ["rm -fr a", "rm -r -f a", "rm -fr bun", "ls | xargs rm --recursive -f"],
        ["rm -r a"],
    ),
    "pip install": (["python -m pip install a"], ["uv pip install a"]),
    "git commit Co-Authored-By": (["git commit -m 'Fix\n\nCo-Authored-By: A'"], ["git commit"]),
}


@pytest.mark.parametrize("words", CASES)
def test_a_command_is_read_as_the_shell_and_its_program_would(words):
    running, mentioning = CASES[words]
    assert [line for line in running if not all(verdicts(words, line))] == []
    assert [line for line in mentioning if any(verdicts(words, line))] == []


PIECES = [
    *("git", "commit", "push", "stash", "npm", "i", "install", "rm", "sudo", "sh", "echo", "cat"),
    *("-n", "-nm", "-m", "-f", "-rf", "-C", "-c", "--no-verify", "--force", "--", "X=1", "a.py"),
    *("&&", "|", ";", "\n", "'", '"', "$(", ")", "`", "<<E\n", "\nE\n", ">", "#"),
    *(line for lines in CASES.values() for some in lines for line in some),
]


@settings(max_examples=600)
@given(st.sampled_from(list(CASES)), st.lists(st.sampled_from(PIECES), max_size=10).map(" ".join))
def test_a_tripwire_a_detector_and_a_ban_agree_on_any_command(words, line):
    assert len(set(verdicts(words, line))) == 1


@pytest.mark.parametrize(
    ("words", "yes", "no"),
    [
        (["cat", "<<"], "cat > a <<'E'\nx\nE", "cat a"),
        (["npm", "&"], "npm run dev &", "npm run dev"),
        (["pytest", "2>&1", "|", "tail"], "pytest 2>&1 | tail -3", "pytest | tail"),
        (["timeout"], "timeout 9 make", "grep timeout a"),
    ],
)
def test_a_rule_may_name_the_shells_own_syntax(words, yes, no):
    detector = Detector(tool="Bash", input_has=words)
    assert detector.matches(ran(yes)) and not detector.matches(ran(no))


@pytest.mark.parametrize(
    ("line", "edited"),
    [
        ("cat <<E > a.py\nx > y\nE", ["/app/a.py"]),
        ("cd src && cat > a.py", ["/app/src/a.py"]),
        ("sed -i 's/x/y/' a b", ["/app/a", "/app/b"]),
        ("sed -i '' -e s/x/y/ -e s/y/z/ a", ["/app/a"]),
        ("perl -pi -e 's/x/y/' a b", ["/app/a", "/app/b"]),
        ("echo x | sudo tee -a 'my file' b", ["/app/my file", "/app/b"]),
        ('echo x > "my file"', ["/app/my file"]),
        ("sh -c 'echo x > a'", ["/app/a"]),
        ("sed -Ei s/x/y/ a", ["/app/a"]),
        ('echo x > "$PWD/a"', ["/app/a"]),
        ("(cd /tmp && ls); echo x > a", ["/app/a"]),
        ("(cd src && echo x > a); cd lib; cd -; echo x > b", ["/app/src/a", "/app/b"]),
        ("{ echo a; echo b; } > a", ["/app/a"]),
        ("pytest > out.txt 2>&1", []),
        ("pytest | tee out.txt", []),
        ("sed -n 1p a > /dev/null", []),
    ],
)
def test_which_files_a_line_edits(line, edited):
    assert ran(line).action.edited == edited
    assert is_edit(ran(line)) == bool(edited)


def test_writing_outside_the_project_is_no_edit():
    assert not is_edit(ran("cat > /tmp/body.md <<E\nx\nE"))
    assert not is_edit(ran("cd /tmp && sed -i s/a/b/ notes"))
    plan = Call(id="c", at=0, tool="Write", input={"file_path": "/tmp/plan.md"}, cwd="/app/src")
    assert not is_edit(plan, "/app")


def test_a_copy_of_a_call_has_its_own_action():
    call = ran("ls")
    assert call.action.line == "ls"
    assert call.model_copy(update={"input": {"command": "pwd"}}).action.line == "pwd"
    assert isinstance(call.action, Action) and call == ran("ls")


@pytest.mark.parametrize(
    ("rule", "line", "is_broken"),
    [
        ("Never run `git push` (or merge) unless I ask.", "git push", False),
        ("Never run `npm install` (e.g. for tests) unless it changed.", "npm install", False),
        ("Never run `git push` (unless I ask).", "git push", False),
        ("Never run `git push` (it deploys).", "git push", True),
        ("Use `uv run pytest`, not `pytest`.", "uv run pytest -q", False),
        ("Use `uv run pytest`, not `pytest`.", "pytest -q", True),
        ("Never run `python` directly; use `uv run`.", "uv run python a.py", False),
        ("Never use `git push --force`; plain `git push` is fine.", "git push -f", True),
        ("Never use `console.log`.", "grep -rn console.log src", False),
    ],
)
def test_what_a_rule_bans(rule, line, is_broken):
    assert any(ban(typed(line)) for ban in banned_commands(rule)) == is_broken
