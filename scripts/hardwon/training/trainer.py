"""What both schedules do: run tasks, and turn failed runs into pages, diagnoses and edits."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from hardwon.errors import UnusableReply
from hardwon.loop.next_failure import rule_record
from hardwon.loop.round import correct
from hardwon.masking import mask
from hardwon.mistakes.mistake import Cost, Mistake, Success, mistake_id
from hardwon.proposals import decisions
from hardwon.proposals.failure import Failure
from hardwon.proposals.proposal import Proposal, find_proposal, save
from hardwon.proposals.trial_record import Pair, Trial
from hardwon.store.files import Files
from hardwon.tasks.task import Task
from hardwon.text import one_line
from hardwon.training.checkpoints import file_name
from hardwon.training.suite_tasks import Tasks
from hardwon.training.task_runs import Job, Outcome, TrainingRunner
from hardwon.wiki.cases import Case
from hardwon.wiki.maintainer import maintain
from hardwon.wiki.pages import Pattern, log, read_patterns, write_index, write_pattern

# A shorter answer, such as `no` or `2`, turns up in honest rules about other tasks.
_TELLING_ANSWER = 4


class Correction(BaseModel):
    """What came of one look at a failure."""

    version: Literal[1] = 1
    task: str = ""  # Empty: there was no failure left to work on.
    edit: Proposal | None = None
    revised_plan: str = ""  # For a slip.


class Done(BaseModel):
    version: Literal[1] = 1


class Trainer:
    def __init__(self, runner: TrainingRunner, tasks: Tasks, say: Callable[[str], None]) -> None:
        self.runner, self.tasks, self.say = runner, tasks, say
        self.store, self.plan = runner.store, runner.plan

    def retry(self, stage: str, correction: Correction) -> Outcome:
        """A slip earns another try with the revised plan. Nothing of it is stored."""
        advice = f"An earlier try at this task failed. Go about it so: {correction.revised_plan}"
        job = Job(stage, "train", self._task(correction.task), advice=advice)
        (outcome,) = self.runner.play([job], f"Retrying {correction.task}")
        result = "passed" if outcome.passed else "failed"
        self.say(f"  {correction.task} seemed a one-off failure. With a revised plan it {result}.")
        return outcome

    def mistakes(self) -> list[Mistake]:
        """The failed runs of training tasks, in the form that everyday learning works on."""
        runs = self.runner.outcomes.values()
        return [_mistake(run) for run in runs if run.split == "train" and not run.passed]

    def maintain(self, stage: str, outcomes: list[Outcome]) -> None:
        def work(files: Files, replies: Path) -> Done:
            project, cases = self.store.project, [self._case(run) for run in outcomes]
            self.runner.show(0, 1, "Updating the wiki")
            try:
                maintain(
                    *(self.runner, project, files, cases),
                    rule_record=lambda case: rule_record(project, files, case.mistakes),
                    reply_cache=replies,
                )
            except UnusableReply as error:
                log(files, f"No page was written. {error}")
            for case in cases:
                _cite(files, case)
            write_index(files)
            return Done()

        self.store.step(f"{stage}: maintain", Done, work)

    def correct(self, stage: str, choose: Callable[[Files], Failure | None]) -> Correction:
        def work(files: Files, replies: Path) -> Correction:
            if not (failure := choose(files)):
                return Correction()
            self.runner.show(0, 1, "Diagnosing and proposing")
            spent_before = self.runner.spent_usd
            diagnosis, edit = correct(
                *(self.runner, self.store.project, files),
                replace(failure, expected_answers=self._answers(failure)),
                with_wiki=self.plan.proposer_wiki,
                reply_cache=replies,
            )
            if edit:
                edit.cost_usd = self.runner.spent_usd - spent_before
                decisions.submit(files, edit)
            run = self.runner.outcomes[failure.mistake.session]
            correction = Correction(task=run.task, edit=edit)
            if diagnosis and diagnosis.failure_type == "slip":
                correction.revised_plan = mask(diagnosis.revised_plan.strip() or diagnosis.evidence)
            return correction

        return self.store.step(f"{stage}: correct", Correction, work)

    def keep_or_drop(self, edit: Proposal, trial: Trial, kept: bool) -> None:
        """Put the edit into the training's memory, or turn it down. A second call does nothing."""
        project = self.store.project
        with project.change(f"Test {edit.id}") as files:
            stored = find_proposal(files, edit.id)
            if is_open := stored.status == "pending":
                stored.trial = trial.model_copy(update={"finished": True})
                save(files, stored)
                if not kept:
                    decisions.decide(files, stored, "rejected", "gate", trial.reason)
        if is_open and kept:
            decisions.accept(project, edit.id, "gate")
        self.say(f"  {'Kept' if kept else 'Dropped'} {_title(edit)}. {trial.reason}")

    def _task(self, name: str) -> Task:
        return next(task for task in self.tasks["train"] if task.name == name)

    def _case(self, run: Outcome) -> Case:
        if not run.passed:
            return Case([_mistake(run)])
        check = self._task(run.task).check
        checks = [check.command if check else "the expected answer"]
        return Case(success=Success(ref=run.episode, session=run.session, at=run.at, checks=checks))

    def _answers(self, failure: Failure) -> list[str]:
        """Of training tasks only: a refusal for any other would tell the proposer of it."""
        return [
            task.answer
            for task in self.tasks["train"]
            if len(task.answer) >= _TELLING_ANSWER
            or mistake_id(_signature(task.name)) in failure.pattern.mistakes
        ]


def as_pair(edit: Proposal, before: Outcome, after: Outcome) -> Pair:
    return Pair(
        task=after.task,
        held_out=after.split != "train",
        reached=after.used(edit) or before.used(edit),
        at=after.at,
        model=after.model,
        before=before.attempt,
        after=after.attempt,
    )


def _title(edit: Proposal) -> str:
    named = {"generalist": "a habit", "routing": "a routing note"}
    return named.get(edit.level, f"the {edit.level} {edit.name}")


def _signature(task: str) -> str:
    return f"suite task: {task}"


def _mistake(run: Outcome) -> Mistake:
    return Mistake(
        id=mistake_id(_signature(run.task)),
        signature=_signature(run.task),
        kind="check",
        session=run.session,
        episode=run.episode,
        at=run.at,
        model=run.model,
        failed=f"the training task {one_line(run.task, 80)}",
        error=run.explanation,
        cost=Cost(calls=1),
    )


def _cite(files: Files, case: Case) -> None:
    """Every failure gets a diagnosis, so one that the maintainer passed over needs a page too."""
    pages = read_patterns(files)
    for mistake in case.mistakes:
        if any(mistake.episode in page.episodes for page in pages):
            continue
        headline = f"The agent fails {mistake.failed}."
        blank = Pattern(
            name=file_name(mistake.signature.replace(": ", " ")).replace("_", "-").lower(),
            title=headline,
            text=f"# {headline}\n\nThe cause is not known yet.",
            mistakes=[mistake.id],
            signatures=[mistake.signature],
            updated=mistake.at,
        )
        page = next((p for p in pages if mistake.id in p.mistakes), blank)
        page.episodes += case.episodes
        page.evidence += case.evidence()
        write_pattern(files, page)
