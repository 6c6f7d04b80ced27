"""`hardwon edit`: replaces a proposal's wording."""

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.proposals.proposal import pending
from hardwon.proposals.user_edit import reword


@click.command()
@click.argument("id")
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@invoked
def edit(invocation: Invocation, id: str, words: tuple[str, ...]) -> None:
    """Replace the wording of a proposal that waits. Its triggers and tripwires stay.

    Your text passes the same guards as a model's, and is tested afresh.

    \b
    Example:
      hardwon edit p3 "Run ./check, never pytest."
    """
    project = invocation.project
    proposal = reword(project, id, " ".join(words))
    steps = view.next_steps(proposal, len(pending(project.files())) == 1)
    invocation.answer(view.as_json(proposal), f"{view.screen(project, proposal)}\n{steps}")
