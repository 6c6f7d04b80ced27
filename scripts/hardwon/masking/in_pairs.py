"""A name and its value side by side: as two fields, two arguments, or two words of a statement."""

from __future__ import annotations

from hardwon.masking.by_shape import ALNUM, DIGITS, Span
from hardwon.masking.names import speaks_of_secrets
from hardwon.masking.values import is_secret, is_stand_in, whole, word_at

_NEAR = 120
_LETTERS_ONLY = str.maketrans({c: " " for c in map(chr, range(128)) if not c.isalpha()})
# What introduces the value of a pair, and the words that may lie between it and the name.
_VALUE_LABELS = ("value", "default", "<string", "--body", "--secret-string")
_BETWEEN = {"name", "key", "parameter", "type", "string", "securestring", "sensitive", "true", "n"}
_SETTERS = {
    "env",
    "arg",
    "set",
    "setx",
    "setenv",
    "define",
    "#define",
    "config",
    "-x",
    "-gx",
    "--global",
}
_DIRECTIVES = {"requirepass", "masterauth", "rootpw", "bindpw", "auth_pass"}
_SQL_BEFORE = {"with", "encrypted", "login", "superuser", "createdb", "set"}
_SQL_VERBS = ("create user ", "alter user ", "grant all ")
_ASKING = ("get", "ask", "prompt", "read", "fetch", "find", "load")


def in_fields(text: str, name_start: int, name_end: int, kind: str) -> Span | None:
    """`{"name": "NAME", "value": "x"}`, and the same in YAML, XML, Terraform and flags."""
    following = text[name_end : name_end + _NEAR].lower()
    for label in _VALUE_LABELS:
        gap, found, rest = following.partition(label)
        if not found or not _BETWEEN.issuperset(gap.translate(_LETTERS_ONLY).split()):
            continue
        rest = rest.lstrip("\"'\\").lstrip(" ") if label[0] != "-" else rest
        if rest[:1] in (":", "=", ">") or (rest and label[0] == "-") or gap.endswith(" --"):
            rest = rest[2:] if rest.startswith("=>") else rest.lstrip(":=>")
            start, end, quote = word_at(text, name_end + len(following) - len(rest))
            value = text[start:end] if quote else text[start:end].rstrip(",}")
            is_code = not quote and (
                text[end - 1] == "," or "(" in value or speaks_of_secrets(value)
            )
            if not is_code and is_secret(kind, text[name_start:name_end], value):
                return start, whole(text, start, start + len(value)), kind
    if following.startswith(('">', "'>")) and text[name_start - 2 : name_start - 1] == "=":
        start, end, _ = word_at(text, name_end + 2)  # `<entry key="NAME">x</entry>`
        is_entry = text.endswith(("name", "key"), 0, name_start - 2) and text.startswith("</", end)
        if is_entry and is_secret(kind, text[name_start:name_end], text[start:end]):
            return start, end, kind
    return None


def after_value(text: str, name_start: int, name_end: int, kind: str) -> Span | None:
    """`{"value": "x", "name": "NAME"}`."""
    if not text.startswith('"', name_end):
        return None
    origin = max(name_start - _NEAR, 0)
    earlier, label, rest = text[origin:name_start].rpartition('"value":')
    if not label:
        return None
    start, end, quote = word_at(text, origin + len(earlier) + len(label))
    is_pair = quote and "".join(rest.split()).endswith(('","name":"', '","key":"'))
    is_value = is_pair and is_secret(kind, text[name_start:name_end], text[start:end])
    return (start, end, kind) if is_value else None


def as_fallback(text: str, name_start: int, name_end: int, kind: str) -> Span | None:
    """`env.NAME || "x"`."""
    if not text.startswith((" || ", " ?? "), name_end):
        return None
    start, end, quote = word_at(text, name_end + 4)
    is_value = quote and is_secret(kind, text[name_start:name_end], text[start:end])
    return (start, end, kind) if is_value else None


def in_login(text: str, at: int, cue: str) -> Span | None:
    """`login("user", "x")`, `auth=("user", "x")`."""
    _, end, quote = word_at(text, at + len(cue))
    if not quote or not text.startswith(",", end + len(quote)):
        return None
    start, end, quote = word_at(text, end + len(quote) + 1)
    is_last = quote and text.startswith(")", end + len(quote))
    is_value = is_last and is_secret("password", "", text[start:end])
    return (start, end, "password") if is_value else None


