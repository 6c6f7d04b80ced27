"""`hardwon scope`: makes a rule hold in all projects or in one, and for both agents or one."""

import click

from hardwon import hosts
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.personal.scope import set_host, set_scope

_PLACES = {"personal": "all your projects", "project": "this project alone"}


@click.command()
@click.argument("name")
@click.argument("where", type=click.Choice([*_PLACES, *hosts.TITLES, "both"], case_sensitive=False))
@invoked
def scope(invocation: Invocation, name: str, where: str) -> None:
    """Make a skill personal, so that it holds in all your projects, or this project's alone.

    With claude-code or codex it goes to that agent alone, and with both to either.

    \b
    Examples:
      hardwon scope no-commits-unasked personal
      hardwon scope patch-small-hunks codex
    """
    invocation.publish()  # It may be a personal rule that this project has yet to take.
    if where in _PLACES:
        name, holds = set_scope(invocation.project, name, where == "personal"), _PLACES[where]
    elif where == "both":
        name, holds = set_host(invocation.project, name, ""), " and ".join(hosts.TITLES.values())
    else:
        name, holds = set_host(invocation.project, name, where), f"{hosts.TITLES[where]} alone"
    text = f"{name} now holds in {holds}.{export_reminder(invocation)}"
    invocation.answer({"name": name, "scope": where}, text)
