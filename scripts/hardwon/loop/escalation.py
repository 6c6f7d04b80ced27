"""More words do not help a rule that is ignored. The next proposal is its tripwire."""

from pathlib import Path

from hardwon.audit.ignored_rules import Ignored, ignored_rules
from hardwon.memory.skills import skill_path
from hardwon.mistakes.survey import Survey
from hardwon.model.runner import Runner
from hardwon.proposals import guards
from hardwon.proposals.backtest import History
from hardwon.proposals.proposal import Change, Proposal, read_proposals
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.tripwire_writer import write_tripwire
from hardwon.record.audit_record import AUDIT_RECORD, read_audit_record
from hardwon.store.files import Files
from hardwon.store.records import write_record
from hardwon.text import count
from hardwon.traces.sendable import Sendable
from hardwon.wiki.pages import log, read_patterns, write_pattern
from hardwon.wiki.read_log import mark_read

_TRIED_A_ROUND = 3


def escalate(
    runner: Runner, project: Sendable, files: Files, survey: Survey, reply_cache: Path | None = None
) -> Proposal | None:
    """A rule's tripwire is proposed once. If none is found, twice the breaches bring a new try."""
    record, history = read_audit_record(files), History(project)
    due = [
        ignored
        for ignored in ignored_rules(project, files, survey)
        if len(ignored.episodes) >= 2 * record.no_tripwire.get(ignored.wanted.skill.name, 0)
        and _is_open(files, ignored)
    ]
    for ignored in due[:_TRIED_A_ROUND]:
        for mistake in [] if ignored.lessons else ignored.wanted.shown:
            mark_read(files, mistake.episode, mistake)
        proposal = _proposal(runner, files, history, ignored, reply_cache)
        reason = guards.refusal(proposal, files, guards.GuardInputs()) if proposal else ""
        if proposal and not reason:
            for page in read_patterns(files):
                if page.name in proposal.patterns:
                    write_pattern(files, page.model_copy(update={"considered": len(page.episodes)}))
            return proposal
        log(files, f"No tripwire was found for {ignored.label}. {reason}".strip())
        record.no_tripwire[ignored.wanted.skill.name] = len(ignored.episodes)
        write_record(files, AUDIT_RECORD, record)
    return None


def _is_open(files: Files, ignored: Ignored) -> bool:
    name = ignored.wanted.skill.name
    ids = {mistake.id for mistake in ignored.wanted.breaches.mistakes}
    related = (p for p in read_proposals(files) if p.name == name or ids.intersection(p.mistakes))
    is_taken = files.read(skill_path(name)) != ignored.stored and ignored.stored is None
    return not is_taken and not any(
        p.backtests or p.action == "retire_tripwire" or p.status == "pending" for p in related
    )


def _proposal(
    runner: Runner, files: Files, history: History, ignored: Ignored, reply_cache: Path | None
) -> Proposal | None:
    skill, breaches = ignored.wanted.skill, ignored.wanted.breaches
    if not (wire := write_tripwire(runner, history, ignored.wanted, reply_cache)):
        return None
    after = skill.model_copy(update={"tripwires": [wire]}).render()
    times = count(len(ignored.episodes), "time")
    latest = ignored.lessons[-1] if ignored.lessons else None
    # It would be withheld itself, and so be proposed again at each round.
    cited = latest if latest and not files.withholds(*latest.episodes) else None
    proposal = Proposal(
        level="skill",
        name=skill.name,
        summary=f"The agent had {ignored.label}, and broke it {times}.",
        changes=[Change(path=skill_path(skill.name), before=ignored.stored, after=after)],
        patterns=list(dict.fromkeys(name for p in ignored.lessons for name in p.patterns)),
        episodes=cited.episodes if cited and cited.episodes else ignored.episodes,
        mistakes=list(dict.fromkeys(mistake.id for mistake in breaches.mistakes)),
        detectors=breaches.detectors,
        example=cited.example if cited else None,
        model=latest.model if latest else "",
        backtests=[history.backtest(skill, wire, breaches)],
    )
    proposal.flags = flags(proposal.added)
    return proposal
