"""What happens to a proposal: it is made, then accepted, rejected or undone."""

import time
from collections.abc import Callable, Container
from pathlib import Path
from typing import Literal

from hardwon.errors import HardwonError
from hardwon.masking import mask
from hardwon.memory.agents import GENERALIST, ROUTING
from hardwon.memory.installing import install
from hardwon.memory.skills import Purpose, purpose_path, read_purpose, skill_path
from hardwon.proposals import checkouts, instruction_edits
from hardwon.proposals.impact_log import note_proposal
from hardwon.proposals.origins import Origins
from hardwon.proposals.proposal import (
    Change,
    Intent,
    Proposal,
    Status,
    find_proposal,
    pending,
    read_proposals,
    save,
)
from hardwon.proposals.size_limits import exceeded_bound
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.wiki.pages import read_patterns, write_index, write_pattern

Decider = Literal["user", "gate"]


def submit(files: Files, proposal: Proposal) -> None:
    save(files, proposal)
    note_proposal(files, proposal, "proposed", with_diff=True)


def accept(project: Project, id: str, by: Decider = "user", reason: str = "") -> Proposal:
    with project.change_rules(f"Accept {id}") as files:
        put_into_force(project, files, proposal := in_state(files, id, "pending"), by, reason)
    return proposal


def put_into_force(
    project: Project, files: Files, proposal: Proposal, by: Decider = "user", reason: str = ""
) -> None:
    """Within a change. One that has no id yet is the user's own, and is submitted here.

    What it changes in the repository is written into the checkout that the user is in.
    """
    before = files.copy()
    apply(files, proposal.changes)
    # Other rules may have been accepted since it was written.
    if bound := exceeded_bound(before, files, proposal):
        opening = f"{proposal.id} no longer fits." if proposal.id else "Nothing was changed."
        raise HardwonError(f"{opening} {bound}")
    if not proposal.id:
        submit(files, proposal)
    _write_purpose(files, before, proposal)
    _mark_pages(files, proposal, outdated=True)
    for change in (change for change in proposal.changes if change.is_passage):
        instruction_edits.write(project.root, change)
    top = checkouts.to_write(project, proposal)
    if proposal.changes_repository and str(top) != project.repository:
        proposal.worktree = str(top)
    decide(files, proposal, "accepted", by, reason)
    install(files, _checkouts(project, files, proposal, top), before, _revisions(files, proposal))


def reject(project: Project, id: str, reason: str = "") -> Proposal:
    with project.change(f"Reject {id}") as files:
        proposal = in_state(files, id, "pending")
        decide(files, proposal, "rejected", "user", reason)
        if proposal.wants_other_words:
            reconsider(files, proposal)
    return proposal


def undo(
    project: Project, id: str, on_write: Callable[[Path], None] = lambda file: None
) -> Proposal:
    """Put the memory back as it was. The wiki keeps its pages, and learns of the undo."""
    with project.change_rules(f"Undo {id}") as files:
        proposal = in_state(files, id, "accepted")
        later = Origins(read_proposals(files)).ended_by.get(proposal.name)
        if later and later.action != "retire" and later.decided > proposal.decided:
            where = f"with {later.id}. Undo that first" if later.is_own else "in another project"
            raise HardwonError(
                f"{proposal.name} has since given way to {later.name} {where}. "
                f"`hardwon skills retire {later.name}` ends that rule."
            )
        written = take_back(project, files, proposal)
    for file in written:
        on_write(file)
    return proposal


def take_back(
    project: Project,
    files: Files,
    proposal: Proposal,
    reason: str = "",
    but_for: Container[str] = (),
) -> list[Path]:
    """Within a change. The files at the paths `but_for` stay as they are.

    Returns the files of the repository that it changed.
    """
    before = files.copy()
    changes = [change for change in proposal.changes if change.path not in but_for]
    apply(files, [change.reversed() for change in changes])
    _mark_pages(files, proposal, outdated=False)
    tops = _checkouts(project, files, proposal, checkouts.written(project, proposal))
    written: list[Path] = []
    for change in changes:
        if change.is_passage:
            written += instruction_edits.take_back(tops, change)
        elif (
            change.before is None
            and change.path == skill_path(proposal.name)
            and before.read(change.path)
        ):
            files.write(purpose_path(proposal.name), None)
    decide(files, proposal, "undone", "user", reason)
    return written + install(files, tops, before, _revisions(files, proposal))


