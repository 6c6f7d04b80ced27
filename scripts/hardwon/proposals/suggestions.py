"""Which of the rules that code can word are put to the user."""

from typing import Literal

from pydantic import BaseModel, Field

from hardwon.memory.rulebook import SHORT
from hardwon.mistakes.groups import Group
from hardwon.mistakes.suggested_rule import Suggestion, suggested_rule
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.risk_flags import flags
from hardwon.store.project import Project
from hardwon.store.records import read_record, write_record
from hardwon.wiki.bar import is_due

_SKIPPED = "wiki/skipped.json"


class Skipped(BaseModel):
    version: Literal[1] = 1
    mistakes: list[str] = Field([], description="Those that an import does not ask about again.")


def suggestion(group: Group) -> Suggestion | None:
    """An error's advice is anybody's words, so none that is flagged becomes a rule unread."""
    found = suggested_rule(group)
    advice = group.example.cure.guidance
    if not found or len(found.text) > SHORT or (advice in found.text and flags(advice)):
        return None
    return found


def unanswered(project: Project, most: int) -> list[Suggestion]:
    """Of the top `most`, those that the user has neither skipped nor had a proposal for."""
    due = (group for group in read_survey(project).groups() if is_due(group))
    if not (top := list(filter(None, map(suggestion, due)))[:most]):
        return []
    files = project.files()
    answered = {id for proposal in read_proposals(files) for id in proposal.mistakes}
    answered.update(read_record(files, _SKIPPED, Skipped).mistakes)
    return [one for one in top if answered.isdisjoint(one.against.ids)]


def skip(project: Project, group: Group) -> None:
    with project.change("Skip a suggested rule") as files:
        record = read_record(files, _SKIPPED, Skipped)
        record.mistakes += group.ids
        write_record(files, _SKIPPED, record)
