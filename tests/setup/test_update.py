"""An update, as Claude Code makes it from a git repository that is served on loopback."""

import functools
import json
import shutil
import subprocess
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hardwon import __version__, errorlog
from hardwon.cli import plugin
from hardwon.disk import worker_locks
from support.roles import roles
from support.traces import wrong_test_command
from support.world import PLUGIN, wait_until

SHIPPED = (
    ".claude-plugin",
    ".codex-plugin",
    "hooks",
    "raw",
    "scripts",
    "skills",
    "wiki",
    "requirements.lock",
)


def test_what_ships_has_another_version_than_the_last_release():
    """Claude Code gives users no update unless the version has changed."""
    commit, version = (PLUGIN / ".ci/last-release").read_text().split()
    command = "git", "-c", "safe.directory=*", "diff", "--quiet", commit, "--", *SHIPPED
    is_the_release = subprocess.run(command, cwd=PLUGIN, capture_output=True).returncode == 0
    now, then = ([int(part) for part in v.split(".")] for v in (__version__, version))
    assert now > then or (is_the_release and now == then), "Raise the version."


class _Files(SimpleHTTPRequestHandler):
    """git's own server program, which answers as a web server's script does."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        given = {"GIT_PROJECT_ROOT": self.directory, "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
        given |= {"REQUEST_METHOD": self.command, "QUERY_STRING": query}
        given["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        command = shutil.which("git"), "http-backend"
        answer = subprocess.run(command, input=body, env=given, capture_output=True).stdout
        self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def marketplace(world, checkout):
    served = checkout.rename(world.folder / "hardwon.git")
    world.git("init", "--quiet", cwd=served)
    world.commit(served)
    handler = functools.partial(_Files, directory=str(world.folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield served, f"http://127.0.0.1:{server.server_port}/hardwon.git"
        server.shutdown()


def test_a_worker_that_waits_through_an_update_leaves_its_work_to_the_new_one(world, marketplace):
    def claude(*words):
        done = world.run("claude", "plugin", *words)
        assert done.returncode == 0, done.stdout + done.stderr

    served, url = marketplace
    claude("marketplace", "add", url)
    claude("install", plugin.PLUGIN_ID)
    old = Path(plugin.installed()["installPath"])
    for session in ("s1", "s2"):
        wrong_test_command(world.project, session)
    world.configure(learn=True, idle_minutes=0.5)
    world.model.script = roles()
    world.claude("Hello", plugin=None)
    wait_until(lambda: worker_locks.any_is_running(str(world.home.path)))

    for name in (".claude-plugin/plugin.json", "scripts/hardwon/__init__.py"):
        (served / name).write_text((served / name).read_text().replace(__version__, "99.0.0"))
    world.commit(served)
    claude("marketplace", "update", "hardwon")
    claude("update", plugin.PLUGIN_ID)
    shutil.rmtree(old)  # As Claude Code does some days later.
    world.configure(idle_minutes=0)
    world.settle()

    assert plugin.installed()["version"] == "99.0.0" and (world.project.path / "due").exists()
    assert errorlog.last(str(world.home.path)) is None
    world.claude("Hello again", plugin=None)
    world.settle()
    assert json.loads(world.project.files().read("proposals/p1.json"))["status"] == "pending"
