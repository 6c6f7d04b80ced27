"""`hardwon thaw`: ends a freeze."""

import click

from hardwon.cli.invocation import Invocation, invoked


@click.command()
@invoked
def thaw(invocation: Invocation) -> None:
    """Unlock this project's rules after `freeze`, so that they can change again.

    \b
    Example:
      hardwon thaw
    """
    invocation.project.set_frozen(False)
    invocation.answer({"frozen": False}, "Thawed: the rules can change again.")
