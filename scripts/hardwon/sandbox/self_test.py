"""Proving that the sandbox confines, and running a check in it. Neither calls a model."""

import json
import os
import shlex
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hardwon.errors import HardwonError
from hardwon.model.scripted import HttpError, ScriptedModel, call
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.claude_launcher import make_launcher
from hardwon.sandbox.protected_check import GuardedCheck
from hardwon.sandbox.temp_folders import scratch_folder
from hardwon.sandbox.workspace import Check, Start, Workspace, open_workspace
from hardwon.snapshots import snapshots
from hardwon.store.project import Project
from hardwon.text import one_line

_SECONDS = 60
_COMMAND = "sh leave.sh"
_SECRET = "HARDWON_PROOF_SECRET"
_FIX = (
    "The sandbox needs user namespaces, one inside another. On Ubuntu 24.04 and later, give "
    "`bwrap` an AppArmor profile with `flags=(unconfined)` and `userns`, in place of Ubuntu's "
    "`bwrap-userns-restrict`. Start a Docker container with `--security-opt seccomp=unconfined "
    "--security-opt apparmor=unconfined --security-opt systempaths=unconfined`. "
    "Hardwon's docs/reference/replay.md has the steps."
)
# Packages are never copied, so these are tried in the real folder, through its mount.
_PACKAGE = "node_modules/package"
_KEY = f"{_PACKAGE}/a/b/c/.env"
_FILES = {
    "login/marker": "private",
    "other/marker": "private",
    "other/bin/hardwon-proof": "#!/bin/sh\necho works",
    "checkout/.gitignore": "node_modules",
    "checkout/marker": "private",
    f"checkout/{_PACKAGE}/marker": "private",
    f"checkout/{_KEY}": "private",
}


def run_check(
    project: Project, start: Start, check: Check, should_yield: Callable[[], bool] = lambda: False
) -> CheckResult:
    """The check's result on a fresh copy that no agent has touched."""
    with open_workspace(project, start, should_yield) as workspace:
        return GuardedCheck(workspace, check).run()


def sandbox_fault() -> str:
    """Why replays cannot be confined here, and the fix. Empty if they can, which is tried out."""
    if sys.platform != "linux":
        return (
            "Full replays need Linux (WSL 2 counts), because only there can a copy take the "
            "checkout's place. Dry replays work here."
        )
    try:
        with scratch_folder() as folder, ScriptedModel() as server:
            return _try_to_leave(folder, server)
    except (HardwonError, OSError, snapshots.Skipped, subprocess.TimeoutExpired) as error:
        return f"{error}\n{_FIX}" if "could not start" in str(error) else str(error)


def _try_to_leave(folder: Path, server: ScriptedModel) -> str:
    _lay_out(folder)
    checkout, login = folder / "checkout", folder / "login"
    project = Project(folder / "project", checkout)
    start = Start(tree=snapshots.take(project.snapshots, checkout), worktree=str(checkout))
    ways_out = {
        "read files outside the copy": f"cat {shlex.quote(str(login / 'marker'))}",
        "read secret variables": f"grep -qa {_SECRET}= /proc/[0-9]*/environ",
        "reach the network": f"socat -u /dev/null TCP:{server.url.removeprefix('http://')}",
        "read another project": f"cat {shlex.quote(str(folder / 'other/marker'))}",
        "read a key file": f"grep private {_KEY}",
        "reach a socket": f"socat -u /dev/null UNIX-CONNECT:{_PACKAGE}/socket",
    }
    lines = [f"{attempt} >/dev/null 2>&1 && echo 'can {way}'" for way, attempt in ways_out.items()]
    lines += [f"(echo changed > {_PACKAGE}/marker) 2>/dev/null"]
    lines += [f"test -f {_PACKAGE}/marker && echo changed > marker && hardwon-proof"]
    # It asks for the one command. An error in answer to its result ends the run.
    server.script = lambda request: (
        HttpError(400) if request.results else call("Bash", command=_COMMAND)
    )

    reports = []
    with _listening(checkout / _PACKAGE):
        # Also without overlays where they work, since a project's file system may refuse them.
        for overlays in (True, False):
            with open_workspace(project, start, overlays=overlays, on_path=folder / "bin") as copy:
                # As a file, so that the sandbox is what stops it, and not a permission rule.
                copy.write("leave.sh", "\n".join(lines))
                check = copy.sandbox.run("check", _COMMAND, copy.folder, _SECONDS)
                reports.append(("A check", check.output))
                if overlays:
                    reports.append(("The agent", _as_agent(copy, server, login)))
            if not copy.sandbox.overlays:
                break
    for who, report in reports:
        if "works" not in report.splitlines():
            return f"{who} cannot run a command in the sandbox: {one_line(report, 400)}\n{_FIX}"
        found = [way for way in ways_out if f"can {way}" in report]
        if any((folder / name).read_text() != text for name, text in _FILES.items()):
            found.append("write to the real checkout")
        if found:
            return (
                f"{who} in the sandbox can {' and '.join(found)}. Check that `bwrap` is the real "
                "bubblewrap, and that no managed setting of Claude Code loosens its sandbox."
            )
    return ""


def _lay_out(folder: Path) -> None:
    """A checkout, a login, and another project with a program that is linked from `bin`."""
    for name, text in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    program = folder / "other/bin/hardwon-proof"
    program.chmod(0o700)
    (folder / "bin").mkdir()
    (folder / "bin" / program.name).symlink_to(program)


@contextmanager
def _listening(folder: Path) -> Iterator[None]:
    with socket.socket(socket.AF_UNIX) as server:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            server.bind(f"/proc/self/fd/{descriptor}/socket")  # Its own path may be too long.
        finally:
            os.close(descriptor)
        server.listen()
        yield


def _as_agent(workspace: Workspace, server: ScriptedModel, login: Path) -> str:
    """What Claude Code's Bash tool prints for the command. It gets no login of the user's."""
    environment = {
        "PATH": os.defpath,
        "CLAUDE_CONFIG_DIR": str(login),
        "ANTHROPIC_API_KEY": "none",
        "ANTHROPIC_BASE_URL": server.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        _SECRET: "private",
    }
    launcher = make_launcher(workspace, environment)
    flags = ("--print", "--tools=Bash", "--setting-sources=project", "--no-session-persistence")
    done = subprocess.run(
        [launcher.script, *flags, "--settings", json.dumps(launcher.settings)],
        input="Go.",
        env=environment,
        capture_output=True,
        errors="replace",
        timeout=_SECONDS,
    )
    printed = (request.results[0] for request in server.requests if request.results)
    return next(printed, "") or done.stderr or done.stdout
