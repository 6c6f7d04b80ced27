"""The maintainer rewrites a page. Its replies are scripted."""

import time

import pytest

from hardwon.wiki.pages import Pattern, read_patterns, write_pattern
from support.roles import PAGE, asked, roles
from support.traces import wrong_test_command

OLD = "# Ports\n\n## Cause\n\n{}\n\n## Fix\n\nFree the port.\n\n## My notes\n\nAsk Ana."


def rewritten(world, old, others=0, **fields):
    world.configure(learn=True)
    for age, session in enumerate(("s2", "s1")):
        wrong_test_command(world.project, session, at=time.time() - 5000 - 1000 * age)
    with world.project.change("Write pages") as files:
        write_pattern(files, Pattern(name="ports", title="Ports", text=OLD.format(old)))
        for number in range(others):
            text = f"failed: pytest, then worked: ./check {number}"
            write_pattern(files, Pattern(name=f"near-{number}", title="Tests", text=text))
    world.model.script = roles(PAGE | {"name": "ports"} | fields)
    world.hardwon("learn")
    [page] = (page for page in read_patterns(world.project.files()) if page.name == "ports")
    return page.text, asked(world, "maintainer")[0].text


@pytest.mark.parametrize("others", [1, 12], ids=["in the index", "not even there"])
def test_a_page_that_was_not_shown_is_added_to(world, others):
    text, shown = rewritten(world, "UNSEEN", others)
    assert "UNSEEN" not in shown
    assert text.startswith(OLD.format("UNSEEN")) and PAGE["fix"] in text


@pytest.mark.parametrize("words", [200, 5_000])
def test_a_long_page_is_shown_whole_or_loses_nothing(world, words):
    text, shown = rewritten(world, f"{'word ' * words * 2}MIDDLE{' word' * words}")
    assert ("MIDDLE" in shown) != ("MIDDLE" in text)


def test_a_page_that_was_shown_is_rewritten_uncut_and_keeps_the_users_sections(world):
    cause = f"{'Kept. ' * 200}MIDDLE{' Kept.' * 100}"
    text, _ = rewritten(world, "SEEN", cause=cause)
    assert "SEEN" not in text and cause in text and text.endswith("## My notes\n\nAsk Ana.")
