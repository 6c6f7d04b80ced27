"""Putting text on a screen. Text from traces and models cannot move the cursor or recolour it."""

import os
import re
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager

import click

from hardwon.cli.spinner import spinner
from hardwon.disk import locations
from hardwon.live.slash import SLASH_VARIABLE
from hardwon.text import without_controls

# Set for a command that nobody is watching. Its errors go to the log that `status` shows.
BACKGROUND_VARIABLE = "HARDWON_BACKGROUND"


# Stands for the escape character in our own styles until `echo` has cleaned everything else.
_OURS = f"<{os.urandom(8).hex()}>"


def from_slash_command() -> bool:
    return bool(os.environ.get(SLASH_VARIABLE))


def how_to(command: str) -> str:
    """A command as the user would type it where they are now."""
    return f"/hardwon:{command}" if from_slash_command() else f"hardwon {command}"


def for_this_user(text: str) -> str:
    """Hardwon's own words, which may have been stored, with their commands as `how_to` has them."""
    if not from_slash_command():
        return text
    names = "|".join(os.listdir(os.path.join(locations.plugin_root(), "skills")))
    text = text.replace("`hardwon install`", "`/plugin install hardwon@hardwon`")
    return re.sub(rf"(?<![\w/.-])hardwon ({names})\b", r"/hardwon:\1", text)


def plain(text: str) -> str:
    return without_controls(text.replace("\r\n", "\n").replace("\r", "\ufffd"))


def style(text: str, colour: str | None = None, bold: bool = False, dim: bool = False) -> str:
    """Styled text, to be printed with `echo`."""
    styled = click.style(plain(text), fg=colour, bold=bold or None, dim=dim or None)
    return styled.replace("\x1b", _OURS)


def shown_as(text: str) -> str:
    """With our own styles as a terminal reads them, and with no others."""
    return plain(text).replace(_OURS, "\x1b")


@spinner.paused()
def echo(text: str = "", err: bool = False) -> None:
    colour = False if os.environ.get("NO_COLOR") else (from_slash_command() or None)
    click.echo(shown_as(text), err=err, color=colour)


# The user's time to answer is no silence of ours.
confirm = spinner.paused()(click.confirm)
prompt = spinner.paused()(click.prompt)
open_editor = spinner.paused()(click.edit)


@spinner.paused()
def read_key(keys: Container[str]) -> str:
    """One of `keys`, with no Enter. What was typed before the question, or pasted, is no answer."""
    try:
        while (key := click.getchar().lower()) not in keys:
            pass
    except EOFError:
        raise click.Abort from None
    return key


def _answers_in_json() -> bool:
    context = click.get_current_context(silent=True)
    return any(each.params.get("as_json") for each in (context, context and context.parent) if each)


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A bar on a terminal, unless with `--json`. Yields `update(done, total=None, label=None)`."""
    if not sys.stderr.isatty() or _answers_in_json():
        yield lambda *_, **__: None  # Without loading rich.
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with spinner.paused(), Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)

        def update(done: float, total: float | None = None, label: str | None = None) -> None:
            bar.update(task, completed=done, total=total, description=label and plain(label))

        yield update
