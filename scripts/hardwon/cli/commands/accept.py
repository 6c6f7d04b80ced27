"""`hardwon accept`: puts proposals into force."""

import click

from hardwon.cli import deciding, last_shown
from hardwon.cli import proposal_view as view
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.personal.scope import as_personal
from hardwon.proposals import decisions
from hardwon.proposals.proposal import pending, save


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--personal", is_flag=True, help="Make it hold in all your projects.")
@invoked
def accept(invocation: Invocation, ids: tuple[str, ...], personal: bool) -> None:
    """Put proposals into force. With no ID it takes the only one that waits.

    As a slash command with no ID, it takes the proposal just shown, and shows the next.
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
        left = [p for p in waiting if view.must_be_read(p)]
        chosen = [proposal for proposal in waiting if proposal not in left]
    else:  # A mistyped id accepts nothing.
        named = [None] if ids in ((), ("all",)) else list(dict.fromkeys(ids))
        chosen = [last_shown.meant(project, id, "accept") for id in named]
    done = []
    for proposal in chosen:
        if personal:
            with project.change(f"Make {proposal.id} personal") as files:
                save(files, as_personal(decisions.in_state(files, proposal.id, "pending"), files))
        accepted, said = deciding.accept(project, proposal)
        done.append(accepted)
        invocation.say("\n".join(said))
    lines = [f"{p.id} still waits. Read it first: {how_to(f'review {p.id}')}" for p in left]
    if done[1:]:
        lines.append(f"They apply from your next prompt. `{how_to('undo ID')}` takes one back.")
    elif done:
        lines += deciding.what_follows(done[0])
    rows = [view.as_json(proposal) for proposal in done]
    is_single = len(ids) <= 1 and ids != ("all",)
    text = "\n".join(lines) + export_reminder(invocation) + last_shown.show_next(project)
    invocation.answer(rows[0] if is_single else rows, text)
