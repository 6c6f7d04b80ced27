"""`hardwon help`: the commands that this user has, or one of them in full."""

import os
from pathlib import Path

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.sections import sections
from hardwon.cli.terminal import for_this_user, from_slash_command, how_to, style
from hardwon.disk import locations
from hardwon.errors import Misuse
from hardwon.memory import frontmatter
from hardwon.text import read_text


@click.command()
@click.argument("name", required=False, metavar="[COMMAND]")
@invoked
def help(invocation: Invocation, name: str | None) -> None:
    """List the commands, or explain one.

    \b
    Examples:
      hardwon help
      hardwon help review
    """
    root = click.get_current_context().find_root()
    assert isinstance(root.command, click.Group)
    if name:
        name = name.rpartition(":")[2]
        if not (command := root.command.get_command(root, name)):
            raise Misuse(f"There is no command '{name}'. `{how_to('help')}` lists them.")
        text = for_this_user(command.get_help(click.Context(command, root, name)))
    else:
        text = _slash_commands() if from_slash_command() else root.get_help()
    invocation.answer({"help": text}, text)


def _slash_commands() -> str:
    """From the files that define them, since loading every command takes seconds."""
    folder = Path(locations.plugin_root(), "skills")
    lines = []
    for heading, names in sections(os.listdir(folder)).items():
        lines.append(f"{heading}:")
        for name in names:
            fields = frontmatter.split(read_text(folder / name / "SKILL.md"))[0]
            lines.append(f"  {style(how_to(name).ljust(19), bold=True)}{fields['description']}")
        lines.append("")
    return "\n".join([*lines, f"`{how_to('help COMMAND')}` explains one."])
