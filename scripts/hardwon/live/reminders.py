"""Telling the user, once, that they have a command for what they have just typed out."""

from __future__ import annotations

import os

from hardwon import hosts
from hardwon.disk import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hardwon.live.session import Session

_READ = 3_000


def for_prompt(session: Session) -> str:
    """The file has a line for each way that they put it: the command's name, and its terms."""
    lines = locations.read_line(os.path.join(session.project, locations.WORDINGS)).splitlines()
    prompt = session.hook.prompt.strip()
    if not (lines and session.is_attended) or prompt.startswith(("/", "$", "[$")):
        return ""
    from hardwon.live.own_commands import installed
    from hardwon.live.terms import terms

    typed = {term for term, _ in terms(prompt[:_READ])}
    for name, *known in map(str.split, lines):
        shared = len(typed.intersection(known))
        is_alike = 4 * shared >= 3 * len(known) and 3 * shared > 2 * len(typed)
        told = os.path.join(session.project, f"{locations.WORDINGS}-told-{name}")
        is_new = is_alike and len(prompt) > len(name) + 1 and not os.path.exists(told)
        if is_new and installed(session, name):
            locations.touch(told)
            sign = hosts.COMMAND_SIGNS[session.hook.host]
            return f"Hardwon: you have a command for that, {sign}{name}."
    return ""
