"""How a command ended, read from the text that the model was sent."""

import json
import re
from dataclasses import dataclass
from typing import Any

from hardwon.hosts.fields import mapping_in, text_in

_HEADER = re.compile(
    r"(?:(?:Chunk ID:|Wall time:|Original token count:|Total output lines:) .*\n"
    r"|(?:Process exited with code|Exit code:) (?P<code>-?\d{1,10})\n"
    r"|Process running with session ID (?P<process>\d+)\n)+Output:\n?"
)
_CUT = re.compile(r"(?:Warning: truncated output .*\n)?Total output lines: \d+\n\n")
# Models that print only a command's output often add a line such as `SESSION_ID=52`.
_LABEL = re.compile(r"\s*(?:(exit)|session)\w{0,20}[=: ]+(?:(-?\d{1,10})|undefined|null)\s*", re.I)
_REJECTED = re.compile(
    r"(?:Wall time.*\n)?aborted(?: by user.*)?$|[\w ]{0,20}rejected by user$|user rejected MCP"
)
_REFUSED = re.compile(r'exec_command failed.*?Rejected\(\\*"(.*?)(?:\\*"\)|\Z)', re.S)
_OWN_FIELDS = ("chunk_id", "exit_code", "session_id", "wall_time_seconds")


@dataclass
class Result:
    output: str | None = None
    code: int | None = None
    process: str = ""  # If it is still running, the number by which it is polled.


def is_rejection(text: str) -> bool:
    """Whether Codex's complaint says that the user turned the call down or broke it off."""
    return bool(_REJECTED.match(text[:300]))


def reason_in(complaint: str) -> str:
    """Why Codex would not start a command, without the command and the wrapping round it."""
    if not (refused := _REFUSED.match(complaint)):
        return complaint
    _, is_policy, reason = refused[1].rpartition("` rejected: ")
    return f"Blocked: {reason}" if is_policy else reason


def is_blocked(text: str) -> bool:
    return "blocked by PreToolUse hook" in text[:50]


def of_call(text: str) -> Result | None:
    """None if the command did not run, and the text is Codex's complaint."""
    if header := _HEADER.match(text):
        code = int(header["code"]) if header["code"] else None
        return Result(_uncut(text[header.end() :]), code, header["process"] or "")
    if (found := parsed(text)) and "metadata" in found:
        return Result(text_in(found, "output"), _code(mapping_in(found, "metadata")))
    return None


def of_script(printed: list[str], commands: int) -> list[Result]:
    """One for each command in order, or none if what it printed cannot be shared out."""
    results: list[Result] = []
    for piece in (piece for text in printed for piece in _pieces(_uncut(text))):
        last = results[-1] if results else None
        if last and (commands == 1 or None in (piece.output, last.output)):
            if piece.output is not None:
                last.output = f"{last.output}\n{piece.output}" if last.output else piece.output
            last.code = last.code if piece.code is None else piece.code
            last.process = piece.process or last.process
        else:
            results.append(piece)
    return results if len(results) == commands else []


def parsed(text: str) -> dict[str, Any]:
    found = _json(text)
    return found if isinstance(found, dict) else {}


def _pieces(text: str) -> list[Result]:
    if label := _LABEL.fullmatch(text):
        number = label[2] or ""
        return [Result(code=int(number)) if label[1] and number else Result(process=number)]
    found = _json(text) if any(name in text for name in _OWN_FIELDS[:3]) else None
    inner = found.values() if isinstance(found, dict) else found if isinstance(found, list) else []
    given: list[Any] = [found] if _is_result(found) else [*filter(_is_result, inner)]
    return [
        Result(
            _uncut(text_in(one, "output")) if "output" in one else None,
            _code(one),
            str(one.get("session_id") or ""),
        )
        for one in given
    ] or [Result(text)]


def _is_result(value: Any) -> bool:
    known = {"output", "original_token_count", *_OWN_FIELDS}
    is_mapping = isinstance(value, dict) and not value.keys().isdisjoint(_OWN_FIELDS)
    return is_mapping and ("output" in value or value.keys() <= known)


def _code(fields: dict[str, Any]) -> int | None:
    return code if type(code := fields.get("exit_code")) is int else None


def _uncut(text: str) -> str:
    """Without the notice that Codex puts above an output that it shortened."""
    return text[notice.end() :] if (notice := _CUT.match(text)) else text


def _json(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None
