"""One round of learning: read, hear changes of mind, gather, maintain, diagnose, propose.

The reader's answers and changes of mind are stored as they come. The rest is one commit, or none.
"""

import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from hardwon import errorlog
from hardwon.errors import CannotSpend, HardwonError, ModelUnavailable, UnusableReply
from hardwon.loop.escalation import escalate
from hardwon.loop.keep_current import hear_changes, hear_with_model
from hardwon.loop.next_failure import answered, declined, next_failure, rule_record
from hardwon.masking import mask
from hardwon.migrations.relink import relink
from hardwon.mistakes.reader import read_batch, unread_batches
from hardwon.mistakes.reader_reply import GivenRule
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.model.profile import profile
from hardwon.model.runner import Runner
from hardwon.model.set_aside import SetAside
from hardwon.personal.scope import (
    as_personal,
    can_be_personal,
    heard_elsewhere,
    is_about_the_person,
)
from hardwon.proposals.decisions import submit
from hardwon.proposals.diagnosis import DIAGNOSIS_USD, Diagnosis, diagnose
from hardwon.proposals.failure import Failure
from hardwon.proposals.notice import announce
from hardwon.proposals.overlaps import read_compared
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.proposer import PROPOSER_USD, propose
from hardwon.proposals.told import nearest, own_rules, users_rules
from hardwon.record.counting import record_against
from hardwon.record.judge import TurnJudge
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces import raw_files
from hardwon.traces.sendable import Sendable
from hardwon.wiki.cases import Case, choose_cases
from hardwon.wiki.maintainer import MAINTAINER_USD, maintain
from hardwon.wiki.pages import log, write_pattern

READER_BATCHES = 10  # A longer backlog takes several rounds.
_RULES_FOR_THE_READER = 50_000  # Characters: a full rulebook, and the nearest of the user's files.


@dataclass
class Round:
    prompts_read: int = 0
    reader_error: HardwonError | None = None
    changes: list[Proposal] = field(default_factory=list)  # Changes of mind.
    episodes_read: int = 0
    pages: list[str] = field(default_factory=list)
    pattern: str = ""  # The failure that the proposer looked at.
    diagnosis: Diagnosis | None = None
    proposal: Proposal | None = None
    refused: list[Case] = field(default_factory=list)  # By the maintainer's model.

    @property
    def did_something(self) -> bool:
        read = self.prompts_read or self.episodes_read or self.refused
        return any([read, self.changes, self.pattern, self.proposal])


def run_round(
    runner: Runner, project: Sendable, ask_again: bool = True, listen_only: bool = False
) -> Round:
    """With `listen_only` it writes no new lesson. A change of mind never waits.

    `ask_again` is for the first round that the user starts: what got no answer waits no longer.
    """
    project.ensure_thawed()
    reply_cache = project.cache / "replies"
    aside = SetAside(runner.home, project)
    if ask_again:
        aside.release()
    put_off = aside.now()
    result = _read(runner, project, put_off, reply_cache)
    survey = read_survey(project)
    is_partial = project.withholds(*raw_files.sessions(project))
    whole = read_survey(project.whole) if is_partial else survey
    relink(project.whole, whole)
    heard = read_compared(project.files()).heard
    result.changes = hear_with_model(runner, project, survey)
    if is_partial:  # Code alone may still hear what no model may.
        result.changes += hear_changes(runner.home, project.whole, whole)
    announce(project)
    if listen_only:
        return result
    if read_compared(project.files()).heard != heard:  # A lesson may have proved an exception.
        survey = read_survey(project)
    files, spent_before = project.files(), runner.spent_usd

    def put_aside(case: Case, error: UnusableReply) -> None:
        aside.add("maintainer", "episode" if case.success else "mistake", case.keys, error)
        result.refused.append(case)

    if cases := gather(runner.home, project, files, survey, put_off):
        _check_budget(runner, MAINTAINER_USD)
        try:
            result.pages = maintain(
                runner,
                project,
                files,
                cases,
                lambda c: rule_record(project, files, c.mistakes, survey),
                reply_cache,
                put_aside,
            )
        except UnusableReply as error:
            shutil.rmtree(reply_cache, ignore_errors=True)
            put_aside(cases[0], error)
            raise
        result.episodes_read = len(
            {ref for c in cases if c not in result.refused for ref in c.episodes}
        )

    result.proposal = escalate(runner, project, files, survey, reply_cache)
    if not result.proposal and (failure := next_failure(project, files, survey, put_off)):
        _check_budget(runner)
        result.pattern = failure.pattern.name
        result.diagnosis, result.proposal = correct(
            runner, project, files, failure, reply_cache=reply_cache, aside=aside
        )
        if result.proposal and (why := _against(runner, project, survey, result.proposal)):
            log(files, f"The edit for {failure.pattern.name} is not offered. {why}")
            result.proposal = None
        lesson = result.proposal
        # A rule that is in force keeps the scope that the user left it with.
        if (
            lesson
            and (lesson.level != "skill" or lesson.changes[0].before is None)
            and not lesson.ends_a_rule
            and can_be_personal(lesson)
            and is_about_the_person(runner.home, project, failure.mistakes)
        ):
            result.proposal = as_personal(lesson, files)
    if result.proposal:
        result.proposal.cost_usd = runner.spent_usd - spent_before
        submit(files, result.proposal)

    project.ensure_thawed()
    project.commit(files, "Learn from new sessions")
    announce(project)  # Further rounds and replays may take minutes.
    shutil.rmtree(reply_cache, ignore_errors=True)
    if isinstance(result.reader_error, CannotSpend | ModelUnavailable) and not result.did_something:
        raise result.reader_error
    return result


