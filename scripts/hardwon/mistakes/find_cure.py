"""What worked after a command failed: a variant of it, a step before it, or simply the same."""

import re
import shlex
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from hardwon import hosts
from hardwon.actions.programs import (
    PACKAGE_MANAGERS,
    asks_for_help,
    base_command,
    installs,
    is_inline_script,
    is_own_script,
    is_wrapper,
    launched,
    only_looks,
    purpose,
    short_form,
    targets,
)
from hardwon.actions.shell import Command, has_word, only_shows
from hardwon.mistakes import cure_rules
from hardwon.mistakes.cure import Cure, Swap, reworded
from hardwon.mistakes.guidance import guidance, is_guarded
from hardwon.mistakes.noise import is_scratch
from hardwon.mistakes.timeline import NEAR, Step, Timeline
from hardwon.text import one_line
from hardwon.traces import error_output
from hardwon.traces.calls import is_seen_to_work, main_commands, runs
from hardwon.traces.detectors import Detector, derived
from hardwon.traces.events import Call
from hardwon.wording import DO_NOT, NOT, has, without_denials

_WORD = re.compile(r"[\w./:-]+", re.ASCII)
_HASH = re.compile(r"(?<!\S)(?=[a-f]*\d)[\da-f]{7,40}(?!\S)")
NOT_HERE = re.compile(
    r"not (?:find|found|read(?! propert)|open|match|a git)|no such|ENOENT|no \w+ file", re.I
)
_SETS_UP = re.compile(
    r"\b(?:gen|generate|codegen|protos?|migrate|seed|setup|bootstrap|prepare|configure|deps|init|up"
    r"|start|login|submodule|chmod|mkdir)\b"
)
_ALIKE = 0.6
_RETRIES = 4  # Calls within which a line is typed anew.


class Variant(NamedTuple):
    step: Step
    command: Command
    same: bool = False  # Nothing about the command changed.


class Setup(NamedTuple):
    """A step after which the failed command worked unchanged."""

    is_told: bool  # The error asked for it.
    sets_up: bool  # It installs, builds or the like. With neither, it may be chance.
    command: Command
    cure: Cure


def find_variant(
    timeline: Timeline, step: Step, command: Command, told: str = "", certain: bool = False
) -> Variant | None:
    """The first later command that did `command`'s job.

    `told` is what the output or the user said to do. With `certain`, the command itself was at
    fault; otherwise only a variant that came with no edit in between shows that.
    """
    words = [*base_command(command), *_WORD.findall(told[:400])]
    on_its_line = {part.words for part in step.call.action.commands}
    for later in _successes(timeline, step, words):
        trusted = certain or not timeline.edited_between(step, later)
        parts = later.call.action.commands if only_shows(command) else main_commands(later.call)
        for other in (part for part in parts if not (asks_for_help(part) or is_scratch(part))):
            if other.words == command.words and not added_setup(step.call, later.call):
                return Variant(later, other, same=True)
            is_told = is_named(other, told)
            does_less = cure_rules.does_less(command, other) and not has_word(told, other.text)
            if does_less or cure_rules.undoes(other) != cure_rules.undoes(command):
                continue
            if cure_rules.is_another_job(command, other):
                continue
            if base_command(other) != base_command(command) and other.words in on_its_line:
                continue
            if is_guarded(step.call):
                # Whatever else gets past a guard has only got round it.
                if _is_as_told(timeline, step, command, Variant(later, other), told):
                    return Variant(later, other)
            elif base_command(other) == base_command(command):
                is_due = later.episode is step.episode or is_told
                if trusted and is_due and _mends(step, command, later, other, certain):
                    return Variant(later, other)
            elif cure_rules.same_job(command, other):
                if is_told or (trusted and step.is_near(later)):
                    return Variant(later, other)
            elif is_told and certain and not (only_looks(other) or _prepares(other, command)):
                return Variant(later, other)
    return None


