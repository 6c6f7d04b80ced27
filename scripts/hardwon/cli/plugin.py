"""Adding the plugin to Claude Code and removing it, through Claude Code's own commands."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from filelock import FileLock

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.model.host import claude_binary
from hardwon.text import one_line

MARKETPLACE = "hardwon"
PLUGIN_ID = f"hardwon@{MARKETPLACE}"
COPY = "plugin"  # In the home folder.
_SECONDS = 120
_FOLDERS = (".claude-plugin", ".codex-plugin", "examples", "hooks", "raw", "skills", "wiki")


def users_claude() -> Path:
    found = shutil.which("claude")
    return Path(found).absolute() if found else claude_binary()


def claude(*arguments: str) -> str:
    return run("claude", users_claude(), *arguments)


def run(name: str, binary: Path, *arguments: str) -> str:
    shown = " ".join((name, *arguments))
    try:
        done = subprocess.run(
            [binary, *arguments],
            cwd=os.sep,  # The plugin is the user's: no project's settings are read or written.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise HardwonError(f"`{shown}` gave no answer in {_SECONDS} seconds. Try again.") from error
    except OSError as error:
        raise HardwonError(f"{binary} does not start: {error.strerror}. Reinstall it.") from error
    if done.returncode:
        reason = one_line(done.stderr or done.stdout, 600)
        raise HardwonError(f"`{shown}` failed: {reason}\nPut that right, or run `{name} update`.")
    return done.stdout


def installed() -> dict[str, Any] | None:
    """Claude Code's record of the plugin."""
    return next((entry for entry in _listing("list") if entry.get("id") == PLUGIN_ID), None)


def add(source: Path) -> str:
    """Install from `source`, or bring up to date. Returns the other source it replaces, if any."""
    known = _marketplace()
    before = str(known.get("path") or known.get("url") or known.get("repo")) if known else ""
    if known and before != str(source):
        claude("plugin", "marketplace", "remove", MARKETPLACE)
    if before != str(source):
        claude("plugin", "marketplace", "add", str(source))
    claude("plugin", "install", PLUGIN_ID)
    if before == str(source):
        claude("plugin", "update", PLUGIN_ID)
        return ""
    return before


def remove() -> bool:
    """Whether there was anything to remove."""
    plugin, marketplace = installed(), _marketplace()
    if plugin and plugin.get("scope") == "user":
        claude("plugin", "uninstall", PLUGIN_ID)
    if marketplace:
        claude("plugin", "marketplace", "remove", MARKETPLACE)
    return bool(plugin or marketplace)


def lasting_source(home: Path) -> Path:
    """The folder that Claude Code loads: the checkout, or else a copy of the wheel's files.

    Claude Code reads that folder at every session, and a wheel's environment may be a passing one.
    """
    root = Path(locations.plugin_root())
    return copy_to(home / COPY) if root.is_relative_to(locations.PACKAGE) else root


def copy_to(copy: Path) -> Path:
    """Only what a host needs, and never a part of it."""
    root, package = Path(locations.plugin_root()), Path(locations.PACKAGE)
    fresh, stale = (copy.with_suffix(suffix) for suffix in (".new", ".old"))
    with FileLock(copy.parent / "install.lock"):
        for leftover in (fresh, stale):
            shutil.rmtree(leftover, ignore_errors=True)
        for name in (name for name in _FOLDERS if (root / name).exists()):
            shutil.copytree(root / name, fresh / name)
        shutil.copy(root / "requirements.lock", fresh)
        shutil.copytree(
            package,
            fresh / "scripts/hardwon",
            ignore=lambda folder, _: [root.name] if Path(folder) == root.parent else [],
        )
        if copy.exists():
            copy.rename(stale)
        fresh.rename(copy)
        shutil.rmtree(stale, ignore_errors=True)
    return copy


def _marketplace() -> dict[str, Any] | None:
    entries = _listing("marketplace", "list")
    return next((entry for entry in entries if entry.get("name") == MARKETPLACE), None)


def _listing(*arguments: str) -> list[dict[str, Any]]:
    try:
        entries = json.loads(claude("plugin", *arguments, "--json"))
    except ValueError:
        entries = None
    if not isinstance(entries, list):
        raise HardwonError(f"{users_claude()} does not list its plugins. Run `claude update`.")
    return [entry for entry in entries if isinstance(entry, dict)]
