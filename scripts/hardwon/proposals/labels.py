"""What a proposal and its verdict are called, wherever they are shown."""

from hardwon.proposals.proposal import Proposal

VERDICT_WORDS = {
    "better": "Proved to help",
    "checked": "Checked, not yet proved",
    "inconclusive": "No difference shown",
    "untested": "Untested",
    "worse": "Does harm",
}


def headline(proposal: Proposal) -> str:
    what: str = proposal.level
    if proposal.level in ("skill", "specialist"):
        what += f" {proposal.name}"
    if proposal.action != "lesson":
        return f"{proposal.action} {what}"
    if proposal.level in ("generalist", "routing"):
        return f"new {'habit' if proposal.level == 'generalist' else 'routing note'}"
    is_new = all(change.before is None for change in proposal.changes[:1])
    return f"{'new' if is_new else 'revised'} {what}"