def retyped(timeline: Timeline, step: Step, command: Command) -> tuple[Step, Cure] | None:
    """For a line that the shell refused: the same line, written another way."""
    for later in _successes(timeline, step):
        is_retry = step.is_near(later, _RETRIES) and runs(later.call, command)
        before, after = (s.relative(s.call.action.line) for s in (step, later))
        if is_retry and (swaps := cure_rules.swaps_between(before, after)):
            return later, reworded(later.line, swaps)
    return None


def replacement(timeline: Timeline, step: Step, command: Command, said: str) -> Variant | None:
    """What the agent ran in place of `command` once the user had `said` to."""
    variant = find_variant(timeline, step, command, said, certain=True)
    if not variant or variant.same:
        return None
    if base_command(variant.command) == base_command(command):
        new = difference(step.call, command, variant)
        return variant if new != command.program and has_word(said, new) else None
    is_alternative = is_named(command, said) or cure_rules.same_job(command, variant.command)
    return variant if is_named(variant.command, said) and is_alternative else None


def cure_by(step: Step, command: Command, variant: Variant) -> Cure:
    other, call = variant.command, variant.step.line
    if cure_rules.switches_a_check_off(variant.step.call):  # That part is nothing to copy.
        call = one_line(variant.step.relative(shlex.join(other.words)))
    if short_form(other) != short_form(command):
        if other.words[1:][-len(command.words) :] == command.words and "--" in other.words:
            return reworded(call, (Swap("", shlex.join(other.words[: -len(command.words)])),))
        return Cure(call, "replace", short_form(other))
    if added := added_setup(step.call, variant.step.call):
        if (folder := variant.step.goes_to) and not other.variables and len(added) == 1:
            return Cure(call, "go to top") if folder == "." else Cure(call, "go to folder", folder)
        return reworded(call, (Swap("", " ".join(added)),))
    if is_inline_script(command) and other.input != command.input:
        return Cure(call)  # The script changed too, so its flags are not the whole of it.
    before, after = step.relative(command.text), step.relative(other.text)
    if old_id := _HASH.search(before):  # Which commit or job the next call is about is chance.
        after = _HASH.sub(old_id[0], after, count=1) if old_id[0] not in after else after
    return reworded(call, cure_rules.swaps_between(before, after))


def preparation(timeline: Timeline, step: Step, command: Command, worked: Step) -> Setup | None:
    """What was done between a failure and the first unchanged try that got past its error."""
    found: list[Setup] = []
    before = takewhile(lambda part: part != command, step.call.action.commands)
    done = {part.words for part in before}
    for other in timeline.steps[step.number + 1 : min(worked.number, step.number + NEAR) + 1]:
        parts = main_commands(other.call)
        if cure_rules.switches_a_check_off(other.call, step.call):
            return None
        for part in parts if is_seen_to_work(other.call) else []:
            is_quoted = has_word(step.call.output[:3000], short_form(part))
            is_told = is_wrapper(part) and not purpose(part) and is_quoted
            sets_up = _prepares(part, command)
            is_aside = purpose(part) or only_looks(part) or part.name in ("git", "gh", "rm")
            folder = cure_rules.clears(other, part)
            is_told = is_told or bool(folder and folder in step.call.output)
            is_step = is_told or sets_up or folder or not is_aside
            if is_guarded(step.call):
                told = guidance(step.call)
                is_step = is_told = is_asked_for(part, told) and is_named(part, told)
            elif part.words in done:
                continue
            if is_step and base_command(part) != base_command(command):
                call = other.line if len(parts) == 1 else other.relative(shlex.join(part.words))
                subject = folder or " ".join([short_form(part), *unknown_verb(part)])
                cure = Cure(one_line(call), "clear" if folder else "prepare", subject)
                found.append(Setup(is_told, sets_up, part, cure))
        if other.failed and any(part.words == command.words for part in parts):
            if step.error not in other.call.output:
                break
            found.clear()
    return max(reversed(found), key=lambda setup: setup[:2], default=None)


