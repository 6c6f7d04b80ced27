"""`hardwon resume`: ends a pause."""

import click

from hardwon.cli.invocation import Invocation, invoked


@click.command()
@invoked
def resume(invocation: Invocation) -> None:
    """Start recording and learning again. What happened meanwhile stays unrecorded.

    \b
    Example:
      hardwon resume
    """
    invocation.project.resume()
    invocation.answer({"paused": False}, "Recording in this project again.")
