"""What happens to a proposal: it is made, then accepted, rejected or undone."""

import time
from typing import Literal

from hardwon.base.masking import mask
from hardwon.errors import HardwonError
from hardwon.memory.agents import GENERALIST, ROUTING, publish_specialists
from hardwon.memory.skills import Purpose, purpose_path, read_purpose, skill_path
from hardwon.proposals import instruction_edits
from hardwon.proposals.impact_log import note_proposal
from hardwon.proposals.proposal import Action, Change, Proposal, Status, find_proposal, save
from hardwon.proposals.size_limits import exceeded_bound
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project, ensure_thawed
from hardwon.wiki.pages import read_patterns, write_pattern

Decider = Literal["user", "gate"]


def submit(files: Files, proposal: Proposal) -> None:
    save(files, proposal)
    note_proposal(files, proposal, "proposed", with_diff=True)


def accept(project: Project, id: str, by: Decider = "user", reason: str = "") -> Proposal:
    ensure_thawed(project)
    with project.change(f"Accept {id}") as files:
        proposal = in_state(files, id, "pending")
        before = files.copy()
        apply(files, proposal.changes)
        # Other rules may have been accepted since it was written.
        if bound := exceeded_bound(before, files, proposal):
            raise HardwonError(f"{proposal.id} no longer fits. {bound}")
        _write_purpose(files, before, proposal)
        if proposal.level == "instructions":
            instruction_edits.write(project.root, proposal.changes[0])
        decide(files, proposal, "accepted", by, reason)
        publish_specialists(files, project.root, before)
    return proposal


def reject(project: Project, id: str, reason: str = "") -> Proposal:
    with project.change(f"Reject {id}") as files:
        proposal = in_state(files, id, "pending")
        decide(files, proposal, "rejected", "user", reason)
        if proposal.wants_other_words:
            reconsider(files, proposal)
    return proposal


def undo(project: Project, id: str) -> Proposal:
    """Put the memory back as it was. The wiki keeps its pages, and learns of the undo."""
    ensure_thawed(project)
    with project.change(f"Undo {id}") as files:
        proposal = in_state(files, id, "accepted")
        before = files.copy()
        apply(files, [change.reversed() for change in proposal.changes])
        if proposal.level == "instructions":
            instruction_edits.take_back(project.root, proposal.changes[0])
        for change in proposal.changes:
            if change.before is None and change.path == skill_path(proposal.name):
                files.write(purpose_path(proposal.name), None)
        decide(files, proposal, "undone", "user")
        publish_specialists(files, project.root, before)
    return proposal


def decide(files: Files, proposal: Proposal, status: Status, by: Decider, reason: str = "") -> None:
    proposal.status, proposal.decided_by, proposal.reason = status, by, mask(reason)
    proposal.decided = time.time()
    save(files, proposal)
    note_proposal(files, proposal, f"{status} by the {by}")


def do_as_told(files: Files, name: str, action: Action, why: str, change: Change) -> None:
    """Change a skill on the user's word, and keep that as a proposal, which `undo` takes back."""
    trial = Trial(reason="The user's own decision is not tested.", finished=True)
    proposal = Proposal(
        level="skill", name=name, action=action, summary=why, changes=[change], trial=trial
    )
    submit(files, proposal)
    apply(files, proposal.changes)
    decide(files, proposal, "accepted", "user")


def reconsider(files: Files, proposal: Proposal) -> None:
    """Have the next round look at its failure again, with no new occurrence."""
    for pattern in read_patterns(files):
        if pattern.name in proposal.patterns:
            write_pattern(files, pattern.model_copy(update={"considered": 0}))


def apply(files: Files, changes: list[Change]) -> None:
    """Make the changes to the store, without losing an edit that came in between."""
    for change in (change for change in changes if not change.checksum):
        current = files.read(change.path)
        if current in (change.before, change.after):
            files.write(change.path, change.after)
        elif change.path in (GENERALIST, ROUTING):
            files.write(change.path, _rebased(current or "", change))
        else:
            raise HardwonError(
                f"{change.path} has changed since this edit was written, so it no longer applies. "
                "Undo the later change first, or reject this one."
            )


def _rebased(current: str, change: Change) -> str | None:
    """These files have a rule a line, so edits to different rules never conflict."""
    dropped = set((change.before or "").splitlines()) - set((change.after or "").splitlines())
    lines = [line for line in current.splitlines() if line not in dropped]
    lines += [line for line in change.added.splitlines() if line not in lines]
    return "\n".join(lines) + "\n" if lines else None


def in_state(files: Files, id: str, status: Status) -> Proposal:
    proposal = find_proposal(files, id)
    if proposal.status != status:
        state = "still waiting for review" if proposal.status == "pending" else proposal.status
        hint = " `undo` takes it back." if proposal.status == "accepted" else ""
        raise HardwonError(f"{proposal.id} is {state}, so nothing was done.{hint}")
    return proposal


def _write_purpose(files: Files, before: Files, proposal: Proposal) -> None:
    name = proposal.name
    if proposal.level != "skill" or files.read(skill_path(name)) is None:
        return
    if before.read(skill_path(name)) is None:
        purpose = Purpose(origin="learned", why=proposal.summary)
    else:
        purpose = read_purpose(files, name)
    purpose.model = proposal.model or purpose.model
    purpose.patterns = list(dict.fromkeys([*purpose.patterns, *proposal.patterns]))
    purpose.proposals = [*purpose.proposals, proposal.id]
    files.write(purpose_path(name), purpose.render())
