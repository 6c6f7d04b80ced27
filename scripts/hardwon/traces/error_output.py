"""Reading a command's output: did it fail, which line says why, and what kind of failure is it?

Every pattern runs on single lines of bounded length, so no output can make it slow.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, filterfalse, islice, takewhile
from typing import Literal, NamedTuple

from hardwon.actions.shell import Command, has_word
from hardwon.wording import CANNOT, FORBIDS

# How each host begins a hook's refusal.
HOOK_REFUSAL = (
    r"(?:PreToolUse:\w+ hook error: (?:\[[^]]*\]: )?|(?:Command|Tool call) blocked by \w+ hook: )"
)
_LINE_LENGTH = 400
_FRAME = "\u2551"  # Of a message in a box.
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
# Before each command, Claude Code loads a saved copy of the user's aliases and shell options.
_START_UP = re.compile(
    r"/shell-snapshots/\S{1,80}?:(?: line \d+: )?(?:(?:un)?alias|shopt|set|setopt|export):"
)
# What task runners and containers put before each line.
_LABEL = re.compile(
    r"^(?:\[[a-z][\w:.-]*\] |[a-zA-Z][\w-]* +\| |npm (?:ERR!|error) "
    r"|(?!\w*sh:)[@\w./-]+(?::[a-z]| (?:test|build|lint|type))[\w:-]*:(?: |$))"
)
# A test's name often speaks of errors.
_PASSED = re.compile(r"\((?:pass|skip)\)|[\u2713\u2714\u221a]|--- PASS|ok \d")
_JSON_MESSAGE = re.compile(r'"message": ?"((?:[^"\\]|\\.){1,400})"')

_OF_TESTS = re.compile(r"fail|not ok|assert|expect|^e |^error ")  # For `_having`.
_TESTS_RAN_RED = re.compile(
    r"\b[1-9]\d* (?:fail|failed|failing|failures?)\b|^(?:--- )?FAIL(?:ED\b(?!: [\w -]+$)|\b)"
    r"|^not ok \d|^\(fail\)"
    r"|^\W* fail [1-9]|test result: FAILED|Fail(?:ures|ed): +[1-9]|^FAILURES!|\bAssertionError\b"
    r"|\.\.\. FAILED$|\bexpect\(received\)|\bassertion failed: "
    r"|^E +\S|^ERROR \S+\.py\b"  # All that `grep` or `tail` may leave of pytest's report.
)
_TESTS_RAN_GREEN = re.compile(r"\b[1-9]\d* pass(?:ed|ing)?\b|^OK\b|^ok +\S")
_OF_COMPILERS = re.compile(r"error|\.go:|typecheck|build failed|compile")  # For `_having`.
_DOES_NOT_COMPILE = re.compile(
    r"\berror(?:\[[\w-]+\]| (?:TS|CS)\d+)|^\S+\.\w+:\d+(?::\d+)?(?: -|:) (?:fatal )?error\b"
    r"|^\S+\.go:\d+:\d+: |\(typecheck\)$|\[build failed\]|COMPILATION ERROR|could not compile"
    r"|\b(?:Syntax|Indentation)Error\b"
)
_OTHER_RED = re.compile(
    r"\b[1-9]\d* errors?\b|^[1-9]\d* issues?:|BUILD FAIL|^make(?:\[\d+\])?: \*\*\*|^panic: "
    r"|ELIFECYCLE|^E   +\w|^[Ww]ould reformat|Code style issues|\.{5}Failed$|exited with code [1-9]"
)
# A test that passes may print these too.
_LOGGED_ERROR = re.compile(
    r"^(?:error|fatal)(?::| Command failed)|^(?:Error|ERROR|FATAL)\b|^Traceback \(most"
    r"|^\w+(?:Error|Exception): |^\w+ [Ee]rror: "
)
_UNSET = (
    r"(?-i:\b[A-Z][A-Z\d]*_[A-Z\d_]+\b).{0,30}\b(?:not set|unset|is required|not defined|missing)"
    r"|\b(?:missing|set|requires?|KeyError)\b.{0,30}(?-i:\b[A-Z][A-Z\d]*_[A-Z\d_]+\b)"
)
# Something that the machine lacks, and that no edit of the code will bring.
_LACKING = re.compile(
    rf"{CANNOT} (?:find|locate|resolve|load) (?:module|package|executable) "
    rf"\W?[@\w]|no module named|command not found|{_UNSET}",
    re.I,
)
_ADVICE = re.compile(
    r"\b(?:use|run|try|call|edit)\b.{1,120}\b(?:instead|first)\b"
    rf"|(?!never used)(?:{FORBIDS}|\b{CANNOT}) (?:be )?(?:run|use|call|invoke|edit)"
    r"|\b(?:must|should|has to|have to|needs? to|only) (?:be )?(?:run|set|use|started|invoked)"
    r"|\b(?:please|did you forget to|did you) (?:run|use|set)\b|\b(?:this|our) (?:project|repo\w*) "
    r"(?:uses|requires|needs)|(?:^|[.:;,-] +)(?:run|use|try):? +(?:[`'\"]|\./|\w+/|make\b)"
    rf"|{_UNSET}",
    re.I,
)
# Tools say these whatever went wrong, or they are source code quoted in a report.
_BOILERPLATE = re.compile(
    r"^Exit code \d+$|--help|RUST_BACKTRACE|--stacktrace|--explain|--scan|re-run Maven|--fix\b"
    r"|complete log of this run|^Traceback \(most|^(?:hint|help|note|= \w+|warn\w*)\b|Warning: "
    r"|^\(use \"git|^[>$+] |^(?:raise|assert|throw|return|print|echo|File|at) |^[\W\d]*$"
    r"|\bnew(?:er)? (?:\w+ )?(?:version|release)|^npm (?:notice|warn)|To update, run|use '-vv'"
    r"|^code E[A-Z]+$|^\d* *\||^ERROR task failed|^make(?:\[\d+\])?: \*\*\* \[|^Node\.js v"
    r"|^\[INFO\]|^FAILURE: Build|^BUILD FAIL|^\* What went wrong|^\[ERROR\] (?:-> \[Help|$)"
    r"|^\"[\w-]+\": |^\(fail\)|^# |exited (?:with code|\()|script .{0,40}failed|for more info"
    r"|^failed: |^errors?: +\d|^ERROR +run failed|^\d+ (?:fail|error)\w*$|^\W*(?:=== |---)",
    re.I,
)
_ERROR_WORDS = re.compile(
    rf"error|fatal|exception|{CANNOT}|unable|not found|no such|denied|fail"
    r"|invalid|missing|refus|required|unknown|no module|already|not allowed|blocked|^usage: "
    r"|ignored by",
    re.I,
)
_EXCEPTION = re.compile(r"(?:E +)?[\w.]*(?:Error|Exception)\b.*: ")
_MARKED = re.compile(r"(?:^|: |^\w+ )(?:error|fatal|panic)\b[^:]{0,12}: ", re.I)
_SHELL = re.compile(
    r"(?:\(eval\)|(?:\S*/)?(?:z|ba|da)?sh)(?:: (?:eval|-c|line \d+|\d+)|:\w+)*: (.+)"
)
_SHORT = 15  # Lines. In a longer output, a word such as "invalid" may be anybody's.

# For `_having`, before each of the next three.
_DENIES = re.compile(r"not? |un(?:kn|rec|exp|sup)|invalid|illegal|bad |found arg|missing script")
_NO_PROGRAM = re.compile(
    r"command not found: (\S+)|(?<![^\s:])([^\s:]+): (?:command )?not found$"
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


Lines = tuple[str, ...]
# Many rules ask about the same few outputs, one after the other.
_remembered = functools.lru_cache(maxsize=16)


class BadCommand(NamedTuple):
    """A command that is wrong as typed, whatever state the project is in."""

    what: Literal["program", "flag", "subcommand"]
    word: str
    command: Command
    line: str


@_remembered
def lines_of(output: str) -> Lines:
    return tuple(each_line(output))


def each_line(output: str) -> Iterator[str]:
    """Without colours, labels and the tests that passed. Of a JSON error, its message."""
    for line in unboxed(_COLOUR.sub("", without_start_up(output))).splitlines():
        if line.startswith(('{"error', '{"data', '{"message')) and (
            m := _JSON_MESSAGE.search(line)
        ):
            line = f"error: {m[1]}"
        line = _LABEL.sub("", line.strip()[:_LINE_LENGTH]).strip()
        has_passed = _PASSED.match(line) or line.endswith(" ok") or has_word(line, "PASSED")
        if line and not has_passed:
            yield line


def without_start_up(output: str) -> str:
    """What the shell complains of as it starts comes with every command, also those that work."""
    if "/shell-snapshots/" not in output:
        return output
    return "\n".join(x for x in output.splitlines() if not _START_UP.search(x[:_LINE_LENGTH]))


def unboxed(output: str) -> str:
    if _FRAME not in output:
        return output
    return "\n".join(filter(None, (line.strip(f"{_FRAME} ") for line in output.splitlines())))


@_remembered
def tests_ran_red(lines: Lines) -> bool:
    return any(map(_TESTS_RAN_RED.search, _having(lines, _OF_TESTS)))


@_remembered
def does_not_compile(lines: Lines) -> bool:
    return any(map(_DOES_NOT_COMPILE.search, _having(lines, _OF_COMPILERS)))


def shows_red(lines: Lines) -> bool:
    if tests_ran_red(lines) or does_not_compile(lines) or any(map(_OTHER_RED.search, lines)):
        return True
    since_green = takewhile(lambda line: not _TESTS_RAN_GREEN.search(line), reversed(lines))
    return any(map(_LOGGED_ERROR.search, since_green))


@_remembered
def lacking(lines: Lines) -> str:
    """The line that names a variable, a package or a program that is not there."""
    return next(_own_words(filter(_LACKING.search, lines)), "")


def shell_complaint(lines: Sequence[str]) -> str:
    """What the shell itself held against the line, without the shell's name."""
    said = next((found[1] for line in lines if (found := _SHELL.match(line))), "")
    return re.sub(r"^(\S+): (?:command )?not found$", r"command not found: \1", said)


