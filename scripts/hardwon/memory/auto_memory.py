"""Claude Code's auto memory: where a project's `MEMORY.md` is, and how much of it is loaded."""

import os
import re
import string
import struct
from pathlib import Path
from typing import Any

from hardwon.memory.instructions import given_lines
from hardwon.model.host import claude_folder, variables_of

MOST_LINES = 200
MOST_CHARACTERS = 25_000
_LONGEST_NAME = 200
_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


def memory_file(repository: Path, layers: list[dict[str, Any]]) -> Path | None:
    """None if it is turned off. The last of the settings' `layers` wins."""
    settings, variables = dict[str, Any](), dict(os.environ)
    for layer in layers:
        settings |= layer
        variables |= variables_of(layer)
    switch = variables.get(_SWITCH, "").strip().lower()
    is_on = switch in ("0", "false", "no", "off") or settings.get("autoMemoryEnabled") is not False
    if switch in ("1", "true", "yes", "on") or not is_on:
        return None
    chosen = Path(os.path.expanduser(str(settings.get("autoMemoryDirectory"))))
    usual = claude_folder() / "projects" / _folder_name(repository) / "memory"
    return (chosen if chosen.is_absolute() else usual) / "MEMORY.md"


def loaded_part(text: str) -> tuple[str, int | None]:
    """The start that reaches the agent, and the number of the line at which the rest begins."""
    lines = given_lines(text)
    filled = [at for at, line in lines.items() if line.strip()]
    room = MOST_CHARACTERS
    for number, at in enumerate(at for at in lines if filled and filled[0] <= at <= filled[-1]):
        units = _units(lines[at])
        if number == MOST_LINES or len(units) > room:
            # Only a first line is cut in the middle.
            part = (
                ""
                if number
                else lines[at].encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")
            )
            return "\n".join([*text.split("\n")[:at], part]), at + 1
        room -= len(units) + 1
    return text, None


def _folder_name(repository: Path) -> str:
    units = _units(str(repository))
    name = re.sub(r"[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _LONGEST_NAME:
        return name
    # Java's hash of a string, without its sign, in base 36.
    number, digits = 0, ""
    for unit in units:
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)
    while number:
        number, digit = divmod(number, 36)
        digits = (string.digits + string.ascii_lowercase)[digit] + digits
    return f"{name[:_LONGEST_NAME]}-{digits}"


def _units(text: str) -> list[int]:
    """The host counts in UTF-16, where an emoji is two characters."""
    return [unit for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le", "surrogatepass"))]
