import os

import pytest

from hardwon.snapshots import snapshot_room, snapshots
from hardwon.store.git import git
from hardwon.store.trees import snapshot_refs
from hardwon.traces.episodes import episodes
from hardwon.traces.trace import read_trace
from support.traces import prompt, record_session
from support.world import wait_until

pytestmark = pytest.mark.no_model


def saved(store, tree):
    return set(git(store, "ls-tree", "-r", "-z", "--name-only", tree).decode().split("\0")) - {""}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_ignored_and_key_files_are_skipped_and_the_repository_is_untouched(world):
    repo, store = world.repo, world.folder / "snapshots"
    (repo / ".gitignore").write_text("build.log\n")
    (repo / ".git/info").mkdir(exist_ok=True)
    (repo / ".git/info/exclude").write_text("mine.txt\n")
    (repo / ".gitattributes").write_text("* text=auto\n")
    for name in ("build.log", "mine.txt", ".env", "deploy.PEM", ".env.example", "new é.py"):
        (repo / name).write_bytes(b"x\r\n")
    world.git("init", "--quiet", "nested")
    before = stamps(repo)

    tree = snapshots.take(store, repo)

    assert saved(store, tree) == {
        ".gitattributes",
        ".gitignore",
        ".env.example",
        "README.md",
        "new é.py",
    }
    assert git(store, "show", f"{tree}:new é.py") == b"x\r\n"
    assert stamps(repo) == before


def test_later_snapshots_follow_deletions_renames_and_new_ignores(world):
    repo, store = world.repo, world.folder / "snapshots"
    (repo / "a").write_text("file")
    (repo / "private.txt").write_text("x")
    snapshots.take(store, repo)
    (repo / "README.md").unlink()
    (repo / "a").unlink()
    (repo / "a").mkdir()
    (repo / "a/b").write_text("now a folder")
    (repo / ".gitignore").write_text("private.txt\n")
    os.symlink("a/b", repo / "link")

    assert saved(store, snapshots.take(store, repo)) == {".gitignore", "a/b", "link"}


def test_a_huge_tree_is_refused_with_the_reason(world, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_FILES", 0)
    with pytest.raises(snapshots.Skipped, match="has over 0 files"):
        snapshots.take(world.folder / "snapshots", world.repo)


def test_hooks_save_the_tree_before_and_after_a_prompt(world):
    world.hook("UserPromptSubmit", prompt="Add a file", prompt_id="p1")
    world.settle()
    (world.repo / "added.py").write_text("x = 1\n")
    world.hook("Stop", prompt_id="p1")
    world.settle()

    (episode,) = episodes(read_trace(world.project, "s1"))
    store = world.project.snapshots
    assert saved(store, episode.after.tree) - saved(store, episode.before.tree) == {"added.py"}
    assert episode.before.head == world.git("rev-parse", "HEAD").strip()


def test_a_repository_that_holds_the_home_folder_is_never_saved(world):
    world.git("init", "--quiet", cwd=world.env["HOME"])
    with pytest.raises(snapshots.Skipped, match="whole home folder"):
        snapshots.take(world.folder / "snapshots", world.env["HOME"])


def test_a_committed_file_is_saved_though_it_matches_gitignore(world):
    repo, store = world.repo, world.folder / "snapshots"
    (repo / "dist").mkdir()
    for name in (".gitignore", "dist/kept.js", "dist/built.js", "dist/.env"):
        (repo / name).write_text("dist/\n")
    world.git("add", "--force", "dist/kept.js", "dist/.env")
    world.commit()
    before = stamps(repo / ".git")
    assert saved(store, snapshots.take(store, repo)) == {".gitignore", "README.md", "dist/kept.js"}

    (repo / "dist/kept.js").write_text("changed")
    assert git(store, "show", f"{snapshots.take(store, repo)}:dist/kept.js") == b"changed"
    assert stamps(repo / ".git") == before

    world.git("rm", "--cached", "dist/kept.js")
    assert saved(store, snapshots.take(store, repo)) == {".gitignore", "README.md"}


def test_no_history_is_kept_of_a_large_file_that_keeps_changing(world):
    store = world.project.snapshots
    (world.repo / "model.bin").write_bytes(os.urandom(6_000_000))
    for number in range(3):
        (world.repo / "app.db").write_bytes(os.urandom(6_000_000))
        (world.repo / "big.lock").write_text(str(number) * 1_100_000)
        world.hook("UserPromptSubmit", prompt="Work", prompt_id=f"p{number}")
        world.settle()

    assert saved(store, "refs/sessions/s1/p2-before") == {"README.md", "model.bin", "big.lock"}
    assert sum(path.stat().st_size for path in store.rglob("*")) < 13_000_000
    assert "keep changing: app.db" in world.hardwon("status").stdout


def test_a_large_file_does_not_escape_by_a_new_name_at_each_prompt(world):
    (world.repo / "committed.bin").write_bytes(b"c" * 15_000_000)
    world.commit()
    kept = []
    for number in range(3):
        dump = world.repo / f"dump-{number}"
        dump.write_bytes(b"%d" % number * 15_000_000)
        tree = snapshots.take_in_session(str(world.project.path), str(world.repo))
        kept.append(saved(world.project.snapshots, tree) - {"README.md"})
        dump.unlink()

    assert kept == [{"committed.bin", "dump-0"}, {"committed.bin"}, {"committed.bin"}]
    assert world.json("status")["snapshots_leave_out"] == ["dump-2"]


def test_the_oldest_sessions_give_way_at_the_bound_and_tasks_never_do(world, monkeypatch):
    monkeypatch.setattr(snapshot_room, "MAX_STORE_BYTES", 1_000_000)
    project = world.project

    def take(ref):
        (world.repo / "data").write_bytes(os.urandom(300_000))
        snapshots.take_in_session(str(project.path), str(world.repo), f"refs/{ref}/p1")

    take("tasks/t")
    for age, session in enumerate("dcba"):
        record_session(project, session, prompt("Work"))
        os.utime(project.raw / f"{session}.jsonl", (age, age))
        take(f"sessions/{session}")
    assert [ref.split("/")[2] for ref in snapshot_refs(project, "refs/")] == ["a", "b", "t"]

    with pytest.raises(snapshots.Skipped, match="that tasks need"):
        for number in range(5):
            take(f"tasks/{number}")


def test_a_nearly_full_disk_gets_no_snapshots(world, monkeypatch):
    monkeypatch.setattr(snapshot_room, "MIN_FREE_BYTES", 10**18)
    with pytest.raises(snapshots.Skipped, match="MB free"):
        snapshots.take_in_session(str(world.project.path), str(world.repo))


def test_status_says_why_snapshots_are_off_for_as_long_as_they_are(world):
    world.hook("UserPromptSubmit", prompt="Work", env={"HOME": str(world.repo)})
    off = world.project.path / "cache/snapshots-off"
    wait_until(lambda: "skipped" in (world.project.raw / "s1.jsonl").read_text())
    assert "off: the repository holds your whole home" in world.hardwon("status").stdout

    world.hook("UserPromptSubmit", prompt="Work")
    world.settle()
    assert not off.exists() and not world.json("status")["snapshots_off"]
    assert "not a git repository" in world.json("status", cwd=world.folder)["snapshots_off"]
