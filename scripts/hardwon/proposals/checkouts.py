"""Which of the repository's checkouts a proposal's files are in."""

from pathlib import Path

from hardwon.disk import locations
from hardwon.memory.commands import installed_path
from hardwon.projects import worktrees
from hardwon.proposals.proposal import Proposal, read_proposals
from hardwon.store.files import Files
from hardwon.store.project import Project


def skills_checkout(project: Project) -> Path:
    """A worktree with no `.claude/skills` has the main checkout's. To make one would hide those."""
    main = Path(project.repository)
    has_own = (project.root / ".claude/skills").exists()
    return project.root if has_own or not (main / ".git").exists() else main


def to_write(project: Project, proposal: Proposal) -> Path:
    return skills_checkout(project) if proposal.level == "command" else project.root


def written(project: Project, proposal: Proposal) -> Path:
    """The one that accepting wrote into, or the user's if that is gone."""
    top = proposal.worktree or worktrees.checkout(project.repository)
    is_there = (
        proposal.changes_repository
        and Path(top, ".git").exists()
        and locations.project_root(top) == project.repository
    )
    return Path(top) if is_there else to_write(project, proposal)


def with_command(project: Project, files: Files, name: str) -> list[Path]:
    """Those that have its file, of the user's and the ones that it was ever accepted in."""
    own = (p for p in read_proposals(files) if (p.level, p.name) == ("command", name) and p.decided)
    tops = dict.fromkeys([skills_checkout(project), *(written(project, p) for p in own)])
    return [top for top in tops if (top / installed_path(name)).exists()]
