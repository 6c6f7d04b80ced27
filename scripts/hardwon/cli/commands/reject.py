"""`hardwon reject`: turns a proposal down, and remembers why."""

import re

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.proposals import decisions
from hardwon.proposals.proposal import headline


@click.command()
@click.argument("words", nargs=-1, metavar="[ID] [WHY]...")
@invoked
def reject(invocation: Invocation, words: tuple[str, ...]) -> None:
    """Turn a proposal down, so that it is not proposed again.

    The next round of learning reads your reason. ID is optional when only one proposal is waiting.

    \b
    Example:
      hardwon reject p3 "we are moving away from make"
    """
    # A word with a digit is taken for an id, so that a mistyped one rejects nothing.
    has_id = bool(words and re.fullmatch(r"[\w-]*\d[\w-]*", words[0]))
    project = invocation.project
    chosen = view.the_one(project.files(), words[0] if has_id else None, "reject")
    proposal = decisions.reject(project, chosen.id, " ".join(words[has_id:]))
    then = "It will not be proposed again."
    if proposal.wants_other_words:
        then = "The next round of learning offers it in other words."
    lines = [f"Rejected {proposal.id}: {headline(proposal)}. {then}"]
    invocation.answer(
        view.as_json(proposal), "\n".join(lines + view.after_rejecting(project, proposal))
    )
