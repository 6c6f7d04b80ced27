import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon.model.scripted import call
from hardwon.wiki.pages import Pattern, write_pattern
from support.mounts import HARDWON, hook, mounted, needs_mounts
from support.proposals import submit_lesson
from support.traces import wrong_test_command
from support.world import steps


@pytest.fixture
def store(world):
    wrong_test_command(world.project, "s1")
    submit_lesson(world.project, "First rule.", name="first")
    world.hardwon("accept")
    submit_lesson(world.project, "Second rule.", name="second")
    return world.home.path


@needs_mounts
def test_a_full_disk_blocks_no_session_is_named_and_loses_nothing(world, store):
    shutil.copytree(store, world.folder / "copy")
    _, prompt, accept, status, _, retry = mounted(
        world,
        ["--size", "4000000", "--tmpfs", store],
        f'cp -a "{world.folder}/copy/." "{store}"; cat /dev/zero > "{store}/filler"',
        hook("UserPromptSubmit"),
        f"{HARDWON} accept 2>&1",
        f"{HARDWON} status 2>&1",
        f'rm "{store}/filler"',
        f"{HARDWON} accept >/dev/null; {HARDWON} status --json",
    )

    assert prompt.endswith("exit=0") and "Traceback" not in prompt
    assert "No space left" in accept and "No space left" in status
    assert (json.loads(retry)["skills"], json.loads(retry)["tool_calls"]) == (2, 3)


@needs_mounts
def test_a_read_only_store_still_hands_over_and_is_named(world, store):
    start, accept, status = mounted(
        world,
        ["--ro-bind", store, store],
        hook("SessionStart"),
        f"{HARDWON} accept 2>&1",
        f"{HARDWON} status 2>&1",
    )

    assert "First rule." in start and start.endswith("exit=0")
    assert "Read-only file system" in accept and "Read-only file system" in status


@pytest.mark.parametrize("damage", [b"", b"\xff{garbage", b"[]", None])
def test_a_damaged_or_deleted_cache_is_made_again(world, store, damage):
    before = world.json("status"), world.json("mistakes", "--all")
    for file in [path for path in world.project.cache.rglob("*") if path.is_file()]:
        file.unlink() if damage is None else file.write_bytes(damage)

    assert "First rule." in str(world.hook("SessionStart", source="startup"))
    assert world.json("status")["tool_calls"] == before[0]["tool_calls"]
    assert world.json("mistakes", "--all") == before[1]


def test_a_damaged_page_or_proposal_is_named_with_the_way_back(world, store):
    with world.project.change("Add a page") as files:
        write_pattern(files, Pattern(name="a-page", text="# A page"))
    (world.project.path / "wiki/patterns/a-page.md").write_text(
        "---\nkind: nonsense\n---\n# A page\n"
    )
    (world.project.path / "proposals/p2.json").write_text("{")

    assert "a-page.md has a bad `kind`" in world.hardwon("wiki", "a-page", code=1).stderr
    assert "p2.json is damaged" in world.hardwon("review", code=1).stderr
    assert "First rule." in str(world.hook("SessionStart", source="startup"))
    world.git("checkout", ".", cwd=world.project.path)
    assert [proposal["id"] for proposal in world.json("review")] == ["p2"]


def test_twenty_sessions_at_once_lose_nothing_and_leave_no_process(world):
    # Made for each request, so that every call has an id of its own.
    world.model.script = lambda request: steps(
        [call("Bash", command="echo one"), call("Bash", command="exit 3")]
    )(request)
    assert world.repo.exists()
    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(world.claude, [f"Task {n}" for n in range(20)]))
    world.settle()

    status = world.json("status")
    assert [result["result"] for result in results] == ["Done."] * 20
    counts = [status[key] for key in ("sessions", "prompts", "tool_calls", "tool_errors")]
    assert (counts, status["last_error"]) == ([20, 20, 40, 20], None)
