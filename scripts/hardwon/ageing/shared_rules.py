"""Offering the skills that teammates exported. Their hooks act only once this user accepts them."""

from contextlib import suppress
from pathlib import Path

from hardwon.errors import HardwonError
from hardwon.memory.export import rule_format
from hardwon.memory.export.skill_format import SKILL_FILE, from_native
from hardwon.memory.exporting import SKILLS, without_exports
from hardwon.memory.instructions import survey_instructions
from hardwon.memory.rulebook import SHORT
from hardwon.memory.skills import skill_path
from hardwon.proposals import guards
from hardwon.proposals.backtest import Breaches, History
from hardwon.proposals.decisions import submit, withdraw
from hardwon.proposals.proposal import Change, Proposal, read_proposals
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import has_conflict_markers, one_line


def offer_shared(project: Project, worktree: Path) -> list[Proposal]:
    """Each text is offered once, whatever the user then decides."""
    paths = sorted(worktree.glob(f"{SKILLS}/*/{SKILL_FILE}"))
    paths += sorted(worktree.glob(f"{rule_format.RULES}/*.md"))
    if not paths or project.frozen:
        return []
    files, history, offers = project.files(), History(project), []
    earlier = [proposal for proposal in read_proposals(files) if proposal.action == "adopt"]
    for file in without_exports(project.path, survey_instructions(worktree, paths)[0]):
        with suppress(HardwonError):
            offer = _offer(files, earlier, worktree / file.path, file.text, history)
            offers += [offer] if offer else []
    if offers:
        with project.change("Offer what teammates exported") as files:
            stored = [proposal for proposal in read_proposals(files) if proposal.action == "adopt"]
            offers = [o for o in offers if all(o.changes != other.changes for other in stored)]
            for offer in offers:
                for other in stored:
                    if (other.name, other.status) == (offer.name, "pending"):
                        withdraw(files, other, "A newer export came.")
                submit(files, offer)
    return offers


def _offer(
    files: Files, earlier: list[Proposal], file: Path, text: str, history: History
) -> Proposal | None:
    is_rule = file.name != SKILL_FILE
    shared = (
        rule_format.from_file(text, file.stem) if is_rule else from_native(text, file.parent.name)
    )
    if not shared:
        return None
    skill, verdict = shared
    skill.scope = skill.source = ""  # A repository decides neither.
    if len(skill.body) <= SHORT and not (skill.tripwires or skill.errors):
        return None  # Hooks would add nothing.
    if not is_rule and any(path != file for path in file.parent.iterdir()):
        skill.body += f"\n\nThis skill's files are in {SKILLS}/{file.parent.name}"
    change = Change.of(files, skill_path(skill.name), skill.render())
    offered = [proposal.changes[0].after for proposal in earlier if proposal.name == skill.name]
    # A skill of the user's own, or one that they changed, is not replaced.
    if change.after in offered or change.before not in (None, *offered):
        return None
    said = f"Its export says: {one_line(verdict, 120)}. That was not checked here."
    proposal = Proposal(
        level="skill",
        name=skill.name,
        action="adopt",
        summary=f"A teammate shared it in {rule_format.RULES if is_rule else SKILLS}/. Accept it, "
        "and its triggers and tripwires work for you too.",
        changes=[change],
        flags=flags(change.added),
        trial=Trial(reason=said, finished=True),
    )
    if guards.holds_a_secret(proposal) or has_conflict_markers(text):
        return None
    proposal.backtests = [history.backtest(skill, wire, Breaches()) for wire in skill.tripwires]
    return proposal
