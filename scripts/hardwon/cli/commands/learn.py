"""`hardwon learn`: rounds now, until nothing is left."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from hardwon.cli import proposal_view as view
from hardwon.cli.consent import codex_left_out, left_out_line, require_learning
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.learn_progress import watching
from hardwon.cli.terminal import for_this_user, how_to
from hardwon.cli.waiting_view import heard_once
from hardwon.errors import HardwonError, UnusableReply
from hardwon.loop.learn import STEPS, Learning
from hardwon.loop.worker_state import BackOff, learning
from hardwon.model.set_aside import SetAside
from hardwon.proposals.proposal import Proposal, headline, pending, read_proposals
from hardwon.text import count

if TYPE_CHECKING:
    from hardwon.loop.round import Round
    from hardwon.model.runner import Runner


@click.command()
@click.option("--retry", is_flag=True, help="Also ask again about all that was put aside.")
@invoked
def learn(invocation: Invocation, retry: bool) -> None:
    """Learn now, until the backlog or the budget ends: a proposal a round, and then their tests.

    The lessons that most sessions show come first. It calls a model, within your budget, and only
    if you have turned `learn` on.

    \b
    Example:
      hardwon learn
    """
    require_learning(invocation)
    if invocation.continue_in_background("Learning"):
        return

    run = Learning(invocation.home, invocation.project)
    runner, aside = run.runner, SetAside(run.home, run.project)
    known = {p.id: _standing(p) for p in read_proposals(run.project.files())}
    with learning(run.home), _naming_the_cost(runner), watching(run, invocation.as_json) as begin:
        if retry:
            aside.release(everything=True)
        for step in STEPS:
            begin(step)
            step(run)
    if runner.tokens:
        BackOff(run.home, run.project).clear()

    rounds, tested, tidying = run.rounds, run.tested, run.tidying
    made = [p.id for result in rounds for p in (*result.changes, result.proposal) if p]
    made += [proposal.id for proposal in run.commands]
    lines = _story(rounds, _left_out(invocation))
    if run.stopped_by:
        lines.append(f"Stopped early. {for_this_user(run.stopped_by)}")
    lines += [f"Proposed {p.id}: {headline(p)}. {p.summary}" for p in (*run.commands, *tidying)]
    news = [p for p in tested if known.get(p.id) != _standing(p)]
    lines += [
        f"{p.id} {p.name}: {view.verdict_words(p)}. {for_this_user(p.trial.reason)}" for p in news
    ]
    if put_aside := aside.summary():
        lines.append(f"Put aside: {put_aside}. To ask again: {how_to('learn --retry')}")
    if pending(run.project.files()):
        lines.append(f"Next: {how_to('review')}")
    if once := heard_once(run.project):
        lines.append(
            f"Said once so far: {count(len(once), 'remark')}, in {how_to('review --once')}"
        )
    lines += map(left_out_line, filter(None, [codex_left_out(invocation)]))
    lines.append(_spent(runner))
    invocation.answer(
        {
            "prompts_read": sum(result.prompts_read for result in rounds),
            "episodes_read": sum(result.episodes_read for result in rounds),
            "pages": _pages(rounds),
            "proposal": next(iter(made), None),
            "proposals": made,
            "tidying": [proposal.id for proposal in tidying],
            "tested": [view.as_json(proposal) for proposal in tested],
            "put_aside": put_aside,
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

    sessions = read_survey(invocation.project).worked
    headless = sum(session.headless for session in sessions)
    if not headless or invocation.home.settings().learn_from_headless:
        return ""
    return (
        f"{headless:,} of {count(len(sessions), 'session')} ran without you (`claude -p` or the "
        f"SDK), and are left out. `{how_to('config learn_from_headless true')}` takes them in."
    )


def _standing(proposal: Proposal) -> tuple[str, int]:
    return proposal.trial.verdict, len(proposal.trial.pairs)


def _pages(rounds: list[Round]) -> list[str]:
    return list(dict.fromkeys(page for result in rounds for page in result.pages))


def _story(rounds: list[Round], left_out: str) -> list[str]:
    lines = []
    if episodes := sum(result.episodes_read for result in rounds):
        wrote = f"wrote {', '.join(_pages(rounds))}" if _pages(rounds) else "found no lesson"
        lines.append(f"Read {count(episodes, 'episode')}, and {wrote}.")
    for result in rounds:
        lines += [f"Proposed {p.id}: {headline(p)}. {p.summary}" for p in result.changes]
        if result.proposal:
            lines.append(f"Proposed {result.proposal.id}: {headline(result.proposal)}.")
        elif result.pattern:
            lines.append(f"No edit for {result.pattern}. `{how_to('wiki logs')}` says why.")
    if not lines:
        why = left_out or "No mistake has recurred, and you stated no standing wish."
        lines.append(f"Nothing new to learn from. {why}")
    errors = [r.reader_error for r in rounds if isinstance(r.reader_error, UnusableReply)]
    if error := rounds[-1].reader_error or next(iter(errors), None):
        lines.insert(0, f"Some of your prompts stay unread. {error}")
    if prompts := sum(result.prompts_read for result in rounds):
        lines.insert(0, f"Read {count(prompts, 'prompt')} of yours.")
    return lines
