"""Which lessons are about the person, and moving a rule between one project and all."""

from collections.abc import Collection
from itertools import product, starmap

from hardwon import hosts
from hardwon.errors import HardwonError
from hardwon.memory.similarity import same_rule
from hardwon.memory.skills import Skill
from hardwon.mistakes.groups import Group, entries
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.occasions import is_resent
from hardwon.mistakes.reader_answers import Lesson, ReaderAnswers
from hardwon.mistakes.survey import read_survey
from hardwon.mistakes.user_messages import Message
from hardwon.personal.copies import folder_of, read_rules, shared_text
from hardwon.proposals.decisions import do_as_told
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.retiring import skill_in_force
from hardwon.proposals.rule_changes import as_skill, rewritten
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.project import Project

# Lint rules are one project's own. Two requests share an id if they merely led to the same
# kind of step, so across projects that says too little.
_OF_ONE_PROJECT = ("check", "request")


def recorded_projects(home: Home) -> list[Project]:
    """An excluded project gives nothing, not even from before it was excluded."""
    return [project for project in home.projects() if not project.is_excluded(project.root)]


def also_made_in(home: Home, project: Project, ids: Collection[str]) -> list[Project]:
    others = (p for p in recorded_projects(home) if p.name != project.name and not p.paused)
    return [p for p in others if any(m.id in ids and not m.noise for m in read_survey(p).mistakes)]


def is_about_the_person(home: Home, project: Project, mistakes: list[Mistake]) -> bool:
    """The user said that it holds everywhere, or it was heard in another project too."""
    if any(mistake.said_as == "everywhere" for mistake in mistakes):
        return True
    if not heard_elsewhere(home, project).isdisjoint(mistake.id for mistake in mistakes):
        return True
    ids = {m.id for m in mistakes if m.kind not in _OF_ONE_PROJECT and m.scope != "project"}
    return bool(ids and also_made_in(home, project, ids))


def heard_elsewhere(home: Home, project: Project) -> set[str]:
    """The ids of the lessons about the user that the reader has found in another project too.

    Code compares its sentences, so that no project's words go to another project's account.
    """

    def about_the_user(one: Project) -> list[Lesson]:
        lessons = ReaderAnswers(one).lessons.values()
        return [k for k in lessons if k.scope == "personal" and k.quotes.keys() - k.exceptions]

    def said(one: Project, lesson: Lesson) -> list[Message]:
        return [message for message in read_survey(one).messages if message.ref in lesson.quotes]

    if not (own := about_the_user(project)):
        return set()
    others = (p for p in recorded_projects(home) if p.name != project.name and not p.paused)
    theirs = [(other, lesson) for other in others for lesson in about_the_user(other)]
    return {
        ours.id
        for ours in own
        for other, lesson in theirs
        if same_rule(ours.rule, lesson.rule)
        # One prompt may have been sent to both.
        if not all(starmap(is_resent, product(said(project, ours), said(other, lesson))))
    }


def everywhere(home: Home) -> list[tuple[Group, list[Project]]]:
    """Each mistake with the projects that it shows in. Those in most projects come first."""
    made: dict[str, list[Mistake]] = {}
    places: dict[str, list[Project]] = {}
    for project in recorded_projects(home):
        for group in read_survey(project).groups():
            key = group.id + project.name if group.kind in _OF_ONE_PROJECT else group.id
            made.setdefault(key, []).extend(group.occurrences)
            places.setdefault(key, []).append(project)
    found = [
        (g, places[key]) for key in made for g in entries(sorted(made[key], key=lambda m: m.at))
    ]
    return sorted(found, key=lambda one: (-len(one[1]), not one[0].recurs, -one[0].cost.weight))


def can_be_personal(proposal: Proposal) -> bool:
    return proposal.action in ("lesson", "adopt") and proposal.level in ("skill", "generalist")


def as_personal(proposal: Proposal, files: Files) -> Proposal:
    if not (can_be_personal(proposal) and proposal.changes[0].after):
        raise HardwonError(f"Only a new skill or habit can be personal, and {proposal.id} is not.")
    return as_skill(proposal, files, scope="personal")


def set_scope(project: Project, name: str, personal: bool) -> str:
    """Returns the skill's exact name."""
    with project.change_rules("Change a rule's scope") as files:
        rule = skill_in_force(files, name)
        name, skill = rule.name, Skill.parse(rule.stored, rule.name)
        if personal and rule.has_files:
            raise HardwonError(f"{name} has other files, and a personal rule is its text alone.")
        if personal:
            _require_free_name(project, skill)
        if skill.is_personal != personal:
            after = skill.model_copy(update={"scope": "personal" if personal else ""}).render()
            where = "all projects" if personal else "this project alone"
            why = f"The user made it hold in {where}."
            do_as_told(files, name, "move", why, rewritten(rule, after))
    return name


def set_host(project: Project, name: str, host: str) -> str:
    """With no `host`, it is for every agent. Returns the skill's exact name."""
    with project.change_rules("Change which agent a rule is for") as files:
        rule = skill_in_force(files, name)
        if rule.host != host:
            after = Skill.parse(rule.stored, rule.name).model_copy(update={"host": host}).render()
            why = f"The user made it hold for {hosts.TITLES.get(host, 'every agent')}."
            do_as_told(files, rule.name, "move", why, rewritten(rule, after))
    return rule.name


def _require_free_name(project: Project, skill: Skill) -> None:
    taken = read_rules(folder_of(project))
    if not skill.is_personal and taken.get(skill.name) not in (None, shared_text(skill)):
        raise HardwonError(
            f"You have another personal rule called {skill.name}, so nothing was changed. "
            "Retire that one first, from a project that has it."
        )
