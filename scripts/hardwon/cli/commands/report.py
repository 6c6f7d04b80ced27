"""`hardwon report`: all that was learned, as one HTML file."""

import os
from pathlib import Path

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import progress, style
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.report import page
from hardwon.report.history import History


@click.command()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Where to write it. Default: in Hardwon's store, where `forget` erases it.",
)
@invoked
def report(invocation: Invocation, output: Path | None) -> None:
    """Write one HTML page of the mistakes, rules, wiki, proposals and spending.

    It works offline and fetches nothing. It holds excerpts of your sessions, so read it before
    you share it.

    \b
    Examples:
      hardwon report
      hardwon report --output ~/report.html
    """
    project = invocation.project
    path = Path(os.path.realpath(output.expanduser() if output else project.cache / "report.html"))
    if output:
        _ensure_replaceable(path)
    with progress("Writing the report"):
        invocation.catch_up()
        history = History(project)
        content = page.render(invocation.home, history).encode()
        # Nobody else can read it at any moment.
        locations.replace_file(str(path), content, sync=False, mode=0o600)
    lines = [
        f"Open {style(path.as_uri(), bold=True)}",
        "It holds excerpts of your sessions, so read it before you share it.",
        *(style(f"Left out: {problem}", "yellow") for problem in history.damaged),
    ]
    invocation.answer({"path": path, "damaged": history.damaged}, "\n".join(lines))


def _ensure_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(2000)
        if not head or page.GENERATOR.encode() in head:
            return
    raise HardwonError(f"{path} exists and is not a report, so it was kept. Name another file.")
