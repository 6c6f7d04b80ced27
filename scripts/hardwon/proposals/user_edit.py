"""The user's own edit of a proposal."""

from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.memory.similarity import bare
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


def reword(project: Project, id: str, words: str) -> Proposal:
    """Replace only what the agent is told, and keep the rest of the file."""
    proposal, words = in_state(project.files(), id, "pending"), words.strip()
    change = proposal.changes[0]
    if not (change.after and change.added and words):
        raise HardwonError(
            f"Give {proposal.id} some text."
            if change.added
            else f"{proposal.id} adds no text to reword."
        )
    if proposal.level == "skill":
        old = Skill.parse(change.after, proposal.name)
        # A tripwire that only repeats the rule must not go on saying the old words.
        wires = [
            w.model_copy(update={"fix": words}) if w.fix == old.as_fix else w for w in old.tripwires
        ]
        text = old.model_copy(update={"body": words, "tripwires": wires}).render()
    elif proposal.level == "specialist":
        text = frontmatter.join(frontmatter.split(change.after)[0], words)
    elif change.added not in change.after:
        raise HardwonError(
            f"{proposal.id} changes several places. Reject it, and say what you want."
        )
    else:
        line = words if proposal.level == "instructions" else f"- {' '.join(bare(words).split())}"
        text = line.join(change.after.rsplit(change.added, 1))
    return revise(project, proposal.id, text)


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
