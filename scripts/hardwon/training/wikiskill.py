"""WikiSkill's schedule: rounds of run, maintain, propose and gate."""

from collections import Counter

from hardwon.gate.verdict import Candidate, run_pairs, verdict_of
from hardwon.loop.next_failure import choose_failure
from hardwon.model.profile import profile
from hardwon.proposals.failure import Failure
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.trial_record import Pair, Trial
from hardwon.store.files import Files
from hardwon.training.task_runs import Job, Outcome
from hardwon.training.trainer import Trainer, as_pair


def run(trainer: Trainer) -> str:
    """Returns why it ended."""
    plan, read = trainer.plan, Counter[str]()

    def choose(files: Files) -> Failure | None:
        return choose_failure(trainer.store.project, files, trainer.mistakes(), plan.open_levels)

    best = _validate(trainer, "start", untrained=True)
    for number in range(1, plan.rounds + 1):
        if _score(best) == len(best):
            break
        stage = f"Round {number}"
        jobs = [Job(stage, "train", task) for task in trainer.tasks["train"]]
        runs = trainer.runner.play(jobs, f"{stage}: running the training tasks")
        trainer.say(f"{stage}: {_score(runs)} of {len(runs)} training tasks passed.")
        if _score(runs) == len(runs):
            return "No training task fails any more, so there is nothing to learn from."
        trainer.maintain(stage, _sample(trainer, runs, read))
        correction = trainer.correct(stage, choose)
        if correction.edit:
            gate = _by_the_papers_rule if plan.gate == "paper" else _by_the_verdict
            best = gate(trainer, stage, correction.edit, best)
        elif correction.revised_plan:
            trainer.retry(f"{stage}: retry", correction)
        elif correction.task or not all(read[run.task] for run in runs if not run.passed):
            trainer.say("  No edit was proposed.")
        else:
            return "Training has ended, because no remaining failure may have another edit."
    why = "the validation score is perfect" if _score(best) == len(best) else "no round is left"
    return f"Training has ended, because {why}."


def _sample(trainer: Trainer, runs: list[Outcome], read: Counter[str]) -> list[Outcome]:
    """Those of the tasks that were read least, so that each failure gets its turn."""
    failures, successes = profile(trainer.runner.home, "maintainer").runs_a_round
    runs = sorted(runs, key=lambda run: read[run.task])
    chosen = [run for run in runs if not run.passed][:failures]
    chosen += [run for run in runs if run.passed][:successes]
    read.update(run.task for run in chosen)
    return chosen


def _by_the_verdict(
    trainer: Trainer, stage: str, edit: Proposal, best: list[Outcome]
) -> list[Outcome]:
    """Keep an edit that is `better`. Returns the validation runs of the memory that results."""
    # Tasks that fail tell most, so they go first. The runs that showed it serve in no pair.
    failing = {run.task for run in best if not run.passed}
    ordered = sorted(trainer.tasks["validation"], key=lambda task: task.name not in failing)
    tasks = {Candidate(task.name, held_out=True): task for task in ordered}
    pairs: list[Pair] = []

    def run_pair(candidate: Candidate) -> Pair:
        name, task = f"{stage}: pair {len(pairs) + 1}", tasks[candidate]
        without = Job(f"{name} without", "validation", task)
        with_edit = Job(f"{name} with", "validation", task, edit)
        return as_pair(edit, *trainer.runner.play([without, with_edit], name))

    run_pairs(pairs, tasks, run_pair)
    trial = verdict_of(pairs)
    if not any(pair.reached for pair in pairs):
        trial.reason += " The agent was never given the edit: its description matches no task."
    trainer.keep_or_drop(edit, trial, kept=trial.verdict == "better")
    return _validate(trainer, stage) if trial.verdict == "better" else best


def _by_the_papers_rule(
    trainer: Trainer, stage: str, edit: Proposal, best: list[Outcome]
) -> list[Outcome]:
    """Keep an edit if one run of each validation task beats the best score so far."""
    runs = _validate(trainer, stage, edit)
    kept = _score(runs) > _score(best)
    pairs = [as_pair(edit, before, after) for before, after in zip(best, runs, strict=True)]
    is_checked = kept and any(p.gain > 0 and p.reached for p in pairs)
    reason = (
        f"It passed {_score(runs)} of {len(runs)} validation tasks, and the best score before was "
        f"{_score(best)}. `--gate paper` only compares the two, so a difference may be chance."
    )
    trial = Trial(verdict="checked" if is_checked else "inconclusive", reason=reason, pairs=pairs)
    trainer.keep_or_drop(edit, trial, kept)
    return runs if kept else best


def _validate(
    trainer: Trainer, stage: str, edit: Proposal | None = None, untrained: bool = False
) -> list[Outcome]:
    jobs = [Job(stage, "validation", task, edit, untrained) for task in trainer.tasks["validation"]]
    runs = trainer.runner.play(jobs, "Running the validation tasks")
    if not edit:
        trainer.say(f"Validation: {_score(runs)} of {len(runs)} passed.")
    return runs


def _score(runs: list[Outcome]) -> int:
    return sum(run.passed for run in runs)
