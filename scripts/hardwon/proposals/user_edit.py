"""The user's own edit of a proposal."""

from hardwon.errors import HardwonError
from hardwon.memory.skills import Skill
from hardwon.mistakes.survey import read_survey
from hardwon.proposals import guards
from hardwon.proposals.backtest import Breaches, History
from hardwon.proposals.decisions import in_state
from hardwon.proposals.impact_log import note_proposal
from hardwon.proposals.proposal import Proposal, save
from hardwon.proposals.proposer_context import ProposerContext
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.trial_record import Trial
from hardwon.store.project import Project
from hardwon.text import decode
from hardwon.traces.episodes import find_episode


def revise(project: Project, id: str, text: str) -> Proposal:
    """Replace the proposal's text. It passes the guards again, and its verdict no longer holds."""
    with project.change(f"Edit {id}") as files:
        proposal = in_state(files, id, "pending")
        text = decode(text.encode())
        if proposal.level == "skill":
            skill = Skill.parse(text, proposal.name)
            text = skill.model_copy(update={"name": proposal.name}).render()
        if text == proposal.changes[0].after:
            return proposal
        proposal.changes[0].after = text

        cited = (find_episode(project, ref) for ref in proposal.episodes)
        context = guards.GuardInputs(
            task_texts=[episode.prompt for episode in cited if episode],
            project_rules=ProposerContext(project, files).project_rules,
        )
        # An edit cannot change the level, so what earlier lessons did at that level is no reason
        # to refuse it. Without a failure type, the guards leave the level alone.
        wording = proposal.model_copy(update={"failure_type": None})
        if reason := guards.refusal(wording, files, context):
            raise HardwonError(f"Your edit was not saved. {reason}")

        if proposal.level == "skill":
            mistakes = [m for m in read_survey(project).mistakes if m.id in proposal.mistakes]
            history, breaches = History(project), Breaches(mistakes, proposal.detectors)
            proposal.backtests = [history.backtest(skill, w, breaches) for w in skill.tripwires]
        proposal.flags = flags(proposal.added)
        proposal.cost_usd += proposal.trial.cost_usd
        proposal.trial = Trial(reason="You edited it. The next round of learning tests it again.")
        save(files, proposal)
        note_proposal(files, proposal, "edited by the user", with_diff=True)
    return proposal
