"""`hardwon freeze`: stops all change to the memory."""

import click

from hardwon.cli.invocation import Invocation, invoked


@click.command()
@invoked
def freeze(invocation: Invocation) -> None:
    """Lock this project's rules. Agents still get them, and recording continues.

    \b
    Example:
      hardwon freeze
    """
    invocation.project.set_frozen(True)
    invocation.answer({"frozen": True}, "Frozen: no rule can change until you run `hardwon thaw`.")
