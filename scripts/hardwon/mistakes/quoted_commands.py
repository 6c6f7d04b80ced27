"""The command that a user spells out in a correction: "No, run `make docs` instead"."""

import re

from hardwon.base.shell import commands, only_shows
from hardwon.mistakes.find_cure import running
from hardwon.traces.detectors import Detector, derived

# An order opens its clause. Further in, the verb may be denied, or tell what the agent did.
_ORDER = re.compile(
    r"(?:^|[.,!?:;] |\bthen )"
    r"(?:(?:please|just|instead|always|only|(?:can|could) you|you (?:should|must|need to)) ){0,3}"
    r"(?:use|run) `([^`]{1,200})`",
    re.I,
)


def dictated(said: str) -> str:
    """The first shell line that the user says to use or run, or nothing."""
    return next((line for line in _ORDER.findall(said) if commands(line)), "")


def obeying(line: str) -> Detector | None:
    """Matches a call that does what `line` does, and works."""
    parts = commands(line)
    command = next((part for part in reversed(parts) if not only_shows(part)), None)
    if command is None:  # It shows a file, which any tool may do.
        return derived(input_has=[*parts[0].words[1:][-1:]], failed=False)
    flags = [word.partition("=")[0] for word in command.words if re.match(r"--?\w", word)]
    return running(command, input_has=flags, failed=False)
