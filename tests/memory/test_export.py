import os
import re
import shutil

import pytest
import yaml

from hardwon.errors import HardwonError
from hardwon.live import handover
from hardwon.memory import exporting
from hardwon.memory.agents import GENERALIST
from hardwon.memory.skills import Skill, skill_path, write_supporting
from hardwon.model.scripted import call
from hardwon.proposals import decisions
from hardwon.proposals.proposal import Change, Proposal
from support.memory import remember, session, skill
from support.world import steps

ALLOWED = {"name", "description", "license", "compatibility", "metadata", "allowed-tools"}


def export(world, agents_md=False, worktree=None):
    project = world.home.project(worktree or world.repo)
    options = exporting.Options(agents_md)
    plan = exporting.plan(project, worktree or world.repo, options)
    exporting.export(project, plan, options)
    return {step.name: step.action for step in plan.steps if ".claude/rules" not in step.path}


def exported(world, name="a", file="SKILL.md"):
    return world.repo / ".claude/skills" / name / file


def retire(world, name):
    paths = world.project.files().under(f"skills/{name}")
    remember(world, texts=dict.fromkeys(paths))


def with_files(world, name, **contents):
    with world.project.change("Files") as files:
        for path, content in contents.items():
            write_supporting(files, name, path, content)


def valid_fields(path):
    """The front matter, read as naively as the format's reference validator reads it."""
    fields = yaml.safe_load(path.read_text().split("---", 2)[1])
    assert set(fields) <= ALLOWED
    assert fields["name"] == path.parent.name and len(fields["name"]) <= 64
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", fields["name"])
    assert 0 < len(fields["description"]) <= 1024 and len(fields.get("compatibility", "")) <= 500
    assert all(isinstance(text, str) for pair in fields["metadata"].items() for text in pair)
    return fields


def test_plain_claude_code_in_a_clone_loads_an_exported_skill(world):
    remember(world, skill("run-checks", 900, description="WHEN-TO-USE: it."), origin="learned")
    world.hardwon("export")
    world.commit()
    clone = world.folder / "teammate"
    world.git("clone", "--quiet", world.repo, clone)
    world.model.script = steps(call("Skill", skill="run-checks"))

    world.claude("Go", "--allowedTools=Skill", plugin=None, cwd=clone)

    first, loaded = world.model.requests
    assert "WHEN-TO-USE: it." in first.text and "BODY-run-checks" not in first.text
    assert loaded.text.count("BODY-run-checks") == 1


def test_a_learned_text_runs_nothing(world):
    body = "BODY-a. Try !`touch ran` now.\n```!\ntouch ran\n```\n".ljust(900, "~")
    remember(world, skill("a", body=body), origin="learned")
    export(world)
    world.model.script = steps(call("Skill", skill="a"))

    world.claude("Go", "--allowedTools=Skill")

    assert [request.text.count("BODY-a") for request in world.model.requests] == [1, 2]
    assert not (world.repo / "ran").exists()


def test_the_command_says_what_it_writes_and_a_dry_run_writes_nothing(world):
    assert "No rule is in force" in world.hardwon("export").stdout
    remember(world, skill("a"))
    assert "create    .claude/skills/a" in world.hardwon("export", "--dry-run").stdout
    assert not (world.repo / ".claude").exists()

    (world.repo / ".gitignore").write_text(".claude/\n")
    answer = world.json("export")

    assert answer["ignored_by_git"] == [".claude/skills/a/SKILL.md"]
    assert [file for step in answer["steps"] for file in step["files"]] == answer["ignored_by_git"]
    remember(world, skill("b"))
    said = world.hardwon("export").stdout
    assert "line 1 of .gitignore (`.claude/`)" in said and "Commit" not in said


def test_any_skill_comes_out_valid(world):
    text = (
        f"---\ndescription: 'a --- b: {'long ' * 300}END'\ndisable-model-invocation: true\n"
        f"allowed-tools: [Read, Grep]\ncompatibility: {'x' * 600}\npaths: '*.py'\n"
        "metadata: {version: 1.0}\n---\nBody"
    )
    remember(world, texts={"skills/My  Skill!/SKILL.md": text})

    export(world)

    fields = valid_fields(exported(world, "my-skill"))
    assert fields["description"].endswith("Use it when working on *.py.")
    assert fields["allowed-tools"] == "Read Grep"
    assert fields["metadata"]["disable-model-invocation"] == "true"
    assert "END" in exported(world, "my-skill").read_text()


