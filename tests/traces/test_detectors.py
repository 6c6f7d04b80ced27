import pytest
from pydantic import ValidationError

from hardwon.actions.shell import commands
from hardwon.traces.detectors import MAX_WORD_LENGTH, Detector
from hardwon.traces.episodes import episodes
from hardwon.traces.events import Call
from support.traces import bash, edit, prompt, read, record_session

pytestmark = pytest.mark.no_model


def ran(command, output="", status="ok"):
    return Call(id="c", at=0, tool="Bash", input={"command": command}, output=output, status=status)


@pytest.mark.parametrize(
    "fields",
    [{}, {"failed": True}, {"input_has": [" "]}, {"input_has": ["x" * (MAX_WORD_LENGTH + 1)]}],
)
def test_a_detector_that_tests_nothing_or_too_much_is_invalid(fields):
    with pytest.raises(ValidationError):
        Detector(**fields)


@pytest.mark.parametrize(
    ("fields", "yes", "no"),
    [
        ({"input_has": ["--stat"]}, ran("git diff --stat=9"), ran("git diff --status")),
        ({"input_has": ["a.*"]}, ran("rm 'a.*'"), ran("rm a.b")),
        ({"program": "pytest"}, ran("cd a && X=1 timeout 9 pytest"), ran("uv run pytest")),
        ({"program": "./check"}, ran("/copy/check"), ran("cat ./check")),
        ({"runs": ["pytest"]}, ran("uv run python -m pytest"), ran("which pytest")),
        ({"tool": "bash", "input_lacks": ["CI"]}, ran("make"), ran("export CI=1; make")),
        ({"tool": "Bash", "failed": True}, ran("go test | tail", "FAIL"), ran("cat a|nl", "FAIL")),
        ({"tool": "Bash", "failed": False}, ran("make"), ran("make", status="rejected")),
        ({"rejected": True}, ran("make", status="rejected"), ran("make", status="error")),
    ],
)  # fmt: skip
def test_what_a_detector_matches(fields, yes, no):
    assert Detector(**fields).matches(yes) and not Detector(**fields).matches(no)


def changed(path, old="", new=""):
    fields = {"file_path": path, "old_string": old, "new_string": new}
    return Call(id="c", at=0, tool="Edit", input=fields)


def test_wrote_is_text_that_is_new_in_a_file():
    detector = Detector(wrote=["export default"], writes="src/")
    assert detector.matches(changed("/app/src/a.ts", "", "export default 1"))
    assert detector.matches(ran("cat > src/a.ts <<EOF\nexport default 1\nEOF"))
    assert not detector.matches(changed("/app/src/a.ts", "export default 1", "export default 2"))
    assert not detector.matches(changed("/app/mysrc/a.ts", "", "export default 1"))
    assert not detector.matches(ran("grep 'export default' src/a.ts"))


@pytest.mark.parametrize(
    ("missed", "steps", "fires"),
    [
        ({"writes": "NEWS.md"}, [edit("a.py")], True),
        ({"writes": "NEWS.md"}, [edit("NEWS.md"), edit("a.py")], False),
        ({"writes": "NEWS.md"}, [read("a.py"), bash("git status")], False),
        ({"runs": ["make", "check"]}, [bash("make check"), edit("a.py")], True),
        ({"runs": ["make", "check"]}, [edit("a.py"), bash("make check")], False),
    ],
)
def test_a_turn_that_finished_without_something(world, missed, steps, fires):
    [episode] = episodes(record_session(world.project, "s1", prompt("Go"), *steps))
    detector = Detector(finished_without=missed)
    assert detector.fires(episode) == fires
    assert not any(map(detector.matches, episode.calls))


def test_a_detector_in_words():
    detector = Detector(tool="Bash", program="gh", input_has=["--stat"], failed=True)
    assert detector.describe() == "a call to Bash that runs `gh`, has `--stat`, fails"


def test_quotes_redirections_and_here_documents_are_not_commands():
    line = "(cd 'a b' && make -j2 >log 2>&1) | tee x # rm\ncat <<EOF >f\nrm -r x\nEOF\necho \"a;b\""
    words = [("cd", "a b"), ("make", "-j2"), ("tee", "x"), ("cat",), ("echo", "a;b")]
    assert [command.words for command in commands(line)] == words
