"""A mistake's entry as the record counts it, so that it agrees with its rule's page.

The survey knows only where a call failed or the user spoke up. The record also has the turns that
a detector or the judge found, and counts each turn once.
"""

from bisect import bisect_right

from hardwon.mistakes.groups import Group
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import Survey
from hardwon.proposals.origins import Origins, rules_by_mistake
from hardwon.proposals.proposal import Proposal, read_proposals
from hardwon.record.counting import field_records, lesson_records
from hardwon.record.track_record import Made
from hardwon.store.files import Files
from hardwon.store.project import Project

SEEN_BY_THE_RECORD = "seen by the rule's record"


def recounted(project: Project, files: Files, survey: Survey, groups: list[Group]) -> list[Group]:
    """In the same order. One that no rule has answered stays as it is."""
    made = _made_by_mistake(project, files, survey)

    def recount(group: Group) -> Group:
        if made.keys().isdisjoint(group.ids):
            return group
        parts = tuple(map(recount, group.parts))
        times = sorted((m for part in parts for m in part.occurrences), key=lambda m: m.at)
        times = times or as_mistakes(made[group.id], group.occurrences)
        sessions = len({mistake.session for mistake in times})
        return group._replace(occurrences=times, sessions=sessions, parts=parts)

    return list(map(recount, groups))


def as_mistakes(made: list[Made], found: list[Mistake]) -> list[Mistake]:
    """One for each turn. A complaint that is no turn of its own adds to the one before it."""
    by_episode = {mistake.episode: mistake for mistake in reversed(found)}
    times = [_as_mistake(one, by_episode.get(one.episode), found) for one in made]
    places = {one.episode: place for place, one in enumerate(made)}
    for mistake in found if made else []:
        before = bisect_right(made, mistake.at, key=lambda one: one.at) - 1
        time = times[places.get(mistake.episode, max(before, 0))]
        if mistake is not by_episode.get(time.episode):
            time.cost += mistake.cost
            if time.session == mistake.session:
                time.user_said = time.user_said or mistake.user_said
    return times


def _as_mistake(made: Made, own: Mistake | None, like: list[Mistake]) -> Mistake:
    if own:
        return own.model_copy(update={"at": made.at})
    return Mistake(
        id=like[0].id if like else "",
        signature=SEEN_BY_THE_RECORD,
        kind="convention",
        session=made.episode.partition("/")[0],
        episode=made.episode,
        call=made.call,
        at=made.at,
    )


def _made_by_mistake(project: Project, files: Files, survey: Survey) -> dict[str, list[Made]]:
    """By the lessons of the rule in force, or else of those that were retired."""
    origins, rules = Origins(read_proposals(files)), rules_by_mistake(files)
    lessons = [p for p in origins.accepted if p.action == "lesson" and p.id not in origins.outdated]
    if not (records := lesson_records(project, lessons, survey)):
        return {}
    in_force = field_records(project, files, survey, [r.rule for r in rules.values()])
    citing: dict[str, list[Proposal]] = {}
    for lesson in lessons:
        for id in lesson.mistakes:
            citing.setdefault(id, []).append(lesson)
    shown: dict[str, set[str]] = {}
    for mistake in survey.mistakes:
        shown.setdefault(mistake.episode, set()).add(mistake.id)

    found = {}
    for id, own in citing.items():
        turns = {one.episode: one for lesson in own for one in records[lesson.id].made}
        if rule := in_force.get(rules[id].rule) if id in rules else None:
            turns = {one.episode: one for one in rule.made if one.episode in turns}
        # A lesson may answer several mistakes, and then the survey tells which one a turn had.
        others = {other for lesson in own for other in lesson.mistakes} - {id}
        kept = [
            one
            for ref, one in turns.items()
            if id in shown.get(ref, ()) or others.isdisjoint(shown.get(ref, ()))
        ]
        if kept:
            found[id] = sorted(kept, key=lambda one: one.at)
    return found