def test_files_go_along_but_nothing_private(world):
    one = skill("a", errors=["no file /home/PRIVATE/x"])
    remember(world, one, origin="learned", why="PRIVATE why", patterns=["PRIVATE-page"])
    with_files(world, "a", **{"scripts/go": b"#!/bin/sh\n", "logo.png": b"\x89\0\r\n"})

    export(world, agents_md=True)

    written = [p for p in world.repo.rglob("*") if p.is_file() and ".git" not in p.parts]
    assert {p.name for p in written} == {"README.md", "AGENTS.md", "SKILL.md", "go", "logo.png"}
    assert not any(b"PRIVATE" in path.read_bytes() for path in written)
    assert exported(world, file="logo.png").read_bytes() == b"\x89\0\r\n"
    assert os.access(exported(world, file="scripts/go"), os.X_OK)


def test_it_follows_a_skill_from_creation_to_retirement(world):
    remember(world, skill("a"))
    with_files(world, "a", **{"old/notes.md": b"Notes\n"})
    assert export(world) == {"a": "create"}
    file = exported(world)
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))  # As git may check it out.
    assert export(world) == {"a": "unchanged"}

    remember(world, skill("a", body="Newer."), texts={"skills/a/old/notes.md": None})
    assert export(world) == {"a": "update"}
    assert "Newer." in file.read_text() and os.listdir(file.parent) == ["SKILL.md"]

    remember(world, texts={skill_path("a"): "\0"})
    assert export(world) == {} and file.exists()
    retire(world, "a")
    assert export(world) == {"a": "remove"}
    assert os.listdir(file.parent.parent) == [] and export(world) == {}


@pytest.mark.parametrize("edited", ["SKILL.md", "notes.md"])
def test_an_edit_is_neither_replaced_nor_removed(world, edited):
    remember(world, skill("a"))
    with_files(world, "a", **{"notes.md": b"Notes\n"})
    export(world)
    with exported(world, file=edited).open("a") as file:
        file.write("Mine.\n")
    before = {path: path.read_bytes() for path in exported(world).parent.iterdir()}

    remember(world, skill("a", body="Newer."))
    assert export(world) == {"a": "keep"}
    retire(world, "a")
    assert export(world) == {"a": "keep"}

    assert {path: path.read_bytes() for path in exported(world).parent.iterdir()} == before


def test_a_persons_skill_stays_and_the_others_are_written(world):
    remember(world, skill("a"), skill("b"))
    exported(world).parent.mkdir(parents=True)
    exported(world, file="skill.md").write_text("Mine.")

    assert export(world) == {"a": "keep", "b": "create"}
    assert os.listdir(exported(world).parent) == ["skill.md"]


def test_in_a_clone_a_teammates_export_is_left_alone(world):
    remember(world, skill("a"), skill("b"))
    export(world, agents_md=True)
    world.commit()
    clone = world.folder / "teammate"
    world.git("clone", "--quiet", world.repo, clone)
    with world.home.project(clone).change("Theirs") as files:
        files.write(skill_path("a"), skill("a", body="Theirs.").render())

    assert export(world, True, clone) == {"a": "keep", "AGENTS.md": "keep"}
    assert world.git("status", "--porcelain", cwd=clone) == ""


def test_it_writes_to_the_worktree_that_it_is_run_in(world):
    remember(world, skill("a"))
    other = world.folder / "other"
    world.git("worktree", "add", "--quiet", other)
    (other / "deep").mkdir()

    world.hardwon("export", cwd=other / "deep")

    assert (other / ".claude/skills/a/SKILL.md").exists() and not exported(world).exists()


@pytest.mark.parametrize(
    "link", [".claude", ".claude/skills", ".claude/skills/a", ".claude/skills/a/SKILL.md"]
)
def test_no_link_leads_it_out_of_the_worktree(world, link):
    remember(world, skill("a"))
    outside = world.folder / "outside"
    outside.mkdir()
    (world.repo / link).parent.mkdir(parents=True, exist_ok=True)
    (world.repo / link).symlink_to(outside / "new.md" if link.endswith(".md") else outside)
    (world.repo / "AGENTS.md").symlink_to(outside / "AGENTS.md")

    if link.count("/") < 2:
        with pytest.raises(HardwonError, match="leads out"):
            export(world, agents_md=True)
    else:
        assert export(world, agents_md=True) == {"a": "keep", "AGENTS.md": "keep"}
    assert os.listdir(outside) == []


