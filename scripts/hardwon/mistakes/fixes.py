"""What worked after a command failed: a variant of it, a step before it, or simply the same."""

import re
from typing import NamedTuple

from hardwon.mistakes.timeline import NEAR, Step, Timeline
from hardwon.traces.detectors import Detector, derived
from hardwon.traces.events import Call
from hardwon.traces.outcomes import shell_line, workers
from hardwon.traces.programs import (
    PACKAGE_MANAGERS,
    asks_for_help,
    essence,
    installs,
    is_onlooker,
    launched,
    purpose,
)
from hardwon.traces.shell import Command, commands, has_word

# They choose what runs or how much it prints. A test that passes with them was not made to work.
_NARROWING = re.compile(
    r"-(?:[vqxskmtr]+|run|count|Dtest|-(?:verbose|quiet|tb|lf|ignore|deselect|co|collect-only|grep"
    r"|filter|tests?|test\w+|reporter|no-header|maxfail|lib|list|dry-run|nocapture|exclude|skip))"
)
_WORD = re.compile(r"[\w./:-]+")


class Variant(NamedTuple):
    step: Step
    command: Command
    same: bool = False  # Nothing about the command changed.


def find_variant(
    timeline: Timeline, step: Step, command: Command, told: str = "", certain: bool = False
) -> Variant | None:
    """The first later command that did `command`'s job.

    `told` is what the output or the user said, which may name it. With `certain`, the command
    itself was at fault; otherwise only a variant that came with no edit in between shows that.
    """
    names = [*essence(command), *_WORD.findall(told[:400])]
    for later in timeline.worked_after(step, names):
        trusted = certain or not timeline.edited_between(step, later)
        is_near = later.number - step.number <= NEAR
        parts = commands(shell_line(later.call)) if is_onlooker(command) else workers(later.call)
        for other in (part for part in parts if not asks_for_help(part)):
            if other.words == command.words and not enablers(step.call, later.call):
                return Variant(later, other, same=True)
            if essence(other) == essence(command):
                if trusted and _differs(step, command, later, other, certain):
                    return Variant(later, other)
            elif is_named(other, told) or (trusted and is_near and _same_job(command, other)):
                return Variant(later, other)
    return None


def replacement(timeline: Timeline, step: Step, command: Command, said: str) -> Variant | None:
    """What the agent ran in place of `command` once the user had `said` to."""
    variant = find_variant(timeline, step, command, said, certain=True)
    if not variant or variant.same:
        return None
    if essence(variant.command) == essence(command):
        change = difference(step.call, command, variant)
        return variant if change != command.program and has_word(said, change) else None
    is_alternative = is_named(command, said) or _same_job(command, variant.command)
    return variant if is_named(variant.command, said) and is_alternative else None


def enablers(failed: Call, worked: Call) -> list[str]:
    """What the working line set up and the failed one did not: variables, a folder, a venv."""
    had = _set_up(failed)
    return [word for word in _set_up(worked) if word not in had]


def difference(failed: Call, command: Command, variant: Variant) -> str:
    """What the variant has that made it work, in a few words."""
    if added := enablers(failed, variant.step.call):
        return " ".join(added)
    other = variant.command
    if essence(other) != essence(command):
        return " ".join(essence(other))
    return " ".join(_launcher(other) or new_flags(command, other)) or other.program


def preparation(timeline: Timeline, step: Step, worked: Step) -> Step | None:
    """The last command between a failure and its unchanged success that could have caused it."""
    between = timeline.steps[max(step.number + 1, worked.number - NEAR) : worked.number + 1]
    failed = {essence(command) for command in workers(step.call)}
    for other in reversed(between):
        news = [c for c in workers(other.call) if essence(c) not in failed and not asks_for_help(c)]
        if not other.failed and any(c.name != "git" or "submodule" in c.words for c in news):
            return other
    return None


def is_named(command: Command, text: str) -> bool:
    name, *verbs = essence(command)
    if "/" in launched(command)[0]:
        return has_word(text, f"/{name}")
    # A verb may go unsaid ("use pnpm"), but `git` or `make` alone would name too much.
    unsaid = name in PACKAGE_MANAGERS
    return has_word(text, name) and (unsaid or all(has_word(text, verb) for verb in verbs))


def running(command: Command, **fields: object) -> Detector | None:
    """Matches `command`'s essence, however it is launched."""
    name, *verbs = essence(command)
    is_own_script = "/" in launched(command)[0] and "bin/" not in launched(command)[0]
    return derived(tool="Bash", runs=[f"./{name}" if is_own_script else name, *verbs], **fields)


def sharpest(variant: Variant | None, *candidates: Detector | None) -> Detector | None:
    """The first of `candidates` that is silent on what worked."""
    usable = (detector for detector in candidates if detector)
    return next((d for d in usable if not (variant and d.matches(variant.step.call))), None)


def _differs(step: Step, command: Command, later: Step, other: Command, certain: bool) -> bool:
    if enablers(step.call, later.call) or _launcher(other) != _launcher(command):
        return True
    if certain or other.program != command.program:
        return True
    is_near = later.number - step.number <= NEAR
    return is_near and (bool(new_flags(command, other)) or not purpose(command))


def _same_job(command: Command, other: Command) -> bool:
    (name, *verbs), (other_name, *other_verbs) = essence(command), essence(other)
    if name in (word.rpartition("/")[2] for word in other.words[1:]):  # Now behind a wrapper.
        return not installs(other) and other_name != "git"
    jobs = {purpose(command), purpose(other)}
    if jobs != {""}:
        return len(jobs) == 1 or jobs == {"test", "check"} or jobs == {"lint", "check"}
    if name in PACKAGE_MANAGERS and other_name in PACKAGE_MANAGERS:
        return verbs == other_verbs or (installs(command) and installs(other))
    arguments = command.words[1:]
    same_arguments = bool(arguments) and other.words[-len(arguments) :] == arguments
    return same_arguments or name.rstrip("0123456789.") == other_name.rstrip("0123456789.") != name


def _launcher(command: Command) -> list[str]:
    words = command.words[: len(command.words) - len(launched(command))]
    return [word.rpartition("/")[2] for word in words]


def new_flags(command: Command, other: Command) -> list[str]:
    flags = (word.partition("=")[0] for word in other.words if word not in command.words)
    return [flag for flag in flags if re.match(r"--?\w", flag) and not _NARROWING.fullmatch(flag)]


def _set_up(call: Call) -> list[str]:
    words: list[str] = []
    for command in commands(shell_line(call)):
        words += command.variables
        if command.words[0] == "export":
            words += command.words[1:]
        elif command.words[0] in ("source", ".", "cd") and command.words[1:]:
            words.append(command.words[1].rstrip("/").rpartition("/")[2])
    names = (word.partition("=")[0] for word in words)
    return [name for name in dict.fromkeys(names) if name.strip(".~-")][:6]
