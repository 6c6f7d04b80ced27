"""Secrets in URLs, and in the addresses of databases."""

from __future__ import annotations

from hardwon.masking.by_shape import DIGITS, MARK, WORD, Span, looks_random
from hardwon.masking.values import BARE, REACH, bare_length, is_stand_in

_WEBHOOKS = ("hooks.slack.com/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/")
_NEAR = 80


def in_url(text: str, at: int, cue: str) -> Span | None:
    start = at + len(cue)
    window = text[start : start + 2 * REACH]
    if "@" not in window and not window.startswith(_WEBHOOKS):
        return None
    url = window[: len(window) - len(window.lstrip(BARE + "<>"))]
    for webhook in _WEBHOOKS:
        path = url[len(webhook) : bare_length(url)].rstrip(",;.)>")
        if url.startswith(webhook) and not is_stand_in(path) and looks_random(path[-24:]):
            return start + len(webhook), start + len(webhook) + len(path), "webhook"
    login = url.partition("/")[0].rpartition("@")[0]
    if not login:
        # People paste passwords with slashes too. After a host, a colon is followed by its port.
        login = url.partition("@")[0] if "@" in url else ""
        host, _, port = login.partition("/")[0].partition(":")
        if not port or port[0] in DIGITS + "${" or host.startswith("["):
            return None
    user, colon, password = login.partition(":")
    if colon and not is_stand_in(password) and MARK not in login[: len(user) + 1]:
        return start + len(user) + 1, start + len(login), "password"
    if len(user) >= 20 and user.isalnum() and looks_random(user):
        return start, start + len(user), "token"
    return None


def in_dsn(text: str, at: int, cue: str) -> Span | None:
    """With no scheme: `user:x@tcp(db)/app`, `user:x@db:5432`, and Oracle's `user/x@db`."""
    before = text[max(at - _NEAR, 0) : at]
    lead = before.rstrip(BARE + "<>")
    login = before[len(lead) :]
    if "://" in login or MARK in login:
        return None
    if lead.endswith("sqlplus ") or ":thin:" in login:
        password = login.partition("/")[2]
    else:
        address = text[at + 1 : at + _NEAR]
        port = address.lstrip(WORD + ".")
        has_port = port[:1] == ":" and port[1:3].isdigit() and not address.startswith("sha")
        is_dsn = has_port or address.startswith(("tcp(", "unix("))
        password = login.partition(":")[2] if is_dsn else ""
    return None if is_stand_in(password) else (at - len(password), at, "password")
