"""From a remark against a rule to the proposal that replaces it. No failure is diagnosed."""

from pydantic import BaseModel, Field

from hardwon.masking import mask
from hardwon.memory.skills import Skill, slug
from hardwon.mistakes.survey import Survey
from hardwon.proposals import guards
from hardwon.proposals.decisions import apply, submit, withdraw
from hardwon.proposals.overlaps import COMPARED, mark_compared, read_compared
from hardwon.proposals.proposal import Example, Proposal, pending
from hardwon.proposals.remarks import Remark, of_rejection
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.rule_changes import ending, replacing, turned_round, with_item
from hardwon.proposals.size_limits import exceeded_bound
from hardwon.proposals.told import key_of, own_rules
from hardwon.proposals.trial_record import needs_no_replay
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.records import write_record
from hardwon.wiki.cases import day


class Revision(BaseModel):
    ended: list[str] = Field(description="The names of the rules that no longer hold.")
    text: str = Field("", description="The rule that takes their place, if any.")
    name: str = ""
    for_one_task: bool = Field(False, description="What they said is no wish for later work.")


def in_own_words(remark: Remark) -> Revision:
    return Revision(ended=[rule.id for rule in remark.rules], text=remark.wish)


def refusal(files: Files, remark: Remark, revision: Revision) -> str:
    if not {*revision.ended} <= {rule.id for rule in remark.rules}:
        return "`ended` must hold only the names of these rules."
    if not revision.ended:
        return ""
    proposal, after = _proposal(files, remark, revision), files.copy()
    if all(change.before == change.after for change in proposal.changes):
        return "That is the rule as it stands. If it still holds, leave `ended` empty."
    apply(after, proposal.changes)
    return guards.holds_a_secret(proposal) or exceeded_bound(files, after, proposal)


def hear(
    files: Files, remark: Remark, revision: Revision, author: str = "user", usd: float = 0
) -> Proposal | None:
    """Submit what follows from a remark, which is then never looked at again."""
    record = read_compared(files)
    record.heard[remark.key] = bool(revision.ended)
    write_record(files, COMPARED, record)
    if not revision.ended or refusal(files, remark, revision):
        return None
    proposal = _proposal(files, remark, revision)
    proposal.author, proposal.cost_usd, proposal.flags = author, usd, flags(proposal.added)
    skills = {change.path for change in proposal.changes if change.skill}
    for other in pending(files):
        if other.replaces.keys() & proposal.replaces or skills & {c.path for c in other.changes}:
            withdraw(files, other, "You have since changed your mind.")
    submit(files, proposal)
    if remark.mistakes and author != "user":  # The reader has held it against all the rules.
        mark_compared(files, [key_of(revision.text)])
    return proposal


def hear_rejection(project: Project, rejected: Proposal) -> Proposal | None:
    """At once, if its reason turns a rule round in that rule's words. A round hears the others."""
    if project.frozen:
        return None
    with project.change("Hear a change of mind") as files:
        remark = of_rejection(rejected, own_rules(files))
        return hear(files, remark, in_own_words(remark)) if remark and remark.wish else None


def withdraw_outdated(files: Files, survey: Survey, until: dict[str, float]) -> None:
    """What waits for review, if the user has since wanted the opposite of all that it rests on."""
    for proposal in pending(files):
        made = [mistake for mistake in survey.mistakes if mistake.id in proposal.mistakes]
        if made and all(mistake.at < until.get(mistake.id, 0) for mistake in made):
            withdraw(files, proposal, "You have since changed your mind.")


def _proposal(files: Files, remark: Remark, revision: Revision) -> Proposal:
    # The widest of them lends its place, so that no project is left without the new rule.
    rules = [rule for rule in remark.rules if rule.id in revision.ended]
    first, *others = sorted(rules, key=lambda rule: (not rule.is_personal, not rule.skill))
    text, name = revision.text.strip(), first.name
    if not text:
        changes = ending([first, *others])
    elif first.skill:
        skill = turned_round(first.skill, Skill.of_rule(text))
        skill.name = first.name if first.has_files else slug(revision.name) or skill.name
        skill = skill if skill.name == first.name else skill.named_apart(files)
        changes, name = replacing(files, rules, skill), skill.name
    else:
        changes = ending(others, [with_item(first, text)])
    episodes = [m.episode for m in remark.mistakes] + (
        [remark.message.episode] if remark.message else []
    )
    return Proposal(
        level=first.level,
        name=name,
        action="lesson" if text else "retire",
        summary=f"You changed your mind on {day(remark.at)}.",
        changes=changes,
        replaces={rule.id: rule.words for rule in rules},
        episodes=list(dict.fromkeys(episodes)),
        mistakes=list(dict.fromkeys(mistake.id for mistake in remark.mistakes)),
        example=Example(episode="".join(episodes[-1:]), user_said=mask(remark.said)),
        trial=needs_no_replay(),
    )
