"""Finding a rule by what the user typed, retiring it, bringing it back, and pinning it.

Of a skill, only `SKILL.md` goes. Its text stays in the proposal, and its other files stay too.
"""

from hardwon.errors import HardwonError
from hardwon.memory.commands import command_path, command_texts, installed_path
from hardwon.memory.rulebook import Rule, Rulebook
from hardwon.memory.skills import Skill, purpose_path, read_purpose, skill_files, slug
from hardwon.proposals import impact_log
from hardwon.proposals.decisions import not_tested, put_into_force, take_back, withdraw
from hardwon.proposals.origins import Origins
from hardwon.proposals.proposal import Change, Proposal, pending, read_proposals
from hardwon.proposals.rule_changes import ending
from hardwon.proposals.size_limits import too_many_rules
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import did_you_mean


def retire(project: Project, name: str, reason: str = "") -> Proposal:
    with project.change_rules(f"Retire the rule {slug(name)}") as files:
        new = _retirement(files, name)
        proposal = next((p for p in pending(files) if p.changes == new.changes), new)
        put_into_force(project, files, proposal, "user", reason)
    return proposal


def _retirement(files: Files, name: str) -> Proposal:
    why = "The user retired it."
    if slug(name) in command_texts(files) and (name[:1] == "/" or not Rulebook(files).get(name)):
        return command_retirement(files, slug(name), why, not_tested())
    rule = in_force(files, name, even_if_damaged=True)
    return Proposal(
        level=rule.level,
        name=rule.name,
        action="retire",
        summary=why,
        changes=ending([rule]),
        patterns=rule.purpose.patterns,
        trial=not_tested(),
    )


def command_retirement(files: Files, name: str, why: str, trial: Trial) -> Proposal:
    changes = [Change.of(files, command_path(name), None)]
    return Proposal(
        level="command", name=name, action="retire", summary=why, changes=changes, trial=trial
    )


def restore(project: Project, name: str) -> tuple[str, Proposal]:
    """Bring back a skill that was retired, replaced or merged into another.

    Returns its exact name, and the proposal that this takes back.
    """
    with project.change_rules(f"Restore the skill {slug(name)}") as files:
        gone = retired(files)
        found = _spelled(name, list(gone))
        if found is None:
            if _spelled(name, list(skill_files(files))):
                raise HardwonError(f"'{name}' is in force, so there is nothing to restore.")
            raise HardwonError(
                f"No skill '{name}' was retired. Retired: {', '.join(gone) or 'none'}."
            )
        proposal, before = gone[found], files.copy()
        # The rule that took its place keeps any edit made since.
        edited = [c.path for c in proposal.changes if c.skill and files.read(c.path) != c.after]
        take_back(project, files, proposal, "Restored.", but_for=edited)
        if bound := too_many_rules(before, files):
            raise HardwonError(f"Nothing was changed. {bound}")
    return found, proposal


def set_pinned(project: Project, name: str, pinned: bool) -> str:
    """Returns the skill's exact name."""
    verb = "Pinned" if pinned else "Unpinned"
    with project.change_rules(f"{'Pin' if pinned else 'Unpin'} the skill {slug(name)}") as files:
        rule, before = skill_in_force(files, name), files.copy()
        if (purpose := read_purpose(files, rule.name)).pinned != pinned:
            purpose.pinned = pinned
            files.write(purpose_path(rule.name), purpose.render())
            impact_log.note(files, f"{verb} the skill {rule.name}", "By the user.")
        if bound := too_many_rules(before, files):
            raise HardwonError(f"Nothing was changed. {bound}")
        for proposal in pending(files) if pinned else []:
            if proposal.action != "lesson" and any(c.path == rule.path for c in proposal.changes):
                withdraw(files, proposal, "The skill was pinned.")
    return rule.name


def retired(files: Files) -> dict[str, Proposal]:
    """By name, each skill that can be restored, and the proposal that took it out of force."""
    present = skill_files(files)
    return {
        name: proposal
        for name, proposal in Origins(read_proposals(files)).ended_by.items()
        if name not in present and any(change.skill == name for change in proposal.changes)
    }


def in_force(files: Files, typed: str, even_if_damaged: bool = False) -> Rule:
    book = Rulebook(files)
    if rule := book.get(typed):
        return rule
    if name := _spelled(typed, list(book.damaged)):
        if not even_if_damaged:
            raise HardwonError(book.damaged[name])
        path = skill_files(files)[name]
        return Rule("skill", name, path, files.read(path) or "", "", skill=Skill(name=name))
    if slug(typed) in command_texts(files):
        raise HardwonError(f"That is a command. To change it, edit {installed_path(slug(typed))}.")
    gone = retired(files)
    if name := _spelled(typed, list(gone)):
        if (proposal := gone[name]).action == "retire":
            raise HardwonError(f"'{name}' is retired. `skills restore {name}` brings it back.")
        raise HardwonError(f"'{name}' has given way to {proposal.name}, so nothing was changed.")
    hint = did_you_mean(typed, [rule.id for rule in book.rules]) or "`skills` lists them."
    raise HardwonError(f"There is no skill '{typed}', so nothing was changed. {hint}")


def skill_in_force(files: Files, typed: str) -> Rule:
    if not (rule := in_force(files, typed)).skill:
        raise HardwonError(f"{rule.label} is a line of {rule.path}. This works only for a skill.")
    return rule


def _spelled(typed: str, names: list[str]) -> str | None:
    return typed if typed in names else next((n for n in names if slug(n) == slug(typed)), None)
