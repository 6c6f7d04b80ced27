"""The store's text files as the report and `why` show them."""

import functools
import json
from pathlib import Path

from hardwon.masking import mask
from hardwon.memory import frontmatter
from hardwon.recording import mask_again
from hardwon.store.files import Files


class ShownFiles(Files):
    """Pages and proposals quote traces as they were masked then, so they are masked again.

    That happens as they are read, since cutting or rendering a text can part a secret from its
    name. This view is never committed.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._masked_json = functools.cache(_masked_json)  # Several readers go through them all.

    def read(self, path: str) -> str | None:
        text = super().read(path)
        if text is None:
            return None
        return self._masked_json(text) if path.endswith(".json") else _masked_markdown(text)

    def leave_out(self, path: str) -> None:
        """For a damaged file, at which some readers would stop."""
        self._written[path] = None


def _masked_json(text: str) -> str:
    try:
        return json.dumps(mask_again(json.loads(text)))
    except (ValueError, RecursionError):
        return text  # Its reader says what is wrong with it.


def _masked_markdown(text: str) -> str:
    if mask(text) == text:
        return text
    fields, body = frontmatter.split(text)
    return frontmatter.join(mask_again(fields), mask(body)) if fields else mask(text)
