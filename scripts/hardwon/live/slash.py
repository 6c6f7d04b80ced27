"""Answering `/hardwon:NAME` by running the CLI, with no model call and nothing left in context."""

import os
import time

from hardwon.disk import locations
from hardwon.live.session import Session

# Holds the session's id while the CLI answers a slash command.
SLASH_VARIABLE = "HARDWON_SLASH"
# Less than the hook's own timeout, after which the host would send the command to the model.
_SECONDS = 45
MAX_CHARACTERS = 9_500
_SIGKILL = 9


def answer(session: Session) -> str:
    from hardwon.live import background
    from hardwon.python_setup import interpreter

    # Codex passes on any name, also that of `install` or `worker`.
    name = session.hook.command.partition(":")[2]
    if name not in os.listdir(os.path.join(locations.plugin_root(), "skills")):
        return f"There is no /hardwon:{name} in a session. /hardwon:help lists the commands."
    python = interpreter.ready_python()
    if python is None:
        text = interpreter.explain()
        background.detach(background.build_environment)
        return text

    typed = session.hook.arguments
    words = ["help", name] if typed.strip() == "--help" else [name, *arguments(name, typed)]
    command = interpreter.command(python, *words)
    try:
        os.chdir(users_folder(session))
        output = _run(command, {**os.environ, SLASH_VARIABLE: session.id or "unknown"})
    except TimeoutError:
        return (
            f"That took over {_SECONDS} seconds, and was stopped. What it had read of your history "
            f"is kept, so type the command again to go on from there.{_in_a_terminal(name)}"
        )
    except OSError as error:
        return f"Hardwon could not start {python}: {error.strerror}. Check HARDWON_PYTHON."
    text = output.decode("utf-8", "replace").strip()
    if len(text) > MAX_CHARACTERS:
        kept = text[:MAX_CHARACTERS].rpartition("\n")[0]
        return f"{kept}\n[Cut here.{_in_a_terminal(name)}]"
    return text or "Done."


def users_folder(session: Session) -> str:
    """Where the session began, unless it has since entered another worktree of that project."""
    start = session.start_folder
    top = locations.find_worktree(session.cwd or start)
    if not top or top == locations.find_worktree(start):
        return start
    return top if locations.project_root(top) == locations.project_root(start) else start


def _in_a_terminal(name: str) -> str:
    """Who installed from the marketplace has no `hardwon` command."""
    has_it = any(os.access(f"{folder}/hardwon", os.X_OK) for folder in os.get_exec_path())
    return f" `hardwon {name}` in a terminal has no such limit." if has_it else ""


def arguments(name: str, typed: str) -> list[str]:
    """What was typed, as arguments. Prose keeps its quotes and dashes."""
    typed = typed.strip().replace("\0", "")
    if name == "remember":
        return _for_remember(typed)
    if name == "note" and typed:
        return ["--", typed]
    if name in ("reject", "edit") and not typed.startswith("--"):
        return ["--", *map(_unquoted, typed.split(None, 1))]
    if name == "skills" and typed.startswith("match "):
        return ["match", "--", typed[len("match ") :]]
    if not set(typed) & set("\"'\\"):
        return typed.split()

    import shlex

    try:
        return shlex.split(typed)
    except ValueError:
        return typed.split()


def _for_remember(typed: str) -> list[str]:
    """Its options may stand before the text or after it. A rule may itself end in `--from X`."""
    import re

    option, options = r"--personal|--replace(?:=|\s+)\S+", list[str]()
    option += r"""|--paths(?:=|\s+)(?:"[^"]+"|'[^']+'|\S+)"""
    while found := re.search(rf"^({option}|--from(?:=|\s+)\S+)(?:\s+|$)|\s({option})$", typed):
        options += arguments("", found[1] or found[2])
        typed = (typed[: found.start()] + typed[found.end() :]).strip()
    return [*options, "--", _unquoted(typed)] if typed else options


def _unquoted(text: str) -> str:
    """People quote the whole text, as they would in a shell."""
    is_quoted = len(text) > 2 and text[0] == text[-1] == '"' and '"' not in text[1:-1]
    return text[1:-1] if is_quoted else text


def _run(command: list[str], variables: dict[str, str]) -> bytes:
    """All that the command prints. Loading `subprocess` would take half as long as the hook."""
    import select

    ours, theirs = os.pipe()
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        *((os.POSIX_SPAWN_DUP2, theirs, number) for number in (1, 2)),
    ]
    process = os.posix_spawn(command[0], command, variables, file_actions=streams)
    os.close(theirs)
    output, deadline = bytearray(), time.monotonic() + _SECONDS
    with open(ours, "rb", buffering=0) as pipe:
        while select.select([pipe], [], [], max(deadline - time.monotonic(), 0))[0]:
            chunk = pipe.read(65_536)
            if not chunk:
                os.waitpid(process, 0)
                return bytes(output)
            output += chunk
    os.kill(process, _SIGKILL)
    os.waitpid(process, 0)
    raise TimeoutError
