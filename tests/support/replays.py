"""Replays of the world's repository, with a scripted agent."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from hardwon.gate.replay import replay
from hardwon.model.host import claude_folder
from hardwon.model.runner import Runner
from hardwon.model.scripted import call
from hardwon.sandbox.self_test import run_check
from hardwon.sandbox.workspace import Check, Start
from hardwon.snapshots import snapshots
from hardwon.traces.events import Call
from support.world import PLUGIN, steps

_IS_CI = bool(os.environ.get("CI"))
# Where the system's is too old for overlays, `scripts/install-test-programs` puts a newer one here.
_NEWER_BWRAP = PLUGIN / ".ci/bubblewrap/bin/bwrap"
_AS_BEFORE_OVERLAYS = """
for word; do
    case $word in --overlay*) echo "bwrap: Unknown option $word" >&2; exit 1 ;; esac
done
"""


def use_bubblewrap(world, overlays):
    """Put a `bwrap` with or without overlays first on PATH, whichever the system has."""
    real = shutil.which("bwrap")
    if overlays and "--overlay" not in subprocess.getoutput("bwrap --help"):
        real = _NEWER_BWRAP
        if not real.exists():
            (pytest.fail if _IS_CI else pytest.skip)("needs bubblewrap 0.11")
    script = f'{"" if overlays else _AS_BEFORE_OVERLAYS}exec {shlex.quote(str(real))} "$@"'
    put(world.folder / "bubblewrap", {"bwrap": f"#!/bin/sh\n{script}\n"})
    for env in (world.env, os.environ):
        env["PATH"] = f"{world.folder}/bubblewrap{os.pathsep}{env['PATH']}"


def put(folder, files):
    """Write files; those that start with `#!` are executable."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)


def start_here(world, **fields):
    tree = snapshots.take(world.project.snapshots, world.repo)
    here = {"tree": tree, "worktree": str(world.repo), "head": snapshots.head(str(world.repo))}
    return Start(**here | fields)


def shell(world, command, start=None, **fields):
    """The output of a check that must pass."""
    result = run_check(world.project, start or start_here(world), Check(command=command, **fields))
    assert result.passed, result.output
    return result.output


def bash(command, **input):
    return call("Bash", command=command, **input)


def play(world, *replies, start=None, prompt="Do it.", memory=None, runner=None, **options):
    assert Path.home().is_relative_to(world.folder), "only ever with a throwaway home"
    assert claude_folder().is_relative_to(world.folder)
    world.configure(learn=True, daily_usd=100)
    if replies:
        world.model.script = steps(*replies)
    runner = runner or Runner(world.home, world.project.name)
    memory = memory or world.project.files()
    with runner.reserve("replay", 5) as (reserved,):
        return replay(
            *(runner, reserved, world.project, start or start_here(world), prompt, memory),
            **{"max_turns": 40} | options,
        )


def calls(result):
    return [event for event in result.trace.events if isinstance(event, Call)]


def fingerprint(folder):
    """Changes when anything below `folder` is written, touched, added or removed."""
    return {path: path.lstat().st_ctime_ns for path in (folder, *folder.rglob("*"))}


def own_temporary_folder(world, monkeypatch):
    folder = world.folder / "tmp"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
