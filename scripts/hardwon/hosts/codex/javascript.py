"""The calls in a script that the model wrote, as far as they can be read without running it."""

import json
import re
from typing import Any

_STRING = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|`[^`\\]*(?:\\.[^`\\]*)*`"""
# A quote that is never closed takes the rest, so that no text is searched twice.
_TOKEN = re.compile(rf"""{_STRING}|//[^\n]*|[\w$.]+|["'][^\n]*|`.*|\S""", re.S)
_ESCAPE = re.compile(
    r"\\(u\{[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)|\$\{(\w*)(\}?)", re.S
)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}
_ENDS = (";", ",", ")", "}", "const", "let", "await", "text", "")  # What follows a whole value.
_MOST_TOKENS = 200  # Of one call's argument.


def calls_in(script: str) -> list[tuple[str, Any]]:
    """Each tool with its argument, a text or a mapping. What the script computes is None."""
    tokens = [token for token in _TOKEN.findall(script) if not token.startswith("//")] + [""] * 4
    constants: dict[str, Any] = {}
    calls: list[tuple[str, Any]] = []
    for at, token in enumerate(tokens):
        if token == "const" and tokens[at + 2] == "=":
            constants[tokens[at + 1]] = _value(tokens, at + 3, constants)
        elif token.startswith("tools.") and tokens[at + 1] == "(":
            read = _object if tokens[at + 2] == "{" else _value
            calls.append((token.removeprefix("tools."), read(tokens, at + 2, constants)))
    return calls


def _object(tokens: list[str], start: int, constants: dict[str, Any]) -> dict[str, Any]:
    fields, depth = {}, 0
    for at in range(start, min(start + _MOST_TOKENS, len(tokens) - 4)):
        depth += (tokens[at] in ("{", "[", "(")) - (tokens[at] in ("}", "]", ")"))
        if not depth:
            break
        if depth == 1 and tokens[at] in ("{", ","):
            value_at = at + 3 if tokens[at + 2] == ":" else at + 1  # `{cmd}` is `{cmd: cmd}`.
            fields[tokens[at + 1].strip("\"'")] = _value(tokens, value_at, constants)
    return fields


def _value(tokens: list[str], at: int, constants: dict[str, Any]) -> Any:
    token = tokens[at]
    if not token or tokens[at + 1] not in _ENDS:
        return None
    if token[0] not in "\"'`":
        return token if token.isdecimal() else constants.get(token)

    def spelled(found: re.Match[str]) -> str:
        if escape := found[1]:
            return (
                chr(int(escape[1:].strip("{}"), 16)) if escape[1:] else _ESCAPED.get(escape, escape)
            )
        if token[0] != "`":
            return found[0]
        if not found[3] or constants.get(found[2]) is None:
            raise LookupError
        return str(constants[found[2]])

    try:
        return json.loads(token)
    except ValueError:
        pass
    try:
        return _ESCAPE.sub(spelled, token[1:-1])
    except LookupError:
        return None
