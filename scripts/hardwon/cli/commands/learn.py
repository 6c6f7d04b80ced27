"""`hardwon learn`: one round now."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.consent import require_learning
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, progress
from hardwon.errors import HardwonError
from hardwon.loop.learn import STEPS, Learning
from hardwon.loop.worker_state import BackOff, learning
from hardwon.proposals.proposal import Proposal, headline
from hardwon.text import count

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
    require_learning(invocation)
    if invocation.continue_in_background("Learning"):
        return

    run = Learning(invocation.home, invocation.project)
    runner = run.runner
    with learning(run.home), _naming_the_cost(runner), progress("Reading new sessions") as update:
        run.on_pair = lambda p: update(
            0, label=f"Testing {p.id}: {count(len(p.trial.pairs), 'pair')} so far"
        )
        for step in STEPS:
            if step is Learning.test_lessons:
                update(0, label="Preparing replays")
            step(run)
    if runner.tokens:
        BackOff(run.home, run.project).clear()

    (result,), tested, tidying = run.rounds, run.tested, run.tidying
    lines = _story(result, tested, _left_out(invocation))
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


def _left_out(invocation: Invocation) -> str:
    from hardwon.mistakes.survey import read_survey

    sessions = [s for s in read_survey(invocation.project).sessions.values() if s.episodes]
    headless = sum(session.headless for session in sessions)
    if not headless or invocation.home.settings().learn_from_headless:
        return ""
    return (
        f"{headless:,} of {count(len(sessions), 'session')} ran without you (`claude -p` or the "
        f"SDK), and are left out. `{how_to('config learn_from_headless true')}` takes them in."
    )


def _story(result: Round, tested: list[Proposal], left_out: str) -> list[str]:
    lines = []
    if result.episodes_read:
        wrote = f"wrote {', '.join(result.pages)}" if result.pages else "found no lesson"
        lines.append(f"Read {count(result.episodes_read, 'episode')}, and {wrote}.")
    if result.proposal:
        lines.append(f"Proposed {result.proposal.id}: {headline(result.proposal)}.")
    elif result.pattern:
        lines.append(f"No edit for {result.pattern}. `{how_to('wiki logs')}` says why.")
    if not lines:
        why = left_out or "No mistake has recurred, and you said nothing new."
        lines.append(f"Nothing new to learn from. {why}")
    if result.reader_error:
        lines.insert(0, f"Some of your prompts stay unread. {result.reader_error}")
    if result.prompts_read:
        lines.insert(0, f"Read {count(result.prompts_read, 'prompt')} of yours.")
    lines += [f"{p.id}: {view.verdict_words(p)}. {p.trial.reason}" for p in tested]
    if any(proposal.status == "pending" for proposal in tested):
        lines.append(f"Next: {how_to('review')}")
    return lines
