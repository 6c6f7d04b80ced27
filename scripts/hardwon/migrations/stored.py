"""Changing records as plain fields, since today's types may not accept them yet."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hardwon.errors import HardwonError
from hardwon.memory import frontmatter
from hardwon.store.files import Files

Fields = dict[str, Any]
Step = Callable[[Fields], Fields]


def change_files(files: Files, folder: str, step: Step) -> None:
    """A damaged record stays as it is, for the command that needs it to name."""
    for path in files.under(folder):
        with suppress(HardwonError):
            if path.endswith(".json") and (text := files.read(path)):
                files.write(path, _changed(text, step, indent=2))
            elif path.lower().endswith(".md"):
                fields, body = frontmatter.split(files.read(path) or "")
                if (new := step(fields)) != fields:
                    files.write(path, frontmatter.join(new, body))


def changed_lines(text: str, step: Step) -> str:
    return "".join(_changed(line + "\n", step) for line in text.split("\n") if line)


def _changed(text: str, step: Step, indent: int | None = None) -> str:
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        fields = json.loads(text)
        if (new := step(fields)) != fields:
            return json.dumps(new, indent=indent) + "\n"
    return text
