"""Reading the value in a secret's place, and telling a secret from what else may stand there."""

from __future__ import annotations

from hardwon.masking.by_shape import HEX, MARK, WORD, looks_random, run_end
from hardwon.masking.names import is_about_ids, speaks_of_secrets

REACH = 256  # How much of a value decides whether it is a secret.
BARE = "".join(c for c in map(chr, range(33, 127)) if c not in "\"'`\\<>")
_SHELL_WORD = "".join(c for c in BARE if c not in ";|")
_INSIDE = ("<", ">", "\\", "'", '"', "`")
_CLOSING = ("</", "\\n", "\\r", "\\t", "\\u")
_SCHEMES = ("bearer ", "basic ", "token ", "bot ", "apikey ", "base64:")
_LOGIN_COOKIES = ("sess", "sid", "auth", "token", "jwt", "remember", "login")
_NOT_SECRETS = {
    *("true", "false", "null", "none", "undefined", "required", "optional", "redacted"),
    *("string", "bytes", "bool", "boolean", "number", "text", "unknown", "object", "value"),
    *("password", "pass", "secret", "token", "flag", "option", "argument", "inherit", "await"),
    "placeholder",
}


def opening_quote(text: str, start: int) -> str:
    """The quotation mark at `start`. Inside JSON text it comes with a backslash."""
    if text.startswith('\\"', start):
        return '\\"'
    return text[start] if text.startswith(('"', "'"), start) else ""


def word_at(text: str, start: int) -> tuple[int, int, str]:
    """The start and end of the next shell word or quoted text, and its quotation mark."""
    ahead = text[start : start + REACH]
    start = min(start + len(ahead) - len(ahead.lstrip(" \t")), len(text))
    quote = "`" if text.startswith("`", start) else opening_quote(text, start)
    start += len(quote)
    ahead = text[start : start + REACH].partition("\n")[0]
    if not quote:
        return start, start + bare_length(ahead, _SHELL_WORD), ""
    return start, start + max(ahead.find(quote), 0), quote


def whole(text: str, start: int, end: int) -> int:
    """The end of a word that `word_at` may have stopped reading. Ask only of one that is masked."""
    return run_end(text, end, _SHELL_WORD) if end - start >= REACH else end


def bare_length(text: str, alphabet: str = BARE) -> int:
    """How much of `text` is one value with no quotes. A password may have any sign inside it."""
    length = end = len(text) - len(text.lstrip(alphabet))
    while text.startswith(_INSIDE, end) and not text.startswith(_CLOSING, end):
        rest = text[end + 1 :]
        is_bracket = text[end] in "<>"
        if not (is_bracket or (end and rest[:1].isalnum())):
            break
        end += 1 + len(rest) - len(rest.lstrip(alphabet))
    value = text[:end]
    # A tag, or a type such as `Map<Key, Value>`.
    is_markup = value.rstrip(",;.)|[]").endswith(">") or ">(" in value or value.endswith(",")
    return length if is_markup else end


def scheme(value: str) -> int:
    """The length of the `Bearer ` or the like that `value` starts with."""
    head = value[:8].lower()
    return next(len(s) for s in _SCHEMES if head.startswith(s)) if head.startswith(_SCHEMES) else 0


def is_secret(kind: str, name: str, value: str) -> bool:
    if not kind or is_stand_in(value):
        return False
    if kind == "password":
        is_label = " " in value and speaks_of_secrets(value)
        return not is_label and not (value.isdigit() and name.lower().endswith("pass"))
    if kind == "cookie":
        return any(
            _is_login_cookie(*pair.split("=", 1)) for pair in value.split(";") if "=" in pair
        )
    if len(value) < 8 or " " in value:
        return False
    has_digit = any(map(str.isdigit, value))
    if kind == "scheme":
        return has_digit or not (value[1:].islower() or value.isupper())
    if kind == "token":
        # A bare `token` is as often a parser's. Under `API_KEY`, even a word is a secret.
        is_plain_name = (name.isupper() and "_" in name) or "secret" in name.lower()
        is_word = len(value) >= 16 or (is_plain_name and not speaks_of_secrets(value))
        return has_digit or looks_random(value) or (is_word and value.isalpha())
    is_id = not value.strip(HEX + "-") and (
        is_about_ids(name) or (name.lower() == "key" and "-" in value)
    )
    is_one_word = not value.strip(",;").strip(WORD + "+/=") and not value.startswith("toolu_")
    return len(value) >= 20 and is_one_word and not is_id and looks_random(value)


def is_issued(word: str) -> bool:
    """Whether a machine made it up. A path or a long name is made of words, and a UUID is an id."""
    parts = word.replace("/", "-").replace("_", "-").split("-")
    noise = sum(len(part) for part in parts if len(part) > 4 and looks_random(part))
    return 2 * noise > len(word) and looks_random(word) and word.count("-") != 4


def is_stand_in(value: str) -> bool:
    """A variable, a template's slot, a path or a blank, where a secret would go."""
    is_path = value.startswith(("/", "./", "../", "~/", "http://", "https://"))
    return (
        len(value) < 4
        or MARK in value
        or _is_variable(value)
        or "${" in value
        or value.startswith(("{", "[", "(", "%(", "%s", "#{", "...", " ", ",", ")"))
        or (value[0] == "<" and (">" in value or not looks_random(value)))
        or (value[0] == value[-1] == "%")
        or (is_path and not looks_random(value))
        or not value.strip("*xX.-_=?")
        or value.lower().rstrip(",;)}.?") in _NOT_SECRETS
    )


def _is_variable(value: str) -> bool:
    """`$DB_PASS` and `$newValue` are. `$uperS3cret` is not."""
    if value[0] != "$":
        return False
    name = value[1:].split("/")[0].rstrip(",;)}").removeprefix("env:")
    is_plain = (
        name.isupper() or len(name) < 7 or speaks_of_secrets(name) or "_" in name or name.isalpha()
    )
    return value[1] in "{(" or (name.isidentifier() and is_plain)


def _is_login_cookie(name: str, value: str) -> bool:
    value = value.partition(" ")[0]
    if any(part in name.lower() for part in _LOGIN_COOKIES) and len(value) >= 6:
        return not is_stand_in(value)
    return len(value) >= 12 and looks_random(value)
