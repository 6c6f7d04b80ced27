import pytest

from hardwon.errors import HardwonError
from hardwon.memory.agents import GENERALIST, Specialist, read_specialists
from hardwon.memory.installing import install
from hardwon.store.files import Files


def memory(folder, **prompts):
    files = Files(folder / "store")
    files.write(GENERALIST, "Be careful.")
    for name, prompt in prompts.items():
        files.write(f"agents/{name}.md", Specialist(name=name, prompt=prompt).render())
    return files


def test_published_specialists_follow_the_memory(tmp_path):
    first, second, none = memory(tmp_path, a="One."), memory(tmp_path, a="Two."), memory(tmp_path)
    published = tmp_path / ".claude/agents/a.md"
    assert [specialist.name for specialist in read_specialists(first)] == ["a"]
    assert install(first, [tmp_path], None) == [published]
    assert "Be careful." not in published.read_text()
    install(second, [tmp_path], first)
    assert Specialist.parse(published.read_text()).prompt == "Two."
    install(none, [tmp_path], second)
    assert not published.exists()


def test_a_persons_file_or_edit_stops_the_whole_change(tmp_path):
    theirs = tmp_path / ".claude/agents/b.md"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("Mine.")
    with pytest.raises(HardwonError, match="is not from Hardwon"):
        install(memory(tmp_path, a="A", b="B"), [tmp_path], None)
    with pytest.raises(HardwonError, match="edited by hand"):
        install(memory(tmp_path), [tmp_path], memory(tmp_path, b="B"))
    assert [path.read_text() for path in theirs.parent.iterdir()] == ["Mine."]
    # An edit of theirs is no reason to refuse a change to another specialist.
    assert install(memory(tmp_path, a="A", b="B"), [tmp_path], memory(tmp_path, b="B"))
