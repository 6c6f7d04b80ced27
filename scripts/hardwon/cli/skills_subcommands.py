"""`hardwon skills retire`, `restore`, `pin` and `unpin`."""

import click

from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to


@click.command()
@click.argument("name")
@click.argument("why", nargs=-1)
@invoked
def retire(run: Invocation, name: str, why: tuple[str, ...]) -> None:
    """Take a skill out of force. Nothing of it is lost, and it is not proposed again.

    \b
    Example:
      hardwon skills retire run-the-checks we dropped the wrapper
    """
    from hardwon.proposals import retiring

    proposal = retiring.retire(run.project, name, " ".join(why))
    name = proposal.name
    text = f"Retired {name}. `{how_to(f'skills restore {name}')}` brings it back."
    run.answer(
        {"name": name, "retired": True, "proposal": proposal.id}, text + export_reminder(run)
    )


@click.command()
@click.argument("name")
@invoked
def restore(run: Invocation, name: str) -> None:
    """Bring back a retired skill as it was. Hardwon does not propose to retire it again.

    \b
    Example:
      hardwon skills restore run-the-checks
    """
    from hardwon.proposals import retiring

    name = retiring.restore(run.project, name)
    run.answer({"name": name, "retired": False}, f"Restored {name}, from your next session on.")


@click.command()
@click.argument("name")
@invoked
def pin(run: Invocation, name: str) -> None:
    """Keep a skill: Hardwon never proposes to retire, merge, shorten or limit it.

    \b
    Example:
      hardwon skills pin run-the-checks
    """
    from hardwon.proposals import retiring

    name = retiring.set_pinned(run.project, name, True)
    text = f"Pinned {name}. `{how_to(f'skills unpin {name}')}` takes that back."
    run.answer({"name": name, "pinned": True}, text)


@click.command()
@click.argument("name")
@invoked
def unpin(run: Invocation, name: str) -> None:
    """Remove a skill's pin, so that Hardwon may again propose to retire or change it.

    \b
    Example:
      hardwon skills unpin run-the-checks
    """
    from hardwon.proposals import retiring

    name = retiring.set_pinned(run.project, name, False)
    run.answer({"name": name, "pinned": False}, f"Unpinned {name}.")


COMMANDS = (retire, restore, pin, unpin)
