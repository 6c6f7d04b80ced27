"""Cutting text into the terms that prompts and skills are matched by."""

from __future__ import annotations


def terms(text: str) -> dict[str, str]:
    """Each distinct term, with the first word that gave it."""
    words = "".join(c if c.isalnum() else " " for c in text.lower()).split()
    return {word[:6]: word for word in words if len(word) > 3}