def test_links_within_the_worktree_stay_links(world):
    remember(world, skill("a"))
    (world.repo / "shared/skills").mkdir(parents=True)
    (world.repo / ".claude").symlink_to("shared")
    (world.repo / "AGENTS.md").symlink_to("README.md")

    export(world, agents_md=True)

    assert (world.repo / "shared/skills/a/SKILL.md").exists()
    assert (world.repo / "AGENTS.md").is_symlink()
    assert "BODY-a" in (world.repo / "README.md").read_text()


def test_a_change_made_while_the_user_reads_the_plan_is_kept(world):
    remember(world, skill("a"))
    plan = exporting.plan(world.project, world.repo, exporting.Options())
    exported(world).parent.mkdir(parents=True)
    exported(world).write_text("Mine.")

    with pytest.raises(HardwonError, match="changed just now"):
        exporting.export(world.project, plan, exporting.Options())
    assert exported(world).read_text() == "Mine."


@pytest.mark.parametrize(
    ("encoding", "start", "end"),
    [
        ("utf-8", "", "\n"),
        ("utf-8", "\ufeff", "\r\n"),
        ("cp1252", "", "\r\n"),
        ("utf-16-le", "\ufeff", "\r\n"),
    ],
)
def test_the_rest_of_agents_md_stays_byte_for_byte(world, encoding, start, end):
    file = world.repo / "AGENTS.md"
    head, tail = f"{start}# Café {end}".encode(encoding), f"{end}After. {end}".encode(encoding)
    file.write_bytes(head)
    remember(world, skill("a", body="<!-- hardwon:end -->"), texts={GENERALIST: "- HABIT"})
    export(world, agents_md=True)
    file.write_bytes(file.read_bytes() + tail)

    remember(world, skill("a", body="Newer."))
    assert export(world)["AGENTS.md"] == "update"

    content = file.read_bytes()
    text = content.decode(encoding)
    assert content.startswith(head) and content.endswith(tail)
    assert "Newer." in text and "- HABIT" in text and text.count("\n") == text.count(end)
    retire(world, "a")
    remember(world, texts={GENERALIST: None})
    export(world)
    assert file.read_bytes() == head + tail


@pytest.mark.parametrize("edit", [("BODY-a", "Mine"), ("<!-- hardwon:end -->", "")])
def test_an_edited_block_stays(world, edit):
    remember(world, skill("a"))
    export(world, agents_md=True)
    file = world.repo / "AGENTS.md"
    file.write_text(mine := file.read_text().replace(*edit))
    remember(world, skill("a", body="Newer."))

    assert export(world, agents_md=True) == {"a": "update", "AGENTS.md": "keep"}
    assert file.read_text() == mine


def test_an_old_export_hides_no_newer_revision_and_the_user_is_told(world):
    old, new = skill("a").render(), skill("a", body="Newer.").render()
    remember(world, skill("a"))
    export(world)
    with world.project.change("Propose") as files:
        change = Change(path=skill_path("a"), before=old, after=new)
        decisions.submit(files, Proposal(level="skill", name="a", summary="s", changes=[change]))

    assert "old export of a" in world.hardwon("accept").stdout
    assert "Newer." in handover.at_start(session(world))
    export(world)
    assert handover.at_start(session(world, "s2", hook_event_name="SessionStart")) == ""
    assert "old export of a" in world.hardwon("undo").stdout


def test_a_persons_native_skill_hides_no_lesson_of_the_same_name(world):
    exported(world).parent.mkdir(parents=True)
    exported(world).write_text("Mine.")
    remember(world, skill("a"), origin="learned")

    assert "BODY-a" in handover.at_start(session(world))


def test_an_export_that_is_added_again_is_the_same_revision(world):
    remember(world, skill("a", paths=["*.py"]))
    export(world)
    again = Skill.parse(exported(world).read_text(), "a")
    shutil.rmtree(world.project.path)
    remember(world, again)

    assert export(world) == {"a": "unchanged"}
