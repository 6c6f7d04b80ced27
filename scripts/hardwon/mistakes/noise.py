"""Failures that hold no lesson, and the reason for each."""

import re

from hardwon import hosts
from hardwon.actions.programs import asks_for_help, is_inline_script, launched, only_looks
from hardwon.actions.shell import Command, only_shows
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.timeline import Step, Timeline
from hardwon.text import one_line
from hardwon.traces import error_output
from hardwon.traces.calls import checks, has_run
from hardwon.traces.events import Call

RED_TEST = "a red test in the course of the work"
SLIP = "a compile or type error in the course of the work"
FIXED_BY_EDIT = "worked unchanged after an edit"
FLAKY = "worked unchanged on another try"
PROBE = "a search or a look that found nothing"
SCRATCH = "an experiment of the agent's own"
ALREADY_THERE = "there before the agent edited anything"
SILENT = "failed without saying why"
NETWORK = "the network, a service or a time limit"
SIGNING = "a signing prompt that got no answer"
TOOL_SLIP = "a slip in using one of the agent's own tools"
SANDBOX = "Codex's sandbox, which the agent can ask to leave"
REFUSED = "turned back by Hardwon"
CANCELLED = "cancelled along with another call"
UNEXPLAINED = "turned down with no reason given"
STEERING = "the user steering this one task"
NO_LESSON = "a question, a new task or an exception, as the reader sees it"
OUTDATED = "a wish that the user has since turned against"
NOT_THE_AGENTS = (NETWORK, SIGNING, SANDBOX, CANCELLED)

_HOST = [
    (re.compile(pattern, re.I), reason)
    for pattern, reason in (
        (r"sibling tool call|^cancelled: parallel|want to take this action", CANCELLED),
        (r"has not been read yet|modified since read|unexpectedly modified", "a file not yet read"),
        (
            r"string to replace|string not found in file|no changes to make|are exactly the same"
            r"|^apply_patch verification failed|^failed to find expected lines",
            "an edit that did not match",
        ),
        (
            r"requested permissions|requires? (?:\w+ )?approval|permission (?:to use|for this)"
            r"|was blocked\. for security|^this bash command contains"
            r"|^approval (?:request|policy|required)|^patch rejected",
            "a permission that was not granted",
        ),
        (
            r"InputValidationError|exceeds maximum allowed|EISDIR|^no (?:shell|task) found"
            r"|is not running, so|no such tool available|not in plan mode"
            r"|^SyntaxError: |at exec_main\.mjs|^unsupported (?:custom tool )?call"
            r"|^failed to parse function arguments",
            TOOL_SLIP,
        ),
    )
]
_ELSEWHERE = [
    (re.compile(pattern, re.I), reason)
    for pattern, reason in (
        (
            r"timed out|ETIMEDOUT|ECONNRESET|ENOTFOUND|EAI_AGAIN|could not resolve host|rate limit"
            r"|network is unreachable|failure in name resolution|failed with status code"
            r"|\bHTTP (?:429|5\d\d)|TLS handshake|^Exit code (?:124|130|137|143|-1)\b|^\^C"
            r"|https?://\S+ (?:unexpected )?EOF|connection reset|i/o timeout|timeout \S+ exceeded",
            NETWORK,
        ),
        (r"failed to write commit object|failed to sign", SIGNING),
        (
            r"^CONFLICT \(|nothing to commit|no changes added to commit|would be overwritten by"
            r"|non-fast-forward|\(fetch first\)|No stash entries|no pull requests found"
            r"|index\.lock",
            "the state of the repository",
        ),
    )
]
_OF_A_SANDBOX = re.compile(
    r"read-only file system|operation not permitted|\bE(?:PERM|ROFS)\b|failed in sandbox", re.I
)
# Of the fence, of a rule for a file, and of a tripwire whose event the trace lacks.
_OWN_REFUSAL = re.compile(r"Hardwon's (?:store|commands)|The user's rule|Nothing was written yet")
_ASKED_WRONGLY = re.compile(
    r"^(?:\w+:|usage|unknown).*\b(?:unknown|invalid|illegal|must|requires?|not resolve|not support)"
    r"|^(?:usage|unknown|invalid)\b",
    re.I,
)
_TEMPORARY = ("/tmp/", "/var/folders/", "/private/", "$TMPDIR")


def set_aside(timeline: Timeline, step: Step, lines: error_output.Lines, reason: str) -> Mistake:
    """A failure whose cause is not worth telling apart from others with that reason."""
    error = one_line(error_output.telling_line(lines))
    fields = {"error": error, "noise": reason, "cost": timeline.cost(step)}
    id = mistake_id("noise", reason)
    return step.mistake("check" if checks(step.call) else "command", id, reason, **fields)


def host_noise(call: Call) -> str:
    """The host's own complaints, which say nothing about the project."""
    if call.action.kind in ("fetch", "web"):
        return NETWORK
    if has_run(call):
        return ""
    if re.match(error_output.HOOK_REFUSAL, call.output) and _OWN_REFUSAL.search(call.output):
        return REFUSED
    opening = call.output.removeprefix("<tool_use_error>")[:200]
    return next((reason for pattern, reason in _HOST if pattern.search(opening)), "")


def circumstance(lines: error_output.Lines) -> str:
    found = (reason for pattern, reason in _ELSEWHERE if any(map(pattern.search, lines)))
    return next(found, "")


def sandbox(step: Step, lines: error_output.Lines) -> str:
    is_confined = step.episode.host == hosts.CODEX
    return SANDBOX if is_confined and any(map(_OF_A_SANDBOX.search, lines)) else ""


def is_scratch(command: Command) -> bool:
    return launched(command)[0].startswith(_TEMPORARY)


def by_intent(call: Call, command: Command, said: str) -> str:
    """Commands that are run to find something out, so that failing is an answer."""
    last = call.action.commands[-1]
    output = error_output.without_start_up(call.output)
    says_nothing = not re.sub(r"^Exit code \d+", "", output).strip()
    asks = asks_for_help(command) or "--exit-code" in command.words
    looks = only_looks(command) and not _ASKED_WRONGLY.search(said)
    if looks or asks or (only_shows(last) and says_nothing):
        return PROBE
    return SCRATCH if is_inline_script(command) else ""
