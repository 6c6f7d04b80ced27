import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.memory.skills import (
    Purpose,
    Skill,
    read_purpose,
    slug,
    survey_skills,
)
from hardwon.memory.tripwires import CallTripwire, StopTripwire
from hardwon.store.files import Files

VALUES = st.recursive(
    st.text() | st.integers() | st.booleans() | st.sampled_from(["a\n---\nb", "no", "1.10", "*"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
SCRAPS = st.sampled_from([*"\n\n\t :-#|>&*!\"'[]{}?@é", "a: ", "\n  ", "- ", "---\n", "!!int "])
WORDS = st.text(min_size=1).filter(lambda text: text.strip() and "\0" not in text)


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.sampled_from(["", "---\nText\n"]))
def test_what_is_joined_splits_the_same(fields, body):
    assert frontmatter.split(frontmatter.join(fields, body)) == (fields, body)


@given(st.lists(SCRAPS, max_size=30))
def test_no_front_matter_loses_the_body_or_the_field_before_it(scraps):
    fields, body = frontmatter.split(f"---\nname: x\nrest: {''.join(scraps)}\n---\nBody\n")
    assert fields["name"] == "x"
    assert body.endswith("Body\n")


@pytest.mark.parametrize(
    ("lines", "description"),
    [
        ("description: Deploys: staging first", "Deploys: staging first"),
        ("description: @Observable を使う", "@Observable を使う"),
        ("description: [WIP] Deploys", "[WIP] Deploys"),
        ("description: 'It's late'", "'It's late'"),
        ("description: >-\n  One\n  two", "One two"),
        ("description: |\n  One\n  two", "One\ntwo"),
        ("description: One:\n  two: three", "One: two: three"),
        ("Description:Deploys", "Deploys"),
        ("description: 2026-13-45", "2026-13-45"),
        ("description: " + "[" * 5000, "[" * 5000),
        ("a: &a [x, x]\ndescription: *a", "*a"),
    ],
    ids=lambda text: text[:24],
)
def test_loose_front_matter(lines, description):
    text = f"\ufeff\n--- \nname: Deploy It\n{lines}\n---\n\nSteps.\n".replace("\n", "\r\n")
    skill = Skill.parse(text, "other")
    assert (skill.name, skill.description, skill.body) == ("deploy-it", description, "Steps.")


def test_without_front_matter_the_opening_describes_the_skill():
    skill = Skill.parse("# Deploying\n\nStaging first.\n\nMore.", "My Folder")
    assert (skill.name, skill.description) == ("my-folder", "Deploying: Staging first.")


def test_prose_between_two_rules_is_not_front_matter():
    text = "---\nJust a remark.\n---\nText"
    assert frontmatter.split(text) == ({}, text)


@given(WORDS, WORDS, WORDS)
def test_a_skill_survives_its_own_format_which_is_the_open_one(description, phrase, fix):
    skill = Skill(
        name="a",
        description=description,
        body="  Indented.\n\n---\nMore.",
        paths=["src/**/*.{ts,tsx}", "*.go"],
        errors=[phrase],
        tripwires=[CallTripwire(has=[phrase], fix=fix), StopTripwire(check="make test", fix=fix)],
        only_models=["haiku"],
        agent="tester",
        other={"license": "MIT", "metadata": {"author": "me"}},
    )
    assert Skill.parse(skill.render(), "b") == skill
    fields = yaml.safe_load(skill.render().split("\n---\n")[0])
    assert set(fields) == {"name", "description", "license", "metadata"}
    assert all(isinstance(value, str) for value in fields["metadata"].values())


def test_triggers_as_a_person_types_them():
    skill = Skill.parse(
        "---\ndescription: Go\nmetadata:\n  hardwon-paths: *.go, **/*.{mod,sum}\n"
        "  hardwon-errors: unknown flag: --stat\n  hardwon-tripwires:\n"
        "    - has: gh pr diff --stat\n      fix: Do this: drop it\n---\nSteps.",
        "go",
    )
    assert skill.paths == ["*.go", "**/*.{mod,sum}"]
    assert skill.errors == ["unknown flag: --stat"]
    words = ["gh", "pr", "diff", "--stat"]
    assert skill.tripwires == [CallTripwire(tool="Bash", has=words, fix="Do this: drop it")]


def test_a_purpose_links_to_its_patterns_and_keeps_a_persons_notes():
    purpose = Purpose(origin="learned", model="m", patterns=["a b"], proposals=["007"], why="Why.")
    assert "[a b](../../wiki/patterns/a%20b.md)" in purpose.render()
    assert Purpose.parse(purpose.render()) == purpose
    assert Purpose.parse(purpose.render() + "My note.\n").why.endswith("My note.")
    with pytest.raises(HardwonError, match="Update Hardwon"):
        Purpose.parse("---\nversion: 2\n---\n")


def test_a_damaged_skill_hides_no_other(tmp_path):
    files = Files(tmp_path)
    files.write("skills/bad/SKILL.md", "---\nmetadata:\n  hardwon-tripwires: '- has: x'\n---\nA")
    files.write("skills/empty/SKILL.md", "")
    files.write("skills/mine/skill.md", "---\nname: other\n---\nSteps.")
    skills, damaged = survey_skills(files)
    assert [skill.name for skill in skills] == ["mine"]
    assert "Tripwire 1: fix" in damaged["bad"]
    assert "empty" in damaged["empty"]
    assert read_purpose(files, "mine").origin == "added"


def test_a_slug_is_one_harmless_folder_name():
    assert slug("../My  Skill_v2!") == "my-skill-v2"
    assert slug("Сборка проекта") == "сборка-проекта"
    assert len(slug("𠀀" * 100).encode()) <= 255
