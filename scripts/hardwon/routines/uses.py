"""The commands in force, and how they have been used."""

from typing import NamedTuple

from hardwon.memory.commands import command_texts
from hardwon.mistakes.groups import Group
from hardwon.mistakes.survey import Survey
from hardwon.proposals.checkouts import skills_checkout
from hardwon.proposals.proposal import Proposal, read_proposals
from hardwon.store.files import Files
from hardwon.store.project import Project


class InForce(NamedTuple):
    name: str
    since: float  # When its present text was accepted.
    uses: dict[str, float]  # When, by the ref of each prompt that invoked it. Oldest first.


def commands_in_force(files: Files, survey: Survey) -> list[InForce]:
    accepted = [p for p in read_proposals(files) if (p.level, p.status) == ("command", "accepted")]
    found = {
        name: InForce(name, max((p.decided for p in accepted if p.name == name), default=0), {})
        for name in command_texts(files)
    }
    for session in survey.sessions.values() if found else []:
        for ref, at in zip(session.episodes, session.times, strict=True):
            if command := found.get(session.commands.get(ref, "")):
                command.uses[ref] = at
    return list(found.values())


def missing_commands(project: Project, files: Files) -> dict[str, str]:
    """By name, those whose file the user's checkout lacks, with the proposal that wrote it."""
    top, names = skills_checkout(project), command_texts(files)
    own = (p for p in read_proposals(files) if (p.level, p.status) == ("command", "accepted"))
    return {p.name: p.id for p in own if p.name in names and not (top / p.installs).exists()}


def proposals_for(routine: Group, proposals: list[Proposal]) -> list[Proposal]:
    """Its id changes once the reader has named it, so the prompts behind them tell too."""
    refs = {one.message for one in routine.occurrences}

    def is_for_it(p: Proposal) -> bool:
        return routine.id in p.mistakes or 2 * len(refs.intersection(p.episodes)) > len(p.episodes)

    return [p for p in proposals if p.action == "routine" and not p.is_withdrawn and is_for_it(p)]
