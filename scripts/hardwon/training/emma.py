"""EMMA's schedule: one pass, and one correction for each failure, tested at once."""

from dataclasses import replace
from functools import partial

from hardwon.loop.next_failure import failure_of
from hardwon.proposals.failure import Failure
from hardwon.proposals.levels import MAX_REVISIONS
from hardwon.proposals.proposal import Proposal, find_proposal
from hardwon.proposals.trial_record import Trial, Verdict
from hardwon.store.files import Files
from hardwon.tasks.task import Task
from hardwon.training.task_runs import Job, Outcome
from hardwon.training.trainer import Trainer, as_pair
from hardwon.wiki.pages import read_patterns


def run(trainer: Trainer) -> str:
    """Returns why it ended. Tasks run in turn, since each starts from what the last one taught."""
    tasks = trainer.tasks["train"]
    for number, task in enumerate(tasks, 1):
        stage = f"Task {number} of {len(tasks)}"
        (outcome,) = trainer.runner.play([Job(stage, "train", task)], f"{stage}: {task.name}")
        trainer.say(f"{stage}: {task.name} {'passed' if outcome.passed else 'failed'}.")
        _revise(trainer, stage, task, outcome)
    return "Training has ended, because it has been through every training task."


def _revise(trainer: Trainer, task_stage: str, task: Task, outcome: Outcome) -> None:
    tried: list[str] = []
    for revision in range(1, MAX_REVISIONS + 1):
        if outcome.passed:
            return
        stage = f"{task_stage}, revision {revision}"
        trainer.maintain(stage, [outcome])
        correction = trainer.correct(stage, partial(_failure, trainer, outcome, tried))
        if correction.edit:
            tried.append(correction.edit.id)
            outcome = _test(trainer, stage, task, correction.edit, outcome)
        elif correction.revised_plan:
            outcome = trainer.retry(stage, correction)
        else:
            trainer.say("  No edit was proposed.")
            return


def _failure(trainer: Trainer, outcome: Outcome, tried: list[str], files: Files) -> Failure | None:
    """Tasks may share a page, but each has its own revisions."""
    page = next(page for page in read_patterns(files) if outcome.episode in page.episodes)
    project, levels = trainer.store.project, trainer.plan.open_levels
    if not (failure := failure_of(project, files, trainer.mistakes(), page, levels)):
        return None
    options = replace(failure.options, earlier=[find_proposal(files, id) for id in tried])
    return None if options.exhausted else replace(failure, options=options)


def _test(trainer: Trainer, stage: str, task: Task, edit: Proposal, failed: Outcome) -> Outcome:
    """Keep the edit if the task now passes, in a run that used it."""
    # Hooks hand over every other level. A specialist takes part only if it is called.
    is_specialist = edit.level == "specialist"
    advice = f"Delegate this task to the subagent `{edit.name}`." if is_specialist else ""
    (outcome,) = trainer.runner.play([Job(stage, "train", task, edit, advice=advice)], stage)
    verdict: Verdict = "inconclusive"
    if not outcome.used(edit):
        reason = f"The run of '{task.name}' never used it: its description does not match the task."
    elif not outcome.passed:
        reason = f"The task '{task.name}' still failed with this edit."
    else:
        verdict = "checked"
        told = " when the agent was told to delegate to it" if is_specialist else ""
        reason = (
            f"The task '{task.name}' failed without this edit, and then passed with it{told}. "
            "That is only one run each way, on the task that it was written for, so it is no proof."
        )
    trial = Trial(verdict=verdict, reason=reason, pairs=[as_pair(edit, failed, outcome)])
    trainer.keep_or_drop(edit, trial, kept=verdict == "checked")
    return outcome
