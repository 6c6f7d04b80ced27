"""`hardwon remember`: puts a rule of the user's own into force."""

import click

from hardwon.cli import keeping
from hardwon.cli import proposal_view as view
from hardwon.cli.entries import find_entry
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.errors import Misuse
from hardwon.memory.fields import items
from hardwon.mistakes.suggested_rule import why_none
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.suggestions import suggestion


@click.command()
@click.argument("words", nargs=-1, metavar="TEXT")
@click.option("--personal", is_flag=True, help="Make it hold in all your projects.")
@click.option(
    "--replace",
    metavar="NAME",
    default="",
    help="End that rule. With FILE:LINE, delete that rule from a file of your repository.",
)
@click.option(
    "--from",
    "mistake",
    metavar="MISTAKE",
    default="",
    help="Make it the rule for this mistake, by its number or id. Without TEXT, Hardwon words it.",
)
@click.option(
    "--paths",
    metavar="GLOB",
    multiple=True,
    help="Make it hold only for these files. Separate several with commas.",
)
@invoked
def remember(
    invocation: Invocation,
    words: tuple[str, ...],
    personal: bool,
    replace: str,
    mistake: str,
    paths: tuple[str, ...],
) -> None:
    """Put a rule of yours into force now, in running sessions too. It calls no model.

    It names any rule that this one repeats or contradicts, and replaces its exact opposite. If it
    bans a command, you are offered its tripwire. Later rounds tie it to the mistakes that it
    answers, and test it.

    \b
    Examples:
      hardwon remember "Use pnpm, never npm."
      hardwon remember --from 1
      hardwon remember --paths "src/**/*.ts" "Use named exports."
      hardwon remember --personal "Do not commit unless I ask."
      hardwon remember --replace use-pnpm-never-npm "Use bun."
    """
    text, project = " ".join(words), invocation.project_here
    entry = find_entry(project, read_survey(project), mistake) if mistake else None
    if entry and not text:
        if not (found := suggestion(entry)):
            command = how_to(f"remember --from {mistake} TEXT")
            raise Misuse(f"{why_none(entry)} Say in your own words what to do: `{command}`")
        text, entry = found
    globs = _globs(invocation, paths)
    proposal = keeping.keep(invocation, text, entry, personal, replace, globs)
    tripwire, _ = keeping.offer_tripwire(invocation, proposal)
    invocation.answer(
        view.as_json(proposal) | {"tripwire": tripwire and view.as_json(tripwire)}, ""
    )


def _globs(invocation: Invocation, typed: tuple[str, ...]) -> list[str]:
    """From the top of the project, which is how hooks match them."""
    top = f"{invocation.worktree}/"
    globs = [glob.removeprefix(top).removeprefix("./") for glob in items(typed)]
    if typed and (not globs or any(not g or g.startswith(("/", "~", "../")) for g in globs)):
        raise Misuse('--paths takes a glob from the top of the project, such as "src/**/*.ts".')
    return globs
