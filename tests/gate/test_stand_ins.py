"""A dry replay's tools beside the real ones, and the tools that its past may name."""

import pytest

from hardwon.model.scripted import call, say
from hardwon.tasks import outcomes
from support import dry
from support.dry import habit, history, run_pair, scripted
from support.gate import REFUSAL, new_results, set_up_app
from support.traces import bash, edit, fails, prompt, read, stop, tool, write
from support.world import steps

FILES = {
    "twice.py": "x = 1\nx = 1\nsay(“hi”)\nz\n\n\nq\nx = 1\n",
    "src/b.ts": "let x = 1\nlet all: Array<string>\n",
    "src/deep/c.py": "X = (2)\n",
    ".hidden/d.py": "x = 1\n",
}


@pytest.fixture(autouse=True)
def app(world, monkeypatch):
    set_up_app(world, 0.5, **FILES)
    monkeypatch.setattr(outcomes, "sandbox_fault", lambda: "Install bubblewrap.")


def task_after(world, *earlier):
    cure = fails("./runtests", REFUSAL), bash("./check", "3 passed"), stop()
    return history(world, lambda app: (prompt("Run the tests"), *map(dict, earlier), *cure))[0]


def answers(world, task, *calls):
    world.model.script = lambda request: say("Done.") if new_results(request) else list(calls)
    run_pair(world, task, habit(world, "A rule."))
    return [text.strip() for text in new_results(world.model.requests[-1])]


def real_answers(world, *calls):
    world.model.script = steps(*calls)
    world.claude("Go", "--tools=Read,Edit,Grep,Glob,Bash", plugin=None)
    return [text.strip() for text in world.model.requests[-1].results]


def change(path, old, new="new", **more):
    return call("Edit", file_path=path, old_string=old, new_string=new, **more)


@pytest.mark.parametrize("tools", [[], ["Bash", "ToolSearch"]])
def test_the_past_calls_only_tools_that_the_request_declares(world, tools):
    world.configure(replay__tools=tools)
    names = "ToolSearch", "TodoWrite", "mcp__tracker__find", "MultiEdit", "Task", "Read", "WebFetch"
    task = task_after(world, *(tool(n, {"prompt": f"ASKED-{n}"}, f"GOT-{n}") for n in names))

    run_pair(world, task, habit(world, "THE-RULE"))

    for request in world.model.requests:
        lists = (m["content"] for m in request.body["messages"] if isinstance(m["content"], list))
        used = {block["name"] for blocks in lists for block in blocks if "name" in block}
        assert used == (set() if tools else {"Agent", "Read"})
        assert used <= {declared["name"] for declared in request.body["tools"]}
        assert all(f"ASKED-{n}" in request.text and f"GOT-{n}" in request.text for n in names)
        assert "Continue." in request.text.partition("GOT-WebFetch")[2]
    assert [r.text.count("THE-RULE") for r in world.model.requests] == [0, 1]


def test_an_edit_fails_as_the_real_one_does(world):
    path = str(world.repo / "twice.py")
    failing = [change(path, "absent"), change(path, "x = 1"), change(path, "z", "z")]
    failing += [change(path, ""), change(str(world.repo / "none.py"), "a")]
    working = [change(path, "q"), change(path, "x = 1", replace_all=True)]
    working += [change(str(world.repo / "made.py"), "")]
    calls = call("Read", file_path=path), *failing, *working, change(path, "x = 1")
    calls += (change(path, 'say("hi")'),)

    _, *ours = answers(world, task_after(world, bash("python twice.py")), *calls)
    _, *real = real_answers(world, *calls)

    assert [n for n, text in enumerate(real) if "successfully" in text] == [5, 6, 7, 9]
    for mine, theirs in zip(ours, real, strict=True):
        assert "successfully" in mine if "successfully" in theirs else mine in theirs


