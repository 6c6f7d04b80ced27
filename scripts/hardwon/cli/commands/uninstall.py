"""`hardwon uninstall`: removes the plugin and keeps the data."""

import shutil
from contextlib import suppress
from pathlib import Path

import click

from hardwon.cli import path_link, plugin
from hardwon.cli.invocation import Invocation, invoked
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.model.account import Consent
from hardwon.model.budget import Ledger
from hardwon.python_setup import interpreter


@click.command()
@invoked
def uninstall(invocation: Invocation) -> None:
    """Remove the plugin from Claude Code, and turn learning off. Your data stays.

    \b
    Example:
      hardwon uninstall
    """
    home = Path(locations.home())
    has_data = home.exists()
    if has_data:
        # With a store or settings that cannot be used, no worker can spend either.
        with suppress(HardwonError, OSError):
            invocation.home.change_setting("learn", False)
            Consent(invocation.home).withdraw()
            Ledger(invocation.home).note_allowance()
    removed, unlinked = plugin.remove(), path_link.remove()

    lines = ["Removed the plugin from Claude Code." if removed else "The plugin is not installed."]
    if unlinked:
        lines.append(f"Removed the link {path_link.link_path()}.")
    if has_data:
        lines.append(f"Learning has stopped. Your data stays in {home}; delete it to erase it all.")
    data = {"removed": removed, "unlinked": unlinked, "home": home if has_data else None}
    invocation.answer(data, "\n".join(lines))
    # Last, since this very command may be running from them.
    if (home / locations.FORMAT).exists():
        for folder in (plugin.COPY, interpreter.ENVIRONMENTS):
            shutil.rmtree(home / folder, ignore_errors=True)
