"""An export does not follow the store by itself, so commands that change a skill say so."""

from hardwon.cli.invocation import Invocation
from hardwon.cli.terminal import how_to, style
from hardwon.memory.exporting import Options, outdated
from hardwon.proposals.shared_verdicts import verdicts
from hardwon.text import one_line


def export_reminder(invocation: Invocation) -> str:
    """A line to add to an answer, or nothing."""
    options = Options(verdict_of=verdicts(invocation.project))
    names = one_line(", ".join(outdated(invocation.project, invocation.worktree, options)))
    text = (
        f"Agents still find the old export of {names}. `{how_to('export')}` brings it up to date."
    )
    return f"\n{style(text, 'yellow')}" if names else ""
