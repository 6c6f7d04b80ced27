import shutil

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from hardwon.disk import locations
from hardwon.model.scripted import say
from hardwon.projects import exclusions, lookup


def prompts(world):
    world.hook("UserPromptSubmit", prompt="PRIVATE", prompt_id="p1")
    return list(world.home.path.glob("projects/*/raw/*"))


def test_an_edit_by_hand_holds_for_the_very_next_prompt(world):
    world.model.script = lambda request: say("Done.")
    world.configure(exclude=["/elsewhere"])
    world.home.config.write_text(f'exclude = ["{world.repo}"]\n', encoding="utf-8")

    world.claude("PRIVATE")
    world.settle()

    assert not (world.home.path / "projects").exists()
    assert not (world.home.path / "places").exists()
    world.home.config.write_text("exclude = []\n")
    assert prompts(world)


@pytest.mark.no_model
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("exclude = 'REPO'", "utf-8-sig"),
        ('"exclude" = [ # mine ]\r\n  "/a", # it\'s\r\n  "REPO/",\r\n]', "utf-16"),
        ('exclude = ["~/../my app \\u00e9"]', "utf-8"),
        ('[maintainer]\nmodel = "haiku"\nexclude = ["REPO"]', "utf-8"),
        ("exclude = [~/clients]", "utf-8"),
        ('exclude: ["REPO"]', "utf-8"),
        ('excludes = ["REPO"]', "utf-8"),
        ('exclude = ["$WORK/clients"]', "utf-8"),
        ('exclude = ["/a', "utf-8"),
    ],
)
def test_any_spelling_keeps_it_out_and_so_does_a_list_that_cannot_be_read(world, text, encoding):
    world.home.config.write_text(text.replace("REPO", str(world.repo)), encoding=encoding)
    assert not prompts(world)


@pytest.mark.no_model
@pytest.mark.parametrize(
    "value",
    ['"~/private, ~/clients"', '["$HOME/clients"]', '["${HOME}/clients"]', '["~/clients/*"]'],
)
def test_a_folder_may_be_written_as_in_a_shell(world, value):
    world.home.config.write_text(f"exclude = {value}")
    store, user = str(world.home.path), world.env["HOME"]
    assert lookup.is_excluded(store, f"{user}/clients/acme")
    assert not lookup.is_excluded(store, f"{user}/code")


@pytest.mark.no_model
def test_status_names_a_variable_that_is_not_read(world):
    world.home.config.write_text('exclude = ["$WORK/clients"]')
    assert "starts with a variable" in world.hardwon("status", code=1).stderr
    world.hardwon("config", "exclude", "~/clients")
    world.hardwon("status")


@pytest.mark.no_model
def test_a_comment_or_a_prompt_excludes_nothing(world):
    line = f"exclude = ['{world.repo}']"
    text = f'# {line}\n[replay]\nsystem_prompt = """\n{line}\n"""'
    world.home.config.write_text(text, encoding="utf-8")
    assert prompts(world)


@pytest.mark.no_model
def test_an_emptied_list_for_hooks_is_made_again(world):
    world.configure(exclude=[str(world.repo)])
    (world.home.path / locations.EXCLUDED).write_bytes(b"")
    assert not prompts(world)


@given(st.lists(st.text(st.characters(blacklist_categories=["Cs", "Cc"]) | st.just("\t"))))
def test_it_reads_what_the_toml_library_writes(folders):
    assert exclusions.parse(tomlkit.dumps({"learn": True, "exclude": folders})) == folders


@pytest.mark.no_model
def test_letter_case_counts_only_where_the_disk_tells_it_apart(world):
    home, lower, upper = str(world.home.path), world.folder / "clients", world.folder / "Clients"
    (lower / "acme").mkdir(parents=True)
    upper.mkdir()
    world.configure(exclude=[str(upper)])
    assert not lookup.is_excluded(home, str(lower / "acme"))

    # Both spellings are one folder now, as on a disk that ignores case.
    upper.rmdir()
    upper.symlink_to(lower)
    assert lookup.is_excluded(home, str(lower / "acme"))

    shutil.rmtree(lower)
    assert lookup.is_excluded(home, str(lower / "acme"))