def _checkouts(project: Project, files: Files, proposal: Proposal, first: Path) -> list[Path]:
    """After `first`, those that may have merged it, or that have an earlier revision."""
    others = [project.root]
    if proposal.level == "command":
        others = checkouts.with_command(project, files, proposal.name)
    return list(dict.fromkeys([first, *others]))


def reinstall(project: Project, proposal: Proposal) -> bool:
    """For a command in force whose file is gone, as with a worktree. False if that is not so."""
    files, top = project.files(), checkouts.to_write(project, proposal)
    is_in_force = proposal.level == "command" and files.read(proposal.changes[0].path)
    if proposal.status != "accepted" or not is_in_force or (top / proposal.installs).exists():
        return False
    without = files.copy()
    without.write(proposal.changes[0].path, None)
    return bool(install(files, [top], without))


def _revisions(files: Files, proposal: Proposal) -> list[str]:
    """Each checkout may hold another revision."""
    proposals = read_proposals(files) if proposal.installs else []
    return [p.changes[0].after or "" for p in proposals if p.installs and p.decided]


def decide(files: Files, proposal: Proposal, status: Status, by: Decider, reason: str = "") -> None:
    proposal.status, proposal.decided_by, proposal.reason = status, by, mask(reason)
    proposal.decided = time.time()
    save(files, proposal)
    note_proposal(files, proposal, f"{status} by the {by}")
    if status in ("accepted", "undone"):
        _withdraw_overtaken(files, proposal)


def withdraw(files: Files, proposal: Proposal, why: str) -> None:
    """Unlike the user's rejection, this does not keep it from being proposed again."""
    proposal.is_withdrawn = True
    decide(files, proposal, "rejected", "gate", f"Withdrawn. {why}")


def _withdraw_overtaken(files: Files, decided: Proposal) -> None:
    """What waits to change a rule that has just changed could never be accepted."""
    paths = {change.path for change in decided.changes}
    for proposal in pending(files):
        if any(c.path in paths for c in proposal.changes) and not still_applies(files, proposal):
            withdraw(files, proposal, "The rule has changed since.")
            reconsider(files, proposal)


def still_applies(files: Files, proposal: Proposal) -> bool:
    for change in (change for change in proposal.changes if not change.is_passage):
        now = files.read(change.path)
        if (change.skill or proposal.level == "command") and now != change.before:
            return False
        if not {*change.reversed().added.splitlines()} <= {"", *(now or "").splitlines()}:
            return False
    return True


def not_tested() -> Trial:
    return Trial(reason="The user's own decision is not tested.", finished=True)


def do_as_told(
    files: Files, name: str, action: Intent, why: str, *changes: Change, is_own: bool = True
) -> None:
    """Change a skill on the user's word, and keep that as a proposal, which `undo` takes back."""
    proposal = Proposal(
        level="skill",
        name=name,
        action=action,
        summary=why,
        changes=list(changes),
        trial=not_tested(),
        is_own=is_own,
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
    for change in (change for change in changes if not change.is_passage):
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
        purpose = _first_purpose(files, proposal)
    else:
        purpose = read_purpose(files, name)
    purpose.model = proposal.model or purpose.model
    purpose.patterns = list(dict.fromkeys([*purpose.patterns, *proposal.patterns]))
    purpose.proposals = [*purpose.proposals, proposal.id]
    files.write(purpose_path(name), purpose.render())


def _first_purpose(files: Files, proposal: Proposal) -> Purpose:
    """A rule that only has a new name keeps its past, and one in another's place its pin."""
    gone = (c.skill for c in proposal.changes if c.skill and c.after is None)
    earlier = [read_purpose(files, name) for name in gone]
    if earlier and proposal.action == "reword":
        return earlier[0]
    return Purpose(
        origin="remembered" if proposal.author == "user" else "learned",
        pinned=any(purpose.pinned for purpose in earlier),
        why=proposal.summary,
    )


def _mark_pages(files: Files, proposal: Proposal, outdated: bool) -> None:
    """The pages behind a rule that the user turned against stay, and teach nothing more."""
    if not proposal.replaces:
        return
    earlier = Origins(p for p in read_proposals(files) if p.id != proposal.id)
    lessons = (lesson for id in proposal.replaces for lesson in earlier.lessons_of(id))
    names = {name for lesson in lessons for name in lesson.patterns} - {*proposal.patterns}
    pages = [page for page in read_patterns(files) if page.name in names]
    for page in pages:
        write_pattern(files, page.model_copy(update={"outdated": outdated}))
    if pages:
        write_index(files)
