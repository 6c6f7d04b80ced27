"""The command that a user spells out in a correction: "No, run `make docs` instead"."""

import re

from hardwon.traces.detectors import Detector, derived
from hardwon.traces.programs import is_onlooker
from hardwon.traces.shell import commands
from hardwon.traces.variants import running

_ORDER = re.compile(r"((?:\S{1,20} ){0,2})\b(?:use|run) `([^`]{1,200})`", re.I)
_NO_ORDER = re.compile(r"(?:n['\u2019]?t|\bnot|\bnever|\byou)(?: ever)? $", re.I)


def dictated(said: str) -> str:
    """The first shell line that the user says to use or run, or nothing."""
    orders = (found for found in _ORDER.finditer(said) if not _NO_ORDER.search(found[1]))
    return next((order[2] for order in orders if commands(order[2])), "")


def obeying(line: str) -> Detector | None:
    """Matches a call that does what `line` does, and works."""
    parts = commands(line)
    command = next((part for part in reversed(parts) if not is_onlooker(part)), None)
    if command is None:  # It shows a file, which any tool may do.
        return derived(input_has=[*parts[0].words[1:][-1:]], failed=False)
    flags = [word.partition("=")[0] for word in command.words if re.match(r"--?\w", word)]
    return running(command, input_has=flags, failed=False)
