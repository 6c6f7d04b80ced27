"""Reading a command's output: did it fail, which line says why, and what kind of failure is it?

Every pattern runs on single lines of bounded length, so no output can make it slow.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from hardwon.traces.shell import Command, has_word

_LINE_LENGTH = 400
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# What task runners and containers put before each line.
_LABEL = re.compile(r"^(?:\[[a-z][\w:.-]*\] |[\w-]+ +\| |npm (?:ERR!|error) )")

_TESTS_RAN_RED = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?)\b|^(?:--- )?FAIL(?:ED)?\b|^not ok \d|^\W* fail [1-9]"
    r"|test result: FAILED|Fail(?:ures|ed): +[1-9]|^FAILURES!|\bAssertionError\b|\.\.\. FAILED$"
)
_DOES_NOT_COMPILE = re.compile(
    r"\berror(?:\[[\w-]+\]| (?:TS|CS)\d+)|^\S+\.\w+:\d+(?::\d+)?(?: -|:) (?:fatal )?error\b"
    r"|^\S+\.go:\d+:\d+: |\(typecheck\)$|\[build failed\]|COMPILATION ERROR|could not compile"
    r"|\b(?:Syntax|Indentation)Error\b"
)
_OTHER_RED = re.compile(
    r"\b[1-9]\d* errors?\b|^[1-9]\d* issues?:|BUILD FAIL|^make(?:\[\d+\])?: \*\*\*|^panic: "
    r"|^(?:error|fatal)(?::| Command failed)|^(?:Error|ERROR|FATAL)\b|^Traceback \(most|ELIFECYCLE"
    r"|^E   +\w|^\w+(?:Error|Exception): |^[Ww]ould reformat|Code style issues|\.{5}Failed$"
)
_ADVICE = re.compile(
    r"\b(?:use|run|try|call|edit)\b.{1,120}\b(?:instead|first)\b"
    r"|\b(?:do not|don't|never|must not|cannot|can't) (?:be )?(?:run|use|call|invoke|edit)"
    r"|\b(?:must|should|has to|have to|needs? to|only) (?:be )?(?:run|set|use|started|invoked)"
    r"|\b(?:please|did you forget to|did you) (?:run|use|set)\b|\b(?:this|our) (?:project|repo\w*) "
    r"(?:uses|requires|needs)|(?:^|[.:;,-] +)(?:run|use|try):? +(?:[`'\"]|\./|\w+/|make\b)"
    r"|(?-i:\b[A-Z][A-Z\d]*_[A-Z\d_]+\b).{0,30}\b(?:not set|unset|is required|not defined|missing)"
    r"|\b(?:missing|set|requires?|KeyError)\b.{0,30}(?-i:\b[A-Z][A-Z\d]*_[A-Z\d_]+\b)",
    re.I,
)
# Tools say these whatever went wrong, or they are source code quoted in a report.
_BOILERPLATE = re.compile(
    r"^Exit code \d+$|--help|RUST_BACKTRACE|--stacktrace|--explain|--scan|re-run Maven|--fix\b"
    r"|complete log of this run|^Traceback \(most|^(?:hint|help|note|= \w+|warn\w*)\b|Warning: "
    r"|^\(use \"git|^[>$+] |^(?:raise|assert|throw|return|print|echo|File|at) |^[\W\d]*$"
    r"|\bnew(?:er)? (?:\w+ )?(?:version|release)|^npm (?:notice|warn)|To update, run"
    r"|^code E[A-Z]+$|^\d* *\||^ERROR task failed|^make(?:\[\d+\])?: \*\*\* \[|^Node\.js v"
    r"|^\[INFO\]|^FAILURE: Build|^BUILD FAIL|^\* What went wrong|^\[ERROR\] (?:-> \[Help|$)",
    re.I,
)
_ERROR_WORDS = re.compile(
    r"error|fatal|exception|cannot|can't|could not|couldn't|unable|not found|no such|denied|fail"
    r"|invalid|missing|refus|required|unknown|no module",
    re.I,
)
_EXCEPTION = re.compile(r"(?:E +)?[\w.]*(?:Error|Exception)\b.*: ")

_NO_PROGRAM = re.compile(
    r"command not found: (\S+)|([^\s:]+): (?:command )?not found$"
    r"|^(?:\S*sh|env): (?:line \d+: )?([^\s:]+): No such file|no such file or directory: (\S+)"
)
_NO_FLAG = re.compile(
    r"(?:unknown|unrecogni[sz]ed|invalid|illegal|no such|unexpected|unsupported|bad) "
    r"(?:\w+ )?(?:option|flag|argument|switch|parameter)s?|flag provided but not defined"
    r"|found argument",
    re.I,
)
_NO_VERB = re.compile(
    r"(?:unknown|unrecogni[sz]ed|invalid|no such) (?:sub)?(?:command|task|target|lifecycle phase)"
    r"|is not an? \S+ command|missing script|no rule to make target|does not contain recipe"
    r"|invalid choice|\b(?:task|command|script) \S+ (?:not found|does not exist)|no task \S+ found",
    re.I,
)


class Misuse(NamedTuple):
    """A command that is wrong as typed, whatever state the project is in."""

    what: Literal["program", "flag", "subcommand"]
    word: str
    command: Command
    line: str


def lines_of(output: str) -> list[str]:
    lines = (line.strip()[:_LINE_LENGTH] for line in _COLOUR.sub("", output).splitlines())
    return [_LABEL.sub("", line).strip() for line in lines if line]


def tests_ran_red(lines: Sequence[str]) -> bool:
    return any(map(_TESTS_RAN_RED.search, lines))


def does_not_compile(lines: Sequence[str]) -> bool:
    return any(map(_DOES_NOT_COMPILE.search, lines))


def shows_red(lines: Sequence[str]) -> bool:
    return tests_ran_red(lines) or does_not_compile(lines) or any(map(_OTHER_RED.search, lines))


def advice(lines: Sequence[str]) -> str:
    """The line in which the project says how it wants to be run."""
    # In the middle of a long log, such words are somebody else's.
    likely = (
        x for i, x in enumerate(lines) if i < 5 or i >= len(lines) - 12 or _EXCEPTION.match(x)
    )
    return next((line for line in _own_words(list(likely)) if _ADVICE.search(line)), "")


def telling_line(lines: Sequence[str]) -> str:
    """The one line that says best what went wrong."""
    own = list(_own_words(lines))
    raised = [line for line in own if _EXCEPTION.match(line)]
    worded = (line for line in own if _ERROR_WORDS.search(line))
    only = own[0] if 0 < len(own) <= 5 else ""
    return advice(lines) or (raised[-1] if raised else next(worded, only))


def misuse(parts: Sequence[Command], lines: Sequence[str]) -> Misuse | None:
    """A program, flag or subcommand of this very line that the output says does not exist."""
    for line in lines:
        if missing := _NO_PROGRAM.search(line):
            word = missing[missing.lastindex or 0].strip("'\"`\u2018\u2019")
            for command in parts:
                if command.words[0] == word:
                    return Misuse("program", command.program, command, line)
        if said := _NO_FLAG.search(line):
            for command in _named_first(parts, line):
                if flag := _flag_in(command, line[said.end() :]):
                    return Misuse("flag", flag, command, line)
        if said := _NO_VERB.search(line):
            for command in parts:
                verbs = [w for w in command.words[1:4] if w[:1].isalpha() and has_word(line, w)]
                quoted = [w for w in verbs if re.search(f"['\"`]{re.escape(w)}['\"`]", line)]
                if verbs:
                    return Misuse("subcommand", (quoted or verbs)[-1], command, line)
    return None


def _named_first(parts: Sequence[Command], line: str) -> list[Command]:
    return sorted(parts, key=lambda command: not line.startswith(command.name))


def _flag_in(command: Command, complaint: str) -> str:
    flags = [word.partition("=")[0] for word in command.words if re.match(r"--?\w", word)]
    # Some tools drop the dashes, and getopt names one letter of a bundle: `-- 'P'` for `-oP`.
    bare = re.search(r"\w[\w-]*", complaint)
    name = bare[0] if bare else ""
    exact = (f for f in flags if has_word(complaint, f) or f.lstrip("-") == name)
    bundled = (f for f in flags if len(name) == 1 and f[1] != "-" and name in f)
    return next(exact, "") or next(bundled, "")


def _own_words(lines: Sequence[str]) -> Iterator[str]:
    return (line for line in lines if not _BOILERPLATE.search(line))
