"""Failures that hold no lesson, and the reason for each."""

import re

from hardwon.traces.events import Call
from hardwon.traces.outcomes import shell_line
from hardwon.traces.programs import asks_for_help, is_inline_script, is_onlooker, launched
from hardwon.traces.shell import Command, commands

RED_TEST = "a red test in the course of the work"
SLIP = "a compile or type error in the course of the work"
FIXED_BY_EDIT = "worked unchanged after an edit"
FLAKY = "worked unchanged on another try"
PROBE = "a search or a look that found nothing"
SCRATCH = "an experiment of the agent's own"
ALREADY_THERE = "there before the agent edited anything"
SILENT = "failed without saying why"
NETWORK = "the network, a service or a time limit"
CANCELLED = "cancelled along with another call"
UNEXPLAINED = "turned down with no reason given"
STEERING = "the user steering this one task"

_HOST = [
    (re.compile(pattern, re.I), reason)
    for pattern, reason in (
        (r"sibling tool call|^cancelled: parallel|want to take this action", CANCELLED),
        (r"has not been read yet|modified since read|unexpectedly modified", "a file not yet read"),
        (
            r"string to replace|string not found in file|no changes to make|are exactly the same",
            "an edit that did not match",
        ),
        (
            r"requested permissions|requires? (?:\w+ )?approval|permission (?:to use|for this)"
            r"|was blocked\. for security|^this bash command contains",
            "a permission that was not granted",
        ),
        (
            r"InputValidationError|exceeds maximum allowed|EISDIR|^no (?:shell|task) found"
            r"|is not running, so|no such tool available",
            "a slip in using one of Claude Code's tools",
        ),
    )
]
_ELSEWHERE = [
    (re.compile(pattern, re.I), reason)
    for pattern, reason in (
        (
            r"timed out|ETIMEDOUT|ECONNRESET|ENOTFOUND|EAI_AGAIN|could not resolve host|rate limit"
            r"|network is unreachable|failure in name resolution|failed with status code"
            r"|\bHTTP (?:429|5\d\d)|TLS handshake|^Exit code 1(?:24|30|37|43)\b",
            NETWORK,
        ),
        (
            r"^CONFLICT \(|nothing to commit|no changes added to commit|would be overwritten by"
            r"|non-fast-forward|\(fetch first\)|No stash entries|no pull requests found",
            "the state of the repository",
        ),
    )
]
_TEMPORARY = ("/tmp/", "/var/folders/", "/private/", "$TMPDIR")


def host_noise(call: Call) -> str:
    """Claude Code's own complaints, which say nothing about the project."""
    if call.tool in ("WebFetch", "WebSearch"):
        return NETWORK
    if call.output.startswith("Exit code") or call.status == "ok":
        return ""
    opening = call.output.removeprefix("<tool_use_error>")[:200]
    return next((reason for pattern, reason in _HOST if pattern.search(opening)), "")


def circumstance(lines: list[str]) -> str:
    found = (reason for pattern, reason in _ELSEWHERE if any(map(pattern.search, lines)))
    return next(found, "")


def is_scratch(command: Command) -> bool:
    return launched(command)[0].startswith(_TEMPORARY)


def by_intent(call: Call, command: Command) -> str:
    """Commands that are run to find something out, so that failing is an answer."""
    last = commands(shell_line(call))[-1]
    says_nothing = not re.sub(r"^Exit code \d+", "", call.output).strip()
    asks = asks_for_help(command) or "--exit-code" in command.words
    if is_onlooker(command) or asks or (is_onlooker(last) and says_nothing):
        return PROBE
    return SCRATCH if is_inline_script(command) else ""
