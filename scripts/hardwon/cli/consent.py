"""The user's say over spending: `--budget`, and their consent to learning."""

import math

import click

from hardwon.cli.invocation import Invocation
from hardwon.cli.terminal import how_to
from hardwon.errors import CannotSpend, HardwonError, ModelUnavailable
from hardwon.hosts import CODEX
from hardwon.loop.learn import obstacles
from hardwon.loop.worker_state import BackOff
from hardwon.model.account import Consent, in_words, payers, paying_accounts
from hardwon.store.settings import ROLES
from hardwon.text import count
from hardwon.traces.sendable import session_hosts
from hardwon.traces.totals import outlines


def _number(context: click.Context, parameter: click.Parameter, usd: float | None) -> float | None:
    if usd is not None and math.isnan(usd):
        raise click.BadParameter("is not a number.")
    return usd


budget_option = click.option(
    "--budget",
    type=click.FloatRange(min=0),
    callback=_number,
    metavar="USD",
    help="Spend at most this.",
)


def give_consent(run: Invocation) -> str:
    """Agree to the accounts that this project would use. Returns them in words."""
    try:
        accounts = paying_accounts(run.home.settings(), run.project.root)
    except ModelUnavailable as error:
        return f"nobody yet. {error} Then turn `learn` on again"
    Consent(run.home).add(accounts)
    BackOff(run.home, run.project).clear()
    return in_words(accounts)


def codex_terms(run: Invocation) -> str:
    """What a yes to `learn_from_codex` means: which models get those sessions, on which account."""
    settings = run.home.settings()
    roles = (settings.role(name) for name in ROLES if name != "replay")
    models = dict.fromkeys(f"{r.model} at {r.base_url}" if r.base_url else r.model for r in roles)
    return (
        "What you told Codex, and excerpts of what it ran and replied, will go through Claude "
        f"Code to {' and '.join(models)}, paid by {payers(settings, run.project.root)}."
    )


def codex_left_out(run: Invocation) -> int:
    """How many sessions go to no model, for want of `learn_from_codex`."""
    if run.home.settings().learn_from_codex:
        return 0
    ids = [id for id, host in session_hosts(run.project).items() if host == CODEX]
    rows = outlines(run.project) if ids else {}
    return sum(rows[id][0][0] for id in ids if id in rows)  # Those in which something happened.


def left_out_line(sessions: int) -> str:
    verb, them = ("is", "it") if sessions == 1 else ("are", "them")
    return (
        f"{count(sessions, 'Codex session')} {verb} left out of learning. To send {them} to "
        f"Claude Code's models too: {how_to('config learn_from_codex true')}"
    )


def require_learning(run: Invocation, from_sessions: bool = True) -> None:
    found, settings = obstacles(run.home, run.project), run.home.settings()
    if "no consent" in found:
        who = payers(settings, run.project.root)
        raise CannotSpend(
            f"Learning is off, so no model was called. `{how_to('config learn true')}` turns it "
            f"on: up to ${settings.daily_usd:.2f} a day, paid by {who}."
        )
    if "paused" in found:
        raise HardwonError(f"This project is paused. `{how_to('resume')}` starts it again.")
    if "excluded" in found and from_sessions:
        raise HardwonError(
            "This project is in a folder that you excluded, so nothing is learned from its "
            f"sessions. `{how_to('config exclude')}` shows the setting."
        )
    run.project.ensure_thawed()
