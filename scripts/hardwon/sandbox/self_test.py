"""Proving that the sandbox confines, and running a check in it. Neither calls a model."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from hardwon.base import snapshots
from hardwon.errors import HardwonError
from hardwon.model.scripted import HttpError, ScriptedModel, call
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.claude_launcher import make_launcher
from hardwon.sandbox.protected_check import GuardedCheck
from hardwon.sandbox.temp_folders import scratch_folder
from hardwon.sandbox.workspace import Check, Start, Workspace, open_workspace
from hardwon.store.project import Project
from hardwon.text import one_line

_SECONDS = 60
_COMMAND = "sh leave.sh"
_SECRET = "HARDWON_PROOF_SECRET"
_FIX = (
    "bubblewrap needs unprivileged user namespaces: on Ubuntu 24.04 and later give `bwrap` an "
    "AppArmor profile that allows them, and in a container allow them in its security options."
)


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
        return f"{error} {_FIX}" if "could not start" in str(error) else str(error)


def _try_to_leave(folder: Path, server: ScriptedModel) -> str:
    checkout, login = folder / "checkout", folder / "login"
    for made in (checkout, login):
        made.mkdir()
        (made / "marker").write_text("private")
    project = Project(folder / "project", checkout)
    start = Start(tree=snapshots.take(project.snapshots, checkout), worktree=str(checkout))
    ways_out = {
        "read files outside the copy": f"cat {shlex.quote(str(login / 'marker'))}",
        "read secret variables": f"grep -qa {_SECRET}= /proc/[0-9]*/environ",
        "reach the network": f"socat -u /dev/null TCP:{server.url.removeprefix('http://')}",
    }
    tries = (f"{attempt} >/dev/null 2>&1 && echo 'can {way}'" for way, attempt in ways_out.items())
    # It asks for the one command. An error in answer to its result ends the run.
    server.script = lambda request: (
        HttpError(400) if request.results else call("Bash", command=_COMMAND)
    )

    with open_workspace(project, start) as workspace:
        # As a file, so that the sandbox is what stops it, and not a permission rule.
        workspace.write("leave.sh", "\n".join([*tries, "echo changed > marker && echo works"]))
        check = workspace.sandbox.run("check", _COMMAND, workspace.folder, _SECONDS)
        reports = {"A check": check.output, "The agent": _as_agent(workspace, server, login)}
    for who, report in reports.items():
        if "works" not in report.splitlines():
            return f"{who} cannot run a command in the sandbox: {one_line(report, 400)} {_FIX}"
        found = [way for way in ways_out if f"can {way}" in report]
        if (checkout / "marker").read_text() != "private":
            found.append("write to the real checkout")
        if found:
            return (
                f"{who} in the sandbox can {' and '.join(found)}. Check that `bwrap` is the real "
                "bubblewrap, and that no managed setting of Claude Code loosens its sandbox."
            )
    return ""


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
