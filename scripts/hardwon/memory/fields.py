"""Types for fields of front matter, which people write as a list, as lines or on one line."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from hardwon.memory.frontmatter import text_of


def _lines(value: object) -> list[str]:
    given = value if isinstance(value, list | tuple) else [value]
    return [line.strip() for item in given for line in text_of(item).splitlines() if line.strip()]


def items(value: object) -> list[str]:
    """Lines, split again at each comma outside the braces of a glob."""
    found = (re.findall(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,])+", line) for line in _lines(value))
    return [item.strip() for some in found for item in some if item.strip()]


def _words(value: object) -> list[str]:
    return value.split() if isinstance(value, str) else [" ".join(w.split()) for w in _lines(value)]


Lines = Annotated[list[str], BeforeValidator(_lines)]
Items = Annotated[list[str], BeforeValidator(items)]
Words = Annotated[list[str], BeforeValidator(_words)]
Text = Annotated[str, BeforeValidator(text_of)]
