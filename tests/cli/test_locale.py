"""Under a locale whose encoding is not UTF-8."""

import sys

import pytest

from support.replays import put
from support.traces import bash, fails, prompt, record_session


@pytest.fixture
def gbk(world):
    """Compiled here, since few machines have it."""
    made = world.run("localedef", "-i", "C", "-f", "GBK", world.folder / "zh_CN.GBK")
    env = {"LOCPATH": str(world.folder), "LC_ALL": "zh_CN.GBK"}
    shown = world.run(sys.executable, "-c", "import sys; print(sys.stdout.encoding)", env=env)
    assert shown.stdout.strip() == "gbk", made.stderr
    return env


def test_an_emoji_is_printed(world, gbk):
    put(world.repo, {"CLAUDE.md": "- Keep the build green \U0001f7e2 before you stop.\n"})
    for session in ("s1", "s2"):
        wrong = fails("pytest", "\U0001f6d1 Do not run pytest directly: run ./check instead")
        record_session(world.project, session, prompt("Test it"), wrong, bash("./check", "passed"))

    assert "\U0001f6d1" in world.hardwon("mistakes", env=gbk).stdout
    assert "\U0001f7e2" in world.hardwon("audit", env=gbk).stdout


def test_a_folder_with_an_accent_is_one_project(world, gbk):
    for env in (gbk, {}):
        world.claude("Hello", env=env)
    world.settle()

    assert [project.root for project in world.home.projects()] == [world.repo]
    assert world.json("status", env=gbk)["prompts"] == 2
