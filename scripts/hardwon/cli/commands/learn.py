"""`hardwon learn`: one round now."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, progress
from hardwon.errors import CannotSpend, HardwonError
from hardwon.loop.worker_state import BackOff, learning
from hardwon.model.account import payers
from hardwon.proposals.labels import headline
from hardwon.proposals.proposal import Proposal
from hardwon.store.freezing import ensure_thawed
from hardwon.text import count
from hardwon.upkeep.catch_up import catch_up

if TYPE_CHECKING:
    from hardwon.loop.round import Round
    from hardwon.model.runner import Runner


@click.command()
@invoked
def learn(invocation: Invocation) -> None:
    """Run one round now: update the wiki, make one proposal, and test what waits.

    It calls a model, within your budget, and only if you have turned `learn` on.

    \b
    Example:
      hardwon learn
    """
    home, project = invocation.home, invocation.project
    settings = home.settings()
    if not settings.learn:
        raise CannotSpend(
            f"Learning is off, so no model was called. `{how_to('config learn true')}` turns it "
            f"on: up to ${settings.daily_usd:.2f} a day, paid by {payers(settings)}."
        )
    if project.paused:
        raise HardwonError(f"This project is paused. `{how_to('resume')}` starts it again.")
    ensure_thawed(project)
    if invocation.continue_in_background("Learning"):
        return

    # These import the SDK, which takes a second.
    from hardwon.loop.gating import gate_proposals
    from hardwon.loop.round import run_round
    from hardwon.model.runner import Runner
    from hardwon.upkeep.housekeeping import keep_house
    from hardwon.upkeep.model_change import notice_change, retest

    runner = Runner(home, project.name)
    with learning(home), _naming_the_cost(runner), progress("Reading new sessions") as update:
        catch_up(project)
        notice_change(home, project)
        tidying = keep_house(project)
        result = run_round(runner, project)
        update(0, label="Preparing replays")
        tested = gate_proposals(
            runner,
            project,
            lambda p: update(
                0, label=f"Testing {p.id}: {count(len(p.trial.pairs), 'pair')} so far"
            ),
        )
        tidying += retest(runner, project)
    if runner.tokens:
        BackOff.clear(home)

    lines = _story(result, tested)
    lines += [f"Proposed {p.id}: {headline(p)}. {p.summary}" for p in tidying]
    lines.append(_spent(runner))
    invocation.answer(
        {
            "prompts_read": result.prompts_read,
            "episodes_read": result.episodes_read,
            "pages": result.pages,
            "proposal": result.proposal and result.proposal.id,
            "tidying": [proposal.id for proposal in tidying],
            "tested": [view.as_json(proposal) for proposal in tested],
            "cost_usd": runner.spent_usd,
            "tokens": runner.tokens,
        },
        "\n".join(lines),
    )


@contextmanager
def _naming_the_cost(runner: Runner) -> Iterator[None]:
    try:
        yield
    except HardwonError as error:
        if runner.tokens:
            error.args = (f"{error}\n{_spent(runner)}",)
        raise


def _spent(runner: Runner) -> str:
    return f"Spent ${runner.spent_usd:.2f} ({count(runner.tokens, 'token')})."


def _story(result: Round, tested: list[Proposal]) -> list[str]:
    lines = []
    if result.episodes_read:
        wrote = f"wrote {', '.join(result.pages)}" if result.pages else "found no lesson"
        lines.append(f"Read {count(result.episodes_read, 'episode')}, and {wrote}.")
    if result.proposal:
        lines.append(f"Proposed {result.proposal.id}: {headline(result.proposal)}.")
    elif result.pattern:
        lines.append(f"No edit for {result.pattern}. `{how_to('wiki logs')}` says why.")
    if not lines:
        lines.append(
            "Nothing new to learn from: no mistake has recurred, and you said nothing new."
        )
    if result.reader_error:
        lines.insert(0, f"Some of your prompts stay unread. {result.reader_error}")
    if result.prompts_read:
        lines.insert(0, f"Read {count(result.prompts_read, 'prompt')} of yours.")
    lines += [f"{p.id}: {view.verdict_words(p)}. {p.trial.reason}" for p in tested]
    if any(proposal.status == "pending" for proposal in tested):
        lines.append(f"Next: {how_to('review')}")
    return lines
