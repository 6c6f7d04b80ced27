import os

import pytest

from hardwon.live import handover
from hardwon.memory.index import handouts
from support.library import LIBRARY
from support.memory import remember, session, skill

pytestmark = pytest.mark.no_model


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_a_folder_of_skills_is_live_at_once_with_its_files(world):
    mine = world.folder / "mine"
    save(mine / "a/SKILL.md", skill("a").render().replace("\n", "\r\n").encode("utf-16"))
    save(mine / "group/B b/skill.md", "# Title\n\nBODY-b.")
    files = {"bin/run.sh": b"#!/bin/sh\n", "logo.png": bytes(range(256)), "dos.txt": b"a\r\n"}
    for name, content in (files | {".env": b"KEY=1", "a.pem": b"", "PURPOSE.md": b"Why"}).items():
        save(mine / "a" / name, content)
    (mine / "a/link").symlink_to(world.repo / "README.md")

    added = world.json("skills", "add", mine)

    assert [(r["name"], r["left_out"]) for r in added] == [
        ("a", [".env", "a.pem", "link"]),
        ("b-b", []),
    ]
    copy = handouts.default_folder(world.project.path) / "rules/skills/a"
    assert {name: (copy / name).read_bytes() for name in files} == files
    assert os.access(copy / "bin/run.sh", os.X_OK) and not (copy / "PURPOSE.md").exists()
    text = handover.at_start(session(world))
    assert "BODY-a" in text and "BODY-b" in text and str(copy) in text
    assert [row["when"] for row in world.json("skills")] == ["at session start"] * 2


def test_a_file_named_by_itself_brings_only_what_it_mentions(world):
    file = save(world.folder / "Downloads/SKILL.md", skill("a", body="Run tools/x.py").render())
    save(file.parent / "tools/x.py", "pass")
    save(file.parent / "taxes.txt", "Private.")
    world.hardwon("skills", "add", file)
    stored = [path.removeprefix("skills/a/") for path in world.project.files().under("skills")]
    assert stored == ["PURPOSE.md", "SKILL.md", "tools/x.py"]


def test_nothing_is_overwritten_unasked_or_while_frozen(world):
    remember(world, skill("a"))
    same = save(world.folder / "same.md", skill("a").render())
    other = save(world.folder / "other.md", skill("a", body="Other.").render())
    new = save(world.folder / "new.md", "New.")
    assert world.json("skills", "add", same)[0]["outcome"] == "unchanged"
    assert "--replace" in world.hardwon("skills", "add", new, other, code=1).stderr
    world.project.set_frozen(True)
    assert "frozen" in world.hardwon("skills", "add", new, code=1).stderr
    assert world.project.files().under("skills") == ["skills/a/SKILL.md"]
    world.project.set_frozen(False)
    assert world.json("skills", "add", other, "--replace")[0]["outcome"] == "replaced"
    assert "Other." in handover.at_start(session(world))


def test_what_is_no_skill_is_refused_with_the_cause(world):
    causes = {
        world.folder / "gone": "no file or folder",
        world.repo: "no SKILL.md",
        save(world.folder / "a.png", b"\x89PNG\0\0"): "not text",
        save(world.folder / "huge.md", "x" * 1_000_001): "the limit is 1,000,000",
    }
    for path, cause in causes.items():
        assert cause in world.hardwon("skills", "add", path, code=1).stderr


def test_match_says_what_the_hook_hands_over_and_why(world):
    remember(world, *(one.model_copy(update={"body": "~" * 900}) for one in LIBRARY))
    [found] = world.json("skills", "match", "a refund in Stripe")
    assert (found["name"], set(found["words"])) == ("stripe-webhooks", {"stripe", "refund"})
    answer = world.hook("UserPromptSubmit", prompt="a refund in Stripe")
    assert "## Skill: stripe-webhooks" in answer["hookSpecificOutput"]["additionalContext"]
    assert "No skill" in world.hardwon("skills", "match", "hello").stdout