def _read(runner: Runner, project: Sendable, put_off: set[str], reply_cache: Path) -> Round:
    """If the reader fails, the round goes on with what code has found."""
    result = Round()
    for batch in islice(
        unread_batches(runner, project, read_survey(project), put_off), READER_BATCHES
    ):
        try:
            told = [*own_rules(project.files()), *users_rules(project)]
            near = nearest(told, " ".join(said.text for said in batch), _RULES_FOR_THE_READER)
            rules = {one.key: GivenRule(one.shown, one.is_auto_memory) for one in near}
            result.prompts_read += read_batch(runner, project, batch, reply_cache, rules)
        except (CannotSpend, ModelUnavailable, UnusableReply) as error:
            if isinstance(error, ModelUnavailable):
                errorlog.log("reader", str(error))
            result.reader_error = error
            break
    return result


def _against(runner: Runner, project: Sendable, survey: Survey, lesson: Proposal) -> str:
    with suppress(CannotSpend, ModelUnavailable):  # A later step of learning makes up for it.
        TurnJudge(runner, project, survey).before_offering(lesson)
    return record_against(project, lesson, survey)


def gather(
    home: Home, project: Project, files: Files, survey: Survey, put_off: Collection[str] = ()
) -> list[Case]:
    failures, successes = profile(home, "maintainer").cases_a_round
    return choose_cases(
        files,
        survey,
        headless=home.settings().learn_from_headless,
        answered=answered(files),
        declined=declined(files),
        put_off=put_off,
        heard_elsewhere=heard_elsewhere(home, project),
        failures=failures,
        successes=successes,
    )


def correct(
    runner: Runner,
    project: Sendable,
    files: Files,
    failure: Failure,
    with_wiki: bool = True,
    reply_cache: Path | None = None,
    aside: SetAside | None = None,
) -> tuple[Diagnosis | None, Proposal | None]:
    """Diagnose a failure and, unless it is a slip or none, write one edit. The caller submits it.

    With `aside`, a failure that gets no answer stays open, and waits there.
    """
    pattern = failure.pattern.model_copy(update={"considered": len(failure.pattern.episodes)})
    write_pattern(files, pattern)
    try:
        diagnosis = diagnose(runner, failure, with_wiki, reply_cache)
        if diagnosis.failure_type == "none":
            log(files, f"Nothing went wrong in {pattern.name}. {mask(diagnosis.evidence)}")
            return diagnosis, None
        if diagnosis.failure_type != "slip":
            edit = propose(runner, project, files, failure, diagnosis, with_wiki, reply_cache)
            return diagnosis, edit
    except UnusableReply as error:
        log(files, f"No edit for {pattern.name}. {error}")
        if aside:
            write_pattern(files, failure.pattern)
            aside.add("proposer", "wiki page", [pattern.path], error)
        return None, None
    log(files, f"{pattern.name} was a slip, so nothing is stored. {mask(diagnosis.evidence)}")
    write_pattern(files, pattern.model_copy(update={"slipped": True}))
    return diagnosis, None


def _check_budget(runner: Runner, maintainer_usd: float = 0) -> None:
    """Start nothing that the budget cannot take as far as a proposal."""
    with (
        runner.reserve("maintainer", *filter(None, [maintainer_usd])),
        runner.reserve("proposer", DIAGNOSIS_USD + PROPOSER_USD),
    ):
        pass
