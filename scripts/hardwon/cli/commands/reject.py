"""`hardwon reject`: turns a proposal down, and remembers why."""

import re

import click

from hardwon.cli import deciding, last_shown
from hardwon.cli import proposal_view as view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.errors import HardwonError


@click.command()
@click.argument("words", nargs=-1, metavar="[ID] [WHY]...")
@invoked
def reject(invocation: Invocation, words: tuple[str, ...]) -> None:
    """Turn a proposal down, so that it is not proposed again.

    The next round of learning reads your reason. With no ID it takes the only one that waits.
    As a slash command with no ID, it takes the proposal just shown, and shows the next.

    \b
    Example:
      hardwon reject p3 "we are moving away from make"
    """
    # A word with a digit is taken for an id, so that a mistyped one rejects nothing.
    has_id = bool(words and re.fullmatch(r"[\w-]*\d[\w-]*", words[0]))
    project = invocation.project_here
    if words[1:] and words[0].isdigit():
        number, shown = words[0], last_shown.noted(project)[0]
        if shown not in ("", f"p{number}"):
            raise HardwonError(
                f"Nothing was rejected, since {number} may mean p{number} or begin your reason. "
                f"Put the id first, as in `{how_to(f'reject {shown} WHY')}`."
            )
    chosen = last_shown.meant(project, words[0] if has_id else None, "reject")
    proposal, lines = deciding.reject(project, chosen.id, " ".join(words[has_id:]))
    invocation.answer(view.as_json(proposal), "\n".join(lines) + last_shown.show_next(project))
