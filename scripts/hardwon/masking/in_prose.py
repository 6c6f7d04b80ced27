"""`the db password is x`, `set the token to x`, `log in with password x`."""

from __future__ import annotations

from hardwon.masking.by_shape import ALNUM, Span, looks_random
from hardwon.masking.names import speaks_of_secrets
from hardwon.masking.values import BARE, is_secret, whole, word_at

_NEAR = 64
_IS = {"is", "was", "is:", "'s", "ist", "es", "est"}
_LINKS = {*_IS, "to", "be", "|", "-", "->"}
# These begin a few words that lie before the link: "for the admin is", "has been set to".
_LEADS = {"for", "of", "on", "to", "should", "will", "must", "has", "changed", "set"}
# What people say of a password, in words that `_ENDINGS` do not give away.
_ENDINGS = ("ed", "ing", "ly", "ble", "ive", "al", "ent", "ant", "ion", "ory", "ary", "ous", "less")
_SAID_OF_ONE = """
    wrong correct incorrect right empty blank valid invalid weak strong short long secure insecure
    safe unsafe unset reset hidden shown given known unknown taken stolen forgotten written chosen
    there here below above elsewhere somewhere inside public private plain plaintext cleartext
    random static dynamic unique simple complex stale fine good okay ready gone lost kept read
    used same default mismatch error failure success match temp base64 sha256 utf-8 bcrypt argon2
"""
_ORDINARY = frozenset(_SAID_OF_ONE.split())


def find(text: str, name_start: int, name_end: int, kind: str) -> Span | None:
    if kind == "cookie" or not text.startswith((" ", "'s ", "** ", "**:", "` ", ": `"), name_end):
        return None
    name = text[name_start:name_end]
    if text[max(name_start - 7, 0) : name_end].lower().endswith(("api key", "access key")):
        kind = "token"
    link, at = _link(text, name_end)
    start, end, quote = word_at(text, at)
    value = text[start:end] if quote else text[start:end].rstrip(".,:)?")
    if not is_secret(kind, name, value) or value.strip("!").lower() in _ORDINARY:
        return None
    is_password = name.lower().endswith(("password", "passphrase", "passwd", "pw", "passwort"))
    if not is_password:
        # Tests pass, keys are pressed and secrets have names: only noise is taken for one of those.
        is_value = len(value) >= 12 and not value.strip(ALNUM + "_-+/=") and _is_noise(value)
        is_value = is_value or (name in ("pass", "secret") and link in _IS and _is_odd(value))
    elif quote:
        is_value = _is_odd(value) or (link in _IS and not speaks_of_secrets(value))
    else:
        ends_clause = text[start + len(value) : start + len(value) + 1] in ".,;)\r\n\"'`"
        is_last = ends_clause or text.startswith((" and ", " for ", " on ", " but "), end)
        is_said = link in _IS and is_last and (is_rare_word(value) or value.isdigit())
        is_value = _is_odd(value) or is_said
    return (start, whole(text, start, start + len(value)), kind) if is_value else None


def before_name(text: str, name_start: int, name_end: int, kind: str) -> Span | None:
    """`use x as the password`."""
    if kind != "password" or not text.endswith((" as the ", " as my ", " is the "), 0, name_start):
        return None
    origin = max(name_start - _NEAR, 0)
    earlier = text[origin:name_start].rsplit(" ", 3)[0].rstrip("\"'`")
    end = origin + len(earlier)
    start = origin + len(earlier.rstrip(BARE))
    value = text[start:end]
    return (start, end, kind) if is_secret(kind, "", value) and _is_odd(value) else None


def is_rare_word(word: str) -> bool:
    """Whether a word after "the password is" is more likely to be it than to describe it."""
    if not word.isalpha() or len(word) < 6:
        return False
    return word.lower() not in _ORDINARY and not word.lower().endswith(_ENDINGS)


def _link(text: str, name_end: int) -> tuple[str, int]:
    """The word that leads from the name to its value, if there is one, and where it ends."""
    ahead = text[name_end : name_end + _NEAR].partition("\n")[0]
    rest = ahead.lstrip("*`:")
    at = name_end + len(ahead) - len(rest)
    words = rest.removeprefix(" ").split(" ")
    link, count = (words[0], 1) if words[0] in _LINKS else ("", 0)
    if words[0] in _LEADS:
        later = (n for n, word in enumerate(words[1:6], 1) if word in _LINKS or word.endswith(":"))
        if number := next(later, 0):
            link, count = words[number], number + 1
    if words[count : count + 1] in (["now"], ["still"], ["just"]):
        count += 1
    return link, at + rest.startswith(" ") + len(" ".join(words[:count]))


def _is_odd(value: str) -> bool:
    """Like no word, number, path or piece of code: `hunter22`, `Winter.2024`, `p@ssword`."""
    if len(value) < 6 or any(c in value for c in " ()[]{}=") or not any(map(str.isalpha, value)):
        return False
    if any(c in value for c in "-_/:"):
        return looks_random(value) or (value[-1].isdigit() and value[0].isalpha() and "-" in value)
    return any(c in "0123456789@#$%^&!" for c in value[1:].rstrip("!")) or looks_random(value)


def _is_noise(value: str) -> bool:
    return looks_random(max(value.replace("_", "/").split("/"), key=len))
