"""A line that is wrong as typed, whatever state the project is in."""

import re

from hardwon import hosts
from hardwon.actions.programs import (
    asks_for_help,
    base_command,
    is_well_known,
    is_wrapper,
    launched,
    purpose,
)
from hardwon.actions.shell import Command, only_shows
from hardwon.mistakes import noise
from hardwon.mistakes.corrections import told_after
from hardwon.mistakes.cure import QUOTING, Cure
from hardwon.mistakes.find_cure import (
    added_setup,
    as_typed,
    cure_by,
    find_variant,
    preparation,
    retyped,
    running,
    sharpest,
)
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.timeline import Step, Timeline
from hardwon.text import one_line
from hardwon.traces.calls import main_commands
from hardwon.traces.detectors import derived
from hardwon.traces.error_output import BadCommand


def misused(timeline: Timeline, step: Step, misuse: BadCommand) -> Mistake:
    what, word, command, line = misuse
    name, *verbs = base_command(command)
    if what == "flag" and (signer := line.partition(": ")[0]) in launched(command)[1:3]:
        name, verbs = signer, []  # Another program only started it.
    variant = find_variant(timeline, step, command, told_after(step), certain=True)
    reason, cure = noise.PROBE if asks_for_help(command) else "", Cure()
    if variant and variant.same:  # It was installed or written meanwhile.
        prepared = preparation(timeline, step, command, variant.step)
        cure = prepared.cure if prepared and (prepared.is_told or prepared.sets_up) else cure
        if timeline.edited_between(step, variant.step):
            reason = reason or noise.FIXED_BY_EDIT
        detector = as_typed(command, output_has=[word], failed=True)
        done = running(command, failed=False)
    else:
        subject = [] if what == "program" else [*(v for v in verbs if v != word), word]
        lacks = added_setup(step.call, variant.step.call) if variant else []
        detector = sharpest(
            variant and variant.step,
            as_typed(command, input_has=subject, input_lacks=lacks),
            as_typed(command, input_has=subject, failed=True),
        )
        if what == "flag":  # Any other way to ask the same program will do.
            done = derived(tool=hosts.SHELL, runs=[name, *verbs[:1]], input_lacks=[word])
        else:
            done = running(variant.command) if variant else None
        cure = cure_by(step, command, variant) if variant else cure
    typed = word if what == "program" else " ".join(dict.fromkeys([name, *verbs, word]))
    id = mistake_id(what, name, word)
    if wrapper := _wrapper(command, step.call.output):
        id = mistake_id("wrapper", wrapper)
    return step.mistake(
        "command",
        mistake_id("lacks", command.name) if what == "program" else id,
        f"{one_line(typed, 100)}: no such {what}",
        error=one_line(line),
        cure=cure,
        detector=detector,
        step=done,
        chance=running(command) if what == "flag" else done or running(command),
        cost=timeline.cost(step, variant.step if variant else None),
        noise=reason,
    )


def _wrapper(command: Command, output: str) -> str:
    """A program in front of the real one, typed or put there by a hook, that did the refusing.

    It has one fault, whichever flag or program it was given.
    """
    name, *rest = launched(command)
    usage = re.search(r"^usage: ([\w-]+) ", output, re.I | re.M)
    if usage and is_well_known(name) and not purpose(command) and usage[1] not in command.text:
        return usage[1] if not is_wrapper(command) else ""
    is_in_front = rest and is_well_known(rest[0]) and not is_well_known(name)
    return name if is_in_front and not is_wrapper(command) else ""


def refused_line(timeline: Timeline, step: Step, parts: tuple[Command, ...], said: str) -> Mistake:
    """The shell would not run it as typed: a bare pattern, a reserved name, a missing `timeout`."""
    what, _, word = said.rpartition(": ")
    command = next((p for p in parts if word in p.words), (main_commands(step.call) or parts)[0])
    worked, cure = retyped(timeline, step, command) or (None, Cure())
    id, signature = mistake_id("shell", what or word), f"the shell refuses the line: {what or word}"
    reason = ""
    if "not found" in what:
        id, signature = mistake_id("lacks", word), f"{one_line(word, 100)}: no such program"
    elif what == "no matches found":
        signature = "zsh expands an unquoted pattern: no matches found"
        if QUOTING not in cure.swaps:
            worked, cure = None, Cure()
        else:  # Whatever else changed in the line is chance.
            cure = cure._replace(swaps=(QUOTING,))
        # A pattern that was meant for the shell only shows that there are no such files.
        if not cure and only_shows(command) and not word.startswith("-"):
            id, reason = mistake_id("noise", noise.PROBE), noise.PROBE
    return step.mistake(
        "command",
        id,
        signature,
        error=one_line(said),
        cure=cure,
        detector=derived(tool=hosts.SHELL, output_has=[what or word], failed=True),
        step=running(command, failed=False) if worked else None,
        chance=running(command),
        cost=timeline.cost(step, worked),
        noise=reason,
    )
