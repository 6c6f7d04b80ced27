"""Accepting or rejecting one proposal, and the lines that tell the user what that did."""

import os

from hardwon.cli.terminal import how_to
from hardwon.hosts import codex
from hardwon.memory.similarity import bare
from hardwon.proposals import checkouts, decisions
from hardwon.proposals.proposal import Proposal, headline
from hardwon.store.project import Project
from hardwon.text import one_line


def accept(project: Project, proposal: Proposal) -> tuple[Proposal, list[str]]:
    top = checkouts.to_write(project, proposal)
    if not decisions.reinstall(project, proposal):
        proposal = decisions.accept(project, proposal.id)
    lines = [f"Accepted {proposal.id}: {headline(proposal)}."]
    if proposal.installs:
        lines.append(f"This changed {top / proposal.installs}.")
    if proposal.level == "instructions":
        lines.append(f"This changed {project.root / proposal.name}.")
    return proposal, lines


def what_follows(accepted: Proposal, undo: str = "undo") -> list[str]:
    back = f"`{how_to(undo)}` takes it back."
    if (accepted.level, accepted.action) != ("command", "routine"):
        return [f"It applies from your next prompt. {back}"]
    in_codex = f" In Codex, type ${accepted.name}." if os.path.isdir(codex.folder()) else ""
    return [
        f"Type /{accepted.name} to run it. If the menu lacks it, type /reload-skills.{in_codex}",
        f"Commit the file to share it. {back}",
    ]


def reject(project: Project, id: str, why: str) -> tuple[Proposal, list[str]]:
    proposal = decisions.reject(project, id, why)
    then = "It will not be proposed again."
    if proposal.wants_other_words:
        then = "The next round of learning offers it in other words."
    said = f"Rejected {proposal.id}: {headline(proposal)}. {then}"
    return proposal, [said, *_change_of_mind(project, proposal)]


def _change_of_mind(project: Project, rejected: Proposal) -> list[str]:
    if not rejected.reason:
        return []
    from hardwon.proposals.changes_of_mind import hear_rejection  # Slow to load.

    if not (proposal := hear_rejection(project, rejected)):
        return []
    new = one_line(bare(proposal.added.splitlines()[-1]))
    return [
        f'Your reason goes against a rule in force. To {headline(proposal)} with "{new}": '
        f"`{how_to(f'accept {proposal.id}')}`"
    ]
