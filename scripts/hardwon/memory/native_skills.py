"""Skills and commands that Claude Code itself lists for the agent."""

from collections.abc import Mapping
from typing import NamedTuple

from hardwon.masking import mask
from hardwon.memory import frontmatter
from hardwon.memory.instructions import InstructionFile
from hardwon.memory.path_patterns import native_paths
from hardwon.text import one_line

_DESCRIPTION = 1_536
_LISTING = 10_000  # Characters. As in Claude Code, the skills past that are listed by name.


class NativeSkill(NamedTuple):
    file: InstructionFile
    description: str
    globs: list[list[str]] | None  # With these, it is listed once such a file has been read.
    is_command: bool


def read_skill(file: InstructionFile, is_command: bool) -> NativeSkill | None:
    """None if only the user can invoke it."""
    fields, body = frontmatter.split(file.text)
    description, when, is_hidden = (
        frontmatter.text_of(frontmatter.take(fields, key))
        for key in ("description", "when_to_use", "disable-model-invocation")
    )
    if is_hidden.lower() == "true":
        return None
    description = description or body.strip().partition("\n")[0].lstrip("# ")
    description = one_line(" - ".join(filter(None, [description, when])), _DESCRIPTION)
    return NativeSkill(file, description, native_paths(file.text), is_command)


def listing(skills: Mapping[str, NativeSkill]) -> str:
    lines, room = [], _LISTING
    for name, skill in skills.items():
        room -= len(line := f"- {name}: {skill.description}")
        lines.append(line if room >= 0 else f"- {name}")
    return mask("\n".join(lines))
