"""Hiding secrets before they are stored.

This runs in every hook, which should not have to compile a regular expression for each kind of
secret. Each search moves only forward, and looks a bounded way around what it finds.
"""

from hardwon.masking import by_context, by_look, by_shape
from hardwon.masking.by_shape import Span

_SHORTEST = 8  # As in `pwd=1234`.
# A mark is shorter than most secrets, and so can bring a second one within a search's reach.
_PASSES = 4
# Searches read ASCII. Each of these stands for what it means, in as many characters.
_IN_ASCII = {
    "密码是": "pw:",
    "密碼是": "pw:",
    "密码": "pw",
    "密碼": "pw",
    "パスワード": "___pw",
    "비밀번호": "__pw",
    "Пароль": "passwd",
    "пароль": "passwd",
    "contraseña": "__password",
    "\uff1a": ":",
    "\uff0c": " ",
    "\u3002": " ",
    "\u201c": '"',
    "\u201d": '"',
    "\u2018": "'",
    "\u2019": "'",
}


def mask(text: str) -> str:
    """`text` with every secret replaced by `[masked:KIND]`."""
    for _ in range(_PASSES):
        spans = find(text)
        if not spans:
            break
        parts, position = [], 0
        for start, end, kind in spans:
            parts += [text[position:start], _mark(kind)]
            position = end
        text = "".join(parts) + text[position:]
    return text


def mask_value(key: str, text: str) -> str:
    """Like `mask`, for the value of a JSON field: the field's name may show it to be a secret."""
    masked = mask(text)
    kind = by_context.field_kind(key, masked)
    return _mark(kind) if kind else masked


def find(text: str) -> list[Span]:
    """Where the secrets are, in order, with those that overlap made one."""
    if len(text) < _SHORTEST:
        return []
    if not text.isascii():
        for foreign, meaning in _IN_ASCII.items():
            text = text.replace(foreign, meaning)
        text = text.encode("ascii", "replace").decode()  # Every character keeps its position.
    # A look is the weakest sign, and waits for a pass in which the others find nothing.
    found = by_shape.find(text) + by_context.find(text) or by_look.find(text)
    spans: list[Span] = []
    for start, end, kind in sorted(found, key=lambda span: span[0]) if found else ():
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]), spans[-1][2])
        else:
            spans.append((start, end, kind))
    return spans


def _mark(kind: str) -> str:
    return f"{by_shape.MARK}{kind}]"
