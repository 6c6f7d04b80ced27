"""`hardwon worker`: what the Stop and session-end hooks start. Not for people."""

import click

from hardwon import errorlog
from hardwon.errors import HardwonError
from hardwon.store.home import Home


@click.command(hidden=True)
def worker() -> None:
    """Wait for quiet, learn from the projects that were worked on, and exit."""
    from hardwon.loop.worker import work

    try:
        work(Home())
    except (HardwonError, OSError) as error:
        errorlog.log("worker", str(error))
        raise
