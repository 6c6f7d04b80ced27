"""Keeping the rulebook to what the user wants today. This comes before any new lesson."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hardwon.errors import CannotSpend, ModelUnavailable, UnusableReply
from hardwon.mistakes.reader_answers import ReaderAnswers
from hardwon.mistakes.survey import Survey
from hardwon.model.profile import profile
from hardwon.model.set_aside import SetAside
from hardwon.proposals import changes_of_mind
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.remarks import Remarks
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces.sendable import Sendable

if TYPE_CHECKING:
    from hardwon.model.runner import Runner


def hear_changes(home: Home, project: Project, survey: Survey) -> list[Proposal]:
    """With no model, only a remark that turns a rule round in its own words is heard."""
    return _hear(home, Sendable(project, with_codex=True), survey, None)


def hear_with_model(runner: Runner, project: Sendable, survey: Survey) -> list[Proposal]:
    return _hear(runner.home, project, survey, runner)


def _hear(home: Home, project: Sendable, survey: Survey, runner: Runner | None) -> list[Proposal]:
    remarks = Remarks(project, project.files(), survey, home.settings().learn_from_headless)
    with project.change("Withdraw what is outdated") as files:
        changes_of_mind.withdraw_outdated(files, survey, remarks.outdated())
    if runner and profile(home, "proposer").wording_only:
        runner = None
    proposals, aside = [], SetAside(home, project)
    for remark in remarks.unheard():
        if remark.key in aside.now():
            continue
        spent_before = runner.spent_usd if runner else 0
        revision = changes_of_mind.in_own_words(remark) if remark.wish else None
        author = "user"
        try:
            if runner:
                from hardwon.proposals.reviser import revise

                answer = revise(runner, project, survey, remark, project.cache / "replies")
                revision, author = answer.value, answer.model
                if revision.for_one_task and not revision.ended and remark.mistakes:
                    latest = remark.mistakes[-1]
                    ReaderAnswers(project).add_exception(latest.id, latest.session, author)
        except UnusableReply as error:
            if not revision:
                aside.add("proposer", "remark", [remark.key], error)
        except (CannotSpend, ModelUnavailable):
            if not revision:
                raise
        if not revision:
            continue
        with project.change_rules("Hear a change of mind") as files:
            usd = runner.spent_usd - spent_before if runner else 0
            proposal = changes_of_mind.hear(files, remark, revision, author, usd)
        proposals += [proposal] if proposal else []
    return proposals
