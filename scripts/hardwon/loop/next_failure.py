"""Which failure a round works on, and what has been tried against each."""

from collections.abc import Collection

from hardwon.hosts import CLAUDE_CODE
from hardwon.memory.agents import read_specialists
from hardwon.memory.skills import read_skills
from hardwon.mistakes.groups import entries
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.noise import OUTDATED
from hardwon.mistakes.survey import Survey
from hardwon.proposals.failure import Failure
from hardwon.proposals.levels import ALL_LEVELS, Options
from hardwon.proposals.origins import Origins, rules_in_force
from hardwon.proposals.proposal import Level, Proposal, read_proposals
from hardwon.record.counting import had_rule, lesson_records
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.traces.episodes import find_episode
from hardwon.wiki.pages import Pattern, current_patterns

_EPISODES = 6


def next_failure(
    project: Project, files: Files, survey: Survey, put_off: Collection[str] = ()
) -> Failure | None:
    levels: frozenset[Level] = ALL_LEVELS | {"instructions"}
    return choose_failure(project, files, survey.mistakes, levels, survey, put_off)


def choose_failure(
    project: Project,
    files: Files,
    mistakes: list[Mistake],
    levels: frozenset[Level],
    survey: Survey | None = None,
    put_off: Collection[str] = (),
) -> Failure | None:
    """The failure with evidence that the proposer has not weighed: noted first, then costliest.

    In a user's history the most repeated comes before that, since a budget may end after a few.
    """
    groups = entries([mistake for mistake in mistakes if not mistake.noise])
    if survey:
        groups.sort(key=lambda group: (not group.recurs, -group.sessions))
    ranks = {id: (not g.is_noted, rank) for rank, g in enumerate(groups) for id in g.ids}
    patterns = [
        pattern
        for pattern in current_patterns(files)
        if pattern.kind == "failure"
        and len(pattern.episodes) > pattern.considered
        and pattern.path not in put_off
    ]
    last = (True, len(ranks))
    patterns.sort(key=lambda p: min((ranks.get(id, last) for id in p.mistakes), default=last))
    for pattern in patterns:
        failure = failure_of(project, files, mistakes, pattern, levels, survey)
        if failure and not failure.options.exhausted:
            undecided = any(earlier.status == "pending" for earlier in failure.options.earlier)
            if not undecided:
                return failure
    return None


def failure_of(
    project: Project,
    files: Files,
    mistakes: list[Mistake],
    pattern: Pattern,
    levels: frozenset[Level],
    survey: Survey | None = None,
) -> Failure | None:
    """None if the traces no longer show the mistake that the page cites."""
    everywhere = [m for m in mistakes if m.id in pattern.mistakes and m.noise != OUTDATED]
    cited = [m for m in everywhere if m.episode in pattern.episodes][-_EPISODES:]
    if not cited:
        return None
    found = (find_episode(project, ref) for ref in dict.fromkeys(m.episode for m in cited))
    earlier = [p for p in lessons(files) if pattern.name in p.patterns]
    sessions = len({m.session for m in everywhere})
    has_specialists, has_skills = bool(read_specialists(files)), bool(read_skills(files))
    if survey and any(survey.host_of(m.session) != CLAUDE_CODE for m in cited):
        levels -= {"specialist"}  # Only Claude Code can start one.
    options = Options(earlier, sessions, pattern.slipped, levels, has_specialists, has_skills)
    record = rule_record(project, files, cited, survey)
    if survey and (untried := _untried(earlier, cited, survey)):
        record = (
            f"{untried} is accepted, and has not failed: none of these sessions had it. "
            "Only what its words do not cover calls for another edit."
        )
    episodes = [episode for episode in found if episode]
    return Failure(pattern, cited, episodes, options, record, everywhere=everywhere)


def _untried(earlier: list[Proposal], made: list[Mistake], survey: Survey) -> str:
    """The id of the latest accepted lesson, if no agent that made these could have had it."""
    accepted = [lesson for lesson in earlier if lesson.status == "accepted"]
    recorded = (m.at for m in made if not survey.sessions[m.session].imported)
    return accepted[-1].id if accepted and max(recorded, default=0) < accepted[-1].decided else ""


def declined(files: Files) -> dict[str, int]:
    """By id, how many occurrences were weighed of a mistake for which no edit was worth making."""
    proposed = {id for proposal in read_proposals(files) for id in proposal.mistakes}
    pages = (page for page in current_patterns(files) if not page.slipped)
    return {id: page.considered for page in pages for id in page.mistakes if id not in proposed}


def lessons(files: Files) -> list[Proposal]:
    """Not those that the user has turned against, or that were withdrawn: they did not fail."""
    proposals = read_proposals(files)
    outdated = Origins(proposals).outdated
    return [
        p for p in proposals if p.action == "lesson" and not (p.id in outdated or p.is_withdrawn)
    ]


def answered(files: Files) -> dict[str, float]:
    """By id, the time up to which a mistake teaches nothing new.

    While its lesson waits that is for ever. Once accepted, only a relapse is news.
    """
    return {
        id: float("inf") if proposal.status == "pending" else proposal.decided
        for proposal in read_proposals(files)
        if proposal.action == "lesson" or proposal.replaces
        # A change of mind that the user took back must not return as a new rule.
        if proposal.status in ("pending", "accepted")
        or (proposal.replaces and not proposal.is_withdrawn)
        for id in proposal.mistakes
    }


def rule_record(
    project: Project, files: Files, mistakes: list[Mistake], survey: Survey | None = None
) -> str:
    """For each rule against these mistakes: was it ignored, did it never arrive, or is it gone?"""
    relapses = [
        (lesson, mistake)
        for lesson in lessons(files)
        for mistake in mistakes
        if lesson.status == "accepted"
        and mistake.id in lesson.mistakes
        and mistake.at >= lesson.decided
    ]
    if not relapses:
        return ""
    records = lesson_records(project, [lesson for lesson, _ in relapses], survey)
    holders = {lesson.id: rule.name for rule in rules_in_force(files) for lesson in rule.lessons}
    lines, counts = [], {}
    for lesson, mistake in relapses:
        name = holders.get(lesson.id, lesson.name if lesson.level == "specialist" else "")
        if lesson.level == "instructions":
            lines.append(f"{lesson.id} mended {lesson.name}, and the mistake was made again.")
            continue
        if not name:
            lines.append(f"The rule of {lesson.id} (`{lesson.name}`) is no longer in force.")
            continue
        episode = find_episode(project, mistake.episode)
        if episode and had_rule(episode, name, mistake.at):
            lines.append(f"The agent had the rule `{name}`, and ignored it.")
        else:
            lines.append(f"The rule `{name}` was in force, but never reached the agent.")
        if name == lesson.name:
            counts[name] = f"Its record: {records[lesson.id].describe()}"
    return "\n".join(dict.fromkeys([*lines, *counts.values()]))
