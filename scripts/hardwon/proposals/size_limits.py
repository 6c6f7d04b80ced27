"""How large the rulebook may grow. Past that it takes no further rule, and it drops none."""

from hardwon.memory.agents import read_specialists
from hardwon.memory.rulebook import MAX_CHARACTERS, RULE_LISTS, Rulebook
from hardwon.proposals.proposal import Proposal
from hardwon.store.files import Files

MAX_SPECIALISTS = 10
MAX_SKILL_CHARACTERS = 3_000
MAX_PROMPT_CHARACTERS = 6_000


def exceeded_bound(before: Files, after: Files, proposal: Proposal) -> str:
    """The bound that the edit breaks, in words. An edit that adds nothing breaks none."""
    for change in proposal.changes if proposal.action in ("lesson", "routine") else []:
        if change.is_passage or change.path in RULE_LISTS.values():
            continue
        limit = MAX_SKILL_CHARACTERS if change.skill else MAX_PROMPT_CHARACTERS
        old, new = (len(view.read(change.path) or "") for view in (before, after))
        if new > max(limit, old):
            return f"{change.path} would have {new:,} characters; the limit is {limit:,}."
    is_new = any(change.before is None for change in proposal.changes)
    if is_new and proposal.level == "specialist" and len(read_specialists(after)) > MAX_SPECIALISTS:
        return f"There are {MAX_SPECIALISTS} specialists already. Revise or retire one."
    return too_many_rules(before, after)


def too_many_rules(before: Files, after: Files) -> str:
    size = Rulebook(after).size
    if size <= MAX_CHARACTERS or size <= Rulebook(before).size:
        return ""
    return (
        f"The rules that a session starts with would have {size:,} characters, and the limit is "
        f"{MAX_CHARACTERS:,}. Retire or shorten one first: `hardwon audit` has each one's record."
    )
