"""Adding the plugin to Codex and removing it, through Codex's own commands."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from hardwon import __version__
from hardwon.cli import plugin
from hardwon.cli.plugin import MARKETPLACE, PLUGIN_ID
from hardwon.errors import HardwonError
from hardwon.hosts import codex
from hardwon.hosts.fields import mapping_in
from hardwon.text import read_text

COPY = "codex-plugin"  # In the home folder.
TRUST = "Start Codex and trust them when it asks, or type /hooks there."
_SECONDS = 30


def is_present() -> bool:
    """With no folder it has never run, and its commands would make one."""
    return bool(shutil.which("codex")) and os.path.isdir(codex.folder())


def installed() -> dict[str, Any] | None:
    """What Codex's settings say of the plugin."""
    return _setting("plugins", PLUGIN_ID)


def version() -> str:
    """Empty if the folder that it came from is gone, since Codex then lists no plugin at all."""
    if not os.path.isdir(str((_marketplace() or {}).get("source", ""))):
        return ""
    try:
        entries = json.loads(_codex("plugin", "list", "--json"))["installed"]
        return next((str(e["version"]) for e in entries if e["pluginId"] == PLUGIN_ID), "")
    except (LookupError, TypeError, ValueError) as error:
        raise HardwonError(f"{_binary()} does not list its plugins. Update Codex.") from error


def add(home: Path) -> Path:
    """Install, or bring up to date. Codex copies all of a source, so a checkout will not do."""
    _binary()
    source, known = plugin.copy_to(home / COPY), _marketplace()
    if known and known.get("source") != str(source):
        _codex("plugin", "marketplace", "remove", MARKETPLACE)
    _codex("plugin", "marketplace", "add", str(source))
    _codex("plugin", "add", PLUGIN_ID)
    return source


def remove() -> bool:
    """Whether there was anything to remove."""
    entry, marketplace = installed(), _marketplace()
    if entry:
        _codex("plugin", "remove", PLUGIN_ID)
    if marketplace:
        _codex("plugin", "marketplace", "remove", MARKETPLACE)
    return bool(entry or marketplace)


def is_out_of_reach() -> bool:
    """It is in Codex's settings, which its app reads too, but only the command can remove it."""
    return bool(installed() or _marketplace()) and not is_present()


def hooks() -> list[dict[str, Any]]:
    """The plugin's hooks, each with its `trustStatus`. Only Codex's server can tell that."""
    client = {"clientInfo": {"name": "hardwon", "version": __version__}}
    requests = [
        {"id": 1, "method": "initialize", "params": client},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [os.sep]}},
    ]
    pipe, command = subprocess.PIPE, [str(_binary()), "app-server"]
    with subprocess.Popen(
        command, cwd=os.sep, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0
    ) as server:
        assert server.stdin and server.stdout
        timer = threading.Timer(_SECONDS, server.terminate)
        timer.start()
        try:
            # It ends with its input, so that stays open until the answer has come.
            server.stdin.write("".join(f"{json.dumps(one)}\n" for one in requests).encode())
            answer = next(one for one in map(json.loads, server.stdout) if one.get("id") == 2)
            return [h for h in answer["result"]["data"][0]["hooks"] if h["pluginId"] == PLUGIN_ID]
        except (StopIteration, BrokenPipeError, LookupError, TypeError, ValueError) as error:
            raise HardwonError("Codex does not list its hooks. Update Codex.") from error
        finally:
            timer.cancel()
            server.terminate()


def _binary() -> Path:
    if not (found := shutil.which("codex")):
        raise HardwonError("There is no `codex` on PATH. Install the Codex CLI, and try again.")
    return Path(found).absolute()


def _codex(*arguments: str) -> str:
    return plugin.run("codex", _binary(), *arguments)


def _marketplace() -> dict[str, Any] | None:
    return _setting("marketplaces", MARKETPLACE)


def _setting(table: str, name: str) -> dict[str, Any] | None:
    """Codex's own listings fail as soon as any marketplace's folder is gone."""
    path = Path(codex.folder(), "config.toml")
    # A broken file stands in the way of nobody who never added the plugin.
    if not (path.is_file() and MARKETPLACE.encode() in path.read_bytes()):
        return None
    try:
        settings = tomlkit.parse(read_text(path)).unwrap()
    except TOMLKitError as error:
        raise HardwonError(f"{path} is not valid TOML: {error}. Correct it.") from error
    return mapping_in(mapping_in(settings, table), name) or None
