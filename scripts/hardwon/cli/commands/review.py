"""`hardwon review`: shows what waits, and in a terminal takes the decisions too."""

from dataclasses import asdict

import click

from hardwon.cli import key_review, last_shown, waiting_view
from hardwon.cli import proposal_view as view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.memory.export.rule_format import RULES
from hardwon.memory.exporting import SKILLS
from hardwon.proposals.proposal import Proposal, find_proposal, headline, pending
from hardwon.store.project import Project
from hardwon.text import one_line


@click.command()
@click.argument("id", required=False)
@click.option("--once", is_flag=True, help="List what you said only once, instead.")
@invoked
def review(invocation: Invocation, id: str | None, once: bool) -> None:
    """Show the proposals that wait: the mistake, the diff, its record, the verdict and the cost.

    In a terminal one key accepts, rejects, postpones or rewords each one. With an ID it shows
    that proposal in full, even if it has already been accepted or rejected.

    \b
    Examples:
      hardwon review
      hardwon review p3
    """
    project = invocation.project_here
    if once:
        wishes = waiting_view.heard_once(project)
        text = waiting_view.listing(wishes, everything=True) or "Nothing was said only once."
        invocation.answer(list(map(waiting_view.as_json, wishes)), text)
        return
    invocation.publish()  # Something may have arrived in `personal_dir`.
    if any(any(invocation.worktree.glob(f"{top}/*")) for top in (SKILLS, RULES)):
        from hardwon.ageing.shared_rules import offer_shared  # Slow to load, and seldom needed.

        offer_shared(project, invocation.worktree)
    files = project.files()
    shown = [find_proposal(files, id)] if id else pending(files)
    if not shown:
        listed = waiting_view.listing(waiting_view.heard_once(project))
        more = f"\n\n{listed}" if listed else f" `{how_to('status')}` says what is next."
        invocation.answer([], f"Nothing waits for review.{more}")
    elif invocation.can_ask and shown[0].status == "pending":
        key_review.in_terminal(invocation, shown, whole=bool(id))
    else:
        text = last_shown.show(project, shown[0], bool(id), _listing(shown) if shown[1:] else "")
        rows = [_as_json(project, proposal) for proposal in shown] if invocation.as_json else []
        invocation.answer(rows, text)


def _as_json(project: Project, proposal: Proposal) -> dict[str, object]:
    record = view.waiting_record(project, proposal)
    return view.as_json(proposal) | {"record": record and asdict(record) | {"text": record.need()}}


def _listing(waiting: list[Proposal]) -> str:
    rows = [f"  {p.id:<4}{one_line(headline(p), 50):<52}{view.verdict_words(p)}" for p in waiting]
    return "\n".join([f"{len(waiting)} wait. `{how_to('review ID')}` shows one.", *rows, "\n"])
