"""The `exclude` setting, read from `config.toml` without a TOML library: Python 3.9 has none."""

from __future__ import annotations

import codecs
import os
import re
from contextlib import suppress

from hardwon.disk import locations

_TOKEN = re.compile(
    r'''#[^\n]*|"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|[\w-]+|\S''',
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[\da-fA-F]{4}|U[\da-fA-F]{8}|x[\da-fA-F]{2}|\s+|.)")
_ESCAPED = {"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r", '"': '"', "\\": "\\"}
_QUOTED_KEYS = ('"exclude"', "'exclude'")
_HOME = re.compile(r"^\$(HOME\b|\{HOME\})")


def refresh(home: str) -> list[str]:
    """The excluded folders. They are kept for hooks, which then need not load this module."""
    config = locations.read_config(home)
    try:
        named = [folder for entry in parse(_decode(config)) for folder in meant_by(entry)]
    except ValueError:
        named = [os.sep]  # The user wants something kept out, and nobody can tell what.
    user = os.path.expanduser("~")
    folders = [os.path.realpath(os.path.join(user, os.path.expanduser(n))) for n in named if n]
    # The stamp comes last, so that a torn list has none.
    text = "\n".join([*folders, locations.stamp(config)])
    path = os.path.join(home, locations.EXCLUDED)
    if text != locations.read_line(path):
        with suppress(OSError):  # A store that takes no writes still keeps folders out.
            locations.replace_file(path, os.fsencode(text), sync=False)
    return folders


def meant_by(entry: str) -> list[str]:
    """The folders that an entry may stand for. In doubt, more is kept out."""
    folders = []
    for part in dict.fromkeys([entry, *map(str.strip, entry.split(","))]):
        folder = _HOME.sub("~", part)
        if folder.startswith("$"):  # A hook and a command may see different values.
            raise ValueError(f"{part!r} starts with a variable. Only `~` and `$HOME` are read")
        before, star, _ = folder.partition("*")
        folders.append(os.path.dirname(before) or "~" if star else folder)
    return folders


def parse(text: str) -> list[str]:
    """Also below a section's heading, which is where a line added at the end of the file lands."""
    tokens = (token for token in _TOKEN.findall(text) if not token.startswith("#"))
    named, previous = [], ""
    for token in tokens:
        is_after_key = previous.lower() in ("exclude", "excludes", "excluded")
        if (is_after_key and token != "=") or (previous in _QUOTED_KEYS and token == ":"):
            raise ValueError(f"{previous} has no `=`")
        if token == "=" and (is_after_key or previous in _QUOTED_KEYS):
            value = next(tokens, "")
            if value != "[":
                named.append(_string(value))
            else:
                while (item := next(tokens, "")) != "]":
                    named += [] if item == "," else [_string(item)]
        previous = token
    return named


def _string(token: str) -> str:
    if len(token) < 2 or token[0] not in "\"'":
        raise ValueError(f"{token!r} is no string")
    text = token[3:-3].lstrip("\r\n") if token.startswith(token[0] * 3) else token[1:-1]
    return _ESCAPE.sub(_unescape, text) if token[0] == '"' else text


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code in _ESCAPED:
        return _ESCAPED[code]
    return "" if "\n" in code else chr(int(code[1:], 16))


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
