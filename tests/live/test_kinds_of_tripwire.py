"""The real binary and the real hooks, with a scripted agent that ignores the rule."""

from itertools import pairwise
from uuid import uuid4

import pytest

from hardwon.memory.tripwires import CallTripwire, TextTripwire, TogetherTripwire
from hardwon.model.scripted import call, say
from support.memory import remember, skill
from support.replays import put

FIX = "FIX-IT"


class Conversation:
    """One session. Each prompt's calls are made in order, whatever their results."""

    def __init__(self, world, *rules):
        remember(world, *rules)
        self.world, self.flags, self.seen = world, [], 0

    def fires(self, prompt, *calls, reply="Done."):
        """How often the agent was given the fix during this prompt."""
        left = [one | {"id": f"toolu_{uuid4().hex}"} for one in calls]
        self.world.model.script = lambda request: left.pop(0) if left else say(reply)
        done = self.world.claude(prompt, *self.flags, "--allowedTools=EnterWorktree")
        self.flags = [f"--resume={done['session_id']}"]
        # The host may quote one reason twice, so the requests that brought a new one are counted.
        counts = [self.seen, *(request.text.count(FIX) for request in self.world.model.requests)]
        self.world.model.requests.clear()
        self.seen = counts[-1]
        return sum(now > before for before, now in pairwise(counts))


def bash(command):
    return call("Bash", command=command)


@pytest.fixture
def write(world):
    return lambda path, text="x": call("Write", file_path=str(world.repo / path), content=text)


def test_text(world, write):
    wire = TextTripwire(text=["export default"], files=["src/**/*.ts"], fix=FIX)
    session = Conversation(world, skill("named", tripwires=[wire]))
    wrong = write("src/a.ts", "export  default 1")

    assert session.fires("One", wrong) == 1 and not (world.repo / "src/a.ts").exists()
    assert session.fires("Two", wrong, wrong) == 1 and (world.repo / "src/a.ts").exists()
    assert session.fires("Three", bash("cd src && cat > b.ts <<EOF\nexport default 2\nEOF")) == 1
    path = str(world.repo / "src/a.ts")
    near_misses = (
        write("vite.config.ts", "export default {}"),
        write("src/c.ts", "export defaults"),
        bash("grep -rn 'export default' src > found.txt"),
        call("Edit", file_path=path, old_string="export  default 1", new_string="export default 2"),
    )
    assert session.fires("Four", *near_misses) == 0


def test_order(world, write):
    wire = CallTripwire(has="gh pr create", after_writing=".changeset/*.md", fix=FIX)
    session = Conversation(world, skill("changeset", tripwires=[wire]))
    publish = bash("true || gh pr create --fill")

    assert session.fires("One", write("a.ts"), publish, publish) == 1
    assert session.fires("Two", write(".changeset/a.md"), write("b.ts"), publish) == 1
    assert session.fires("Three", bash("echo gh pr create"), write(".changeset/b.md")) == 0
    assert session.fires("Four", publish) == 0


def test_together(world, write):
    wire = TogetherTripwire(changed="src/**", needs="tests/**, CHANGELOG.md", fix=FIX)
    session = Conversation(world, skill("tests", tripwires=[wire]))
    put(world.repo, {"generate": "echo $1 >> $1", "tests/.keep": ""})
    commit = "git -c user.name=T -c user.email= commit -qam Change"

    assert session.fires("One", write("src/a.py")) == 1
    assert session.fires("Two", bash("sh generate src/a.py && git add -A")) == 1
    world.commit()
    assert session.fires("Three", bash(f"echo y >> src/a.py && {commit}"), bash("sleep 1")) == 1
    assert session.fires("Four", write("src/b.py"), bash("sh generate tests/b.py")) == 0
    assert session.fires("Five", bash("cat src/b.py"), write("docs/a.md")) == 0


def test_only_when_asked(world):
    wire = CallTripwire(has="git commit", unless_asked=["commit"], fix=FIX)
    session = Conversation(world, skill("wait", tripwires=[wire]))
    commit = bash("git commit --dry-run")

    assert session.fires("Fix the bug", commit, commit) == 2
    assert session.fires("Fix the other one, but don't commit", commit) == 1
    assert session.fires("Good. Commit it", commit) == 0
    assert session.fires("Go on", bash("git log --grep commit"), reply="Shall I commit?") == 0
    assert session.fires("yes", commit) == 0


def test_a_short_rule_comes_before_the_first_write_and_a_long_one_turns_it_back(world, write):
    short = skill("short", paths=["src/**/*.ts"])
    session = Conversation(world, short, skill("long", body=FIX + "~" * 900, paths=["src/**/*.ts"]))
    seen = []
    world.model.script = lambda request: seen.append(request.text) or say("Done.")
    world.claude("Hello")
    assert "BODY-short" in seen[0] and FIX not in seen[0]

    assert session.fires("One", write("notes.md"), write("src/a.ts")) == 1
    assert not (world.repo / "src/a.ts").exists()
    assert session.fires("Two", write("src/a.ts")) == 0 and (world.repo / "src/a.ts").exists()


def test_paths_hold_in_an_entered_worktree(world, write):
    wire = TextTripwire(text=["export default"], fix=FIX)
    session = Conversation(world, skill("named", paths=["src/*.ts"], tripwires=[wire]))
    wrong = write(".claude/worktrees/side/src/a.ts", "export default 1")

    assert session.fires("Go", call("EnterWorktree", name="side"), wrong) == 1
    assert (world.repo / ".claude/worktrees/side/.git").exists()
