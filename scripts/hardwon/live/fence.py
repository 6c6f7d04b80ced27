"""Keeping the agent out of the store, and away from the user's commands.

It is a fence, not a wall: it stops an agent that wanders in, not one that sets out to climb it.
"""

import os

from hardwon import hosts
from hardwon.disk import locations
from hardwon.hosts import codex
from hardwon.live.session import Session

# Holds the store's path in the agent's shell. The CLI then refuses, however it was started.
AGENT_VARIABLE = "HARDWON_FENCED"

_WORD_BREAKS = str.maketrans(dict.fromkeys("\"'`=<>|&;()\n\t", " "))
_STORE_IS_CLOSED = (
    "That is Hardwon's store, which is for the user and is closed to the agent. "
    "Carry on without it."
)
_COMMANDS_ARE_CLOSED = (
    "Hardwon's commands are for the user, not the agent. The user can type them as slash "
    "commands, such as /hardwon:review."
)


def refusal(session: Session) -> str:
    """Why this tool call must not run, or nothing."""
    fields = session.hook.input
    stores = {session.home, os.path.realpath(session.home)}
    is_listing = hosts.kind_of(session.hook.tool) == "list"
    names = (*hosts.PATH_FIELDS, "pattern") if is_listing else hosts.PATH_FIELDS
    paths = [fields[name] for name in names if isinstance(fields.get(name), str)]

    # A scheduled prompt would come back as if the user had typed it.
    if str(fields.get("prompt", "")).lstrip().startswith(("/hardwon:", *codex.COMMANDS)):
        return _COMMANDS_ARE_CLOSED
    command = fields.get(hosts.COMMAND_FIELD)
    if isinstance(command, str):
        if ("hardwon " in command or "hardwon:" in command) and _runs_hardwon(command):
            return _COMMANDS_ARE_CLOSED
        words = _expand(command).translate(_WORD_BREAKS)
        if any(f"{store}{end}" in f"{words} " for store in stores for end in "/ "):
            return _STORE_IS_CLOSED
        # Any other way there (relative, or through a parent) has to spell the folder's name.
        paths += [word for word in words.split() if os.path.basename(session.home) in word][:100]

    for path in paths:
        real = os.path.realpath(os.path.join(session.cwd, _expand(path).replace("\0", "")))
        if any(locations.is_within(real, store) for store in stores):
            return _STORE_IS_CLOSED
    return ""


def is_agents_shell() -> bool:
    """Codex lets no hook set a variable there, but sets one of its own."""
    return os.environ.get(AGENT_VARIABLE) == locations.home() or codex.SHELL_VARIABLE in os.environ


def unmarked() -> dict[str, str]:
    """The variables for a hook's own command. Its host may have been started by another agent."""
    return {k: v for k, v in os.environ.items() if k not in (AGENT_VARIABLE, codex.SHELL_VARIABLE)}


def mark_agent_shell(session: Session) -> None:
    if script := session.hook.shell_script:
        quoted = session.home.replace("'", "'\\''")
        with open(script, "ab") as file:
            file.write(os.fsencode(f"export {AGENT_VARIABLE}='{quoted}'\n"))


def _expand(text: str) -> str:
    """`text` with the usual spellings of the home folders written out."""
    user = os.path.expanduser("~")
    text = text.replace("\\ ", " ").replace('"', "").replace("'", "").replace("~/", user + "/")
    for name in ("HARDWON_HOME", "XDG_DATA_HOME", AGENT_VARIABLE, "HOME"):
        value = locations.home() if name == AGENT_VARIABLE else os.environ.get(name)
        if value and "$" in text:
            text = text.replace(f"${{{name}}}", value).replace(f"${name}", value)
    return text


def _runs_hardwon(command: str) -> bool:
    """Whether `hardwon` stands where a program's name does. Merely mentioning it is fine."""
    from hardwon.actions.action import typed
    from hardwon.actions.programs import read_command

    # Should a line be too long to be read whole and hide a command, the CLI itself refuses.
    programs = {read_command(each).program for each in typed(command).all_commands}
    is_typed = any(sign + "hardwon:" in command for sign in "/$")
    return "hardwon" in programs or (is_typed and not programs.isdisjoint(("claude", "codex")))
