"""The user's own edit of a proposal, or of a rule in force."""

import re

from hardwon.errors import HardwonError
from hardwon.hosts.claude_code import built_in
from hardwon.memory import frontmatter
from hardwon.memory.agent_context import AgentContext
from hardwon.memory.commands import Command, command_path, command_texts
from hardwon.memory.contradictions import contradict
from hardwon.memory.rulebook import Rule
from hardwon.memory.skills import Skill, name_words, slug
from hardwon.mistakes.survey import read_survey
from hardwon.proposals import guards
from hardwon.proposals.backtest import Breaches, History
from hardwon.proposals.decisions import in_state, not_tested, put_into_force
from hardwon.proposals.impact_log import note_proposal
from hardwon.proposals.proposal import Check, Proposal, save
from hardwon.proposals.proposer_context import ProposerContext
from hardwon.proposals.retiring import in_force
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.rule_changes import as_item, replacing, turned_round, with_item, with_words
from hardwon.proposals.size_limits import MAX_SKILL_CHARACTERS
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import decode, one_line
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
        text = with_words(Skill.parse(change.after, proposal.name), words).render()
    elif proposal.level == "command":
        text = (
            Command.parse(change.after, proposal.name).model_copy(update={"body": words}).render()
        )
    elif proposal.level == "specialist":
        text = frontmatter.join(frontmatter.split(change.after)[0], words)
    elif change.added not in change.after:
        raise HardwonError(
            f"{proposal.id} changes several places. Reject it, and say what you want."
        )
    else:
        line = words if proposal.level == "instructions" else as_item(words)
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
        if proposal.level == "command":
            command = Command.parse(text, proposal.name)
            _rename(project, files, proposal, command.name)
            text = command.render()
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
        if proposal.replaces:  # It rests on what the user said, and may well bring a rule back.
            reason = guards.holds_a_secret(proposal)
        else:
            reason = guards.refusal(wording, files, context)
        if reason:
            raise HardwonError(f"Your edit was not saved. {reason}")

        if proposal.level == "skill":
            mistakes = [m for m in read_survey(project).mistakes if m.id in proposal.mistakes]
            history, breaches = History(project), Breaches(mistakes, proposal.detectors)
            proposal.backtests = [history.backtest(skill, w, breaches) for w in skill.tripwires]
        proposal.flags = flags(proposal.added)
        proposal.cost_usd += proposal.trial.cost_usd
        if proposal.action == "routine":
            proposal.trial = Trial(
                reason="You edited it, so its check no longer holds.", finished=True
            )
            proposal.checks = [
                Check(**c.model_dump(include={"episode", "arguments"})) for c in proposal.checks
            ]
        elif proposal.trial.pairs or not (proposal.replaces and proposal.trial.finished):
            proposal.trial = Trial(
                reason="You edited it. The next round of learning tests it again."
            )
        save(files, proposal)
        note_proposal(files, proposal, "edited by the user", with_diff=True)
    return proposal


def _rename(project: Project, files: Files, proposal: Proposal, name: str) -> None:
    if name == proposal.name:
        return
    if proposal.changes[0].before:
        raise HardwonError("Your edit was not saved. A command in force keeps its name.")
    taken = {*built_in.COMMANDS, *command_texts(files), *AgentContext(project.root).commands}
    if name != slug(name) or name in taken:
        raise HardwonError(
            f"Your edit was not saved. '{one_line(name, 40)}' is taken, or is not made of small "
            "letters, digits and hyphens."
        )
    proposal.name, proposal.changes[0].path = name, command_path(name)


def reword_rule(project: Project, name: str, words: str) -> Proposal:
    """It keeps its triggers, tripwires and record, unless the new words say the opposite."""
    with project.change_rules(f"Reword the rule {slug(name)}") as files:
        rule, words = in_force(files, name), decode(words.strip().encode())
        if not 0 < len(words) <= MAX_SKILL_CHARACTERS:
            raise HardwonError(
                f"A rule needs some text, and at most {MAX_SKILL_CHARACTERS:,} characters."
            )
        if f"- {words}" == rule.as_item:
            raise HardwonError(f"{rule.label} says that already, so nothing was changed.")
        is_turned = contradict(rule.words, words)
        skill = _reworded(files, rule, words, is_turned)
        proposal = Proposal(
            level=rule.level,
            name=skill.name if skill else rule.name,
            action="lesson" if is_turned else "reword",
            summary="You reworded it.",
            changes=replacing(files, [rule], skill) if skill else [with_item(rule, words)],
            replaces={rule.id: rule.words} if is_turned else {},
            author="user",
            trial=not_tested(),
        )
        if reason := guards.holds_a_secret(proposal):
            raise HardwonError(f"Your edit was not saved. {reason}")
        put_into_force(project, files, proposal)
    return proposal


def _reworded(files: Files, rule: Rule, words: str, is_turned: bool) -> Skill | None:
    """A name that was made of the old words goes with them. A skill with files keeps its own."""
    if not rule.skill:
        return None
    fresh = Skill.of_rule(words)
    skill = turned_round(rule.skill, fresh) if is_turned else with_words(rule.skill, words)
    if rule.is_short and not rule.is_from_library:  # The agent reads its description as part of it.
        skill.description = fresh.description
    made_of = set(name_words(re.sub(r"-\d+$", "", rule.name)))
    is_lost = made_of <= {*name_words(rule.words)} and not made_of <= {*name_words(words)}
    if (is_turned or is_lost) and fresh.name != rule.name and not rule.has_files:
        return skill.model_copy(update={"name": fresh.name}).named_apart(files)
    return skill.model_copy(update={"name": rule.name})
