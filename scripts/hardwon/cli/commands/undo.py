"""`hardwon undo`: takes an accepted proposal back."""

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.errors import HardwonError
from hardwon.proposals import decisions
from hardwon.proposals.proposal import headline, read_proposals


@click.command()
@click.argument("id", required=False)
@invoked
def undo(invocation: Invocation, id: str | None) -> None:
    """Take back the last accepted proposal, or the one named. The wiki keeps its pages.

    \b
    Examples:
      hardwon undo
      hardwon undo p3
    """
    project = invocation.project_here
    if id is None:
        accepted = [
            p for p in read_proposals(project.files()) if p.status == "accepted" and p.is_own
        ]
        if not accepted:
            raise HardwonError(
                "No proposal of this project is in force, so there is nothing to undo."
            )
        id = max(accepted, key=lambda proposal: proposal.decided).id
    proposal = decisions.undo(project, id, lambda file: invocation.say(f"This changed {file}."))
    everywhere = " This holds for all your projects, and for `personal_dir`."
    invocation.answer(
        view.as_json(proposal),
        f"Took back {proposal.id}: {headline(proposal)}. The wiki keeps what was learned."
        + (everywhere if proposal.is_personal else "")
        + export_reminder(invocation),
    )
