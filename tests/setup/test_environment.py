import fcntl
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hardwon.disk import locations
from hardwon.python_setup import interpreter
from support.world import PACKAGE_INDEX, PLUGIN, wait_until


def find_python_3_9():
    managed = Path(sys.base_prefix).parent.glob("*3.9*/bin/python3.9")
    for python in filter(None, (*managed, shutil.which("python3.9"))):
        if not subprocess.run([python, "-V"], capture_output=True).returncode:
            return python
    return None


PYTHON_3_9 = find_python_3_9()


def status(world, **options):
    return world.claude("/hardwon:status", **options)["result"]


def recorded(world):
    return "".join(path.read_text() for path in world.project.raw.glob("*.jsonl"))


@contextmanager
def served(folder):
    """The git repositories in `folder`, over git's own HTTP protocol, on loopback."""

    class Git(SimpleHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            reply = subprocess.run(
                ["git", "http-backend"],
                input=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                capture_output=True,
                env={
                    "PATH": os.environ["PATH"],
                    "GIT_PROJECT_ROOT": self.directory,
                    "GIT_HTTP_EXPORT_ALL": "1",
                    "REQUEST_METHOD": self.command,
                    "PATH_INFO": path,
                    "QUERY_STRING": query,
                    "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                },
            )
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Git, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_git_marketplace_records_at_once_and_builds_in_the_background(world, checkout):
    del world.env["HARDWON_PYTHON"]
    world.env |= PACKAGE_INDEX
    # None of the project's own Python set-up may reach the build.
    (world.repo / "uv.toml").write_text("not toml")
    world.env["VIRTUAL_ENV"] = str(world.repo / "nowhere")
    world.git("init", "--quiet", cwd=checkout)
    world.commit(checkout)
    world.git("clone", "--quiet", "--bare", checkout, world.folder / "hardwon.git")
    shutil.rmtree(checkout)
    with served(world.folder) as url:
        for step in (("marketplace", "add", f"{url}/hardwon.git"), ("install", "hardwon@hardwon")):
            done = world.run("claude", "plugin", *step)
            assert done.returncode == 0, done.stdout + done.stderr

    # While this lock is held no build can start, so the session below cannot have waited for one.
    environments = world.home.path / interpreter.ENVIRONMENTS
    environments.mkdir()
    with open(environments / ".lock", "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        world.claude("The very first prompt", plugin=None)
        assert "The very first prompt" in recorded(world)
        assert "in the background" in status(world, plugin=None)

    wait_until(lambda: [*environments.glob("*/ready"), *environments.glob("*.failed")], 300)
    assert world.project.name in world.claude("/hardwon:status --json", plugin=None)["result"]
    assert any(environments.glob("*/lib/*/site-packages/click/__pycache__/core.*.pyc"))


@pytest.mark.skipif(not PYTHON_3_9, reason="needs a Python 3.9")
def test_python_3_9_records_and_says_what_learning_needs(world, bare_machine):
    bare_machine(PYTHON_3_9)
    world.claude("On an old Python")
    world.settle()
    assert "On an old Python" in recorded(world)
    assert "needs Python 3.10 or later, and found none on PATH. Install one" in status(world)


def test_with_no_index_to_reach_status_says_so_and_hooks_do_not_retry(world, bare_machine):
    bare_machine(sys.executable)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{refusing.getsockname()[1]}"
        world.env["PIP_INDEX_URL"] = f"http://me:{'hunter' + '22'}@{address}/simple"
        world.claude("Offline")
        world.settle()
        answer = status(world)
        world.settle()
    assert "Offline" in recorded(world)
    assert "Check the network" in answer
    assert "hunter" not in answer
    (failure,) = (world.home.path / interpreter.ENVIRONMENTS).glob("*.failed")
    assert failure.read_text().startswith("1\n")


def test_a_bad_hardwon_python_is_named(world):
    nowhere = {"HARDWON_PYTHON": str(world.folder / "nowhere")}
    assert "which is not a program. Unset it" in status(world, env=nowhere)
    done = world.run(PLUGIN / "scripts/run", "status", env=nowhere)
    assert (done.returncode, "Unset it" in done.stderr) == (1, True)

    world.run(sys.executable, "-m", "venv", "--without-pip", world.folder / "empty")
    empty = {"HARDWON_PYTHON": str(world.folder / "empty/bin/python")}
    assert "lacks Hardwon's packages" in status(world, env=empty)


@pytest.fixture
def lock_file(world, monkeypatch):
    """A plugin whose lock file asks for nothing, so that real builds need no index."""
    monkeypatch.delenv("HARDWON_PYTHON")
    monkeypatch.setattr(locations, "plugin_root", lambda: str(world.folder))
    path = world.folder / "requirements.lock"
    path.write_text("# first\n")
    return path


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_an_update_builds_anew_and_removes_the_outdated(lock_file):
    first = Path(interpreter.build())
    assert interpreter.ready_python() == str(first)
    lock_file.write_text("# second\n")
    assert interpreter.ready_python() is None
    age(first.parents[1], 2 * 24 * 3600)
    assert Path(interpreter.build()).exists()
    assert not first.parents[1].exists()


def test_a_build_that_was_killed_counts_for_nothing(lock_file):
    folder = Path(interpreter.build()).parents[1]
    (folder / "ready").rename(folder / "half-written")
    assert interpreter.ready_python() is None
    assert interpreter.build()
    assert not (folder / "half-written").exists()


def test_a_failed_build_is_retried_after_a_pause_that_grows(world, lock_file):
    lock_file.write_text("not a requirement!\n")
    assert interpreter.build() is None
    (failure,) = world.home.path.glob("environments/*.failed")
    assert not interpreter.build_is_due()
    age(failure, 70)
    assert interpreter.build_is_due()
    assert interpreter.build() is None
    age(failure, 70)
    assert not interpreter.build_is_due()
    age(failure, -1000)  # The clock was set back.
    assert interpreter.build_is_due()


def test_a_borrowed_python_serves_until_it_vanishes_or_the_lock_changes(world, lock_file):
    witness = world.folder / "package"
    witness.touch()
    interpreter.borrow(sys.executable, str(witness))
    assert interpreter.ready_python() == sys.executable
    lock_file.write_text("# second\n")
    assert interpreter.ready_python() is None
    interpreter.borrow(sys.executable, str(witness))
    witness.unlink()
    assert interpreter.ready_python() is None


def test_scripts_run_sets_up_once_and_runs_in_the_callers_folder(world, checkout):
    del world.env["HARDWON_PYTHON"]
    (checkout / "requirements.lock").write_text("")
    (checkout / "scripts/hardwon/__main__.py").write_text(
        "import os, sys; print(sys.prefix, os.getcwd(), sys.argv[1:])"
    )
    link = world.folder / "a link"
    link.symlink_to(f"{checkout.name}/scripts/run")
    first, second = world.run(link, "a b"), world.run(link, "a b")
    assert first.stdout == second.stdout == f"{checkout / '.venv'} {world.repo} ['a b']\n"
    assert ("Setting up" in first.stderr, second.stderr) == (True, "")
