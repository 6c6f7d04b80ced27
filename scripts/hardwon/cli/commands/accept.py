"""`hardwon accept`: puts proposals into force."""

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.personal.scope import as_personal
from hardwon.proposals import checkouts, decisions
from hardwon.proposals.proposal import headline, pending, save


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--personal", is_flag=True, help="Make it hold in all your projects.")
@invoked
def accept(invocation: Invocation, ids: tuple[str, ...], personal: bool) -> None:
    """Put proposals into force. ID is optional when only one proposal is waiting.

    `all` takes those that wait, but for any that must be read closely or changes your repository.

    \b
    Examples:
      hardwon accept p3
      hardwon accept p3 p4
      hardwon accept all
    """
    project = invocation.project_here
    project.ensure_thawed()
    invocation.publish()  # What `personal_dir` offered may have changed.
    files, left = project.files(), []
    if ids == ("all",) and (waiting := pending(files)):
        left = [p for p in waiting if p.flags or p.changes_repository]
        chosen = [proposal for proposal in waiting if proposal not in left]
    else:  # A mistyped id accepts nothing.
        named = [None] if ids in ((), ("all",)) else list(dict.fromkeys(ids))
        chosen = [view.the_one(files, id, "accept") for id in named]
    done = []
    for proposal in chosen:
        top = checkouts.to_write(project, proposal)
        if personal:
            with project.change(f"Make {proposal.id} personal") as files:
                save(files, as_personal(decisions.in_state(files, proposal.id, "pending"), files))
        if not decisions.reinstall(project, proposal):
            proposal = decisions.accept(project, proposal.id)
        done.append(proposal)
        invocation.say(f"Accepted {proposal.id}: {headline(proposal)}.")
        if proposal.installs:
            invocation.say(f"This changed {top / proposal.installs}.")
        if proposal.level == "instructions":
            invocation.say(f"This changed {project.root / proposal.name}.")
    lines = [f"{p.id} still waits. Read it first: {how_to(f'review {p.id}')}" for p in left]
    if done[1:]:
        lines.append(f"They apply from your next prompt. `{how_to('undo ID')}` takes one back.")
    elif done and (done[0].level, done[0].action) == ("command", "routine"):
        lines.append(f"Type /{done[0].name} to run it. If the menu lacks it, type /reload-skills.")
        lines.append(f"Commit the file to share it. `{how_to('undo')}` takes it back.")
    elif done:
        lines.append(f"It applies from your next prompt. `{how_to('undo')}` takes it back.")
    rows = [view.as_json(proposal) for proposal in done]
    is_single = len(ids) <= 1 and ids != ("all",)
    invocation.answer(
        rows[0] if is_single else rows, "\n".join(lines) + export_reminder(invocation)
    )
