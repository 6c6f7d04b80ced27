"""Rules that reached the agent and were broken all the same: Hardwon's own, and the user's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hardwon.ageing.dead_references import Repository
from hardwon.audit.broken_rules import RecentActions, Sighting
from hardwon.memory.bans import (
    banned_commands,
    banned_files,
    named_commands,
    spelled_out,
)
from hardwon.memory.similarity import bare
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import CallTripwire, TextTripwire, Tripwire
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.proposals.backtest import Breaches
from hardwon.proposals.origins import rules_in_force
from hardwon.proposals.proposal import Proposal, pending
from hardwon.proposals.remarks import Remarks
from hardwon.proposals.remembered import untied
from hardwon.proposals.told import Told, own_rules, users_rules
from hardwon.proposals.tripwire_writer import Wanted
from hardwon.record.counting import with_records
from hardwon.store.files import Files
from hardwon.store.project import Project

TIMES = 2
_SHOWN = 3
_SHORT = 300


@dataclass(frozen=True)
class Ignored:
    rule: Told
    since: float  # When it was written.
    label: str  # How the user knows the rule.
    episodes: list[str]  # Those in which the agent had it, and broke it.
    wanted: Wanted
    stored: str | None = None  # The skill's file, if the rule is a skill.
    lessons: list[Proposal] = field(default_factory=list)


def ignored_rules(project: Project, files: Files, survey: Survey) -> list[Ignored]:
    """Those with no tripwire, the most often broken first.

    Where the user has turned against a rule, the agent was right not to keep it.
    """
    found = [*_own(project, files, survey), *_users(project, files, survey)]
    # Both the judge and its own words may show a remembered rule broken. The words say how.
    if not (found := list({i.rule.id: i for i in found if len(i.episodes) >= TIMES}.values())):
        return []
    remarks = Remarks(project.whole, files, read_survey(project.whole), headless=True)
    ending = {id for proposal in pending(files) for id in proposal.replaces}
    wanted = (
        i for i in found if not (i.rule.id in ending or remarks.is_contested(i.rule, i.since))
    )
    return sorted(wanted, key=lambda ignored: -len(ignored.episodes))


def _own(project: Project, files: Files, survey: Survey) -> Iterator[Ignored]:
    learned = [rule for rule in rules_in_force(files) if rule.lessons and not rule.pinned]
    learned = [rule for rule in learned if not rule.is_enforced]
    for rule, record in with_records(project, files, survey, learned):
        ids = rule.mistakes
        read = {ref for lesson in rule.lessons for ref in lesson.episodes}
        mistakes = [mistake for mistake in survey.mistakes if mistake.id in ids]
        detectors = [detector for lesson in rule.lessons for detector in lesson.detectors]
        judged = frozenset(made.episode for made in record.made if record.is_judged)
        breaches = Breaches(mistakes, detectors, turns=judged)
        shown = [mistake for mistake in mistakes if mistake.episode in read][-_SHOWN:]
        yield Ignored(
            Told.of(rule),
            rule.since,
            f"the rule {rule.label}",
            [made.episode for made in record.made if made.had_rule],
            Wanted(rule.skill or _as_skill(rule.text), breaches, shown),
            rule.stored if rule.skill else None,
            rule.lessons,
        )


def _users(project: Project, files: Files, survey: Survey) -> Iterator[Ignored]:
    """What they had remembered, and their files that every session starts with."""
    written, names = users_rules(project), untied(files)
    typed = [one for one in own_rules(files) if one.id in names]
    if not (written or typed):
        return
    actions, repository = RecentActions(project, survey), Repository(project.root)
    for one in written:
        if (rule := one.written) and (
            seen := _sightings(actions, text := spelled_out(rule), one.host)
        ):
            since = repository.written_at(rule.path, rule.line, rule.end_line)
            skill = _as_skill(text).model_copy(update={"source": rule.path})
            yield _broken(one, f"line {rule.line} of {rule.path}", skill, seen, since, survey)
    for one in typed:
        assert one.own and one.own.skill
        if not one.own.skill.tripwires and (seen := _sightings(actions, one.text, one.host)):
            ignored = _broken(one, f"the rule {one.id}", one.own.skill, seen, one.own.since, survey)
            yield replace(ignored, stored=one.own.stored)


def _sightings(actions: RecentActions, rule: str, host: str) -> list[Sighting]:
    breach = actions.breach(rule, host)
    # A list of commands is not broken by a first try that fails. That is a lesson of its own.
    is_one_order = len(rule) <= _SHORT and len({*named_commands(rule)}) <= 1
    seen = [s for s in (breach.sightings if breach else []) if is_one_order or not s.mistake]
    return seen if len(seen) >= TIMES else []


def _broken(
    rule: Told, label: str, skill: Skill, seen: list[Sighting], since: float, survey: Survey
) -> Ignored:
    # Another failure with the same cause need not have anything to do with this rule.
    own = {(sighting.mistake, sighting.episode) for sighting in seen}
    mistakes = [mistake for mistake in survey.mistakes if (mistake.id, mistake.episode) in own]
    breaches = Breaches(mistakes, calls=frozenset(sighting.call for sighting in seen))
    episodes = dict.fromkeys(sighting.episode for sighting in seen if sighting.at >= since)
    known = list(_from_bans(skill.body, skill.as_fix))
    return Ignored(rule, since, label, list(episodes), Wanted(skill, breaches, mistakes[:1], known))


def _as_skill(rule: str) -> Skill:
    """Only a skill can hold a tripwire."""
    return Skill.of_rule(bare(rule))


def _from_bans(rule: str, fix: str) -> Iterator[Tripwire]:
    for banned in banned_commands(rule):
        yield CallTripwire(has=banned.has, lacks=list(banned.lacks), fix=fix)
    for path in banned_files(rule):
        yield TextTripwire(files=[f"**/{path}"], fix=fix)
