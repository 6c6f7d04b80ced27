"""`hardwon review`: shows what waits, and in a terminal takes the decisions too."""

from dataclasses import asdict

import click

from hardwon.cli import proposal_view as view
from hardwon.cli import waiting_view
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import echo, how_to, open_editor, prompt, style
from hardwon.errors import HardwonError
from hardwon.memory.export.rule_format import RULES
from hardwon.memory.exporting import SKILLS
from hardwon.proposals import decisions
from hardwon.proposals.proposal import Proposal, find_proposal, headline, pending
from hardwon.proposals.user_edit import revise
from hardwon.store.project import Project
from hardwon.text import one_line

_CHOICES = "[a]ccept  [r]eject  [e]dit  [s]kip  [q]uit"


@click.command()
@click.argument("id", required=False)
@click.option("--once", is_flag=True, help="List what you said only once, instead.")
@invoked
def review(invocation: Invocation, id: str | None, once: bool) -> None:
    """Show the proposals that wait: the mistake, the diff, its record, the verdict and the cost.

    In a terminal you can accept, reject, skip or edit each one. With an ID it shows that
    proposal in full, even if it has already been accepted or rejected.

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
    waiting = pending(files)
    shown = [find_proposal(files, id)] if id else waiting
    if not shown:
        listed = waiting_view.listing(waiting_view.heard_once(project))
        more = f"\n\n{listed}" if listed else f" `{how_to('status')}` says what is next."
        invocation.answer([], f"Nothing waits for review.{more}")
    elif invocation.can_ask and shown[0].status == "pending":
        if shown[1:]:
            echo(_listing(shown))
        for proposal in shown:
            if not _decide(invocation, proposal):
                break
    else:
        first, *others = shown
        lines = [view.screen(project, first, bool(id)), view.next_steps(first, len(waiting) == 1)]
        if others:
            lines.insert(0, _listing(shown))
        rows = [_as_json(project, proposal) for proposal in shown] if invocation.as_json else []
        invocation.answer(rows, "\n".join(lines))


def _as_json(project: Project, proposal: Proposal) -> dict[str, object]:
    record = view.waiting_record(project, proposal)
    return view.as_json(proposal) | {"record": record and asdict(record) | {"text": record.need()}}


def _listing(waiting: list[Proposal]) -> str:
    rows = [f"  {p.id:<4}{one_line(headline(p), 50):<52}{view.verdict_words(p)}" for p in waiting]
    return "\n".join([f"{len(waiting)} wait. `{how_to('review ID')}` shows one.", *rows, ""])


def _decide(invocation: Invocation, proposal: Proposal) -> bool:
    """Ask about one proposal. False if the user wants to stop."""
    project = invocation.project_here
    draft = None
    echo(view.screen(project, proposal, whole=True))
    while True:
        choice = prompt(f"\n{_CHOICES}", default="s", show_default=False).lower()[:1]
        try:
            if choice == "a":
                decisions.accept(project, proposal.id)
                reminder = export_reminder(invocation)
                echo(f"Accepted {proposal.id}. `hardwon undo` takes it back.{reminder}\n")
            elif choice == "r":
                why = prompt("Why? The next round reads this", default="", show_default=False)
                rejected = decisions.reject(project, proposal.id, why)
                echo(
                    "\n".join(
                        [f"Rejected {proposal.id}.", *view.after_rejecting(project, rejected), ""]
                    )
                )
            elif choice == "e":
                # After a refusal the editor opens on the user's own text, so that it is not lost.
                draft = open_editor(draft or proposal.changes[0].after, extension=".md") or draft
                if draft:
                    proposal, draft = revise(project, proposal.id, draft), None
                    echo(view.screen(project, proposal, whole=True))
        except HardwonError as error:
            echo(style(str(error), "red"))
            continue
        if choice in ("a", "r", "s", "q"):
            return choice != "q"
