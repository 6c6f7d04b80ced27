"""`hardwon thaw`: ends a freeze."""

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.store.freezing import set_frozen


@click.command()
@invoked
def thaw(invocation: Invocation) -> None:
    """Let a frozen memory change again.

    \b
    Example:
      hardwon thaw
    """
    set_frozen(invocation.project, False)
    invocation.answer({"frozen": False}, "Thawed: the memory can change again.")
