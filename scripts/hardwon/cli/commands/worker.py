"""`hardwon worker`: what the Stop and session-end hooks start. Not for people."""

import click

from hardwon import errorlog
from hardwon.cli.invocation import open_home
from hardwon.errors import HardwonError


@click.command(hidden=True)
def worker() -> None:
    """Wait for quiet, learn from the projects that were worked on, and exit."""
    from hardwon.loop.worker import work

    try:
        work(open_home())
    except (HardwonError, OSError) as error:
        errorlog.log("worker", str(error))
        raise
