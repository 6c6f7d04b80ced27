"""Secrets that only their place gives away: after a telling name, in a URL, in a command line."""

from __future__ import annotations

from hardwon.base.masking.by_shape import (
    ALNUM,
    DIGITS,
    HEX,
    MARK,
    WORD,
    Span,
    looks_random,
    run_end,
)

# Every name that can announce a secret holds one of these.
_CUES = ("pass", "pwd", "secret", "token", "key", "auth", "credential", "cookie")
# What people choose may be any word. What machines issue is long, and no word.
_CHOSEN = ("password", "passwd", "passphrase", "secret", "secretkey")
_ISSUED = ("token", "apikey", "accesskey", "privatekey", "accountkey", "authorization")
_HINTS = {*_CHOSEN, *_ISSUED, "key", "auth", "credential", "credentials"}
_ABOUT_SECRETS = {"id", "ids", "name", "file", "path", "url", "hash", "sha", "public", "type"}
_SCHEMES = ("bearer ", "basic ", "token ", "bot ", "apikey ")
_NOT_SECRETS = {
    *("true", "false", "null", "none", "undefined", "required", "optional", "redacted"),
    *("string", "bytes", "bool", "boolean", "number", "text", "unknown", "object", "value"),
    *("password", "pass", "secret", "token", "flag", "option", "argument", "inherit", "await"),
}
_BARE = "".join(c for c in map(chr, range(33, 127)) if c not in "\"'`\\<>")
_WEBHOOKS = ("hooks.slack.com/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/")
_PASSWORD_FLAGS = {"curl ": (" -u ", " --user "), "mysql": (" -p",), "sshpass": (" -p ",)}
_REACH = 256  # How much of a value decides whether it is a secret.
_NAME = 48

_field_cues: dict[str, bool] = {}


def find(text: str) -> list[Span]:
    if not (" " in text or "=" in text or ":" in text or ">" in text):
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
    if name not in _field_cues:
        _field_cues[name] = any(cue in name.lower() for cue in _CUES)
    if not _field_cues[name]:
        return ""
    kind = _name_kind(name)
    return kind if _is_secret(kind, name, value[_scheme(value) : _REACH]) else ""


def _assignment(text: str, at: int, cue: str) -> Span | None:
    """`NAME=value`, `"name": "value"`, `name: value`, `--name value`, `<name>value`."""
    after = text[at : at + _NAME].lstrip(WORD)
    if not after or after[0] not in "=: \t\"'\\]>":
        return None
    name_end = min(at + _NAME, len(text)) - len(after)
    before = text[max(at - _NAME, 0) : at].rstrip(WORD)
    name = text[max(at - _NAME, 0) + len(before) : name_end]
    following = text[name_end : name_end + _NAME]
    rest = following.lstrip("\"'\\]").lstrip(" \t")
    if rest[:1] in ("=", ":") and rest[:2] not in ("==", "::"):
        rest = rest[2:] if rest[:2] in (":=", "=>") else rest[1:]
        annotation, equals, initial = rest.partition(" = ")
        rest = initial if equals and annotation.strip().isalpha() else rest
    elif before.endswith("<") and following.startswith(">"):
        rest = rest[1:]
    elif not (name.startswith("--") and following.startswith(" ") and rest[:1] != "-"):
        return None
    kind = "" if before.endswith(MARK) else _name_kind(name)
    if not kind:
        return None

    start = name_end + len(following) - len(rest.lstrip(" \t"))
    separator = text[name_end:start]
    quote = next((q for q in ('"', "'", '\\"') if text.startswith(q, start)), "")
    start += len(quote)
    scheme = _scheme(text[start : start + 8])
    start += scheme
    # In a query string, `&` begins the next field; in a connection string, `;` does.
    alphabet = _BARE.replace("&", "") if before.endswith(("?", "&")) else _BARE
    alphabet = alphabet.replace(";", "") if before.endswith(";") else alphabet
    alphabet += " " if kind == "cookie" else ""
    if quote:
        end = _closing(text, start, quote)
        value = text[start : min(end, start + _REACH)]
    else:
        window = text[start : start + _REACH]
        value = window[: len(window) - len(window.lstrip(alphabet))]
        end = start + len(value)
        is_alone = not before.rstrip(WORD + ".").rpartition("\n")[2].strip(" \t-+?" + DIGITS)
        ends_line = text[end : end + 1] in "\r\n" and value[-1:].isalnum()
        is_setting = is_alone and ends_line and separator != " = "
        if not scheme and _is_code(name, separator, value.rstrip(",;:)}]"), is_setting):
            return None
    if not _is_secret("scheme" if scheme else kind, name, value):
        return None
    if not quote:
        end = start + len(text[start : run_end(text, start, alphabet)].rstrip(",;)} "))
    return start, end, kind


