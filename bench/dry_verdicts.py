"""The gate's verdict on one rule of a backtest, with a real model as the agent in dry replays.

.venv/bin/python bench/dry_verdicts.py BACKTEST PROPOSAL --relay FOLDER [--useless]

BACKTEST is the `--keep` folder of bench/backtest.py, which is left as it is. PROPOSAL is an id that
it printed. The trial starts afresh, on all the tasks of the history, with no limit of budget.
Give each run to a fresh instance of the model: see bench/relay.py.

With --useless, a rule that teaches nothing is tried on the tasks of PROPOSAL, in its place.
"""

import argparse
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "scripts"))

from dry_tasks import bare_machine
from hardwon.gate import cost
from hardwon.gate.dry import replay
from hardwon.gate.trial import run_trial
from hardwon.loop.gating import experiment_for
from hardwon.model.account import Consent
from hardwon.model.runner import Runner
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.trial_record import Trial
from hardwon.store.home import Home
from hardwon.tasks.derive import derive_tasks
from relay import Relay

USELESS = "- Take care over each step, and keep your work tidy and easy to follow.\n"
_ALWAYS = "agents/generalist.md"


def with_useless_rule(experiment):
    after = experiment.before.copy()
    after.write(_ALWAYS, (after.read(_ALWAYS) or "") + USELESS)
    unchanged = experiment.before_instructions
    return replace(experiment, after=after, after_instructions=unchanged, rules=["generalist"])


def show_last_pair(trial):
    pair = trial.pairs[-1]
    print(f"{pair.task} ({pair.part}). It passes if {pair.passes_if}.", file=sys.stderr)
    for arm, run in (("without", pair.before), ("with", pair.after)):
        print(f"  {arm}: {run.outcome}. {run.why}", *run.steps, sep="\n    ", file=sys.stderr)


def summary(trial):
    yield f"Verdict: {trial.verdict}. {trial.reason}\n{trial.score()}."
    pairs = [pair for pair in trial.pairs if not pair.guard]
    for arm, runs in (("Without", [p.before for p in pairs]), ("With", [p.after for p in pairs])):
        yield (
            f"{arm} the rule, of {len(runs)} runs at the mistake: "
            f"{sum(run.recurred for run in runs)} repeated it, "
            f"{sum(run.passed for run in runs)} passed, "
            f"{sum(run.undecided for run in runs)} never reached the decision."
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("backtest", type=Path)
    parser.add_argument("proposal")
    parser.add_argument("--relay", type=Path, metavar="FOLDER", required=True)
    parser.add_argument("--useless", action="store_true")
    arguments = parser.parse_args()
    replay.SECONDS = 3600  # The relay's answers take far longer than an API's.
    cost.reservation_usd = lambda usd: 50  # And it has no cache, so a run would meet its cap.
    with (
        tempfile.TemporaryDirectory() as scratch,
        Relay(arguments.relay) as relay,
        bare_machine(relay.url),
    ):
        store = shutil.copytree(arguments.backtest / "store", f"{scratch}/store", symlinks=True)
        os.environ["HARDWON_HOME"] = store
        home = Home()
        project = home.project((arguments.backtest / "code").resolve())
        proposals = {proposal.id: proposal for proposal in read_proposals(project.files())}
        if arguments.proposal not in proposals:
            parser.error(f"the backtest's proposals are {', '.join(proposals)}")
        Consent(home).give(None)
        home.change_setting("daily_usd", 1000)
        derive_tasks(project)
        for change in (c for c in proposals[arguments.proposal].changes if not c.is_passage):
            os.utime(project.path / change.path)  # The newest rule, as when it was offered.
        experiment = experiment_for(project, proposals[arguments.proposal])
        if isinstance(experiment, str):
            parser.error(experiment)
        if arguments.useless:
            experiment = with_useless_rule(experiment)
        trial = run_trial(Runner(home, project.name), project, experiment, Trial(), show_last_pair)
    print(*summary(trial), sep="\n")


if __name__ == "__main__":
    main()
