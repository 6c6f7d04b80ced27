"""What Hardwon writes into the user's repository: in which checkout, and which bytes."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hardwon.model.host import claude_binary
from hardwon.model.scripted import call
from hardwon.proposals import decisions
from hardwon.proposals.instruction_edits import passage_change
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.removed_rules import removed_rules
from support.proposals import submit_lesson
from support.world import PLUGIN, steps

LINES = ["# Rules", "", "- Be brief.", "- Install with npm.", "- Write tests.", "- Ask first."]
TEXT = "".join(f"{line}\n" for line in LINES).encode()
OLD, NEW = "- Install with npm.", "- Dependencies come from `bun add`."
MENDED = TEXT.replace(OLD.encode(), NEW.encode())


def propose(world, content=TEXT, old=OLD, new=NEW):
    (file := world.repo / "CLAUDE.md").write_bytes(content)
    change = passage_change(world.repo, "CLAUDE.md", old, new)
    with world.project.change("Propose") as files:
        proposal = Proposal(level="instructions", name="CLAUDE.md", summary="", changes=[change])
        decisions.submit(files, proposal)
    return file, proposal.id


@pytest.fixture
def side(world):
    """A second worktree, and an edit that waits."""
    propose(world)
    world.commit()
    world.git("worktree", "add", "--quiet", side := world.folder / "side")
    return side


def texts(*checkouts):
    return [(checkout / "CLAUDE.md").read_bytes() for checkout in checkouts]


def test_an_edit_goes_into_the_users_worktree_and_undo_finds_it_from_anywhere(world, side):
    (side / "src").mkdir()
    assert str(side / "CLAUDE.md") in "".join(world.hardwon("review", cwd=side).stdout.split())
    assert str(side / "CLAUDE.md") in world.hardwon("accept", cwd=side / "src").stdout
    assert texts(world.repo, side) == [TEXT, MENDED]
    assert str(side / "CLAUDE.md") in world.hardwon("undo").stdout
    assert texts(world.repo, side) == [TEXT, TEXT]


def test_so_does_one_that_is_accepted_at_the_review_prompt(world, side):
    world.in_terminal("review", "--project", side, presses="a")
    assert texts(world.repo, side) == [TEXT, MENDED]


@pytest.mark.parametrize("is_removed", [False, True])
def test_undo_takes_it_out_of_the_checkout_that_has_merged_it(world, side, is_removed):
    world.hardwon("accept", cwd=side)
    world.commit(side)
    world.git("merge", "--quiet", "side")
    if is_removed:
        world.git("worktree", "remove", side)
    world.hardwon("undo")
    assert texts(world.repo) == [TEXT] and (is_removed or texts(side) == [TEXT])


def test_remember_replaces_the_line_of_the_users_worktree(world, side):
    ours = b"- On this branch, use make.\n" + TEXT
    (side / "CLAUDE.md").write_bytes(ours)
    said = world.hardwon(
        "remember", "--replace", "CLAUDE.md:5", "Never install with npm.", cwd=side
    )
    assert texts(world.repo, side) == [TEXT, ours.replace(f"{OLD}\n".encode(), b"")]
    assert "contradict" not in said.stdout
    world.hardwon("undo", cwd=side)
    assert texts(world.repo, side) == [TEXT, ours]


def test_a_worktree_without_the_file_is_told_so(world, side):
    (side / "CLAUDE.md").unlink()
    assert "in a checkout that has it" in world.hardwon("accept", cwd=side, code=1).stderr
    assert texts(world.repo) == [TEXT]


def test_a_specialist_and_an_export_go_into_the_users_worktree(world, side):
    submit_lesson(world.project, "Test things.", level="specialist", name="tester")
    world.hardwon("accept", "p2", cwd=side)
    world.hardwon("remember", "Use tabs.", cwd=side)
    world.hardwon("export", cwd=side)
    assert (side / ".claude/agents/tester.md").exists() and (side / ".claude/rules").exists()
    assert not (world.repo / ".claude").exists()
    world.hardwon("undo", "p2")
    assert not (side / ".claude/agents/tester.md").exists()


def test_a_checkout_that_has_an_earlier_revision_of_a_specialist_gets_the_new_one(world, side):
    for text, checkout in (("One.", world.repo), ("Two.", side), ("Three.", world.repo)):
        proposal = submit_lesson(world.project, text, level="specialist", name="tester")
        world.hardwon("accept", proposal.id, cwd=checkout)
        assert text in (checkout / ".claude/agents/tester.md").read_text()


def test_a_slash_command_writes_where_the_session_started(world, side):
    world.claude("/hardwon:accept p1", cwd=side)
    assert texts(world.repo, side) == [TEXT, MENDED]


def test_a_slash_command_follows_the_session_into_a_worktree(world, side):
    world.model.script = steps(call("EnterWorktree", name="feature"))
    prompts = [
        json.dumps({"type": "user", "message": {"role": "user", "content": text}})
        for text in ("Work in a worktree", "/hardwon:accept p1")
    ]
    flags = ["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
    world.run(claude_binary(), *flags, f"--plugin-dir={PLUGIN}", input="\n".join([*prompts, ""]))
    assert texts(world.repo, world.repo / ".claude/worktrees/feature") == [TEXT, MENDED]


def test_mixed_line_ends_and_a_bom_stay(world):
    mixed = b"\xef\xbb\xbf# Rules\r\n\n- Be brief.\r\n- Install with npm.\n- Write tests.\r\n- Ask."
    file, _ = propose(world, mixed)
    world.hardwon("accept")
    assert file.read_bytes() == mixed.replace(OLD.encode(), NEW.encode())
    world.hardwon("undo")
    assert file.read_bytes() == mixed


# One project serves all examples.
@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(
    ends=st.lists(st.sampled_from(["\n", "\r\n"]), min_size=5, max_size=5),
    last=st.sampled_from(["", "\n", "\r\n", "\r"]),
    first=st.sampled_from([0, 2, 3, 4, 5]),
    size=st.integers(1, 2),
    new=st.sampled_from(["", "- Né.", "- One.\n- Two.\n- Three.", "{}\n- More.", "- More.\n{}"]),
    saved=st.sampled_from([("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le")]),
)
def test_undo_restores_every_byte(isolated, ends, last, first, size, new, saved):
    lines = list(map(str.__add__, LINES, [*ends, last]))
    content = (saved[0] + "".join(lines)).encode(saved[1])
    old = "\n".join(LINES[first : first + size]).strip()
    file, id = propose(isolated, content, old, new.format(old))
    decisions.accept(isolated.project, id)
    text = file.read_bytes().decode(saved[1])
    assert text.startswith(saved[0] + "".join(lines[:first]))
    assert text.endswith("".join(lines[first + size :]))
    meant = "\n".join(LINES).replace(old, new.format(old))
    assert text.removeprefix(saved[0]).split() == meant.split()
    decisions.undo(isolated.project, id)
    assert file.read_bytes() == content


def test_a_paragraph_that_is_added_before_an_empty_line_keeps_its_place(world):
    file, _ = propose(world, b"One.\n\n\nTwo.\n", "One.", "One.\n\nMore.")
    world.hardwon("accept")
    assert file.read_bytes() == b"One.\n\nMore.\n\n\nTwo.\n"


@pytest.mark.parametrize("above", ["", "- Ask the \U0001f469\u200d\U0001f52c.\n"], ids=len)
def test_the_only_line_can_be_replaced_and_so_can_one_beside_an_emoji(world, above):
    (file := world.repo / "CLAUDE.md").write_text(f"{above}{OLD}\n")
    world.hardwon("remember", "--replace", f"CLAUDE.md:{1 + bool(above)}", "Use bun.")
    assert file.read_text() == above
    world.hardwon("undo")
    assert file.read_text() == f"{above}{OLD}\n"


def test_undo_follows_a_file_whose_line_ends_were_converted(world):
    file, _ = propose(world, new="")
    world.hardwon("accept")
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    world.hardwon("undo")
    assert file.read_bytes() == TEXT.replace(b"\n", b"\r\n")


ELSEWHERE = {
    "at the top": [(b"# Rules", b"Hello.\n\n# Our rules")],
    "at the end": [(b"- Ask first.\n", b"- Ask first.\n- Then act.\n")],
    "just above": [(b"brief", b"short")],
    "on both sides": [(b"brief", b"short"), (b"tests", b"docs")],
}


@pytest.mark.parametrize("new", [NEW, "", f"{OLD}\n- But not in CI."])
@pytest.mark.parametrize("where", ELSEWHERE)
@pytest.mark.parametrize("before", ["accept", "undo"])
def test_an_edit_elsewhere_blocks_nothing(world, before, where, new):
    def edited(content):
        for words in ELSEWHERE[where]:
            content = content.replace(*words)
        return content

    file, id = propose(world, new=new)
    mended = TEXT.replace(f"{OLD}\n".encode(), f"{new}\n".lstrip().encode())
    for step, result in (("accept", mended), ("undo", TEXT)):
        if step == before:
            file.write_bytes(edited(file.read_bytes()))
        getattr(decisions, step)(world.project, id)
        assert file.read_bytes() == (result if step == "accept" != before else edited(result))


@pytest.mark.parametrize("new", [NEW, ""])
def test_an_edit_of_the_same_line_stops_accept(world, new):
    file, _ = propose(world, new=new)
    file.write_bytes(theirs := TEXT.replace(b"npm.", b"npm. Or yarn."))
    error = world.hardwon("accept", code=1).stderr
    assert "line 4" in error and "reject" in error and file.read_bytes() == theirs


def test_an_edit_of_the_same_line_stops_undo_even_if_a_copy_stands_elsewhere(world):
    file, _ = propose(world, TEXT + f"\n# Again\n\n{NEW}\n".encode())
    world.hardwon("accept")
    file.write_bytes(theirs := file.read_bytes().replace(b"bun", b"deno", 1))
    assert OLD in world.hardwon("undo", code=1).stderr and file.read_bytes() == theirs


def test_remember_replaces_the_named_one_of_two_equal_lines(world):
    (file := world.repo / "CLAUDE.md").write_bytes(twice := TEXT + f"\n# Again\n\n{OLD}".encode())
    world.hardwon("remember", "--replace", "CLAUDE.md:10", "Use bun.")
    assert file.read_bytes() == TEXT + b"\n# Again\n\n"
    world.hardwon("undo")
    assert file.read_bytes() == twice


@pytest.mark.parametrize("new", [NEW, ""])
def test_only_what_the_user_removed_is_logged_as_removed(world, new):
    file, _ = propose(world, new=new)
    for command in ("audit", "accept", "audit", "undo", "audit"):
        world.hardwon(command)
    assert "removed" not in world.project.files().read("wiki/logs.md")
    file.write_bytes(TEXT.replace(f"{OLD}\n".encode(), b""))
    world.hardwon("audit")
    assert removed_rules(world.project.files()) == {"Install with npm.": "CLAUDE.md"}


def test_nor_is_an_edit_that_arrives_with_a_merge(world, side):
    world.hardwon("audit")
    world.hardwon("remember", "--replace", "CLAUDE.md:4", "Use bun.", cwd=side)
    world.commit(side)
    world.git("merge", "--quiet", "side")
    world.hardwon("audit")
    assert OLD.encode() not in texts(world.repo)[0] and not removed_rules(world.project.files())
