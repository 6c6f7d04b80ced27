"""`hardwon config`: shows or changes settings."""

import json
import os

import click

from hardwon.cli.consent import codex_terms, give_consent
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to
from hardwon.errors import Misuse
from hardwon.model.account import Consent, agreed_payers
from hardwon.model.budget import Ledger
from hardwon.store.settings import Settings, check_name
from hardwon.text import one_line


def _names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in Settings().flat() if name.startswith(typed)]


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("key", required=False, shell_complete=_names)
@click.argument("value", required=False)
@invoked
def config(invocation: Invocation, key: str | None, value: str | None) -> None:
    """Show all settings, show one, or change one. They apply to all projects.

    A list is written with commas, or as JSON; an empty VALUE clears it.

    \b
    Examples:
      hardwon config learn true
      hardwon config daily_usd 5
      hardwon config exclude ~/clients,~/private
    """
    home = invocation.home
    if key is None:
        values = home.settings().flat()
        lines = [f"{name:<22}{one_line(_shown(item), 70)}" for name, item in values.items()]
        invocation.answer(values, "\n".join(line.rstrip() for line in lines))
        return
    check_name(key)
    settings = home.settings() if value is None else home.change_setting(key, _parsed(key, value))
    current = settings.flat()[key]
    if value is None:
        invocation.answer({key: current}, _shown(current))
        return
    Ledger(home).note_allowance()
    lines = [f"{key} = {_shown(current)}"]
    if key == "reader.model" and settings.reader.base_url:
        lines.append(f"Its endpoint is {settings.reader.base_url}; `reader.base_url` changes that.")
    if key == "learn" and not settings.learn:
        Consent(home).withdraw()
        lines += ["learn_from_codex = false"] * settings.learn_from_codex
    if settings.learn and key in ("learn", "daily_usd"):
        who = give_consent(invocation) if key == "learn" else agreed_payers(home)
        lines.append(
            f"Between sessions, Hardwon may now send your prompts and excerpts of the work to a "
            f"model, and spend up to ${settings.daily_usd:.2f} a day, paid by {who}."
        )
    if settings.learn_from_codex and (key == "learn_from_codex" or (key == "learn" and current)):
        lines.append(codex_terms(invocation))
        if not settings.learn:
            lines.append(f"Nothing is sent until `{how_to('config learn true')}`.")
    invocation.answer({key: current}, "\n".join(lines))


def _parsed(key: str, value: str) -> object:
    """Lists are split here. The settings model converts everything else."""
    if not isinstance(Settings().flat()[key], list):
        return value
    try:
        items = json.loads(value) if value.startswith("[") else value.split(",")
    except ValueError as error:
        raise Misuse(f"{value} is not a JSON list. Write its items with commas.") from error
    items = [str(item).strip() for item in items if str(item).strip()]
    return [os.path.abspath(os.path.expanduser(i)) for i in items] if key == "exclude" else items


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
