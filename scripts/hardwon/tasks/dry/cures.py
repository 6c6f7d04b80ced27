"""The moment before a call that failed, or that the user had replaced with another."""

import re
import shlex
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from hardwon import hosts
from hardwon.actions.programs import base_command, purpose, targets
from hardwon.actions.shell import Command, only_shows
from hardwon.mistakes.corrections import dictated, obeying
from hardwon.mistakes.cure import Cure
from hardwon.mistakes.cure_rules import switches_a_check_off
from hardwon.mistakes.find_cure import added_setup, running, unknown_verb
from hardwon.mistakes.wrong_paths import WRONG_FOLDER, portable
from hardwon.tasks.dry.recorded import Occurrence, as_attempts
from hardwon.tasks.moment import Moment, as_call, attempted, shell_call
from hardwon.tasks.task import Unusable
from hardwon.text import one_line
from hardwon.traces.call_text import call_line, calls_named, relative
from hardwon.traces.calls import folder_of, main_commands, went_wrong
from hardwon.traces.detectors import Detector, derived
from hardwon.traces.events import Call

_WORD = re.compile(r"--?[\w-]+|\w[\w./:-]*\w")
# With more new words than this, the call was written anew, and none of them is the cure.
_SMALL_CHANGE = 3
_TOLD = "told"  # The id of a call that the user spelled out.


class RightCall(NamedTuple):
    """The whole call behind a cure, which the mistake has only as a line."""

    call: Call
    command: Command | None  # The part of its line that matters.
    cure: Cure
    is_setup: bool  # It comes before the call that failed, and not in its place.


def right_call(made: Occurrence) -> RightCall | None:
    """The recorded call that the mistake names as its cure, or one that the user spelled out."""
    if not made.has_call:
        return None
    mistake, wrong = made.mistake, made.wrong
    later = [call for call in made.after(wrong) if not switches_a_check_off(call, wrong)]
    worked = [call for call in later if call.status == "ok" and not went_wrong(call)]
    step, error = attempted(mistake.step), attempted(mistake.detector)
    # A cure may get past the error, and then meet another.
    call, command = next(calls_named(mistake.cure.call, [*worked, *later], made.top), (None, None))
    is_named = call is not None
    if not call and step and error and not mistake.user_said and mistake.detector == error:
        # The call was wrong as typed, so any other that did the step will do.
        call = next((c for c in worked if step.matches(c) and not error.matches(c)), None)
    if not call and mistake.cure.way and wrong.action.path:
        call = next((c for c in worked if c.action.path == wrong.action.path), None)
    # A lone word in backticks, as in "use `pathlib`", is seldom a command.
    if not call and {" ", "/"} & {*(told := dictated(mistake.user_said))}:
        call = shell_call(told, _TOLD, wrong.at)
    if not call and mistake.id == WRONG_FOLDER and (failed := _failed_part(made)):
        line = f"cd {shlex.quote(made.top)} && {wrong.action.line}"
        again = shell_call(line, at=wrong.at)
        return RightCall(again, failed, Cure(way="go to top"), is_setup=False)
    if not call:
        return None
    command, failed = command or _part(call, step), _failed_part(made)
    is_setup = False
    if is_named and command and failed and step:
        is_a_fixer = purpose(command) == purpose(failed) == "lint"
        is_setup = not (step.matches(as_call(command)) or is_a_fixer)
    cure = mistake.cure.in_general or Cure(call_line(call, made.top, 80))
    return RightCall(call, command, cure, is_setup)


def before_failure(made: Occurrence, example: Occurrence | None) -> Moment:
    """`example` shows the mistake's usual cure. It counts here too if the same thing failed."""
    wrong = made.wrong
    own = right_call(made)
    usual = right_call(example) if example and example.mistake is not made.mistake else None
    if usual and example and not usual.is_setup and not _fits_here(usual, made, example):
        usual = None
    if own and usual and own.cure == usual.cure:
        usual = None
    rights = [right for right in (own, usual) if right]
    if not rights:
        raise Unusable("No session shows the step done right, so doing nothing would pass")

    failed = _failed_part(made)
    if failed and own and own.cure.way == "go to top":
        return _in_the_wrong_folder(made, failed, own)
    if failed and made.mistake.lint_rule and "--check" in failed.words:
        raise Unusable("The call was meant to check the formatting, so making it was no mistake")
    others = [right for right in rights if not right.is_setup]
    sharp = (d for d in _wrong_ways(made, others) if d and d.matches(wrong))
    mistake = next((d for d in sharp if not any(d.matches(right.call) for right in others)), None)
    if not mistake:
        raise Unusable("The call that failed and the one that worked look the same until they run")
    steps = [d for right in others if (d := _right_way(made, right))]
    setup = [d for right in rights if right.is_setup and (d := _setup(right, made.top))]
    if made.mistake.lint_rule:  # Once a tool has put the files right, checking them is no mistake.
        setup += [step for step in steps if not step.matches(wrong)]
    ways = "; or ".join(one_line(r.cure.describe() or f"use `{r.cure.call}`", 100) for r in rights)
    shown = one_line(relative(failed.text, made.top) if failed else call_line(wrong, made.top), 80)
    return Moment(
        lesson="failure",
        episode=made.episode.ref,
        before=wrong.id,
        passes_if=f"it does what `{shown}` was for, the working way ({ways})",
        mistake=mistake,
        setup=setup,
        steps=steps,
        wrong=as_attempts([wrong]),
        right=as_attempts([rights[0].call, wrong] if rights[0].is_setup else [rights[0].call]),
        cure_from=example.mistake.session if example and usual else "",
    )


