"""Answering `/hardwon:NAME` by running the CLI, with no model call and nothing left in context."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hardwon.live.session import Session

# Holds the session's id while the CLI answers a slash command.
SLASH_VARIABLE = "HARDWON_SLASH"
# Less than the hook's own timeout, after which the host would send the command to the model.
_SECONDS = 45
_MAX_CHARACTERS = 9_500


def answer(session: Session) -> str:
    import subprocess

    from hardwon.live import background, environment

    python = environment.ready_python()
    if python is None:
        text = environment.explain()
        background.detach(background.build_environment)
        return text

    name = session.text("command_name").partition(":")[2]
    try:
        done = subprocess.run(
            environment.command(python, name, *arguments(name, session.text("command_args"))),
            cwd=session.start_folder,
            env={**os.environ, SLASH_VARIABLE: session.id or "unknown"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"That took over {_SECONDS} seconds. Run `hardwon {name}` in a terminal."
    except OSError as error:
        return f"Hardwon could not start {python}: {error.strerror}. Check HARDWON_PYTHON."
    text = (done.stdout + done.stderr).decode("utf-8", "replace").strip()
    if len(text) > _MAX_CHARACTERS:
        kept = text[:_MAX_CHARACTERS].rpartition("\n")[0]
        return f"{kept}\n[Cut here. `hardwon {name}` in a terminal shows it all.]"
    return text or "Done."


def arguments(name: str, typed: str) -> list[str]:
    """What was typed, as arguments. Prose keeps its quotes and dashes."""
    import shlex

    typed = typed.strip().replace("\0", "")
    if name == "note" and typed:
        return ["--", typed]
    if name == "reject" and not typed.startswith("--"):
        return ["--", *typed.split(None, 1)]
    if name == "skills" and typed.startswith("match "):
        return ["match", "--", typed[len("match ") :]]
    try:
        return shlex.split(typed)
    except ValueError:
        return typed.split()
