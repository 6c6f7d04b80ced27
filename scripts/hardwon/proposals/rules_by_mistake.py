"""Which rule in force answers which mistake."""

from typing import NamedTuple

from hardwon.proposals.proposal import Proposal, read_proposals
from hardwon.store.files import Files


class RuleInForce(NamedTuple):
    rule: str
    since: float


def rules_by_mistake(files: Files) -> dict[str, RuleInForce]:
    accepted = [proposal for proposal in read_proposals(files) if proposal.status == "accepted"]
    accepted.sort(key=lambda proposal: proposal.decided)
    # A merge takes one skill's file away, and its lessons live on in the other.
    merged = {c.path: p for p in accepted if p.action == "merge" for c in p.changes if not c.after}
    found: dict[str, RuleInForce] = {}
    for lesson in accepted:
        holder = lesson if _is_in_force(files, lesson) else merged.get(lesson.changes[0].path)
        if holder and _is_in_force(files, holder):
            found = dict.fromkeys(lesson.mistakes, RuleInForce(holder.name, lesson.decided)) | found
    return found


def _is_in_force(files: Files, proposal: Proposal) -> bool:
    if proposal.level == "instructions":
        return True
    change = next((c for c in proposal.changes if c.after), None)
    text = change and files.read(change.path)
    is_line = proposal.level in ("generalist", "routing")
    return bool(change and text and (not is_line or change.added in text))
