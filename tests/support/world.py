"""A user's machine in a temporary folder: a home, a repository, Claude Code and Hardwon."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from hardwon.model.account import Consent, identify
from hardwon.model.host import claude_binary
from hardwon.model.scripted import isolated_environment, say
from hardwon.model.sign_in import KEY, URL, SignIn
from hardwon.store.home import Home
from hardwon.store.settings import RoleSettings

PLUGIN = Path(__file__).parents[2]
HOOK = PLUGIN / "hooks/hook.py"
_HOOKS = json.loads((PLUGIN / "hooks/hooks.json").read_text())["hooks"]
BEFORE_CALL = _HOOKS["PreToolUse"][0]["hooks"][0]["command"]
# All that a test which installs packages may take from the machine's environment.
PACKAGE_INDEX = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("PIP_", "UV_", "SSL_CERT_", "npm_config_", "NODE_EXTRA_CA"))
}


def steps(*replies):
    """A script that gives one reply per tool result so far, and then ends the turn."""

    def script(request):
        made = sum(message["role"] == "assistant" for message in request.body["messages"])
        return replies[made] if made < len(replies) else say("Done.")

    return script


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def takes(terminal, typed):
    """Whether the terminal reads a line or a single key, as `typed` is."""
    return bool(termios.tcgetattr(terminal)[3] & termios.ICANON) == typed.endswith("\n")


def _read_now(terminal):
    return os.read(terminal, 65_536) if select.select([terminal], [], [], 0)[0] else b""


class World:
    def __init__(self, folder):
        self.folder = folder
        self.env = isolated_environment(folder / "home é", "http://model.invalid")
        # The interpreter's own folder comes first, to pass by version managers that need a home.
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{self.env['PATH']}"
        self.env["HARDWON_PYTHON"] = sys.executable

    @cached_property
    def repo(self):
        repo = self.folder / "my app é"
        repo.mkdir()
        self.git("init", "--quiet", cwd=repo)
        (repo / "README.md").write_text("An app.\n")
        self.commit(repo)
        return repo.resolve()

    @property
    def home(self):
        return Home(Path(self.env["HARDWON_HOME"]))

    @property
    def project(self):
        return self.home.project(self.repo)

    def configure(self, **settings):
        """Change settings; write `replay__free` for `replay.free`."""
        for name, value in settings.items():
            self.home.change_setting(name.replace("__", "."), value)
        if settings.get("learn"):  # As `config learn true` does, without starting Claude Code.
            report = {"apiProvider": "firstParty", "apiKeySource": KEY}
            given = SignIn({KEY: self.env[KEY], URL: ""})
            Consent(self.home).add([identify(report, given, RoleSettings())])

    def run(self, *command, cwd=None, input="", env=None):
        return subprocess.run(
            [str(part) for part in command],
            cwd=cwd or self.repo,
            env=self.env | (env or {}),
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
        )

    def git(self, *arguments, cwd=None):
        done = self.run("git", "-c", "user.name=Test", "-c", "user.email=", *arguments, cwd=cwd)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, repo=None):
        self.git("add", "--all", cwd=repo)
        self.git("commit", "--quiet", "--message", "Change", cwd=repo)

    def hardwon(self, *arguments, code=0, **options):
        done = self.run(
            sys.executable, PLUGIN / "scripts/hardwon/__main__.py", *arguments, **options
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def in_terminal(self, *arguments, keys="", presses=(), env=None):
        """Run a command that must succeed. Returns all that it showed.

        `keys` are typed ahead. Each of `presses` is a line, or a key that waits to be asked for.
        """
        ours, theirs = pty.openpty()
        command = [sys.executable, PLUGIN / "scripts/hardwon/__main__.py", *arguments]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with subprocess.Popen(command, cwd=self.repo, env=self.env | (env or {}), **streams) as run:
            os.close(theirs)
            os.write(ours, keys.encode())
            screen = b""
            with suppress(OSError):  # Linux's way to say that the other end is closed.
                for typed in presses:
                    while select.select([ours], [], [], 0.05)[0] or not takes(ours, typed):
                        screen += _read_now(ours)
                    screen += _read_now(ours)
                    os.write(ours, typed.encode())
                    screen += os.read(ours, 4096)
                while chunk := os.read(ours, 4096):
                    screen += chunk
        os.close(ours)
        assert run.returncode == 0, screen
        return screen.decode()

    def json(self, *arguments, **options):
        return json.loads(self.hardwon(*arguments, "--json", **options).stdout)

    def claude(self, prompt, *flags, plugin=PLUGIN, **options):
        """One headless session of the real binary. Returns its result record."""
        done = self.run(
            claude_binary(),
            *("--print", "--output-format=json", "--permission-mode=acceptEdits"),
            "--allowedTools=Bash,Read,Write,Edit,Grep,Glob,Agent",
            *([f"--plugin-dir={plugin}"] if plugin else []),
            *flags,
            input=prompt,
            **options,
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def hook(self, event, session="s1", env=None, **fields):
        """Run the real hook on one payload. Returns what it printed, parsed."""
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(self.repo), **fields}
        waits = event == "PreToolUse"
        command = ("/bin/sh", "-c", BEFORE_CALL) if waits else (sys.executable, "-ISXutf8", HOOK)
        env = {"CLAUDE_PLUGIN_ROOT": str(PLUGIN), **(env or {})}
        done = self.run(*command, input=json.dumps(payload), env=env)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout) if done.stdout else {}

    def background(self):
        """The ids of live processes that were started with this world's throwaway home."""
        marker = os.fsencode(f"HOME={self.env['HOME']}")
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if marker in (process / "environ").read_bytes().split(b"\0"):
                    found.append(int(process.name))
        return [pid for pid in found if pid != os.getpid()]

    def settle(self, seconds=300):
        """Wait for snapshots and the worker to finish. A process is unseen while it execs."""
        wait_until(lambda: not (self.background() or time.sleep(0.1) or self.background()), seconds)

    def stop_background(self):
        for pid in self.background():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
