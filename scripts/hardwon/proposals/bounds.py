"""How large a memory a model may build. What the user adds is theirs, and does not count."""

from hardwon.memory.agents import ROUTING, read_specialists
from hardwon.memory.skills import read_purpose, read_skills, skill_path
from hardwon.proposals.proposal import Proposal
from hardwon.store.files import Files

MAX_SKILLS = 40
MAX_SPECIALISTS = 10
MAX_SKILL_CHARACTERS = 3_000
MAX_PROMPT_CHARACTERS = 6_000
# With the generalist prompt at its limit, this is what the host's cap leaves.
MAX_ROUTING_CHARACTERS = 3_000


def exceeded_bound(before: Files, after: Files, proposal: Proposal) -> str:
    """The bound that the edit breaks, in words. An edit that adds nothing breaks none."""
    for change in proposal.changes:
        size, limit = len(after.read(change.path) or ""), _limit(change.path)
        if size > max(limit, len(before.read(change.path) or "")):
            return f"{change.path} would have {size:,} characters; the limit is {limit:,}."
    is_new = any(change.before is None for change in proposal.changes)
    if is_new and proposal.level == "specialist" and len(read_specialists(after)) > MAX_SPECIALISTS:
        return f"There are {MAX_SPECIALISTS} specialists already. Revise or retire one."
    if is_new and proposal.level == "skill" and before.read(skill_path(proposal.name)) is None:
        origins = [read_purpose(before, skill.name).origin for skill in read_skills(before)]
        if origins.count("learned") >= MAX_SKILLS:
            return f"There are {MAX_SKILLS} learned skills already. Revise or retire one."
    return ""


def _limit(path: str) -> int:
    if path == ROUTING:
        return MAX_ROUTING_CHARACTERS
    return MAX_SKILL_CHARACTERS if path.startswith("skills/") else MAX_PROMPT_CHARACTERS
