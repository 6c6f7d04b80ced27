"""The tripwire for a command that a remembered rule bans. It takes no model."""

from dataclasses import replace

from hardwon.actions.match import Match
from hardwon.actions.programs import is_own_script, is_well_known
from hardwon.actions.shell import Command
from hardwon.memory.bans import banned_commands
from hardwon.memory.contradictions import contradict
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import CallTripwire
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.backtest import Breaches, History, objection
from hardwon.proposals.decisions import submit, withdraw
from hardwon.proposals.notice import announce
from hardwon.proposals.proposal import Backtest, Change, Proposal, pending
from hardwon.proposals.told import own_rules
from hardwon.store.project import Project


def offer_tripwires(project: Project, rule: Proposal) -> tuple[Proposal | None, list[Backtest]]:
    """The proposal, if any, and the backtests of those that would be in the way too often."""
    change = rule.changes[0]
    if rule.action != "lesson" or not change.after:
        return None, []
    skill, history = Skill.parse(change.after, rule.name), History(project)
    # A tripwire on a command would hold for all files, and settle a clash that the user has not.
    if skill.paths or _clashes(project, skill) or not (bans := banned_commands(skill.body)):
        return None, []
    made = [m for m in read_survey(project).mistakes if m.id in rule.mistakes]
    wires, backtests, refused = [], [], []
    for ban in (ban for ban in bans if _is_a_command(ban, history)):
        breaches = Breaches(made)
        wire = CallTripwire(has=ban.has, lacks=list(ban.lacks), fix=skill.as_fix)
        if breaches.are_failures:  # To try once more is then nothing to ask the user about.
            wire.prohibition = False
            wire.lacks += _working_forms(skill, wire, history)
        calls = (firing.call.id for firing in history.firings(skill, wire) if firing.call)
        backtest = history.backtest(skill, wire, replace(breaches, calls=frozenset(calls)))
        if backtest.fired and objection(backtest):
            refused.append(backtest)
        else:
            wires.append(wire)
            backtests.append(backtest)
    if not wires:
        return None, refused
    after = skill.model_copy(update={"tripwires": wires}).render()
    proposal = Proposal(
        level="skill",
        name=skill.name,
        summary="Your rule bans a command, and a tripwire would enforce that.",
        changes=[Change(path=change.path, before=change.after, after=after)],
        mistakes=rule.mistakes,
        episodes=rule.episodes,
        backtests=backtests,
    )
    with project.change("Propose a tripwire") as files:
        submit(files, proposal)
    announce(project)
    return proposal, refused


def _clashes(project: Project, skill: Skill) -> bool:
    """If so, the other rule's waiting tripwire goes too, which would hold up its retirement."""
    rules = (one for one in own_rules(project.files()) if one.id != skill.name)
    if others := {one.id for one in rules if contradict(skill.body, one.text)}:
        with project.change("Withdraw a tripwire") as files:
            for proposal in (p for p in pending(files) if p.backtests and p.name in others):
                withdraw(files, proposal, f"Your rule {skill.name} goes against it.")
    return bool(others)


def _is_a_command(ban: Match, history: History) -> bool:
    """A rule such as "Never use emojis" reads like the ban of a command too."""
    command = Command(tuple(ban.has))
    if is_well_known(command.name) or (is_own_script(command) and ban.has[0].startswith("./")):
        return True
    calls = (call for session in history.sessions for episode in session for call in episode.calls)
    return any(part.name == command.name for call in calls for part in call.action.commands)


def _working_forms(skill: Skill, wire: CallTripwire, history: History) -> list[str]:
    """What started the program where it did work, such as `uv run` for a missing `python`."""
    program = wire.has[0]
    worked = (f.command for f in history.firings(skill, wire) if f.command and not f.failed)
    starts = dict.fromkeys(command.words[0] for command in worked)
    return [start for start in starts if start != program and not start.startswith("/")]
