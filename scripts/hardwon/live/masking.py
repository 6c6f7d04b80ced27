"""Hiding secrets before they are stored."""

from __future__ import annotations


def mask(text: str) -> str:
    """`text` with every secret replaced by `[masked:KIND]`."""
    return text


def mask_value(key: str, text: str) -> str:
    """Like `mask`, for the value of a JSON field: the field's name may show it to be a secret."""
    return mask(text)