def _name_kind(name: str) -> str:
    """What a name announces: `password`, `token`, `cookie`, perhaps a `credential`, or nothing."""
    spaced = "".join(
        " " + b if a.islower() and b.isupper() else b for a, b in zip(" " + name, name)
    )
    words = spaced.lower().replace("_", " ").replace("-", " ").replace(".", " ").split()
    joined = "".join(words).rstrip(DIGITS)
    if not words or words[0] in ("no", "is", "has") or not _ABOUT_SECRETS.isdisjoint(words):
        return ""
    # Alone, PASS is a test's result and PWD a folder.
    is_short_form = words[-1] in ("pass", "pwd") and name not in ("PASS", "Pass", "PWD")
    if joined.endswith(_CHOSEN) or is_short_form:
        return "password"
    if joined.endswith(_ISSUED):
        return "token"
    if joined in ("cookie", "setcookie"):
        return "cookie"
    return "" if _HINTS.isdisjoint(words) else "credential"


def _is_code(name: str, separator: str, value: str, is_setting: bool) -> bool:
    """Whether a value with no quotes is an expression or a type. A setting fills its own line."""
    head = value.lstrip("&*!").replace("?.", ".").replace("::", ".")
    tail = head.lstrip(ALNUM + "_.")
    word = head[: len(head) - len(tail)]
    is_shell = name.startswith("--") or (name.isupper() and separator == "=")
    is_named_for_it = any(cue in word.lower() for cue in _CUES)
    if tail[:1] in ("(", "[") and (is_named_for_it or not looks_random(word)):
        return True
    if is_named_for_it and not (tail or is_shell or (is_setting and word[-1].isdigit())):
        return True
    if tail not in ("", "?", "!") or word[:1].isdigit() or looks_random(word):
        return False
    if "." in word or (word.isupper() and not any(map(str.isdigit, word))):
        return True
    if is_shell:
        return False
    return not any(map(str.isdigit, word)) and not (is_setting and word.islower())


def _is_secret(kind: str, name: str, value: str) -> bool:
    if not kind or _is_stand_in(value):
        return False
    if kind == "password":
        is_label = " " in value and any(cue in value.lower() for cue in _CUES)
        return not is_label and not (value.isdigit() and name.lower().endswith("pass"))
    if kind == "cookie":
        pairs = (pair.partition("=")[2] for pair in value.split(";"))
        return any(len(item) >= 12 and looks_random(item) for item in pairs)
    if len(value) < 8 or " " in value:
        return False
    has_digit = any(map(str.isdigit, value))
    if kind == "scheme":
        return has_digit or not (value[1:].islower() or value.isupper())
    if kind == "token":
        return has_digit or looks_random(value) or (len(value) >= 16 and value.isalpha())
    # Under a vague name, hexadecimal is a hash or an id, except among environment variables.
    is_id = not value.strip(HEX + "-") and not name.isupper()
    is_one_word = not value.strip(",;").strip(WORD + "+/=") and not value.startswith("toolu_")
    return len(value) >= 20 and is_one_word and not is_id and looks_random(value)


