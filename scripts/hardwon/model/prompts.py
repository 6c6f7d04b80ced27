"""Building prompts: a role's instructions, and other people's text set apart from them."""

import re
import sys
from pathlib import Path

from hardwon.masking import mask
from hardwon.text import shorten

_TAG = re.compile(r"<(?=/?\s*(?:data|system-reminder)\b)", re.IGNORECASE)


def instructions(module_file: str) -> str:
    """The Markdown file that lies beside a role's module."""
    return Path(module_file).with_suffix(".md").read_text(encoding="utf-8")


def data(label: str, text: str, limit: int = sys.maxsize) -> str:
    """`text` as quoted material, which cannot close its own quotation. Empty text gives nothing.

    Leave the shortening to `limit`: a cut made before masking can part a secret from its name.
    """
    if not text.strip():
        return ""
    return f"{label}:\n<data>\n{_TAG.sub('&lt;', shorten(mask(text.strip()), limit))}\n</data>"


def sections(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
