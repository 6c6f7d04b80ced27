"""How far an edit is tested unasked: only while a result could change what happens next."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from hardwon.gate.verdict import Candidate, Enough, enough_to_review
from hardwon.mistakes.survey import Survey
from hardwon.proposals.evidence import ONLY_THE_RECORD, can_be_replayed
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.trial_record import Pair
from hardwon.text import count

_SESSIONS_CURED = 2
_NOT_IN_A_REPLAY = (".claude/commands/", ".claude/agents/")


class Doubt(NamedTuple):
    enough: Enough | None = None  # None: it takes the whole gate.


def doubt_about(
    proposal: Proposal, survey: Survey, auto_accept: bool, is_ignored: bool
) -> Doubt | str:
    """What replays have yet to settle, or why they are not needed."""
    made = [mistake for mistake in survey.mistakes if mistake.id in proposal.mistakes]

    def has_worked_since(pairs: Sequence[Pair], tasks: Collection[Candidate]) -> bool:
        """If it never does, its retirement is proposed."""
        return sum(pair.gain for pair in pairs if pair.at > proposal.decided) > 0

    if not can_be_replayed(proposal, survey):
        return ONLY_THE_RECORD
    if any(folder in proposal.changes[0].path for folder in _NOT_IN_A_REPLAY):
        return "A dry replay loads no command and starts no agent, so it could show nothing."
    if proposal.status == "accepted":
        if is_ignored:
            return Doubt(has_worked_since)
        return "You accepted it, so it is replayed only if the agent ignores it."
    is_wish = made and all(mistake.user_said for mistake in made)
    if auto_accept and may_go_live(proposal) and not is_wish:
        return Doubt()
    if proposal.trial.verdict == "checked":
        return proposal.trial.reason
    if proposal.backtests:
        return "It needs no replay: your sessions show what its tripwire would have stopped."
    cured = {mistake.session for mistake in made if mistake.cure and not mistake.user_said}
    if len(cured) >= _SESSIONS_CURED and not proposal.flags:
        return f"It needs no replay: {count(len(cured), 'session')} show the mistake and its cure."
    return Doubt(enough_to_review)


def may_go_live(proposal: Proposal) -> bool:
    """Whether `auto_accept` takes it, once it is `better`."""
    return (
        (proposal.status, proposal.action) == ("pending", "lesson")
        and not proposal.changes_repository
        and not (proposal.flags or proposal.is_personal)
        and not proposal.ends_a_rule  # Only the user does that.
        and not proposal.trial.is_only_followed  # A misread wish would be followed too.
    )
