"""How large a memory a model may build. What the user adds is theirs, and does not count."""

from hardwon.memory.agents import GENERALIST, ROUTING, read_specialists
from hardwon.memory.skills import read_purpose, read_skills, skill_path
from hardwon.proposals.proposal import Proposal
from hardwon.store.files import Files

MAX_SKILLS = 40
MAX_SPECIALISTS = 10
MAX_SKILL_CHARACTERS = 3_000
MAX_PROMPT_CHARACTERS = 6_000
# The generalist prompt and the routing notes together: what session start hands over whole.
MAX_STANDING_CHARACTERS = 4_700


def exceeded_bound(before: Files, after: Files, proposal: Proposal) -> str:
    """The bound that the edit breaks, in words. An edit that adds nothing breaks none."""
    if proposal.action == "adopt" or proposal.level == "instructions":
        return ""
    for change in proposal.changes:
        paths, limit = _limit(change.path)
        old, new = (sum(len(view.read(path) or "") for path in paths) for view in (before, after))
        if new > max(limit, old):
            return f"{' and '.join(paths)} would have {new:,} characters; the limit is {limit:,}."
    is_new = any(change.before is None for change in proposal.changes)
    if is_new and proposal.level == "specialist" and len(read_specialists(after)) > MAX_SPECIALISTS:
        return f"There are {MAX_SPECIALISTS} specialists already. Revise or retire one."
    if is_new and proposal.level == "skill" and before.read(skill_path(proposal.name)) is None:
        origins = [read_purpose(before, skill.name).origin for skill in read_skills(before)]
        if origins.count("learned") >= MAX_SKILLS:
            return f"There are {MAX_SKILLS} learned skills already. Revise or retire one."
    return ""


def _limit(path: str) -> tuple[list[str], int]:
    """The files that share a limit with this one, and that limit."""
    if path in (GENERALIST, ROUTING):
        return [GENERALIST, ROUTING], MAX_STANDING_CHARACTERS
    return [path], MAX_SKILL_CHARACTERS if path.startswith("skills/") else MAX_PROMPT_CHARACTERS
