"""`hardwon doctor`: checks the set-up, and gives the fix for each fault."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import click

from hardwon import __version__, errorlog, hosts
from hardwon.cli import codex_plugin, plugin
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.older_copies import older_copy, version_in
from hardwon.cli.terminal import for_this_user, progress, style
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.model.account import payers
from hardwon.model.host import claude_folder
from hardwon.projects import lookup, moves
from hardwon.python_setup import interpreter
from hardwon.sandbox.self_test import sandbox_fault
from hardwon.store import settings
from hardwon.store.git import git
from hardwon.store.home import Home
from hardwon.text import count, one_line, read_json_object

_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}
_TESTED_HOST = (2, 1, 358)
_OLDEST_GIT = (2, 32)  # The first to obey GIT_CONFIG_GLOBAL.
_LITTLE_SPACE = 200_000_000
_RECENT = 24 * 3600
_SECONDS = 30


@dataclass(frozen=True)
class CheckReport:
    detail: str
    state: Literal["ok", "note", "fault"] = "ok"


@click.command()
@invoked
def doctor(invocation: Invocation) -> None:
    """Check the set-up, and give the fix for each fault. Spends nothing.

    Exits with 1 if there is a fault.

    \b
    Examples:
      hardwon doctor
      hardwon doctor --json
    """
    findings: dict[str, CheckReport] = {}
    names = [name for name in CHECKS if name != "Codex" or codex_plugin.is_present()]
    with progress("Checking", len(names)) as update:
        for name in names:
            update(len(findings), label=f"Checking: {name}")
            findings[name] = examine(name, invocation.folder)
    faults = sum(finding.state == "fault" for finding in findings.values())
    lines = [_line(name, finding) for name, finding in findings.items()]
    lines += ["", f"Found {count(faults, 'fault')}." if faults else "Found no fault."]
    checks = [{"name": name, **asdict(finding)} for name, finding in findings.items()]
    invocation.answer({"ok": not faults, "checks": checks}, "\n".join(lines))
    if faults:
        click.get_current_context().exit(1)


def _line(name: str, finding: CheckReport) -> str:
    detail = for_this_user(finding.detail).replace("\n", "\n" + " " * 19)
    return f"{style(f'{finding.state:5}', _COLOURS[finding.state])}  {name:11} {detail}"


def examine(name: str, folder: Path) -> CheckReport:
    try:
        return CHECKS[name](folder)
    except HardwonError as error:
        return CheckReport(str(error), "fault")
    except subprocess.TimeoutExpired as error:
        return CheckReport(f"{error} Find out why that program hangs.", "fault")
    except OSError as error:
        return CheckReport(f"{error}. Check the path, its permissions and free space.", "fault")


def _host(folder: Path) -> CheckReport:
    version = version_in(plugin.claude("--version"))
    if version < _TESTED_HOST:
        raise HardwonError(
            f"{plugin.users_claude()} is version {_dotted(version)}, and Hardwon is tested with "
            f"{_dotted(_TESTED_HOST)}. Run `claude update`."
        )
    if not shutil.which("claude"):
        return CheckReport(
            f"No `claude` is on PATH, so the SDK's {_dotted(version)} is used.", "note"
        )
    return CheckReport(f"{_dotted(version)}, at {plugin.users_claude()}")


def _plugin(folder: Path) -> CheckReport:
    if older := older_copy(Path(locations.home())):
        raise HardwonError(older)
    entry = plugin.installed()
    if entry is None and codex_plugin.installed():
        return CheckReport("It is only in Codex. `hardwon install` adds it to Claude Code.", "note")
    if entry is None:
        raise HardwonError("It is not installed in Claude Code. Run `hardwon install`.")
    if errors := entry.get("errors"):
        raise HardwonError(f"It does not load: {one_line(str(errors))}. Run `hardwon install`.")
    if not entry.get("enabled"):
        raise HardwonError(f"It is disabled. Run `claude plugin enable {plugin.PLUGIN_ID}`.")
    version = entry.get("folderVersion") or entry.get("version")
    if version != __version__:
        raise HardwonError(
            f"It is version {version}, and this command is {__version__}. "
            "Run `hardwon install` from the newer one."
        )
    return CheckReport(f"{version}, from {_plugin_folder(entry)}")


def _hooks(folder: Path) -> CheckReport:
    """Runs the recording hook as Claude Code would: its own command, in the project's folder."""
    project = Path(locations.find_worktree(str(folder)) or folder) / ".claude"
    for path in (*claude_folder().glob("settings.json"), *project.glob("settings*.json")):
        if read_json_object(path).get("disableAllHooks"):
            raise HardwonError(f"{path} turns all hooks off. Remove its disableAllHooks.")
    root = Path(locations.plugin_root())
    with suppress(HardwonError):  # The plugin's own check reports that.
        root = _plugin_folder(plugin.installed() or {}) or root
    manifest = root / "hooks/hooks.json"
    try:
        command = read_json_object(manifest)["hooks"]["PostToolUse"][0]["hooks"][0]["command"]
    except (LookupError, TypeError) as error:
        raise HardwonError(f"{manifest} is missing or damaged. Run `hardwon install`.") from error

    call = {
        "session_id": "doctor",
        "tool_name": hosts.SHELL,
        "tool_use_id": "call",
        "cwd": str(folder),
    }
    with tempfile.TemporaryDirectory() as store:
        done = subprocess.run(
            # In a session the hook's errors are silenced. Here they are what we are after.
            ["/bin/sh", "-c", command.replace("2>/dev/null", "")],
            input=json.dumps({"hook_event_name": "PostToolUse", **call}).encode(),
            cwd=folder,
            env={**os.environ, "HARDWON_HOME": store, "CLAUDE_PLUGIN_ROOT": str(root)},
            capture_output=True,
            timeout=_SECONDS,
        )
        if any(Path(store).glob(f"{locations.PROJECTS}/*/{locations.RAW}/doctor.jsonl")):
            return CheckReport("A trial call was recorded, in a throwaway store.")
        logged = errorlog.last(store)
    reason = logged["message"] if logged else done.stderr.decode(errors="replace")
    raise HardwonError(
        f"A trial call was not recorded: {one_line(reason[-300:], 300)}\nHooks need `python3`, in "
        "this folder, to be Python 3.9 or later. If it is, run `hardwon install`."
    )


