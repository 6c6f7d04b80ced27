import os
import shutil
from pathlib import Path

import pytest

from hardwon.model.host import claude_binary
from support.world import PLUGIN

PLUGIN_FILES = (
    ".claude-plugin",
    ".codex-plugin",
    "hooks",
    "raw",
    "scripts",
    "skills",
    "wiki",
    "requirements.lock",
)


@pytest.fixture(autouse=True)
def claude_on_path(world):
    """`install` runs the first `claude` on PATH, which must never be this machine's own."""
    folder = world.folder / "bin"
    folder.mkdir()
    (folder / "claude").symlink_to(claude_binary())
    os.environ["PATH"] = world.env["PATH"] = f"{folder}{os.pathsep}{world.env['PATH']}"
    return folder / "claude"


@pytest.fixture
def checkout(world):
    """A copy of the repository, with no .venv."""
    copy = world.folder / "check out é"
    copy.mkdir()
    for name in (*PLUGIN_FILES, "examples", "pyproject.toml", "README.md", "LICENSE"):
        if (PLUGIN / name).is_dir():
            shutil.copytree(PLUGIN / name, copy / name, ignore=shutil.ignore_patterns("*.pyc"))
        else:
            shutil.copy(PLUGIN / name, copy / name)
    return copy


@pytest.fixture
def bare_machine(world):
    """Leaves on PATH only git, shell tools and the given `python3`: no uv, no other Python."""

    def strip(python):
        folder = world.folder / "bin"
        for name in ("git", "sh", "bash", "dirname", "readlink", "cmp", "cat", "uname"):
            (folder / name).symlink_to(shutil.which(name))
        (folder / "python3").symlink_to(Path(python).resolve())
        world.env["PATH"] = str(folder)
        del world.env["HARDWON_PYTHON"]

    return strip
