"""`hardwon uninstall`: removes the plugin and keeps the data."""

import shutil
from contextlib import suppress
from pathlib import Path

import click

from hardwon import hosts
from hardwon.cli import codex_plugin, path_link, plugin
from hardwon.cli.invocation import Invocation, invoked
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.model.account import Consent
from hardwon.model.budget import Ledger
from hardwon.python_setup import interpreter

_PLUGINS = {hosts.CLAUDE_CODE: plugin, hosts.CODEX: codex_plugin}


@click.command()
@click.option("--agent", type=click.Choice([*hosts.TITLES]), help="Remove it only from this one.")
@invoked
def uninstall(invocation: Invocation, agent: str | None) -> None:
    """Remove the plugin from Claude Code and Codex, and turn learning off. Your data stays.

    With --agent, all else stays as it is while the other agent still has the plugin.

    \b
    Examples:
      hardwon uninstall
      hardwon uninstall --agent codex
    """
    home = Path(locations.home())
    has_data = home.exists()
    leaving = [name for name in _PLUGINS if agent in (None, name)]
    is_last = not any(one.installed() for name, one in _PLUGINS.items() if name not in leaving)
    if has_data and is_last:
        # With a store or settings that cannot be used, no worker can spend either.
        with suppress(HardwonError, OSError):
            invocation.home.change_setting("learn", False)
            Consent(invocation.home).withdraw()
            Ledger(invocation.home).note_allowance()
    if is_stuck := hosts.CODEX in leaving and codex_plugin.is_out_of_reach():
        leaving.remove(hosts.CODEX)
    removed = " and ".join(hosts.TITLES[name] for name in leaving if _PLUGINS[name].remove())
    is_done = is_last and not is_stuck
    unlinked = is_done and path_link.remove()

    lines = [f"Removed the plugin from {removed}."] if removed else []
    if is_stuck:
        lines.append(
            "Codex still has the plugin, and it goes on recording there, since there is no `codex` "
            "on PATH to remove it. Put the Codex CLI on PATH, and run this again."
        )
    lines = lines or ["The plugin is not installed."]
    if unlinked:
        lines.append(f"Removed the link {path_link.link_path()}.")
    if has_data and is_last:
        lines.append(f"Learning has stopped. Your data stays in {home}; delete it to erase it all.")
    data = {"removed": bool(removed), "unlinked": unlinked, "home": home if has_data else None}
    invocation.answer(data, "\n".join(lines))
    # Last, since this very command may be running from them.
    if (home / locations.FORMAT).exists():
        copies = [_PLUGINS[name].COPY for name in leaving]
        for folder in [*copies, interpreter.ENVIRONMENTS] if is_done else copies:
            shutil.rmtree(home / folder, ignore_errors=True)