def _codex(folder: Path) -> CheckReport:
    again = "Run `hardwon install --agent codex`"
    if not (entry := codex_plugin.installed()):
        return CheckReport(f"The plugin is not installed there. {again} to add it.", "note")
    if not entry.get("enabled"):
        raise HardwonError("The plugin is disabled there. Type /plugins in Codex to enable it.")
    if not (version := codex_plugin.version()):
        raise HardwonError(f"The folder that its plugin came from is gone. {again}.")
    if version != __version__:
        raise HardwonError(f"Its plugin is {version}, not {__version__}. {again}.")
    hooks = codex_plugin.hooks()
    if not hooks or not all(hook.get("enabled") for hook in hooks):
        raise HardwonError(
            "Hardwon's hooks are off there. Turn them on with /hooks in Codex, and see that its "
            "config.toml has no `hooks = false`."
        )
    if any(hook.get("trustStatus") not in ("trusted", "managed") for hook in hooks):
        raise HardwonError(
            "Hardwon's hooks are not trusted yet, so Codex gets no rules and is not recorded. "
            + codex_plugin.TRUST
        )
    return CheckReport(f"{__version__}, and its hooks are trusted")


def _python(folder: Path) -> CheckReport:
    python = interpreter.ready_python()
    if python is None and not interpreter.cannot_work():
        return CheckReport(
            "Its packages are installed in the background at your next session.", "note"
        )
    if python:
        command = interpreter.command(python, "--version")
        if not subprocess.run(command, capture_output=True, timeout=_SECONDS).returncode:
            return CheckReport(python)
    raise HardwonError(interpreter.explain())


def _git(folder: Path) -> CheckReport:
    version = version_in(git(Path(os.sep), "--version").decode())
    if version < _OLDEST_GIT:
        raise HardwonError(
            f"It is {_dotted(version)}, and Hardwon needs {_dotted(_OLDEST_GIT)}. Update git."
        )
    if not locations.find_worktree(str(folder)):
        return CheckReport(
            "This folder is not a git repository, so replays cannot read its files.", "note"
        )
    git(folder, "rev-parse")  # If it refuses another owner's repository, it says how to allow it.
    return CheckReport(_dotted(version))


def _sandbox(folder: Path) -> CheckReport:
    if fault := sandbox_fault():
        return CheckReport(f"Only tasks with a check, and training, need it. {fault}", "note")
    return CheckReport("A test command could not get out of the sandbox.")


def _store(folder: Path) -> CheckReport:
    home = Home()
    with tempfile.TemporaryFile(dir=home.path):
        pass
    if home.path.stat().st_mode & 0o077:
        raise HardwonError(f"Other users can open {home.path}. Run `chmod 700` on it.")
    if (free := shutil.disk_usage(home.path).free) < _LITTLE_SPACE:
        raise HardwonError(f"{home.path} has only {free // 10**6} MB free. Make some room.")
    project = home.project(folder)
    history = project.path / ".git"
    if history.exists():
        try:
            git(project.path, f"--git-dir={history}", "fsck", "--connectivity-only")
        except HardwonError as error:
            raise HardwonError(
                f"This project's history is damaged: {one_line(str(error))}\nMove {history} "
                "away. Pages and skills stay as they are, and a new history starts."
            ) from error
    last = errorlog.last(str(home.path))
    if last and time.time() - last["at"] < _RECENT:
        return CheckReport(f"{home.path}\nIts last error: {one_line(last['message'])}", "note")
    return CheckReport(f"{home.path}, with {count(len(home.projects()), 'project')}")


def _settings(folder: Path) -> CheckReport:
    current = _current_settings()
    _, project = moves.find(locations.home(), str(folder))
    if lookup.is_excluded(locations.home(), str(folder)):
        return CheckReport(
            "This folder is not recorded. `hardwon config exclude` shows why.", "note"
        )
    if Path(project, locations.PAUSED).exists():
        return CheckReport("This project is paused. `hardwon resume` restarts it.", "note")
    if not current.learn:
        return CheckReport("Learning is off. `hardwon config learn true` turns it on.", "note")
    return CheckReport(f"Learning is on, at ${current.daily_usd:.2f} a day.")


def _account(folder: Path) -> CheckReport:
    try:
        current = _current_settings()
    except (HardwonError, OSError):
        current = settings.Settings()  # The check of the settings reports that.
    root = Path(locations.project_root(str(folder)))
    return CheckReport(f"Model calls would be paid by {payers(current, root)}.")


CHECKS: dict[str, Callable[[Path], CheckReport]] = {
    "Claude Code": _host,
    "plugin": _plugin,
    "hooks": _hooks,
    "Codex": _codex,
    "Python": _python,
    "git": _git,
    "sandbox": _sandbox,
    "store": _store,
    "settings": _settings,
    "account": _account,
}


def _current_settings() -> settings.Settings:
    try:
        home = Home()
    except (HardwonError, OSError):
        return settings.Settings()  # The check of the store reports that.
    return home.settings()


def _plugin_folder(entry: dict[str, Any]) -> Path | None:
    folder = entry.get("readFromFolder") or entry.get("installPath")
    return Path(folder) if folder else None


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
