"""`hardwon install`: adds the plugin, reads the history, and asks for consent and a budget."""

import importlib.util
import math
import sys
from dataclasses import asdict
from pathlib import Path

import click

from hardwon import hosts
from hardwon.cli import codex_plugin, first_run, mistakes_view, path_link, plugin
from hardwon.cli.consent import codex_terms, give_consent
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import confirm, progress, prompt, style
from hardwon.model.account import Consent, agreed_payers, payers
from hardwon.model.budget import Ledger
from hardwon.personal.scope import everywhere, recorded_projects
from hardwon.python_setup import interpreter
from hardwon.store.settings import Settings
from hardwon.text import count
from hardwon.traces.importer import ImportReport, import_transcripts
from hardwon.traces.transcript_files import default_folders

_SHOWN_AT_FIRST = 3


@click.command()
@click.option("--agent", type=click.Choice([*hosts.TITLES]), help="Add it only to this one.")
@invoked
def install(invocation: Invocation, agent: str | None) -> None:
    """Add the plugin to your agents, read your history, and ask before spending anything.

    It shows the rules that your history suggests, and one key keeps or skips each. Run it again
    after an update. With no terminal, or with --json, it asks nothing and leaves learning as it
    was: off, unless you turned it on.

    \b
    Examples:
      hardwon install
      hardwon install --agent codex
    """
    home = invocation.home
    settings = home.settings()
    sources = {}
    if agent != hosts.CODEX:
        sources[hosts.CLAUDE_CODE] = _add_to_claude_code(invocation)
    if agent == hosts.CODEX or (not agent and _is_wanted_in_codex(invocation)):
        sources[hosts.CODEX] = _add_to_codex(invocation)
    _lend_python()
    if linked := path_link.add():
        invocation.say(linked)

    with progress("Reading your history") as update:
        places = [place for place in default_folders() if place.exists()]
        report = import_transcripts(home, places, None, update)
    invocation.say(_found(report))
    has_asked = first_run.ask(invocation, report)
    if len(recorded_projects(home)) > 1 and not (has_asked or invocation.as_json):
        with progress("Looking for what recurs"):
            found = everywhere(home)
        invocation.say(f"\n{mistakes_view.across(found, _SHOWN_AT_FIRST)}")

    payer = payers(settings, invocation.project.root)
    if invocation.can_ask and not (settings.learn and Consent(home).accounts()):
        _ask(invocation, settings, payer)
    if invocation.can_ask and hosts.CODEX in sources:
        _ask_about_codex(invocation)
    Ledger(home).note_allowance()
    settings = home.settings()
    data = {
        "plugin": next(iter(sources.values())),
        "agents": list(sources),
        "home": home.path,
        "imported": asdict(report),
        "learn": settings.learn,
        "daily_usd": settings.daily_usd,
        "payer": payer,
    }
    invocation.answer(data, _outlook(settings, report, agreed_payers(home), agent))


def _add_to_claude_code(invocation: Invocation) -> Path:
    with progress("Adding the plugin"):
        source = plugin.lasting_source(invocation.home.path)
        replaced = plugin.add(source)
    invocation.say(f"{style('Added the plugin', bold=True)} to Claude Code, from {source}.")
    if replaced:
        invocation.say(f"It replaces the one from {replaced}.")
    return source


def _is_wanted_in_codex(invocation: Invocation) -> bool:
    if not codex_plugin.is_present():
        return False
    if codex_plugin.installed():
        return True  # An older copy could not open the store.
    if invocation.can_ask:
        return confirm("Codex is here too. Give it the same rules?", default=True)
    invocation.say("Codex is here too. `hardwon install --agent codex` gives it the same rules.")
    return False


def _add_to_codex(invocation: Invocation) -> Path:
    with progress("Adding the plugin to Codex"):
        source = codex_plugin.add(invocation.home.path)
    invocation.say(
        f"{style('Added the plugin', bold=True)} to Codex. Its hooks run only once you trust "
        f"them. {codex_plugin.TRUST}"
    )
    return source


def _lend_python() -> None:
    """This interpreter has the packages, so hooks need build nothing for as long as it lasts."""
    sdk = importlib.util.find_spec("claude_agent_sdk")
    if sdk and sdk.origin:
        interpreter.borrow(sys.executable, sdk.origin)


def _found(report: ImportReport) -> str:
    if not report.found:
        return "Found no past sessions. Recording starts with your next one."
    skipped = sum(map(len, report.skipped.values()))
    aside = f" `hardwon import` lists the {skipped:,} skipped files or lines." if skipped else ""
    if report.gone:
        aside += (
            f" The folder of {count(sum(report.gone.values()), 'session')} is gone: "
            "`hardwon import` says how to bring them to another with --project."
        )
    if not report.sessions:
        return f"Found {count(report.found, 'past session')}, none of them new.{aside}"
    return (
        f"Read {style(count(report.sessions, 'past session'), bold=True)} in "
        f"{count(len(report.projects), 'project')}: {count(report.prompts, 'prompt')}, "
        f"{count(report.tool_calls, 'tool call')}, {count(report.tool_errors, 'error')}.{aside}"
    )


def _ask(invocation: Invocation, settings: Settings, payer: str) -> None:
    invocation.say(
        "\nRecording and finding mistakes are free, and stay on this machine.\n"
        "Learning is not: while you are idle, Hardwon sends a model your prompts and excerpts of\n"
        "your sessions (secrets masked), and replays your past work to test each lesson.\n"
        f"Paid by: {style(payer, bold=True)}\n"
    )
    if confirm("Turn learning on?", default=False):
        daily = prompt(
            "Dollars a day, shared by all projects (what is unspent carries over for a week)",
            default=f"{settings.daily_usd:g}",
            value_proc=_dollars,
        )
        # The budget comes first, so that consent never stands with another amount.
        invocation.home.change_setting("daily_usd", daily)
        invocation.home.change_setting("learn", True)
        give_consent(invocation)


def _ask_about_codex(invocation: Invocation) -> None:
    """A question of its own, since these sessions would go to another vendor's model."""
    settings = invocation.home.settings()
    if settings.learn and not settings.learn_from_codex:
        invocation.say(f"\nIf you agree to this too: {codex_terms(invocation)}")
        if confirm("Learn from your Codex sessions too?", default=False):
            invocation.home.change_setting("learn_from_codex", True)


def _dollars(typed: str) -> float:
    try:
        amount = float(typed.strip().removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise click.BadParameter("Type an amount, such as 2 or 0.50.")
    return amount


def _outlook(settings: Settings, report: ImportReport, payer: str, agent: str | None) -> str:
    if settings.learn:
        state = f"on, at ${settings.daily_usd:.2f} a day, paid by {payer}."
        state += " In a project, `hardwon learn` starts on its history now." if report.found else ""
    else:
        state = "off, so no model is called. `hardwon config learn true` turns it on."
    host = agent or hosts.CLAUDE_CODE
    title, sign = hosts.TITLES[host], hosts.COMMAND_SIGNS[host]
    first = "mistakes" if report.found else "status"
    return f"\nLearning is {state}\nStart a new {title} session, and type {sign}hardwon:{first}."
