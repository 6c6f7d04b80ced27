"""Taking a skill out of force, bringing it back, and pinning it.

Only `SKILL.md` goes. Its text stays in the proposal, and its other files stay where they are.
"""

from difflib import get_close_matches

from hardwon.errors import HardwonError
from hardwon.memory.skills import purpose_path, read_purpose, slug
from hardwon.proposals import impact_log
from hardwon.proposals.decisions import apply, decide, submit
from hardwon.proposals.proposal import Change, Proposal, pending, read_proposals
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project, ensure_thawed


def retire(project: Project, name: str, reason: str = "") -> Proposal:
    with project.change(f"Retire the skill {slug(name)}") as files:
        ensure_thawed(project)
        name, path = in_force(files, name)
        changes = [Change(path=path, before=files.read(path))]
        proposal = next((p for p in pending(files) if p.changes == changes), None)
        if proposal is None:
            proposal = Proposal(
                level="skill",
                name=name,
                action="retire",
                summary="The user retired it.",
                changes=changes,
                patterns=read_purpose(files, name).patterns,
                trial=Trial(reason="The user's own decision is not tested.", finished=True),
            )
            submit(files, proposal)
        apply(files, changes)
        decide(files, proposal, "accepted", "user", reason)
        _withdraw_all(files, path, "The skill was retired.")
    return proposal


def restore(project: Project, name: str) -> str:
    """Bring back a skill that was retired, or merged into another. Returns its exact name."""
    with project.change(f"Restore the skill {slug(name)}") as files:
        ensure_thawed(project)
        gone = retired(files)
        found = _spelled(name, list(gone))
        if found is None:
            if _spelled(name, list(skill_files(files))):
                raise HardwonError(f"'{name}' is in force, so there is nothing to restore.")
            raise HardwonError(
                f"No skill '{name}' was retired. Retired: {', '.join(gone) or 'none'}."
            )
        # The skill that it was merged into keeps any edit made since.
        untouched = [c for c in gone[found].changes if files.read(c.path) == c.after]
        apply(files, [change.reversed() for change in untouched])
        decide(files, gone[found], "undone", "user", "Restored.")
    return found


def set_pinned(project: Project, name: str, pinned: bool) -> str:
    """Returns the skill's exact name."""
    verb = "Pinned" if pinned else "Unpinned"
    with project.change(f"{'Pin' if pinned else 'Unpin'} the skill {slug(name)}") as files:
        ensure_thawed(project)
        name, path = in_force(files, name)
        purpose = read_purpose(files, name)
        if purpose.pinned != pinned:
            purpose.pinned = pinned
            files.write(purpose_path(name), purpose.render())
            impact_log.note(files, f"{verb} the skill {name}", "By the user.")
        if pinned:
            _withdraw_all(files, path, "The skill was pinned.")
    return name


def withdraw(files: Files, proposal: Proposal, why: str) -> None:
    """Unlike the user's rejection, this does not keep it from being proposed again."""
    decide(files, proposal, "rejected", "gate", f"Withdrawn. {why}")


def skill_files(files: Files) -> dict[str, str]:
    """The path of each skill's text, by name. One put there by hand may be `skill.md`."""
    parts = (path.split("/") for path in reversed(files.under("skills")))
    return {p[1]: "/".join(p) for p in parts if len(p) == 3 and p[2].lower() == "skill.md"}


def retired(files: Files) -> dict[str, Proposal]:
    """By name, each skill that can be restored, and the proposal that took it out of force."""
    accepted = sorted(read_proposals(files), key=lambda proposal: proposal.decided)
    present = skill_files(files)
    return {name: p for p in accepted for name in _removed_by(p) if name not in present}


def lessons_of(name: str, proposals: list[Proposal]) -> list[Proposal]:
    """The accepted lessons behind a rule, those of the skills merged into it too."""
    names = {name}
    for proposal in reversed(proposals):
        if proposal.action == "merge" and proposal.name in names:
            names.update(_removed_by(proposal))
    return [
        p for p in proposals if (p.status, p.action) == ("accepted", "lesson") and p.name in names
    ]


def _removed_by(proposal: Proposal) -> list[str]:
    if proposal.status != "accepted":
        return []
    paths = [change.path for change in proposal.changes if change.after is None]
    return [path.split("/")[1] for path in paths if path.startswith("skills/")]


def _withdraw_all(files: Files, path: str, why: str) -> None:
    for proposal in pending(files):
        if proposal.action != "lesson" and any(c.path == path for c in proposal.changes):
            withdraw(files, proposal, why)


def in_force(files: Files, name: str) -> tuple[str, str]:
    paths = skill_files(files)
    if found := _spelled(name, list(paths)):
        return found, paths[found]
    if found := _spelled(name, list(retired(files))):
        raise HardwonError(f"'{found}' is retired. `skills restore {found}` brings it back.")
    close = get_close_matches(name, paths, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else "`skills` lists them."
    raise HardwonError(f"There is no skill '{name}', so nothing was changed. {hint}")


def _spelled(typed: str, names: list[str]) -> str | None:
    return typed if typed in names else next((n for n in names if slug(n) == slug(typed)), None)
