"""Noticing a copy of the plugin that is too old for the store. It logs nothing and says nothing."""

import os
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import orjson

from hardwon.disk import locations
from hardwon.model.host import claude_folder, user_settings
from hardwon.text import read_json_object

_INSTALLED = "plugins/installed_plugins.json"
# As a transcript names the Stop hook of every release.
_HOOK = 'python3 -I -S -X utf8 "${CLAUDE_PLUGIN_ROOT}/hooks/hook.py"'
_TRANSCRIPTS_READ = 10
_TAIL_BYTES = 1_000_000


def older_copy(home: Path) -> str:
    """What shows that there is one, and the fix. Empty if nothing does."""
    # Claude Code's files are not documented, and one of another shape shows nothing.
    with suppress(AttributeError, LookupError, TypeError):
        if found := _installed():
            return found
    if at := _missed_turn(home):
        return (
            f"A session's turn of {datetime.fromtimestamp(at):%d %b %H:%M} was not recorded. It "
            "ran an older Hardwon, which cannot open this store, or had another HARDWON_HOME. "
            "Update that copy and restart its sessions. `hardwon import` reads what it missed."
        )
    return ""


def version_in(text: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, found[0].split("."))) if found else (0,)


def _installed() -> str:
    """From Claude Code's files, since asking it takes longer than all of `status`."""
    markets = read_json_object(claude_folder() / "plugins/known_marketplaces.json")
    switches = user_settings().get("enabledPlugins", {})
    for id, entries in read_json_object(claude_folder() / _INSTALLED).get("plugins", {}).items():
        name, _, market = id.partition("@")
        for entry in entries if name == "hardwon" else []:
            version, project = entry["version"], entry.get("projectPath")
            # From a path, Claude Code runs whatever that folder holds today.
            source = markets.get(market, {}).get("source", {})
            if folder := source.get("source") == "directory" and source["path"]:
                version = read_json_object(Path(folder, ".claude-plugin/plugin.json")).get(
                    "version", version
                )
            is_used = os.path.isdir(project) if project else switches.get(id) is not False
            if is_used and (0,) < version_in(version) < locations.FIRST_OF_THIS_FORMAT:
                update = (
                    f"`claude plugin marketplace update {market}`, "
                    f"then `claude plugin update {id} --scope {entry['scope']}`"
                )
                fix = f"{update} in {project}" if project else update
                return (
                    f"Claude Code runs an older Hardwon, version {version}, which cannot open this "
                    "store: its sessions get no rules and are not recorded. To update it, run "
                    f"{'`hardwon install`' if folder else fix}, and restart your sessions. "
                    "`hardwon import` reads what it missed."
                )
    return ""


def _missed_turn(home: Path) -> float:
    """When the hooks last ran and did not reach this store, if that was since they last did.

    Hooks that can open the store touch `activity` after each turn, even in a paused project.
    """
    signs = home / locations.ACTIVITY, home / locations.FORMAT, claude_folder() / _INSTALLED
    since = max(map(_changed_at, signs))
    transcripts = ((_changed_at(p), p) for p in claude_folder().glob("projects/*/*.jsonl"))
    later = sorted((pair for pair in transcripts if pair[0] > since), reverse=True)
    latest = max((_last_hooked_reply(path) for _, path in later[:_TRANSCRIPTS_READ]), default=0)
    return latest if latest > since else 0


def _last_hooked_reply(transcript: Path) -> float:
    """The time of the last reply after which Hardwon's Stop hook ran and let the turn end."""
    is_hooked = False
    with suppress(OSError), transcript.open("rb") as file:
        file.seek(max(transcript.stat().st_size - _TAIL_BYTES, 0))
        for line in reversed(file.read().splitlines()):
            with suppress(AttributeError, LookupError, TypeError, ValueError):
                record = orjson.loads(line)
                if record.get("subtype") == "stop_hook_summary" and not record.get("hookErrors"):
                    is_hooked |= any(_HOOK in h.get("command", "") for h in record["hookInfos"])
                elif is_hooked and record["type"] == "assistant":
                    stamp = record["timestamp"].replace("Z", "+00:00")
                    return datetime.fromisoformat(stamp).timestamp()
    return 0


def _changed_at(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
