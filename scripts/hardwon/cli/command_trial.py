"""`try` for a proposed command: what the agent does with it, where its writer did not look."""

import math

from hardwon.cli.draft_trial import require_consent
from hardwon.cli.invocation import Invocation
from hardwon.cli.terminal import how_to, plain, progress, style
from hardwon.errors import CannotSpend, HardwonError
from hardwon.proposals.proposal import Proposal
from hardwon.text import one_line
from hardwon.traces.sendable import Sendable


def try_command(run: Invocation, proposal: Proposal, budget: float | None) -> None:
    if not proposal.checks:
        raise HardwonError(
            f"{proposal.id} is no command that was checked against your sessions. "
            "To test a rule, give the path of its file."
        )
    require_consent(run)
    from hardwon.model.runner import Runner  # It loads the SDK.
    from hardwon.routines.replay import replay

    runner = Runner(run.home, run.project.name, limit_usd=math.inf if budget is None else budget)
    project, rows = Sendable(run.project, runner.with_codex), []
    if proposal.status != "accepted" and project.withholds(*proposal.episodes):
        raise CannotSpend(
            f"{proposal.id} was written from Codex's sessions, which go to no model unless you "
            f"agree: `{how_to('config learn_from_codex true')}`."
        )
    for check in proposal.checks:
        with progress("Replaying"):
            done = replay(runner, project, proposal, check)
        if not done:
            continue
        rows.append(done._asdict())
        lines = [style(f'In place of "{one_line(plain(done.typed), 100)}"', bold=True)]
        lines += [f"  With: {plain(done.arguments)}"] if done.arguments else []
        lines += [f"  {one_line(plain(call), 100)}" for call in done.calls] or [
            "  It took no step."
        ]
        lines += [f"  It did not come to: {', '.join(done.left_out)}"] if done.left_out else []
        lines += [f"  Then it had not run: {', '.join(done.added)}"] if done.added else []
        lines += ["  The budget cut it short."] if done.is_cut_short else []
        run.say("\n".join(lines))
    text = f"These were dry replays, so nothing ran. Spent ${runner.spent_usd:.2f}."
    if len(rows) < len(proposal.checks):
        text += " Only Claude Code's sessions in the store can be replayed."
    run.answer({"replays": rows, "spent_usd": round(runner.spent_usd, 6)}, text)
