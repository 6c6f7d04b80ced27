"""Which agent a proposal is for, and whose sessions it rests on. Replays run only Claude."""

from hardwon.hosts import CLAUDE_CODE, CODEX
from hardwon.mistakes.survey import Survey
from hardwon.proposals.proposal import Proposal

ONLY_THE_RECORD = "For Codex the evidence is the record: replays run only Claude."


def hosts_behind(proposal: Proposal, survey: Survey) -> set[str]:
    if proposal.host:
        return {proposal.host}
    made = (m.episode for m in survey.mistakes if m.id in proposal.mistakes and not m.noise)
    return {survey.host_of(ref) for ref in (*proposal.episodes, *made)} or {CLAUDE_CODE}


def can_be_replayed(proposal: Proposal, survey: Survey) -> bool:
    """Whether a verdict would say anything about an agent that needs it."""
    return CLAUDE_CODE in hosts_behind(proposal, survey)


def codex_note(proposal: Proposal, survey: Survey) -> str:
    is_rule = proposal.action == "lesson" and not proposal.replaces
    return ONLY_THE_RECORD if is_rule and CODEX in hosts_behind(proposal, survey) else ""