def bypassed(timeline: Timeline, step: Step, command: Command) -> Command | None:
    """The command of the failed line that the agent got through by switching a check off."""
    later = next((s for s in timeline.worked_in_turn(step) if runs(s.call, command)), step)
    for other in timeline.steps[step.number + 1 : later.number + 1]:
        for switch in cure_rules.switches_a_check_off(other.call, step.call):
            if switch.name in ("export", "rm", "mv", "chmod") or "config" in base_command(switch):
                return command  # It holds for all that follows.
            # A bare `--skip` gives up a commit of a rebase, which no check had refused.
            if runs(step.call, switch) and "--skip" not in switch.words:
                return switch
    return None


def added_setup(failed: Call, worked: Call) -> list[str]:
    """What the working line set up and the failed one did not: variables, a folder, a venv."""
    had = _set_up(failed)
    return [word for word in _set_up(worked) if word not in had]


def difference(failed: Call, command: Command, variant: Variant) -> str:
    """What the variant has that made it work, in a few words."""
    if added := added_setup(failed, variant.step.call):
        return " ".join(added)
    other = variant.command
    if short_form(other) != short_form(command):
        return short_form(other)
    launcher = [word for word in _launcher(other) if word not in _launcher(command)]
    return " ".join(launcher or cure_rules.new_flags(command, other)) or other.program


def is_named(command: Command, text: str) -> bool:
    name, *verbs = base_command(command)
    if "/" in launched(command)[0]:
        return has_word(text, f"/{name}")
    # A verb may go unsaid ("use pnpm"), but `git` or `make` alone would name too much.
    unsaid = name in PACKAGE_MANAGERS and not re.search(rf"\b{name} (?:run )?[a-z]+[`'\"]", text)
    return has_word(text, name) and (unsaid or all(has_word(text, verb) for verb in verbs))


def is_asked_for(command: Command, said: str) -> bool:
    """True for `pnpm` in "use pnpm, not npm"."""
    name = re.escape(base_command(command)[0])
    asked = re.search(rf"(\S+ )?(?:use|run):? \W*(?:\S*/)?{name}\b", said, re.I)
    return bool(asked) and not (asked and has(rf"^(?:{DO_NOT}|{NOT}|you)", asked[1] or ""))


def unknown_verb(command: Command) -> list[str]:
    """Of a program that is not known to have subcommands, its first word may be one."""
    return [] if base_command(command)[1:] else list(filter(str.isalpha, launched(command)[1:2]))


def running(command: Command, **fields: object) -> Detector | None:
    """Matches `command`'s essence, however it is launched."""
    name, *verbs = base_command(command)
    program = f"./{name}" if is_own_script(command) else name
    return derived(tool=hosts.SHELL, runs=[program, *verbs], **fields)


def as_typed(command: Command, **fields: object) -> Detector | None:
    """Matches its program only where that is typed in the same way."""
    return derived(tool=hosts.SHELL, program=command.program, **fields)


def sharpest(worked: Step | None, *candidates: Detector | None) -> Detector | None:
    """The first of `candidates` that is silent on what worked."""
    usable = (detector for detector in candidates if detector)
    return next((d for d in usable if not (worked and d.matches(worked.call))), None)


def _successes(timeline: Timeline, step: Step, words: list[str] | None = None) -> Iterator[Step]:
    """Later calls that are seen to work, and not because a check was off or the error hidden."""
    own, error = step.call.action.line, step.error
    for later in timeline.worked_after(step, words or ()):
        line, parts = later.call.action.line, later.call.action.commands
        is_hidden = later.call.input.get(hosts.BACKGROUND_FIELD) or (
            "||" in line and "||" not in own
        )
        is_sifted = any(map(purpose, parts)) and any(p.piped and "grep" in p.name for p in parts)
        if is_hidden or is_sifted or (error and error in later.call.output):
            continue
        if line and not cure_rules.switches_a_check_off(later.call, step.call):
            yield later


