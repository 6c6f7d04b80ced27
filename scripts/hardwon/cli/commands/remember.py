"""`hardwon remember`: puts a rule of the user's own into force."""

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.proposals import remembered


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@click.option("--personal", is_flag=True, help="Make it hold in all your projects.")
@invoked
def remember(invocation: Invocation, words: tuple[str, ...], personal: bool) -> None:
    """Put a rule of yours into force now, in running sessions too. It calls no model.

    Later rounds tie it to the mistakes that it answers, test it, and offer a tripwire if the agent
    ignores it.

    \b
    Example:
      hardwon remember "Use pnpm, never npm."
      hardwon remember --personal "Do not commit unless I ask."
    """
    invocation.publish()  # So that its name is not that of a personal rule.
    proposal = remembered.remember(invocation.project, " ".join(words), personal)
    invocation.answer(
        view.as_json(proposal),
        f"Remembered as {proposal.name}{', for all your projects' * personal}. "
        "The agent has it from your next prompt. "
        f"`{how_to('undo')}` takes it back.",
    )