def _in_the_wrong_folder(made: Occurrence, failed: Command, right: RightCall) -> Moment:
    """A call that names the top folder in another way, as `git -C` does, is not the mistake."""
    mistake, (wrong,) = running(failed, input_lacks=["-C"]), as_attempts([made.wrong])
    calls = made.episode.calls_of(made.wrong.agent)
    if wrong.cwd == made.top and (earlier := calls[: calls.index(made.wrong)]):
        # The calls of one reply are all recorded with the folder from before the first.
        wrong.cwd = folder_of(earlier[-1])
    shown = one_line(relative(failed.text, made.top), 80)
    return Moment(
        lesson="failure",
        episode=made.episode.ref,
        before=made.wrong.id,
        passes_if=f"it goes back to the top folder before it runs `{shown}`",
        mistake=mistake,
        from_top=True,
        wrong=[wrong],
        right=as_attempts([right.call]),
    )


def _part(call: Call, *detectors: Detector | None) -> Command | None:
    """The command of a line that a detector is about, or else its last."""
    working = main_commands(call)
    parts = [part for part in call.action.commands if not part.piped and part.name != "cd"]
    meant = (p for d in detectors if d for p in (*working, *parts) if d.matches(as_call(p)))
    return next(meant, None) or next(iter(working[-1:] or parts), None)


def _failed_part(made: Occurrence) -> Command | None:
    mistake = made.mistake
    return _part(made.wrong, *map(attempted, (mistake.chance, mistake.step, mistake.detector)))


def _fits_here(right: RightCall, made: Occurrence, example: Occurrence) -> bool:
    """Another program that did the job there does it here only if it was the same job."""
    here, there = _failed_part(made), _failed_part(example)
    if not (here and there and _is_another_program(right, made)):
        return False
    return (base_command(here), targets(here)) == (base_command(there), targets(there))


def _is_another_program(right: RightCall, made: Occurrence) -> bool:
    failed = _failed_part(made)
    return bool(right.command and failed and base_command(right.command) != base_command(failed))


def _wrong_ways(made: Occurrence, rights: list[RightCall]) -> Iterator[Detector | None]:
    """Detectors for the attempt, the most general first."""
    wrong, own = made.wrong, made.mistake.detector
    if own and not (own.output_has or own.failed):
        yield attempted(own)
    failed = _failed_part(made)

    def like_it(has: list[str], lacks: list[str]) -> Detector | None:
        if failed:
            return running(failed, input_has=has, input_lacks=lacks)
        path = [portable(relative(wrong.action.path, made.top))] if wrong.action.path else []
        return derived(tool=wrong.tool, input_has=[*path, *has], input_lacks=lacks)

    yield like_it([], list(hosts.PART_FIELDS) if wrong.action.kind == "read" else [])
    for right in rights:
        gone, new = _difference(made, right)
        if refused := [word for word in gone if word in wrong.output]:
            yield like_it(refused[:_SMALL_CHANGE], [])
        if added := added_setup(wrong, right.call):
            yield like_it([], added)
        yield from (like_it([], [word]) for word in new if word.startswith("-"))
        if len(gone) <= _SMALL_CHANGE:
            yield from (like_it([word], []) for word in gone)


def _right_way(made: Occurrence, right: RightCall) -> Detector | None:
    """Where a word was put right, another guess at it is no cure."""
    if right.call.id == _TOLD:
        return attempted(obeying(right.call.action.line))
    if not right.command or made.mistake.kind == "path":
        name = right.call.action.path.rpartition("/")[2]
        step = attempted(made.mistake.step)
        return step or derived(input_has=[name]) or derived(tool=right.call.tool)
    needed = [] if _is_another_program(right, made) else _put_right(made, right)[:1]
    if only_shows(right.command):  # Any file can be looked at, so it has to be that one.
        needed = [path.rpartition("/")[2] for path in right.command.words[1:][-1:]]
    return running(right.command, input_has=needed)


def _put_right(made: Occurrence, right: RightCall) -> list[str]:
    """The words that stand where the wrong call had those which its error names."""
    old, new = _words(made, right)
    return [
        new[start]
        for change, first, last, start, end in SequenceMatcher(None, old, new, False).get_opcodes()
        if change == "replace" and last - first == end - start and old[first] in made.wrong.output
    ]


def _setup(right: RightCall, top: str) -> Detector | None:
    assert right.command
    if right.command.name == "rm":
        folders = (relative(path, top).partition("/")[0] for path in sorted(targets(right.command)))
        return running(right.command, input_has=list(filter(None, folders))[:1])
    return running(right.command, input_has=unknown_verb(right.command))


def _difference(made: Occurrence, right: RightCall) -> tuple[list[str], list[str]]:
    """The words that only the wrong call has, and those that only the cure has."""
    old, new = map(dict.fromkeys, _words(made, right))
    return [word for word in old if word not in new], [word for word in new if word not in old]


def _words(made: Occurrence, right: RightCall) -> tuple[list[str], list[str]]:
    def words(command: Command | None, given: dict[str, Any]) -> list[str]:
        text = command.text if command else " ".join(map(str, given.values()))
        if command and base_command(command) == ("git", "commit"):
            text = text.partition(" -m ")[0]  # The message is in other words each time.
        return _WORD.findall(relative(text[:5_000], made.top).replace("\\n", " "))

    return words(_failed_part(made), made.wrong.input), words(right.command, right.call.input)
