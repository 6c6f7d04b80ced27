"""Rules that reached the agent and were broken all the same: Hardwon's own, and the user's."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hardwon.memory.agent_context import AgentContext
from hardwon.memory.export.exporting import without_exports
from hardwon.memory.instructions import Instruction, rules
from hardwon.memory.similarity import bare
from hardwon.memory.skills import Skill, read_skills, skill_path
from hardwon.memory.tripwires import CallTripwire, TextTripwire, Tripwire
from hardwon.mistakes.survey import Survey
from hardwon.proposals.backtest import Breaches
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.remembered import untied
from hardwon.proposals.tripwire_writer import Wanted
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.upkeep.bans import (
    banned_commands,
    banned_files,
    exceptions,
    named_commands,
    spelled_out,
)
from hardwon.upkeep.broken_rules import RecentActions, Sighting
from hardwon.upkeep.dead_references import Repository
from hardwon.upkeep.rules import rules_in_force
from hardwon.upkeep.track_record import with_records

TIMES = 2
_SHOWN = 3
_SHORT = 300


@dataclass(frozen=True)
class Ignored:
    label: str  # How the user knows the rule.
    episodes: list[str]  # Those in which the agent had it, and broke it.
    wanted: Wanted
    stored: str | None = None  # The skill's file, if the rule is a skill.
    lessons: list[Proposal] = field(default_factory=list)


def ignored_rules(project: Project, files: Files, survey: Survey) -> list[Ignored]:
    """Those with no tripwire, the most often broken first."""
    found = [*_own(project, files, survey), *_users(project, files, survey)]
    return sorted((i for i in found if len(i.episodes) >= TIMES), key=lambda i: -len(i.episodes))


def _own(project: Project, files: Files, survey: Survey) -> Iterator[Ignored]:
    learned = [rule for rule in rules_in_force(files) if rule.lessons and not rule.pinned]
    learned = [rule for rule in learned if not (rule.skill and rule.skill.tripwires)]
    for rule, record in with_records(project, files, survey, learned):
        ids = {id for lesson in rule.lessons for id in lesson.mistakes}
        read = {ref for lesson in rule.lessons for ref in lesson.episodes}
        mistakes = [mistake for mistake in survey.mistakes if mistake.id in ids]
        breaches = Breaches(mistakes, [d for lesson in rule.lessons for d in lesson.detectors])
        shown = [mistake for mistake in mistakes if mistake.episode in read][-_SHOWN:]
        yield Ignored(
            f"the rule {rule.label}",
            [made.episode for made in record.made if made.had_rule],
            Wanted(rule.skill or _as_skill(rule.text), breaches, shown),
            rule.stored if rule.skill else None,
            rule.lessons,
        )


def _users(project: Project, files: Files, survey: Survey) -> Iterator[Ignored]:
    """What they had remembered, and their files that every session starts with."""
    given = without_exports(project.path, AgentContext(project.root, as_written=True).files)
    written, typed = [rule for file in given for rule in rules(file)], untied(files)
    if not (written or typed):
        return
    actions, repository = RecentActions(project, survey), Repository(project.root)
    for rule in written:
        if seen := _sightings(actions, text := spelled_out(rule)):
            since = repository.written_at(rule.path, rule.line, rule.end_line)
            skill = _as_skill(text).model_copy(update={"source": rule.path})
            yield _broken(_label(rule), skill, seen, since, survey)
    for skill in (s for s in read_skills(files) if s.name in typed and not s.tripwires):
        if seen := _sightings(actions, skill.body):
            ignored = _broken(
                f"the rule {skill.name}", skill, seen, typed[skill.name].decided, survey
            )
            yield replace(ignored, stored=files.read(skill_path(skill.name)))


def _sightings(actions: RecentActions, rule: str) -> list[Sighting]:
    breach = actions.breach(rule)
    # A list of commands is not broken by a first try that fails. That is a lesson of its own.
    is_one_order = len(rule) <= _SHORT and len({*named_commands(rule)}) <= 1
    seen = [s for s in (breach.sightings if breach else []) if is_one_order or not s.mistake]
    return seen if len(seen) >= TIMES else []


def _broken(
    label: str, skill: Skill, seen: list[Sighting], since: float, survey: Survey
) -> Ignored:
    ids = {sighting.mistake for sighting in seen}
    mistakes = [mistake for mistake in survey.mistakes if mistake.id in ids]
    breaches = Breaches(mistakes, calls=frozenset(sighting.call for sighting in seen))
    episodes = dict.fromkeys(sighting.episode for sighting in seen if sighting.at >= since)
    known = list(_from_bans(skill.body, skill.as_fix))
    return Ignored(label, list(episodes), Wanted(skill, breaches, mistakes[:1], known))


def _label(rule: Instruction) -> str:
    return f"line {rule.line} of {rule.path}"


def _as_skill(rule: str) -> Skill:
    """Only a skill can hold a tripwire."""
    return Skill.of_rule(bare(rule))


def _from_bans(rule: str, fix: str) -> Iterator[Tripwire]:
    for banned in banned_commands(rule):
        allowed = (w for c in exceptions(rule, banned) for w in c.words if w not in banned.words)
        yield CallTripwire(has=list(banned.words), lacks=list(allowed)[:1], fix=fix)
    for path in banned_files(rule):
        yield TextTripwire(files=[f"**/{path}"], fix=fix)
