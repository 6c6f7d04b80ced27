"""What every command shares: `--project`, `--json`, the store, and how it answers."""

import copy
import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from hardwon import errorlog
from hardwon.cli.spinner import spinner
from hardwon.cli.terminal import BACKGROUND_VARIABLE, echo, for_this_user, from_slash_command, style
from hardwon.disk import locations
from hardwon.errors import HardwonError, Misuse
from hardwon.live.fence import is_agents_shell
from hardwon.live.slash import SLASH_VARIABLE
from hardwon.loop.publish import publish
from hardwon.projects import moves
from hardwon.python_setup import interpreter
from hardwon.store.home import Home
from hardwon.store.project import Project

# These take the path of a project whose folder is gone.
_FOR_LOST_PROJECTS = ("status", "forget")


def open_home() -> Home:
    home = Home()
    if any(home.path.glob(f"{locations.PROJECTS}/*/{locations.UPGRADED}")):
        from hardwon.migrations.upgrade import upgrade

        for project in home.projects():
            upgrade(project)
    return home


class Invocation:
    def __init__(self, folder: Path | None, as_json: bool) -> None:
        self.project_was_named = folder is not None
        self.folder = (folder or Path.cwd()).resolve()
        self.as_json = as_json
        if is_agents_shell():
            raise HardwonError(
                "Hardwon's commands are for the user, not the agent. The user can run them as "
                "slash commands (/hardwon:status) or in a terminal of their own."
            )

    @functools.cached_property
    def home(self) -> Home:
        """Opened at first use, so that `doctor` and `uninstall` work on a damaged store."""
        return open_home()

    @functools.cached_property
    def project(self) -> Project:
        return self.home.project(self.folder)

    @functools.cached_property
    def project_here(self) -> Project:
        """The same project with the user's worktree as its root, to change the files there."""
        here, top = copy.copy(self.project), locations.find_worktree(str(self.folder))
        if top and locations.project_root(top) == here.repository:
            here.root = Path(top)
        return here

    @property
    def worktree(self) -> Path:
        return Path(locations.find_worktree(str(self.folder)) or self.folder)

    @property
    def can_ask(self) -> bool:
        return not self.as_json and sys.stdin.isatty() and sys.stdout.isatty()

    def catch_up(self) -> None:
        from hardwon.migrations.catch_up import catch_up

        self.home.settings()  # Puts a hand edit of `exclude` into force.
        catch_up(self.project)

    def publish(self) -> None:
        """Put this command's changes, and any made by hand, into force."""
        is_read = not (self.as_json or os.environ.get(BACKGROUND_VARIABLE))
        tell = (lambda line: echo(style(for_this_user(line), "yellow"))) if is_read else None
        for step in (lambda: self.home.settings(), lambda: publish(self.project_here, tell)):
            try:
                step()
            except (HardwonError, OSError) as error:
                errorlog.log("store", str(error))

    def continue_in_background(self, doing: str, shown_by: str = "status") -> bool:
        """A slash command must answer at once, so a long one starts itself again, detached."""
        if not from_slash_command():
            return False

        variables = {name: value for name, value in os.environ.items() if name != SLASH_VARIABLE}
        subprocess.Popen(
            interpreter.command(sys.executable, *sys.argv[1:]),
            env=variables | {BACKGROUND_VARIABLE: "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        text = f"{doing} in the background. /hardwon:{shown_by} shows how it went."
        self.answer({"started": True}, text)
        return True

    def say(self, text: str = "") -> None:
        """A line on the way to the answer. `--json` leaves it out."""
        if not self.as_json:
            echo(text)

    def answer(self, data: object, text: str) -> None:
        if self.as_json:
            click.echo(json.dumps(data, indent=2, default=str))
        elif text:
            echo(text)


def invoked(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, and an `Invocation` as its first argument."""

    @click.option(
        "--project",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="The project's folder. Default: where you are.",
    )
    @click.option("--json", "as_json", is_flag=True, help="Answer in JSON, and never prompt.")
    @functools.wraps(function)
    def command(project: Path | None, as_json: bool, **options: Any) -> None:
        # A group's options may stand before its subcommand: `skills --json add PATH`.
        context = click.get_current_context()
        if context.invoked_subcommand:
            return
        outer = context.parent.params if context.parent else {}
        invocation = Invocation(
            project or outer.get("project"), as_json or bool(outer.get("as_json"))
        )
        if not invocation.folder.exists() and not (
            context.info_name in _FOR_LOST_PROJECTS
            and moves.was_at(locations.home(), str(invocation.folder))
        ):
            raise Misuse(f"The folder {invocation.folder} does not exist. Check --project.")
        with nullcontext() if invocation.as_json else spinner.running():
            try:
                function(invocation, **options)
            finally:
                invocation.publish()

    return command