def test_an_edit_works_where_the_file_may_have_changed_unseen(world):
    top = world.repo
    earlier = bash("sed -i s/z/shell/ twice.py"), read(top / "src/b.ts", "1\tformatted")
    task = task_after(world, *earlier, edit(top / "app.py", "unseen", "other"))
    edits = change("twice.py", "shell"), change("src/b.ts", "formatted"), change("app.py", "other")
    own = call("Bash", command="echo own >> src/deep/c.py"), change("src/deep/c.py", "own")

    *first, _, last = answers(world, task, *edits, *own)

    assert all("updated successfully" in text for text in (*first, last))


def test_an_edit_that_failed_is_not_the_step_and_can_be_tried_again(world):
    task = history(world, dry.convention)[0]
    dry.page_for(world, task.session, tool="Edit", wrote=["print("])
    wrong, right = (change("app.py", old, "log.info(value)") for old in ("value = 9", "value = 1"))
    world.model.script = scripted(lambda told: [wrong, right] if "AGAIN" in told else [wrong])

    pair = run_pair(world, task, habit(world, "Try AGAIN."))

    assert (pair.before.passed, pair.after.passed) == (False, True)


def test_searches_find_what_the_real_tools_find(world):
    def content(pattern, **more):
        return call("Grep", pattern=pattern, output_mode="content", **more)

    calls = [call("Grep", pattern=pattern) for pattern in ("x = 1", "absent", "let", r"\p{Lu} =")]
    calls += [call("Grep", pattern="x", **o) for o in ({"type": "ts"}, {"glob": "*.{ts,js}"})]
    calls += [call("Grep", pattern="x = ", output_mode="count"), content("absent")]
    calls += [content("x = 1"), content("x = 1", path="twice.py", **{"-C": 1}), content("--pre")]
    calls += [content("x =", path=str(world.repo / "src"), **{"-i": True, "-n": False})]
    calls += [
        content("z.*q", multiline=True),
        content("x", path="twice.py", head_limit=1, offset=1),
    ]
    calls += [call("Glob", pattern=p) for p in ("*.ts", "*.zz", "src/*", "src/**/*.{py,ts}")]
    calls += [call("Glob", pattern="*.py", path="src")]
    lines = r"grep -rn 'let\|(2)' src", "grep -A1 -e z twice.py", "grep -rl --include='*.ts' x ."
    calls += [call("Bash", command=line) for line in (*lines, "rg -n 'Array<string>' src | head")]

    ours, real = answers(world, task_after(world), *calls), real_answers(world, *calls)

    def found(text):
        return sorted(text.replace(f"{world.repo}/", "").splitlines())

    assert [*map(found, ours)] == [*map(found, real)]


def test_a_search_sees_the_edits_and_no_secret_or_later_file(world):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n" * 6
    key = f"-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n"
    set_up_app(world, 0.5, **{"conf.py": key, ".env": "A=MIIEvQ"})
    task = task_after(world, write(world.repo / "early.py", "WORD"))
    (world.repo / "later.py").write_text("WORD")
    world.commit()
    word, again = call("Grep", pattern="WORD"), call("Grep", pattern="WORD")
    secret, own = call("Grep", pattern="MIIE", output_mode="content"), change("app.py", "1", "WORD")

    before, _, after, keys = answers(world, task, word, own, again, secret)

    assert (before, after) == ("Found 1 file\nearly.py", "Found 2 files\napp.py\nearly.py")
    assert keys == "No matches found"


@pytest.mark.parametrize(
    ("line", "passes"),
    [
        ("./check pages/<name>.md", False),
        ("./check <test file> --fast", False),
        ('./check "pages/<name>.md"', False),
        ("./check -m 'fix: <summary>'", False),
        ("./check <in.txt >out.txt 2>&1 && sort <in>out && diff <(ls) - <in 2>log", True),
        ("./check -k 'Vec<String>' -m 'Drop <br>, by Ann <a@b.c>' && grep '<div>' a # <x>", True),
        ("./check <<EOF\n<name>\nEOF", True),
    ],
)
def test_a_call_with_a_placeholder_does_not_pass(world, line, passes):
    task = task_after(world)
    world.model.script = scripted(lambda told: [call("Bash", command=line)])

    attempt = run_pair(world, task, habit(world, "Run `./check -m 'fix: <summary>'`.")).after

    assert (attempt.passed, attempt.undecided) == (passes, False)
