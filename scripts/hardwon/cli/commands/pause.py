"""`hardwon pause`: stops recording and learning in this project."""

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to


@click.command()
@invoked
def pause(invocation: Invocation) -> None:
    """Stop recording and learning in this project. Accepted rules stay in force.

    \b
    Example:
      hardwon pause
    """
    invocation.project.pause()
    invocation.answer(
        {"paused": True}, f"Paused: nothing here is recorded or learned until `{how_to('resume')}`."
    )