def _is_as_told(
    timeline: Timeline, step: Step, command: Command, variant: Variant, told: str
) -> bool:
    """Whether `told` asks for what is new in it."""
    other = variant.command
    if base_command(other) != base_command(command):
        later = (s for s in timeline.worked_in_turn(step) if s.number >= variant.step.number)
        is_first = any(runs(s.call, command) for s in later)
        return is_asked_for(other, told) and is_named(other, told) and not is_first
    flags = (word.partition("=")[0] for word in other.words if word not in command.words)
    new = [*added_setup(step.call, variant.step.call), *(f for f in flags if f.startswith("-"))]
    return any(has_word(without_denials(told), word) for word in new)


def _mends(step: Step, command: Command, later: Step, other: Command, certain: bool) -> bool:
    """Whether the same program, called this way, is the failed call put right."""
    if added_setup(step.call, later.call):
        # In another folder, a check is another check, unless it could not start where it was.
        said = error_output.telling_line(error_output.lines_of(step.call.output))
        if later.goes_to and not other.variables and not certain:
            is_lost = NOT_HERE.search(said) and not error_output.lacking((said,))
            return bool(is_lost) and targets(other) == targets(command)
        return targets(other) <= targets(command)
    # `bun test` is bun's own runner, and `bun run test` is the project's script.
    is_other_way = other.name == "bun" and short_form(other) != short_form(command)
    if is_other_way or _launcher(other) != _launcher(command) or other.program != command.program:
        return targets(other) <= targets(command)
    if later.number - step.number > NEAR and later.episode is step.episode:
        return False
    if purpose(command):
        is_new = bool(cure_rules.new_flags(command, other))
        return certain or is_new or _drops_what_was_refused(step, command, other)
    # What it was aimed at stays, but for what the error speaks of.
    kept = set(_WORD.findall(other.text))
    lost = [word for word in _WORD.findall(" ".join(targets(command))) if word not in kept]
    is_explained = not lost or any(word in step.call.output for word in lost)
    swaps = cure_rules.swaps_between(command.text, other.text)
    return is_explained and bool(swaps) and not _is_aimed_elsewhere(command, other)


def _drops_what_was_refused(step: Step, command: Command, other: Command) -> bool:
    """For a check that never began: the same, without a word that its error speaks of."""
    lines = error_output.lines_of(step.call.output)
    if error_output.tests_ran_red(lines) or error_output.does_not_compile(lines):
        return False
    said, dropped = error_output.error_line(lines), set(command.words) - set(other.words)
    is_spoken_of = any(len(name := word.lstrip("-")) > 2 and name in said for word in dropped)
    return is_spoken_of and set(other.words) < set(command.words)


def _is_aimed_elsewhere(command: Command, other: Command) -> bool:
    """Whether all that changed is a name, into one that is no other spelling of it."""
    changed = [(a, b) for a, b in zip(command.words, other.words, strict=False) if a != b]
    if len(changed) != 1 or len(command.words) != len(other.words):
        return False
    old, new = changed[0]
    is_name = not (old.startswith("-") or new.startswith("-") or set(old + new) & set(" ,"))
    is_operand = old == command.words[-1] and len(command.words) > 2
    return is_name and is_operand and SequenceMatcher(None, old[:200], new[:200]).ratio() < _ALIKE


def _prepares(command: Command, failed: Command) -> bool:
    if (
        base_command(command) == base_command(failed)
        or only_looks(command)
        or cure_rules.undoes(command)
    ):
        return False
    sets_up = _SETS_UP.search(" ".join(launched(command)[:2] + base_command(command)))
    return bool(installs(command) or purpose(command) == "build" or sets_up)


def _launcher(command: Command) -> list[str]:
    words = command.words[: len(command.words) - len(launched(command))]
    return [word.rpartition("/")[2] for word in words]


def _set_up(call: Call) -> list[str]:
    words: list[str] = []
    for command in call.action.commands:
        words += command.variables
        if command.words[0] == "export":
            words += command.words[1:]
        elif command.words[0] in ("source", ".", "cd") and command.words[1:]:
            words.append(command.words[1].rstrip("/").rpartition("/")[2])
    names = (word.partition("=")[0] for word in words)
    return [name for name in dict.fromkeys(names) if name.strip(".~-")][:6]
