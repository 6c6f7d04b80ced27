"""`NAME=value`, `"name": "value"`, `name: value`, `--name value`, `<name>value`."""

from __future__ import annotations

from hardwon.masking import in_prose
from hardwon.masking.by_shape import ALNUM, DIGITS, WORD, Span, looks_random, run_end
from hardwon.masking.names import speaks_of_secrets
from hardwon.masking.values import BARE, REACH, bare_length, is_secret, opening_quote, scheme

_NEAR = 48
_BLOCK_OPENERS = ("|\n", "|-\n", ">\n", ">-\n")
# How the names of types and variables end.
_NAME_ENDINGS = (
    *("str", "string", "type", "field", "input", "value", "schema", "bytes", "buffer", "array"),
    *("data", "hash", "text", "ref", "config", "option", "options", "param", "arg"),
)


def find(text: str, name_start: int, name_end: int, kind: str) -> Span | None:
    name, before = text[name_start:name_end], text[max(name_start - _NEAR, 0) : name_start]
    if not (start := _value_start(text, name_end, name, before)):
        return None
    if name == "pw" and before.endswith(("DEBUG=", ",")):
        return None  # Playwright's log channels: `DEBUG=pw:browser`.
    separator = text[name_end:start]
    start += text.startswith("N'", start)  # SQL Server's text.
    is_ticked = separator.endswith(" ") and text.startswith("`", start) and "`" not in before[-24:]
    if is_ticked and " " in text[start + 1 : start + REACH].partition("`")[0]:
        return None
    quote = "`" if is_ticked else opening_quote(text, start)
    start += len(quote)
    has_scheme = scheme(text[start : start + 8])
    start += has_scheme
    # In a query string, `&` begins the next field; in a connection string, `;` does.
    alphabet = BARE.replace("&", "") if before.endswith(("?", "&")) else BARE
    alphabet = alphabet.replace(";", "") if before.endswith(";") else alphabet
    alphabet += " " if kind == "cookie" else ""
    if quote:
        end = _closing(text, start, quote)
        value = text[start : min(end, start + REACH)]
    else:
        window = text[start : start + REACH]
        value = window[: bare_length(window, alphabet)]
        end = start + len(value)
    if not is_secret("scheme" if has_scheme else kind, name, value):
        return None
    if quote:
        return start, end, kind
    ends_line = text[end : end + 1] in "\r\n" or text.startswith((" #", "\\n"), end)
    place = _place(before, name, separator, value, ends_line)
    if not has_scheme and _is_code(value.rstrip(",;:)}]"), place, kind):
        return None
    return start, start + len(text[start : run_end(text, end, alphabet)].rstrip(",;)} ")), kind


def _value_start(text: str, name_end: int, name: str, before: str) -> int:
    """0 if nothing is assigned to the name."""
    following = text[name_end : name_end + _NEAR]
    rest = following.lstrip("\"'\\]").lstrip(" \t")
    if rest[:1] in ("=", ":") and rest[:2] not in ("==", "::"):
        rest = rest[2:] if rest[:2] in (":=", "=>") else rest[1:]
        annotation, equals, initial = rest.partition(" = ")
        rest = initial if equals and annotation.strip().isalpha() else rest
        rest = rest[3:] if rest.startswith("** ") else rest  # The end of Markdown's bold.
        if rest.lstrip(" ").startswith(_BLOCK_OPENERS):
            rest = rest.partition("\n")[2]
    elif rest.startswith(("?=", "||=", "??=")):
        rest = rest.partition("=")[2]
    elif following.startswith(">") and before.rstrip(ALNUM + ":").endswith("<"):
        rest = rest[1:]
    elif not (_is_flag(name, before) and following.startswith(" ") and rest[:1] != "-"):
        return 0
    return name_end + len(following) - len(rest.lstrip(" \t"))


def _is_flag(name: str, before: str) -> bool:
    return name.startswith("--") or (name[0] == "-" and before.endswith(" ") and name[1:].isalpha())


def _place(before: str, name: str, separator: str, value: str, ends_line: bool) -> str:
    """Where a value with no quotes stands. In `shell` and `setting`, a bare word is itself."""
    is_argument = value.endswith((",", ")")) or before.endswith(("(", ", "))
    if name.startswith("-") or separator.startswith(">"):
        return "shell"
    if separator == "=" and (name.isupper() or not is_argument):
        return "shell"
    if separator == ":" and name == "pass":  # As OpenSSL takes it.
        return "shell"
    if not ends_line or not value[-1].isalnum():
        return "code"
    margin = before.rstrip(WORD + ".").rpartition("\n")[2]
    if margin.strip(" \t-+?*" + DIGITS):
        return "sentence" if ":" in separator else "code"
    # An INI file has its names at the margin. Code that assigns is mostly indented.
    return "code" if separator == " = " and margin.endswith(" ") else "setting"


def _is_code(value: str, place: str, kind: str) -> bool:
    """Whether a value with no quotes is an expression or a type."""
    head = value.lstrip("&*!").replace("?.", ".").replace("::", ".").replace("->", ".")
    tail = head.lstrip(ALNUM + "_.")
    word = head[: len(head) - len(tail)]
    if tail[:1] in ("(", "[") and (speaks_of_secrets(word) or not looks_random(word)):
        return True
    if speaks_of_secrets(word) and not tail and _names_a_secret(word, place):
        return True
    if tail not in ("", "?", "!") or looks_random(word):
        return False
    if any(part[:1].isdigit() for part in word.split(".")):
        return False
    if "." in word:
        # An attribute seldom ends in two digits, as `john.smith2024` does.
        is_chosen = kind == "password" and place != "code" and word[-2:].isdigit()
        return not is_chosen and (place != "shell" or word[0].islower())
    if any(map(str.isdigit, word)):
        return word.endswith("Array")  # As in `Uint8Array`.
    if word.isupper():
        return place != "shell" or "_" in word or kind != "password"
    if place == "setting":
        is_name = kind != "password" or word.lower().endswith(_NAME_ENDINGS)
        return is_name and not word.islower()
    if place == "sentence":
        return kind != "password" or not in_prose.is_rare_word(word)
    return place != "shell"


def _names_a_secret(word: str, place: str) -> bool:
    """`hashedPassword` and `args.token` do. In a setting, `mypassword` and `TopSecret` are one."""
    if place == "shell":
        return "." in word and word[-1].isalpha()
    is_chosen = word[-1].isdigit() or (word.isalpha() and (word.islower() or word[0].isupper()))
    return not (place == "setting" and is_chosen)


def _closing(text: str, start: int, quote: str) -> int:
    """Where a quoted value ends: at its quote, or with its line."""
    end = text.find(quote, start)
    while end > start and text[end - 1] == "\\" and text[end - 2] != "\\":
        end = text.find(quote, end + 1)
    end = len(text) if end < 0 else end
    line_end = text.find("\n", start, end)
    return end if line_end < 0 else line_end
