"""An export does not follow the store by itself, so commands that change a skill say so."""

from pathlib import Path

from hardwon.cli.invocation import Invocation
from hardwon.cli.terminal import how_to, style
from hardwon.disk import locations
from hardwon.memory.exporting import Options, outdated
from hardwon.proposals.shared_verdicts import verdicts
from hardwon.store.project import Project
from hardwon.text import one_line


def worktree_of(invocation: Invocation) -> Path:
    return Path(locations.find_worktree(str(invocation.folder)) or invocation.folder)


def export_options(
    project: Project, agents_md: bool = False, agents_skills: bool = False
) -> Options:
    return Options(agents_md, agents_skills, verdicts(project))


def export_reminder(invocation: Invocation) -> str:
    """A line to add to an answer, or nothing."""
    project = invocation.project
    names = one_line(", ".join(outdated(project, worktree_of(invocation), export_options(project))))
    text = (
        f"Agents still find the old export of {names}. `{how_to('export')}` brings it up to date."
    )
    return f"\n{style(text, 'yellow')}" if names else ""
