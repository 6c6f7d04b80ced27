"""From globs as people write them to those that `actions.globs` matches."""

import re

from hardwon.memory import frontmatter
from hardwon.memory.fields import items

_MAX_GLOBS = 64
_MAX_GLOB_LENGTH = 1_000
_UNQUOTED_STAR = re.compile(r"^\s*- +\*", re.MULTILINE)
_NEVER_MATCHES = re.compile(r"^#|(?:^|/)\./|//")


def as_paths(patterns: list[str]) -> list[str]:
    """Claude Code takes `src/**` in a rule's `paths` for `src`, which fits at any depth."""
    return [glob.removesuffix("/**") or glob for glob in expand_braces(patterns)]


def with_pieces(patterns: list[str]) -> list[list[str]]:
    """Each glob after a piece that every match must contain, both in lower case."""
    globs = map(str.lower, expand_braces(patterns))
    return [[max(re.split(r"\[.*\]|[*?/\\!]", glob), key=len).strip("."), glob] for glob in globs]


def as_meant(patterns: list[str]) -> list[list[str]]:
    """For Hardwon's own rules, in which `app/[id]` is also the folder of that very name."""
    literal = (dict.fromkeys([glob, re.sub(r"(?<!\\)\[", r"\\[", glob)]) for glob in patterns)
    return with_pieces([glob for both in literal for glob in both])


def native_paths(text: str) -> list[list[str]] | None:
    """The globs that Claude Code limits a rule's or a skill's file to. None if it does not."""
    fields, body = frontmatter.split(text)
    # To the host, `- *.py` is broken YAML, and the whole front matter is lost.
    if not text.startswith("---") or _UNQUOTED_STAR.search(text.removesuffix(body)):
        return None
    globs = as_paths(items(fields.get("paths")))
    if {*globs} <= {"**"}:
        return None
    # Nor does it know `[!a]` or `[^a]` for "any but".
    live = (glob for glob in globs if not _NEVER_MATCHES.search(glob))
    return with_pieces([re.sub(r"\[([!^])([^]]*)", r"[\2\1", glob) for glob in live])


def expand_braces(patterns: list[str]) -> list[str]:
    """`*.{ts,js}` as `*.ts` and `*.js`."""
    pending, globs = [glob[:_MAX_GLOB_LENGTH] for glob in reversed(patterns)], list[str]()
    while pending and len(globs) < _MAX_GLOBS + len(patterns):
        glob = pending.pop()
        if choice := re.search(r"\{([^{}]*)\}", glob):
            head, tail = glob[: choice.start()], glob[choice.end() :]
            pending += [head + option.strip() + tail for option in choice[1].split(",")]
        else:
            globs.append(glob)
    return globs
