"""An export does not follow the store by itself, so commands that change a skill say so."""

from pathlib import Path

from hardwon.base import locations
from hardwon.cli.invocation import Invocation
from hardwon.cli.terminal import how_to, style
from hardwon.memory.export.exporting import outdated
from hardwon.text import one_line


def worktree_of(invocation: Invocation) -> Path:
    return Path(locations.find_worktree(str(invocation.folder)) or invocation.folder)


def export_reminder(invocation: Invocation) -> str:
    """A line to add to an answer, or nothing."""
    names = one_line(", ".join(outdated(invocation.project, worktree_of(invocation))))
    text = (
        f"Agents still find the old export of {names}. `{how_to('export')}` brings it up to date."
    )
    return f"\n{style(text, 'yellow')}" if names else ""
