"""`hardwon accept`: puts a proposal into force."""

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.memory.agents import published_path
from hardwon.proposals import decisions
from hardwon.proposals.proposal import headline


@click.command()
@click.argument("id", required=False)
@invoked
def accept(invocation: Invocation, id: str | None) -> None:
    """Put a proposal into force. ID is optional when only one proposal is waiting.

    \b
    Example:
      hardwon accept p3
    """
    project = invocation.project
    proposal = decisions.accept(project, view.the_one(project.files(), id, "accept").id)
    lines = [f"Accepted {proposal.id}: {headline(proposal)}."]
    if proposal.level == "specialist":
        lines.append(f"This changed {published_path(project.root, proposal.name)}.")
    if proposal.level == "instructions":
        lines.append(f"This changed {project.root / proposal.name}.")
    lines.append(f"It applies from your next session. `{how_to('undo')}` takes it back.")
    invocation.answer(view.as_json(proposal), "\n".join(lines) + export_reminder(invocation))
