"""The order in which help lists the commands, in a terminal and in Claude Code alike."""

from collections.abc import Iterable

EVERYDAY = ("mistakes", "remember", "review", "skills", "undo", "status")


def sections(names: Iterable[str]) -> dict[str, list[str]]:
    """The names under their headings."""
    return {"Every day": list(EVERYDAY), "Other commands": sorted(set(names) - set(EVERYDAY))}