def _is_stand_in(value: str) -> bool:
    """A variable, a template's slot, a path or a blank, where a secret would go."""
    is_variable = value[:1] == "$" and (
        value[1:2] in "{(" or value[1:].split("/")[0].isidentifier()
    )
    is_path = value.startswith(("/", "./", "../", "~/", "http://", "https://"))
    return (
        len(value) < 4
        or MARK in value
        or is_variable
        or "${" in value
        or value.startswith(("{", "<", "[", "(", "%(", "%s", "#{", "...", " ", ",", ")"))
        or (value[0] == value[-1] == "%")
        or (is_path and not looks_random(value))
        or not value.strip("*xX.-_=?")
        or value.lower().rstrip(",;)}.?") in _NOT_SECRETS
    )


def _scheme(value: str) -> int:
    """The length of the `Bearer ` or the like that `value` starts with."""
    return value.index(" ") + 1 if value[:8].lower().startswith(_SCHEMES) else 0


def _closing(text: str, start: int, quote: str) -> int:
    """Where a quoted value ends: at its quote, or with its line."""
    end = text.find(quote, start)
    while end > start and text[end - 1] == "\\" and text[end - 2] != "\\":
        end = text.find(quote, end + 1)
    end = len(text) if end < 0 else end
    line_end = text.find("\n", start, end)
    return end if line_end < 0 else line_end


def _bearer(text: str, at: int, cue: str) -> Span | None:
    start = at + len(cue)
    end = run_end(text, start, WORD + ".+/=~")
    return (start, end, "token") if end - start >= 16 and looks_random(text[start:end]) else None


def _url(text: str, at: int, cue: str) -> Span | None:
    start = at + len(cue)
    window = text[start : start + 2 * _REACH]
    if "@" not in window and not window.startswith(_WEBHOOKS):
        return None
    url = window[: len(window) - len(window.lstrip(_BARE))]
    for webhook in _WEBHOOKS:
        path = url[len(webhook) :].rstrip(",;.)")
        if url.startswith(webhook) and not _is_stand_in(path) and looks_random(path[-24:]):
            return start + len(webhook), start + len(webhook) + len(path), "webhook"
    login = url.partition("/")[0].rpartition("@")[0]
    if not login:
        # People paste passwords with slashes too. After a host, a colon is followed by its port.
        login = url.partition("@")[0] if "@" in url else ""
        host, _, port = login.partition("/")[0].partition(":")
        if not port or port[0] in DIGITS + "${" or host.startswith("["):
            return None
    user, colon, password = login.partition(":")
    if colon and not _is_stand_in(password) and MARK not in login[: len(user) + 1]:
        return start + len(user) + 1, start + len(login), "password"
    if len(user) >= 20 and user.isalnum() and looks_random(user):
        return start, start + len(user), "token"
    return None


def _command(text: str, at: int, cue: str) -> Span | None:
    """`curl -u user:password`, `mysql -ppassword`, `sshpass -p password`."""
    line = text[at : at + _REACH].replace("\\\n", "  ").partition("\n")[0]
    line = line.partition(" && ")[0].partition(" | ")[0]
    for flag in _PASSWORD_FLAGS[cue]:
        if flag in line:
            rest = line.partition(flag)[2].lstrip("\"'")
            word = rest[: len(rest) - len(rest.lstrip(_BARE))]
            password = word.partition(":")[2] if cue == "curl " else word
            is_port = cue == "mysql" and not password.strip(DIGITS + ":")
            if MARK not in word and not is_port and not _is_stand_in(password):
                end = at + len(line) - len(rest) + len(word)
                return end - len(password), end, "password"
    return None


_SEARCHES = (
    *((cue, _assignment) for cue in _CUES),
    *((cue, _command) for cue in _PASSWORD_FLAGS),
    ("bearer ", _bearer),
    ("://", _url),
)