def in_call(text: str, name_start: int, name_end: int, kind: str) -> Span | None:
    """`define('NAME', 'x')`, `["--name", "x"]` and `setPassword("x")`."""
    name, following = text[name_start:name_end], text[name_end : name_end + 4]
    if following.startswith(("('", '("')):
        at, closes = name_end + 1, ")"
        if not name.lower().endswith("password") or name.lower().startswith(_ASKING):
            return None
    elif following.startswith(("',", '",')):
        at, closes = name_end + 2, (",]" if name.startswith("--") else ")")
        opening = text[max(name_start - 4, 0) : name_start].rstrip("#")[:-1].rstrip()
        if not (opening.endswith("(") or name.startswith("--")):
            return None
    else:
        return None
    start, end, quote = word_at(text, at)
    value = text[start:end]
    is_closed = quote and text[end + 1 : end + 3].lstrip()[:1] in closes
    is_name = value.startswith("-") or (
        speaks_of_secrets(value) and not any(map(str.isdigit, value))
    )
    if is_closed and not is_name and " " not in value and is_secret(kind, name, value):
        return start, end, kind
    return None


def in_statement(text: str, name_start: int, name_end: int, kind: str) -> Span | None:
    """`ENV NAME x`, `config set name x`, netrc's `password x` and SQL's `PASSWORD 'x'`."""
    if not text.startswith((" ", "\t"), name_end):
        return None
    name, before = text[name_start:name_end], text[max(name_start - _NEAR, 0) : name_start].lower()
    # The name's own beginning may be a path, as in `//registry/:_authToken`.
    words = before.rstrip(ALNUM + "./:_-").split()[-6:]
    previous = words[-1] if words else ""
    is_password = name.lower() == "password"
    is_set = previous in _SETTERS and (not name.isalpha() or name.isupper() or before[-1] in ".:")
    is_netrc = name == "password" and "login" in words[-3:-1] and _is_netrc(words, before)
    is_sql = is_password and (name.isupper() or previous in _SQL_BEFORE or "user" in words[-2:])
    # As in Gradle, a name that begins its line may be followed by a quoted value.
    is_first = is_password and not before.rpartition("\n")[2].strip(" \t?:" + DIGITS)
    is_set = is_set or (is_password and "mysqladmin" in words)
    if not (is_set or is_netrc or is_sql or is_first or name in _DIRECTIVES):
        return None
    start, end, quote = word_at(text, name_end)
    if is_sql and text[start:end] == "FOR":
        user, _, _ = text[end : end + _NEAR].partition("=")
        start, end, quote = word_at(text, end + len(user) + 1)
    if quote:
        is_value = quote != "`" and (is_set or is_sql or " " not in text[start:end])
    else:
        is_last = text[end : end + 1] in "\r\n\"'\\;" or text.startswith((" -", " &", " #"), end)
        is_last = is_last and not text.endswith((".", ":"), start, end)
        is_value = is_netrc or (is_last and (is_set or name in _DIRECTIVES))
    value = text[start:end]
    if is_value and not value.startswith("-") and is_secret(kind, name, value):
        return start, whole(text, start, end), kind
    return None


def _is_netrc(words: list[str], before: str) -> bool:
    is_own_line = not before.rpartition("\n")[2].strip(" \t?" + DIGITS)
    return is_own_line or "machine " in before or words[-3:-1] == ["default", "login"]


def identified_by(text: str, at: int, cue: str) -> Span | None:
    """SQL's `IDENTIFIED [WITH plugin] BY 'x'`."""
    between, by, _ = text[at + len(cue) : at + _NEAR].lower().partition("by ")
    if not by or (between and not between.startswith("with ")):
        return None
    start, end, _ = word_at(text, at + len(cue) + len(between) + len(by))
    statement = text[max(at - _NEAR, 0) : at].lower().rpartition("\n")[2]
    is_sql = text[at : at + 2].isupper() or any(verb in statement for verb in _SQL_VERBS)
    return (start, end, "password") if is_sql and not is_stand_in(text[start:end]) else None
