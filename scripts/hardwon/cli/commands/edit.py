"""`hardwon edit`: replaces the wording of a rule in force, or of a proposal."""

import re

import click

from hardwon.cli import last_shown
from hardwon.cli import proposal_view as view
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.memory.rulebook import Rulebook
from hardwon.proposals.retiring import in_force
from hardwon.proposals.user_edit import reword, reword_rule
from hardwon.text import one_line


@click.command()
@click.argument("name")
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@invoked
def edit(invocation: Invocation, name: str, words: tuple[str, ...]) -> None:
    """Reword a rule in force, or a proposal that waits. Its triggers and tripwires stay.

    A rule has the new words from your next prompt. A proposal passes the same guards as a model's,
    and is tested afresh.

    \b
    Examples:
      hardwon edit run-the-checks "Run ./check --fast, never pytest."
      hardwon edit p3 "Run ./check, never pytest."
    """
    project, text = invocation.project_here, " ".join(words)
    invocation.publish()  # It may be a personal rule that has changed elsewhere.
    if re.fullmatch(r"[pP]?\d+", name.strip()) and not Rulebook(project.files()).get(name):
        proposal = reword(project, name, text)
        invocation.answer(view.as_json(proposal), last_shown.show(project, proposal))
        return
    old = in_force(project.files(), name).as_item.strip().removeprefix("- ")
    proposal = reword_rule(project, name, text)
    rule = Rulebook(project.files()).get(proposal.name)
    where = ", for all your projects" if proposal.is_personal else ""
    lines = [f"Reworded {name}{where}."]
    lines.append(f'It said: "{one_line(old, 300)}"')
    if len(proposal.changes) > 1:
        lines.append(f"It is now called {proposal.name}.")
    if proposal.replaces:
        lines.append("It says the opposite now, so it starts with no tripwire and no record.")
    if rule and (skill := rule.skill):
        lines += [f"Its tripwire stays: {skill.describe(wire)}" for wire in skill.tripwires]
    lines.append(f"The agent is told with your next prompt. `{how_to('undo')}` takes it back.")
    invocation.answer(view.as_json(proposal), " ".join(lines) + export_reminder(invocation))
