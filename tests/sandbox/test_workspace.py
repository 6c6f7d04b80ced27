"""The throwaway copy, as a check sees it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from hardwon.errors import HardwonError, Yielded
from hardwon.sandbox import working_copy
from hardwon.sandbox.protected_check import matcher
from hardwon.sandbox.self_test import run_check
from hardwon.sandbox.workspace import Check, Start, open_workspace
from support.replays import (
    fingerprint,
    own_temporary_folder,
    put,
    shell,
    start_here,
    use_bubblewrap,
)
from support.world import PLUGIN, wait_until


def test_the_copy_has_the_past_with_its_uncommitted_changes_and_none_of_the_future(world):
    put(world.repo, {"a.txt": "one\n", "gone.txt": "x\n", ".env": "KEY=hunter2\n"})
    world.commit()
    world.git("remote", "add", "origin", "https://example.invalid/app.git")
    put(world.repo, {"a.txt": "two\r\n", "new é.txt": "new\n", "run": "#!/bin/sh\necho ran\n"})
    (world.repo / "gone.txt").unlink()
    start = start_here(world)
    put(world.repo, {"a.txt": "the future\n", "later.txt": "the future\n"})
    world.commit()
    before = fingerprint(world.repo)

    status = shell(world, "git -c core.quotePath=off status --short; git remote; pwd; ./run", start)
    everything = shell(world, "cat a.txt; ls -A; git cat-file --batch-all-objects --batch", start)
    shell(world, "git add -A && git commit -m Mine && git gc && rm -rf ./*", start)

    changes = [" M a.txt", " D gone.txt", '?? "new é.txt"', "?? run"]
    assert status.splitlines() == [*changes, str(world.repo), "ran"]
    assert "two\r\n" in everything
    assert not any(text in everything for text in ("future", "later.txt", "hunter2", ".env"))
    assert fingerprint(world.repo) == before


def test_ignored_files_are_there_and_writes_to_them_are_private(world, overlays):
    home = Path.home()
    put(home, {".cache/pip/entry": "cached", ".cache/pip/token": "hunter2"})
    put(world.repo, {".gitignore": "build/\n*.so\n.env\n.trees\nnode_modules\n", "web/app.js": ""})
    put(world.repo, {"build/out": "built ", "fast.so": "so ", "web/node_modules/m/i.js": "module"})
    put(world.repo, {".env": "hunter2", "build/deep/.env": "hunter2"})
    put(world.repo, {"web/node_modules/.vite-temp/old": ""})
    put(world.repo, {".trees/next/.git": "gitdir: x", ".trees/next/f": "hunter2"})
    before = fingerprint(world.repo), fingerprint(home / ".cache")

    seen = shell(world, "cat build/out fast.so web/node_modules/m/i.js")
    shell(world, "mkdir -p ~/.cache/pip && echo x | tee build/out fast.so ~/.cache/pip/entry")

    shell(world, "touch web/node_modules/.vite-temp/config.mjs")

    assert seen == "built so module"
    assert shell(world, "grep -rs hunter2 . ~ || true") == ""
    assert (fingerprint(world.repo), fingerprint(home / ".cache")) == before
    write = "touch web/node_modules/new 2>/dev/null && echo written; cat ~/.cache/*/entry 2>&-; :"
    assert shell(world, write) == ("written\ncached" if overlays else "")


def test_an_ignored_file_past_the_limit_is_shown_but_not_copied(world):
    put(world.repo, {".gitignore": "*.bin\n"})
    with (world.repo / "weights.bin").open("wb") as file:
        file.truncate(10**12)
    assert shell(world, "stat -c %s weights.bin; test ! -w weights.bin").strip() == str(10**12)


def test_packages_with_secret_sounding_names_are_not_hidden(world, overlays):
    names = ("js-tokens/index.js", "secrets/index.js", "a/token", "b/test.key")
    put(world.repo, {f"node_modules/{name}": "x" for name in (*names, ".npmrc")})
    put(world.repo, {".gitignore": "node_modules\ndist\n", "dist/credentials/token.js": "x"})
    assert shell(world, "cat dist/*/* node_modules/*/*") == "xxxxx"
    assert shell(world, "cat node_modules/.npmrc 2>/dev/null; :") == ""


def test_a_submodule_is_borrowed(world):
    put(world.folder / "library", {"code.txt": "library"})
    world.git("init", "--quiet", cwd=world.folder / "library")
    world.commit(world.folder / "library")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "libs/one")
    world.commit()
    assert shell(world, "cat libs/one/code.txt && git status >/dev/null") == "library"


def test_a_checkout_that_is_gone_borrows_from_the_project_if_that_fits(world, overlays):
    put(world.repo, {".gitignore": "build\n", "build/where": f"{world.repo}/README.md"})
    start = start_here(world, worktree=str(world.folder / "deleted worktree"))
    put(world.repo, {"README.md": "The future."})
    found = shell(world, 'pwd; cat "$(cat build/where)"', start)
    assert found == f"{world.folder}/deleted worktree\nAn app.\n"

    for name in ("README.md", ".gitignore"):
        (world.repo / name).unlink()
    shutil.rmtree(world.repo / ".git")
    assert shell(world, "pwd; ls", Start(tree=start.tree)) == "/workspace\nREADME.md\n"


def test_set_up_runs_first_in_the_subfolder(world):
    use_bubblewrap(world, overlays=True)
    put(world.repo, {"api/x": "", ".gitignore": "node_modules\n", "node_modules/old": ""})
    setup = "echo a > made && echo b > ../node_modules/b && mkdir venv && echo c > venv/c"
    start = start_here(world, subfolder="api", setup=setup)
    assert shell(world, "cat made ../node_modules/b venv/c", start) == "a\nb\nc\n"

    with pytest.raises(HardwonError, match=r"set-up command .* exited 3 .* printed: no disk"):
        shell(world, "true", start_here(world, setup="echo no disk; exit 3"))


def test_a_check_takes_its_protected_files_from_its_own_tree(world):
    put(world.repo, {"tests/old.sh": "", "app": "before"})
    start = start_here(world)
    (world.repo / "tests/old.sh").unlink()
    put(world.repo, {"tests/new.sh": "", "app": "after"})
    tree = start_here(world).tree
    assert (
        shell(world, "ls tests; cat app", start, protected=["tests"], tree=tree) == "new.sh\nbefore"
    )


@pytest.mark.parametrize(
    ("pattern", "covered", "spared"),
    [
        ("tests/", "tests/unit/a.py", "tests_data/a.py"),
        ("./check", "check", "src/check"),
        ("conftest.py", "src/deep/conftest.py", "src/my_conftest.py"),
        ("**/*_test.go", "main_test.go", "main.go"),
        ("src/**/*.spec.ts", "src/a.spec.ts", "lib/a.spec.ts"),
        ("app/[id].test.ts", "app/[id].test.ts", "app/[id].ts"),
    ],
)
def test_what_a_protected_pattern_covers(pattern, covered, spared):
    assert matcher([pattern])(covered)
    assert not matcher([pattern])(spared)
    assert not matcher([])(covered)


def test_bad_starts_are_refused_with_the_reason(world, monkeypatch):
    start = start_here(world)
    with pytest.raises(HardwonError, match="snapshot 000000000000 is missing"):
        shell(world, "true", Start(tree="0" * 40))
    with pytest.raises(HardwonError, match="holds your home folder"):
        shell(world, "true", Start(tree=start.tree, worktree=str(Path.home())))
    with pytest.raises(HardwonError, match="under /dev"):
        shell(world, "true", Start(tree=start.tree, worktree="/dev/shm/no-such-app"))
    with pytest.raises(ValueError, match="inside the checkout"):
        Start(tree=start.tree, subfolder="../other")
    monkeypatch.setattr(working_copy, "MAX_BYTES", 5)
    with pytest.raises(HardwonError, match="8 bytes, and the limit is 5"):
        shell(world, "true", start)


def test_a_check_that_fails_hangs_or_is_interrupted_leaves_nothing(world, monkeypatch):
    temporary = own_temporary_folder(world, monkeypatch)
    start = start_here(world)
    locked = (
        "mkdir -p a/b; chmod 0 a/b a; setsid sleep 300 & yes | head -c 9000000; echo end; exit 4"
    )

    failed = run_check(world.project, start, Check(command=locked))
    hung = run_check(world.project, start, Check(command="echo slow; sleep 300", seconds=1))
    with pytest.raises(Yielded):
        run_check(world.project, start, Check(command="sleep 300"), lambda: True)

    assert (failed.passed, failed.exit_code, failed.timed_out) == (False, 4, False)
    assert failed.output.endswith("end\n") and len(failed.output) < 20_000
    assert (hung.passed, hung.timed_out, hung.output) == (False, True, "slow\n")
    world.settle(10)
    assert list(temporary.iterdir()) == []


def test_what_a_killed_run_left_is_removed_by_the_next(world, monkeypatch):
    temporary = own_temporary_folder(world, monkeypatch)
    start = start_here(world)
    program = (
        "from hardwon.sandbox.self_test import Check, Start, run_check;"
        "from hardwon.store.home import Home;"
        f"run_check(Home().project('.'), {start!r}, Check(command='touch began; sleep 300'))"
    )
    variables = world.env | {"TMPDIR": tempfile.tempdir, "PYTHONPATH": str(PLUGIN / "scripts")}
    with subprocess.Popen([sys.executable, "-c", program], cwd=world.repo, env=variables) as run:
        [began] = wait_until(lambda: list(temporary.glob("*/copy/began")))
        with open_workspace(world.project, start):
            assert began.exists()
        run.kill()
    world.settle(10)
    shell(world, "true")
    assert list(temporary.iterdir()) == []
