"""One round of learning: read, hear changes of mind, gather, maintain, diagnose, propose.

The reader's answers and changes of mind are stored as they come. The rest is one commit, or none.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from hardwon.base import errorlog
from hardwon.base.masking import mask
from hardwon.errors import CannotSpend, HardwonError, ModelUnavailable, UnusableReply
from hardwon.loop.escalation import escalate
from hardwon.loop.keep_current import hear_changes
from hardwon.loop.next_failure import answered, next_failure, rule_record
from hardwon.loop.worker_state import put_aside, set_aside
from hardwon.mistakes.reader import read_batch, unread_batches
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.model.profile import profile
from hardwon.model.runner import Runner
from hardwon.personal.scope import as_personal, can_be_personal, is_about_the_person
from hardwon.proposals.decisions import submit
from hardwon.proposals.diagnosis import DIAGNOSIS_USD, Diagnosis, diagnose
from hardwon.proposals.failure import Failure
from hardwon.proposals.overlaps import read_compared
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.proposer import PROPOSER_USD, propose
from hardwon.proposals.told import nearest, own_rules, users_rules
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.project import Project, ensure_thawed
from hardwon.upkeep.relink import relink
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

    @property
    def did_something(self) -> bool:
        return any(
            [self.prompts_read, self.changes, self.episodes_read, self.pattern, self.proposal]
        )


def run_round(
    runner: Runner, project: Project, unattended: bool = False, listen_only: bool = False
) -> Round:
    """With `listen_only` it writes no new lesson. A change of mind never waits."""
    ensure_thawed(project)
    reply_cache = project.cache / "replies"
    put_off = set_aside(project) if unattended else set()
    result = _read(runner, project, put_off, reply_cache)
    survey = read_survey(project)
    relink(project, survey)
    heard = read_compared(project.files()).heard
    result.changes = hear_changes(runner.home, project, survey, runner)
    if listen_only:
        return result
    if read_compared(project.files()).heard != heard:  # A lesson may have proved an exception.
        survey = read_survey(project)
    files, spent_before = project.files(), runner.spent_usd

    if cases := gather(runner.home, files, survey, put_off):
        _check_budget(runner, MAINTAINER_USD)
        try:
            result.pages = maintain(
                runner,
                project,
                files,
                cases,
                lambda c: rule_record(project, files, c.mistakes, survey),
                reply_cache,
            )
        except UnusableReply:
            shutil.rmtree(reply_cache, ignore_errors=True)
            put_aside(project, cases[0].ids)
            raise
        result.episodes_read = len({ref for case in cases for ref in case.episodes})

    result.proposal = escalate(runner, project, files, survey, reply_cache)
    if not result.proposal and (failure := next_failure(project, files, survey)):
        _check_budget(runner)
        result.pattern = failure.pattern.name
        result.diagnosis, result.proposal = correct(
            runner, project, files, failure, reply_cache=reply_cache
        )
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

    ensure_thawed(project)
    project.commit(files, "Learn from new sessions")
    shutil.rmtree(reply_cache, ignore_errors=True)
    if isinstance(result.reader_error, CannotSpend | ModelUnavailable) and not result.did_something:
        raise result.reader_error
    return result


def _read(runner: Runner, project: Project, put_off: set[str], reply_cache: Path) -> Round:
    """If the reader fails, the round goes on with what code has found."""
    result = Round()
    for batch in islice(
        unread_batches(runner, project, read_survey(project), put_off), READER_BATCHES
    ):
        try:
            told = [*own_rules(project.files()), *users_rules(project)]
            near = nearest(told, " ".join(said.text for said in batch), _RULES_FOR_THE_READER)
            read_batch(runner, project, batch, reply_cache, {one.key: one.shown for one in near})
        except (CannotSpend, ModelUnavailable, UnusableReply) as error:
            if isinstance(error, UnusableReply):
                put_aside(project, [said.ref for said in batch])
            if not isinstance(error, CannotSpend):
                errorlog.log("reader", str(error))
            result.reader_error = error
            break
        result.prompts_read += len(batch)
    return result


def gather(home: Home, files: Files, survey: Survey, put_off: Iterable[str] = ()) -> list[Case]:
    failures, successes = profile(home, "maintainer").cases_a_round
    return choose_cases(
        files,
        survey,
        headless=home.settings().learn_from_headless,
        answered=answered(files) | dict.fromkeys(put_off, float("inf")),
        failures=failures,
        successes=successes,
    )


def correct(
    runner: Runner,
    project: Project,
    files: Files,
    failure: Failure,
    with_wiki: bool = True,
    reply_cache: Path | None = None,
) -> tuple[Diagnosis | None, Proposal | None]:
    """Diagnose a failure and, unless it is a slip, write one edit. The caller submits it."""
    pattern = failure.pattern.model_copy(update={"considered": len(failure.pattern.episodes)})
    try:
        diagnosis = diagnose(runner, failure, with_wiki, reply_cache)
    except UnusableReply as error:
        diagnosis = None
        log(files, f"No diagnosis for {pattern.name}. {error}")
    if diagnosis and diagnosis.failure_type == "slip":
        pattern.slipped = True
        log(files, f"{pattern.name} was a slip, so nothing is stored. {mask(diagnosis.evidence)}")
    write_pattern(files, pattern)
    if diagnosis is None or diagnosis.failure_type == "slip":
        return diagnosis, None
    return diagnosis, propose(runner, project, files, failure, diagnosis, with_wiki, reply_cache)


def _check_budget(runner: Runner, maintainer_usd: float = 0) -> None:
    """Start nothing that the budget cannot take as far as a proposal."""
    with (
        runner.reserve("maintainer", *filter(None, [maintainer_usd])),
        runner.reserve("proposer", DIAGNOSIS_USD + PROPOSER_USD),
    ):
        pass
