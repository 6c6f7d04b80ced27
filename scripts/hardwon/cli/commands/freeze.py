"""`hardwon freeze`: stops all change to the memory."""

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.store.freezing import set_frozen


@click.command()
@invoked
def freeze(invocation: Invocation) -> None:
    """Keep the memory as it is. It is handed over as usual, and recording goes on.

    \b
    Example:
      hardwon freeze
    """
    set_frozen(invocation.project, True)
    invocation.answer(
        {"frozen": True}, "Frozen: the memory refuses every change until `hardwon thaw`."
    )
