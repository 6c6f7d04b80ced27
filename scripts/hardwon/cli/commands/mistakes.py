"""`hardwon mistakes`: what keeps going wrong, found with no model."""

import click

from hardwon.cli import mistakes_view
from hardwon.cli.entries import note_shown
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.errors import Misuse
from hardwon.mistakes.survey import read_survey


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also show those seen in one session only.")
@click.option("--noise", is_flag=True, help="Show the failures that have nothing to teach instead.")
@click.option("--everywhere", is_flag=True, help="Across all your projects.")
@invoked
def mistakes(invocation: Invocation, everything: bool, noise: bool, everywhere: bool) -> None:
    """Show what keeps going wrong here, and what you keep asking for, costliest first.

    Each comes with a real example, and with the cure and a suggested rule if it has them. Your
    routines follow. It calls no model. With --json it lists all of them: first those that recur,
    then those seen in one session only.

    \b
    Examples:
      hardwon mistakes
      hardwon mistakes --all
    """
    project = invocation.project
    invocation.catch_up()
    if everywhere:
        if noise:
            raise Misuse("--noise is for one project. Leave out --everywhere.")
        from hardwon.personal import scope  # One project's answer needs none of it.

        across = scope.everywhere(invocation.home)
        rows = [
            mistakes_view.as_json(group, {}) | {"projects": [p.root for p in projects]}
            for group, projects in across
        ]
        text = mistakes_view.across(across, None if everything else 10)
        if across and not invocation.as_json:
            text += f"\n\nIn an entry's own project, {mistakes_view.how_to_act()}"
            here = [g.id if any(p.path == project.path for p in ps) else "-" for g, ps in across]
            note_shown(project, here)
        invocation.answer(rows, text)
        return
    found = read_survey(project)
    groups, rules = (found.noise(), {}) if noise else mistakes_view.listed(project, found)
    commands = mistakes_view.commands_for(project, found)
    if invocation.as_json:
        groups = groups if noise else mistakes_view.with_routines(groups, found.routines())
        rows = [mistakes_view.as_json(group, rules) for group in groups]
        invocation.answer(rows, "")
    elif not found.active_sessions:
        invocation.say(
            f"No sessions are recorded for {project.root} yet. "
            f"Work in Claude Code here, or read your history with `{how_to('import')}`."
        )
    elif noise:
        invocation.say(mistakes_view.noise(groups))
    else:
        invocation.say(mistakes_view.overview(found, groups, rules, commands, everything))
        note_shown(project, [group.id for group in (*groups, *found.routines())])
