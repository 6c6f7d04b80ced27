"""Toolchains and programs work in a replay, and the projects that lie around them are not there."""

import os
import sys
import venv
from pathlib import Path

import pytest

from hardwon.sandbox.workspace import Check
from support.replays import bash, calls, play, put, shell

PRIVATE = "plum-orchard"
LOOK = "grep -rsl 'plum.orchar[d]' ~"
READS_LIB = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/data"'


def link(path, target):
    path = Path.home() / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def on_path(*folders):
    os.environ["PATH"] += "".join(f":{Path.home() / folder}" for folder in folders)


def test_a_program_comes_without_the_project_around_it(world, overlays):
    home = Path.home()
    programs = ("code/sync.sh", "code/cli/bin/cli", "dotfiles/bin/dot", "notes/note", "v2/hop")
    put(home, {path: f"#!/bin/sh\necho {Path(path).name}" for path in programs})
    around = ("code/other/app.py", "code/cli/lib/app.rb", "dotfiles/zshrc", "dotfiles/bin/todo.txt")
    put(home, dict.fromkeys((*around, "notes/diary", "notes/old/diary", "v2/diary"), PRIVATE))
    link(".local/bin/sync.sh", home / "code/sync.sh")
    link(".local/bin/other", home / "code/other")
    link(".local/bin/diary", home / "notes/diary")
    link(".local/bin/loop", "loop")
    link("dotfiles/bin/cli", "../../code/cli/bin/cli")
    link("current", "v2")
    link(".local/bin/hop", "../../current/hop")
    on_path(".local/bin", "dotfiles/bin", "notes")
    command = f"sync.sh; cli; dot; note; hop; {LOOK}; :"

    result = play(world, bash(command), check=Check(command=command))

    expected = ["sync.sh", "cli", "dot", "note", "hop"]
    assert calls(result)[0].output.split() == result.check.output.split() == expected


def test_variables_and_the_cache_folder_show_no_project(world, overlays):
    home = Path.home()
    shown = ("code/build/libfast.so.1", "code/build/fast.pc", "work/pkg/mod/m", ".cache/node/n")
    put(home, dict.fromkeys(shown, "x"))
    others = ("code/app.py", "code/build/app.c", "work/src/app.go", ".cache/editor/undo", "sdk/a/b")
    put(home, dict.fromkeys(others, PRIVATE))
    os.environ |= dict.fromkeys(("PYTHONPATH", "NODE_PATH"), f"{home}/code")
    os.environ |= dict.fromkeys(("LD_LIBRARY_PATH", "PKG_CONFIG_PATH"), f"{home}/code/build")
    os.environ |= {"GOPATH": f"{home}/work", "XDG_CACHE_HOME": f"{home}/.cache"}
    assert shell(world, f"cd; cat {' '.join(shown)}; {LOOK}; :") == "xxxx"


@pytest.mark.parametrize(
    ("folder", "sign"),
    [
        (".nvm/versions/node/v22", "README.md"),
        (".local/share/uv/tools/ruff", "uv-receipt.toml"),
        ("apps/node-v22", "include/node/node.h"),
        ("apps/python", "lib/python3.12/os.py"),
        ("apps/pyenv", "libexec/pyenv"),
        ("apps/miniforge", "conda-meta/history"),
        ("apps/jdk-21", "lib/jvm.cfg"),
        ("apps/go", "pkg/tool/linux_amd64/compile"),
    ],
)
def test_a_known_toolchain_comes_with_its_libraries(world, folder, sign):
    put(Path.home() / folder, {"bin/tool": READS_LIB, "lib/data": "works", sign: ""})
    put(Path.home(), {"apps/other/app.py": PRIVATE})
    link(".local/bin/linked", Path.home() / folder / "bin/tool")
    assert shell(world, f"~/.local/bin/linked; {LOOK}; :") == "works"
    (Path.home() / ".local/bin/linked").unlink()
    on_path(f"{folder}/bin")
    assert shell(world, f"tool; {LOOK}; :") == "works"


def test_a_global_npm_package_comes_with_its_dependencies(world):
    package = {"bin/cli": READS_LIB, "lib/data": "works"}
    put(Path.home() / "npm/lib/node_modules/cli", package)
    link("npm/bin/cli", "../lib/node_modules/cli/bin/cli")
    on_path("npm/bin")
    assert shell(world, "cli") == "works"


def test_a_venv_in_another_project_comes_with_its_python_and_nothing_else(world, overlays):
    other = Path.home() / "code/other"
    venv.create(other, symlinks=True)
    [packages] = other.glob("lib/*/site-packages")
    put(packages, {"tool.py": "import sys; print(sys.base_prefix)"})
    put(other, {"app.py": PRIVATE, "bin/tool": f'#!/bin/sh\nexec "{other}/bin/python" -m tool'})
    link(".local/bin/tool", other / "bin/tool")
    os.environ["PATH"] = f"{world.folder}/bubblewrap:{os.defpath}:{Path.home()}/.local/bin"
    assert shell(world, f"tool; {LOOK}; :").strip() == sys.base_prefix


def test_a_linked_package_comes_without_its_keys_and_history(world, overlays):
    code = Path.home() / "code"
    put(code, {"other/app.py": PRIVATE})
    world.repo = world.repo.rename(code / "app")
    put(code / "library", {"index.js": "works", ".git/config": PRIVATE, "src/a/b/.env": PRIVATE})
    paths = f"{code}\n{code}/library\n"
    put(world.repo, {".gitignore": ".venv\n", ".venv/lib/python3/site-packages/a.pth": paths})
    assert shell(world, f"cat ~/code/library/index.js; {LOOK}; :") == "works"
