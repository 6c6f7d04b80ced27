"""Testing a draft while the user watches: what `try` and `audit --test` share."""

import math

from hardwon.cli.invocation import Invocation
from hardwon.cli.proposal_view import VERDICT_COLOURS, pair_lines, telling_pairs
from hardwon.cli.terminal import confirm, echo, how_to, progress, style
from hardwon.errors import CannotSpend, HardwonError
from hardwon.gate.drafts import Draft
from hardwon.gate.trial import Estimate, expected_cost, run_trial
from hardwon.masking import mask
from hardwon.model.account import account_of
from hardwon.model.budget import Ledger
from hardwon.proposals import impact_log
from hardwon.proposals.trial_record import Trial
from hardwon.record.audit_record import AUDIT_RECORD, read_audit_record
from hardwon.store.files import Files
from hardwon.store.records import read_record, write_record
from hardwon.tasks.derive import derive_tasks
from hardwon.tasks.task import read_tasks
from hardwon.text import count
from hardwon.traces.sendable import Sendable


def require_consent(run: Invocation) -> None:
    if not run.home.settings().learn:
        raise CannotSpend(
            "This test calls a model, and you have not agreed to that yet. "
            f"`{how_to('config learn true')}` allows it, within the daily budget (`daily_usd`)."
        )


def try_draft(run: Invocation, draft: Draft, budget: float | None, afresh: bool = False) -> None:
    project, settings = run.project, run.home.settings()
    limit = math.inf if budget is None else budget
    with progress("Making tasks from your sessions") as update:
        run.catch_up()
        derive_tasks(project, on_progress=update)
    record = draft.record_path(settings.replay)
    earlier = Trial() if afresh else read_record(project.files(), record, Trial)
    estimate = expected_cost(run.home, project, draft.experiment, earlier)
    run.say(f"Testing {draft.title} against {draft.against}.")
    if estimate.pairs:
        require_consent(run)
        _announce(run, estimate, earlier, limit)

    from hardwon.model.runner import Runner  # It loads the SDK.

    runner = Runner(run.home, project.name, limit_usd=limit)
    total = len(earlier.pairs) + estimate.pairs
    with progress("Replaying", total) as update:

        def save(trial: Trial) -> None:
            with project.change(f"Replay a pair for {draft.title}") as files:
                _store(files, record, trial)
            done = len(trial.pairs)
            score = f"{trial.wins} won, {trial.losses} lost, ${trial.cost_usd:.2f}"
            update(done, max(total, done + 1), f"Replaying: {score}")

        sendable = Sendable(project, runner.with_codex)
        trial = run_trial(runner, sendable, draft.experiment, earlier, save)
    if trial != earlier:
        _remember(run, draft, record, trial)
    _report(run, trial, runner.spent_usd, runner.spent_usd - trial.cost_usd + earlier.cost_usd)


def _announce(run: Invocation, estimate: Estimate, earlier: Trial, limit: float) -> None:
    replay = run.home.settings().replay
    left = min(Ledger(run.home).balance().available_usd, limit)
    lines = [f"Carrying on from {count(len(earlier.pairs), 'pair')}."] if earlier.pairs else []
    plan = f"about {count(estimate.pairs, 'pair')} of replays on {count(estimate.tasks, 'task')}"
    if replay.free:
        lines.append(f"Expected cost: nothing, for {plan}.")
    else:
        payer = account_of(replay, run.project.root).label
        lines += [
            f"Expected cost: ${estimate.usd:.2f}, for {plan}. If the verdict stays unclear, more "
            f"pairs are run, which could cost ${estimate.most_usd:.2f} in all.",
            f"It will spend no more than ${left:.2f}, billed to {payer}.",
        ]
    echo("\n".join(lines), err=run.as_json)
    if run.can_ask and not replay.free:
        confirm("Start?", default=True, abort=True)


def _store(files: Files, record: str, trial: Trial) -> None:
    # Pairs of a task that is gone would bring back what `forget` has just erased.
    if not {pair.task for pair in trial.pairs} <= {task.name for task in read_tasks(files)}:
        raise HardwonError("One of the tasks was removed while it ran. Run this again.")
    write_record(files, record, trial)


def _remember(run: Invocation, draft: Draft, record: str, trial: Trial) -> None:
    with run.project.change(f"Try {draft.title}: {trial.verdict}") as files:
        _store(files, record, trial)
        if draft.rule_id:
            audited = read_audit_record(files)
            audited.verdicts[draft.rule_id] = trial.verdict
            write_record(files, AUDIT_RECORD, audited)
        body = f"Written by the user, and tried against {draft.against}.\n\n"
        body += f"Verdict: {trial.verdict}. {trial.reason}\n\n{trial.summary()}"
        impact_log.note(files, f"Tried {draft.title}: {trial.verdict}", body, mask(draft.diff))


def _report(run: Invocation, trial: Trial, spent_usd: float, uncounted_usd: float) -> None:
    data = trial.model_dump(include={"verdict", "reason", "finished"}) | {
        "replay": trial.replay,
        "pairs": len(trial.pairs),
        "wins": trial.wins,
        "losses": trial.losses,
        "cost_usd": round(trial.cost_usd, 6),
        "spent_usd": round(spent_usd, 6),
        "runs": [pair.model_dump() for pair in trial.pairs],
    }
    verdict = style(trial.verdict, VERDICT_COLOURS.get(trial.verdict, "yellow"), bold=True)
    lines = [f"{verdict}: {trial.reason}"]
    if trial.pairs:
        lines.append(trial.summary())
    lines += [line for pair in telling_pairs(trial) for line in pair_lines(pair)]
    if uncounted_usd >= 0.005:
        lines.append(f"Another ${uncounted_usd:.2f} went to checks and to runs that do not count.")
    lines.append("Your skills and instructions were not changed.")
    run.answer(data, "\n".join(lines))
