"""The `hardwon` command: finds the subcommand, and turns failures into messages."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys

import click

from hardwon import __version__, errorlog
from hardwon.cli import commands
from hardwon.cli.sections import EVERYDAY, sections
from hardwon.cli.terminal import BACKGROUND_VARIABLE, for_this_user, plain
from hardwon.errors import HardwonError, Misuse
from hardwon.python_setup import interpreter
from hardwon.text import did_you_mean

_ENDINGS = (signal.SIGTERM, signal.SIGHUP)


class _Commands(click.Group):
    """Imports only the command that runs, since some take a second to load."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name.rstrip("_") for name in self._modules())

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        for module in self._modules():
            if module.rstrip("_") == name:
                loaded = importlib.import_module(f"{commands.__name__}.{module}")
                command: click.Command = getattr(loaded, module)
                return command
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        if args[0] not in names and not ctx.resilient_parsing:
            hint = did_you_mean(args[0].lower(), names)
            ctx.fail(f"No such command '{plain(args[0])}'. {hint}".rstrip())
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The commands come before the options, and the everyday ones first."""
        for heading, names in sections(self.list_commands(ctx)).items():
            rows = []
            for name in names:
                if (command := self.get_command(ctx, name)) and not command.hidden:
                    room = formatter.width * 2 if name in EVERYDAY else formatter.width - 15
                    rows.append((name, command.get_short_help_str(room)))
            with formatter.section(heading):
                formatter.write_dl(rows)
        click.Command.format_options(self, ctx, formatter)

    @staticmethod
    def _modules() -> list[str]:
        names = os.listdir(commands.__path__[0])
        return [name[:-3] for name in names if name.endswith(".py") and name[0].isalpha()]


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="`hardwon help COMMAND` explains one, with examples.",
)
@click.version_option(__version__, message="hardwon %(version)s")
def cli() -> None:
    """Make your agent stop repeating its mistakes. Start with `hardwon install`."""


def main() -> None:
    if not (sys.flags.utf8_mode or sys.getfilesystemencoding() == sys.stdout.encoding == "utf-8"):
        # Names of files and all output are UTF-8 whatever the locale, as they are in hooks.
        os.execv(sys.executable, interpreter.command(sys.executable, *sys.argv[1:]))
    # Searching the imported modules for garbage, on the way in and out, slows a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for ending in _ENDINGS:
        if signal.getsignal(ending) != signal.SIG_IGN:  # As under `nohup`.
            signal.signal(ending, _end)
    try:
        sys.exit(cli.main(prog_name="hardwon", standalone_mode=False))
    except click.ClickException as error:
        error.show(shown := io.StringIO())
        click.echo(for_this_user(shown.getvalue()), err=True, nl=False)
        sys.exit(error.exit_code)
    except click.Abort:
        click.echo("Stopped. What was finished is kept.", err=True)
        sys.exit(130)
    except HardwonError as error:
        _fail(str(error), 2 if isinstance(error, Misuse) else 1)
    except OSError as error:
        where = f": {os.fsdecode(error.filename)}" if error.filename else ""
        _fail(f"{error.strerror or error}{where}. Check the path, its permissions and free space.")
    except Exception as error:
        log = errorlog.log_exception("command")
        _fail(f"Hardwon has a bug: {error!r}. The traceback is in {log}; please report it.")


def _end(number: int, frame: object) -> None:
    """Ending like Ctrl-C lets a run close its Claude Code, settle up and remove its copy."""
    for ending in _ENDINGS:  # A terminal that closes sends its signal twice.
        signal.signal(ending, signal.SIG_IGN)
    raise KeyboardInterrupt


def _fail(message: str, code: int = 1) -> None:
    if os.environ.get(BACKGROUND_VARIABLE):
        errorlog.log(sys.argv[1], message)
    click.echo(f"Error: {plain(for_this_user(message))}", err=True)
    sys.exit(code)