@_remembered
def advice(lines: Lines) -> str:
    """The line in which the project says how it wants to be run."""
    # In the middle of a long log, such words are somebody else's.
    likely = (
        x for i, x in enumerate(lines) if i < 5 or i >= len(lines) - 12 or _EXCEPTION.match(x)
    )
    return next(_own_words(filter(_ADVICE.search, likely)), "")


@_remembered
def error_line(lines: Lines) -> str:
    """The line that plainly says what went wrong, if there is one."""
    own = list(islice(_own_words(dict.fromkeys(lines)), _SHORT + 1))
    raised = filter(_EXCEPTION.match, reversed(dict.fromkeys(lines)))
    worded = filter(_ERROR_WORDS.search, own if len(own) <= _SHORT else [])
    found = _own_words(chain(raised, filter(_MARKED.search, lines), worded))
    return advice(lines) or lacking(lines) or next(found, "")


@_remembered
def telling_line(lines: Lines) -> str:
    """The error line, or else how a short output begins."""
    own = list(islice(_own_words(dict.fromkeys(lines)), 6))
    return error_line(lines) or (own[0] if 0 < len(own) <= 5 else "")


def misuse(parts: Sequence[Command], lines: Sequence[str]) -> BadCommand | None:
    """A program, flag or subcommand of this very line that the output says does not exist."""
    for line in _having(lines, _DENIES):
        if missing := _NO_PROGRAM.search(line):
            word = missing[missing.lastindex or 0].strip("'\"`\u2018\u2019")
            for command in parts:
                if command.words[0] == word:
                    return BadCommand("program", command.program, command, line)
        if said := _NO_FLAG.search(line):
            for command in _named_first(parts, line):
                if flag := _flag_in(command, line[said.end() :]):
                    return BadCommand("flag", flag, command, line)
        if said := _NO_VERB.search(line):
            for command in parts:
                verbs = [w for w in command.words[1:4] if w[:1].isalpha() and has_word(line, w)]
                quoted = [w for w in verbs if re.search(f"['\"`]{re.escape(w)}['\"`]", line)]
                if verbs:
                    return BadCommand("subcommand", (quoted or verbs)[-1], command, line)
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


def _having(lines: Iterable[str], words: re.Pattern[str]) -> Iterator[str]:
    """Plain words in lower case are far quicker to find than the pattern that needs one."""
    return (line for line in lines if words.search(line.lower()))


def _own_words(lines: Iterable[str]) -> Iterator[str]:
    """Slow for a whole log, so it comes after any other filter."""
    return filterfalse(_is_boilerplate, lines)


@functools.lru_cache(maxsize=4096)
def _is_boilerplate(line: str) -> bool:
    return bool(_BOILERPLATE.search(line))
