import pytest

from hardwon.errors import HardwonError
from hardwon.store.git import git

pytestmark = pytest.mark.no_model


def subjects(project):
    return git(project.path, "log", "--format=%s").decode().splitlines()


def test_a_change_is_one_commit_and_an_exception_leaves_none(world):
    project = world.project
    with project.change("Both") as files:
        files.write("routing.md", "a\n")
        files.append("wiki/logs.md", "line\n")
    with pytest.raises(ZeroDivisionError), project.change("Neither") as files:
        files.write("routing.md", "b\n")
        raise ZeroDivisionError

    assert subjects(project) == ["Both", "Start the wiki"]
    assert project.files().read("routing.md") == "a\n"


def test_a_hand_edit_is_kept_and_never_overwritten(world):
    project = world.project
    files = project.files()
    files.write("routing.md", "from a round\n")
    (project.path / "routing.md").write_bytes(b"\xef\xbb\xbfby hand\r\n")

    with pytest.raises(HardwonError, match="changed while Hardwon was working"):
        project.commit(files, "Round")
    with project.change("Other") as files:
        files.append("wiki/logs.md", "line\n")

    assert project.files().read("routing.md") == "by hand\n"
    assert subjects(project)[:2] == ["Other", "Keep edits made by hand"]


@pytest.mark.parametrize("path", ["../x", "raw/s.jsonl", "/etc/passwd", "wiki/../../x"])
def test_only_the_text_files_can_be_reached(world, path):
    with pytest.raises(HardwonError, match="not one of the store's text files"):
        world.project.files().read(path)
