"""Secrets that only their place gives away. Each search starts from a cue that its place has.

A hook loads a search only once its cue is found.
"""

from __future__ import annotations

from hardwon.masking.by_shape import MARK, WORD, Span, looks_random, run_end
from hardwon.masking.names import CUES, kind_of
from hardwon.masking.values import REACH, is_secret, scheme

_NAME = 48
_FLAG_CUES = (" -p", " -a", " -w", " -k", " -u", " -b", " -n ", "-user ")
_BY_POSITION = ("htpasswd -", "rabbitmqctl add_user ", "convertto-securestring ")
_NAME_ENDS = (*"=: \t\"'\\]>(<,*`?\r\n", ". ", ".\n")


def find(text: str) -> list[Span]:
    if not (" " in text or "=" in text or ":" in text or ">" in text or "(" in text):
        return []  # An id, a name or a path, as most short strings are.
    lower = text.lower()
    spans: list[Span] = []
    for cue, search in _SEARCHES:
        if cue in lower:
            at = lower.find(cue)
            while at >= 0:
                span = search(text, at, cue)
                if span:
                    spans.append(span)
                at = lower.find(cue, max(at + len(cue), span[1] if span else 0))
    return spans


def field_kind(name: str, value: str) -> str:
    """The kind of secret that a JSON field holds as a whole; empty if it holds none."""
    kind = kind_of(name)
    return kind if kind and is_secret(kind, name, value[scheme(value) : REACH]) else ""


def _named(text: str, at: int, cue: str) -> Span | None:
    """The value that goes with the name in which the cue lies."""
    after = text[at : at + _NAME].lstrip(WORD)
    if not (after.startswith(_NAME_ENDS) or (after in ("", ".") and at + _NAME > len(text))):
        return None
    end = min(at + _NAME, len(text)) - len(after)
    before = text[max(at - _NAME, 0) : at].rstrip(WORD)
    start = max(at - _NAME, 0) + len(before)
    if not (kind := kind_of(text[start:end])) or before.endswith(MARK):
        return None
    from hardwon.masking import in_assignments, in_pairs, in_prose

    for search in (
        in_assignments.find,
        in_pairs.in_fields,
        in_pairs.after_value,
        in_pairs.as_fallback,
        in_pairs.in_call,
        in_pairs.in_statement,
        in_prose.find,
        in_prose.before_name,
    ):
        if span := search(text, start, end, kind):
            return span
    return None


def _bearer(text: str, at: int, cue: str) -> Span | None:
    start = at + len(cue)
    end = run_end(text, start, WORD + ".+/=~")
    return (start, end, "token") if end - start >= 16 and looks_random(text[start:end]) else None


def _in_command(text: str, at: int, cue: str) -> Span | None:
    from hardwon.masking import in_commands

    if cue in _FLAG_CUES:
        return in_commands.after_flag(text, at, cue)
    if cue in _BY_POSITION:
        return in_commands.by_position(text, at, cue)
    return (in_commands.here if cue == "<<" else in_commands.piped)(text, at, cue)


def _in_pair(text: str, at: int, cue: str) -> Span | None:
    from hardwon.masking import in_pairs

    return (in_pairs.identified_by if cue == "identified " else in_pairs.in_login)(text, at, cue)


def _in_address(text: str, at: int, cue: str) -> Span | None:
    from hardwon.masking import in_addresses

    return (in_addresses.in_dsn if cue == "@" else in_addresses.in_url)(text, at, cue)


_SEARCHES = (
    *((cue, _named) for cue in CUES),
    *((cue, _in_command) for cue in (*_FLAG_CUES, *_BY_POSITION, "echo ", "printf ", "<<")),
    *((cue, _in_pair) for cue in ("identified ", "auth(", "auth=(", "login(", "credential(")),
    ("bearer ", _bearer),
    ("://", _in_address),
    ("@", _in_address),
)
