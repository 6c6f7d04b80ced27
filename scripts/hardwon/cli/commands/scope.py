"""`hardwon scope`: makes a rule hold in all projects, or in this one alone."""

import click

from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.personal.scope import set_scope


@click.command()
@click.argument("name")
@click.argument("where", type=click.Choice(["personal", "project"], case_sensitive=False))
@invoked
def scope(invocation: Invocation, name: str, where: str) -> None:
    """Make a skill personal, so that it holds in all your projects, or this project's alone.

    \b
    Example:
      hardwon scope no-commits-unasked personal
    """
    invocation.publish()  # It may be a personal rule that this project has yet to take.
    name = set_scope(invocation.project, name, where == "personal")
    holds = "all your projects" if where == "personal" else "this project alone"
    text = f"{name} now holds in {holds}.{export_reminder(invocation)}"
    invocation.answer({"name": name, "scope": where}, text)
