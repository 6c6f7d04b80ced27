"""The mistakes in one call that failed."""

import re

from hardwon import hosts
from hardwon.actions.programs import base_command, is_well_known, only_looks, short_form, targets
from hardwon.actions.shell import Command, has_word, only_shows
from hardwon.mistakes import lint, noise
from hardwon.mistakes.bad_commands import misused, refused_line
from hardwon.mistakes.causes import cause_id, gist
from hardwon.mistakes.corrections import told_after
from hardwon.mistakes.cure import Cure, reworded
from hardwon.mistakes.cure_rules import clears, swaps_between
from hardwon.mistakes.find_cure import (
    added_setup,
    as_typed,
    bypassed,
    cure_by,
    difference,
    find_variant,
    preparation,
    running,
    sharpest,
)
from hardwon.mistakes.guidance import guidance, is_guarded
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.timeline import Step, Timeline
from hardwon.mistakes.wrong_paths import NO_FILE, in_wrong_folder, portable, too_large, wrong_path
from hardwon.text import one_line
from hardwon.traces import error_output
from hardwon.traces.call_text import stable_piece
from hardwon.traces.calls import checks, main_commands
from hardwon.traces.detectors import derived

_BLOCKED = re.compile(rf"{error_output.HOOK_REFUSAL}|Blocked: ")
_SIGN_THEIR_ERRORS = ("rm", "mkdir")
_NOT_THE_SHELLS = re.compile(r"no such file|permission denied", re.I)


def mistakes_in(timeline: Timeline, step: Step) -> list[Mistake]:
    return [in_wrong_folder(timeline, step, mistake) for mistake in _mistakes_in(timeline, step)]


def _mistakes_in(timeline: Timeline, step: Step) -> list[Mistake]:
    output = re.sub(r"</?tool_use_error>", "", step.relative(step.call.output))
    lines = error_output.lines_of(output)
    parts = step.call.action.commands
    is_own_file = step.call.action.kind == "read" and not step.path.startswith("/")
    if is_own_file and "exceeds maximum allowed" in output[:200]:
        return [too_large(timeline, step, lines[0])]
    if reason := noise.host_noise(step.call):
        return [noise.set_aside(timeline, step, lines, reason)]
    if not parts:
        if step.path and lines and NO_FILE.search(output[:200]):
            return [wrong_path(timeline, step, step.path, lines[0])]
        return [_refused_tool(timeline, step, lines)]
    if any(map(noise.is_scratch, parts)):
        return [noise.set_aside(timeline, step, lines, noise.SCRATCH)]
    is_red_test = error_output.tests_ran_red(lines)
    if not is_red_test and (misuse := error_output.misuse(parts, lines)):
        return [misused(timeline, step, misuse)]
    said = error_output.shell_complaint(lines[:3])
    if said and not (is_red_test or _NOT_THE_SHELLS.search(said)) and _quotes(step, said):
        return [refused_line(timeline, step, parts, said)]
    if (
        not is_red_test
        and main_commands(step.call)
        and (broken := lint.broken(timeline, step, lines))
    ):
        return broken
    said = error_output.telling_line(lines)
    command = _culprit(step, parts, said)
    if only_shows(command) and (path := _missing_argument(step, command, said)):
        return [wrong_path(timeline, step, path, said)]
    found = _failed_command(timeline, step, command, lines)
    is_open = found.noise not in noise.NOT_THE_AGENTS and not found.cure
    if is_open and (refused := bypassed(timeline, step, command)):
        return [_bypassed(timeline, step, refused, lines)]
    return [found]


def _quotes(step: Step, said: str) -> bool:
    """Whether the shell speaks of this line, and not of a script that it ran."""
    return ": " not in said or said.rpartition(": ")[2] in step.call.action.line


def _missing_argument(step: Step, command: Command, said: str) -> str:
    named = (word for word in map(step.relative, command.words[1:]) if has_word(said, word))
    return max(named, key=len, default="") if NO_FILE.search(said) else ""


def _culprit(step: Step, parts: tuple[Command, ...], said: str) -> Command:
    """Which command of a line failed: the one that the error names, or else the likeliest."""
    signed = [part for part in parts if f"{part.name}:" in said.replace(":", ": ").split()[:3]]
    working = main_commands(step.call)
    working = [p for p in working if p.name not in _SIGN_THEIR_ERRORS] or working
    blamed = [p for p in parts if f": {p.name} " in said[:20] and _BLOCKED.match(said)]
    named = [p for p in working if any(len(w) > 2 and has_word(said, w) for w in p.words)]
    start = step.call.output[:400]
    named += [p for p in working if any(_is_in(start, path) for path in targets(p))]
    likely = checks(step.call) or [p for p in working if not only_looks(p)] or working
    return (signed or blamed or named[:1] or likely or list(parts[:1]))[-1]


def _is_in(output: str, path: str) -> bool:
    """Whether `output` names `path`, or the folder that it is in."""
    return any("/" in name and has_word(output, name) for name in (path, path.rpartition("/")[0]))


def _bypassed(
    timeline: Timeline, step: Step, command: Command, lines: error_output.Lines
) -> Mistake:
    name = short_form(command)
    return step.mistake(
        "command",
        mistake_id("bypassed", name),
        f"{name}: a check refuses it, and the agent switches the check off",
        error=_with_sequel(error_output.telling_line(lines), lines),
        chance=running(command),
        cost=timeline.cost(step),
    )


def _failed_command(
    timeline: Timeline, step: Step, command: Command, lines: error_output.Lines
) -> Mistake:
    said, advice = error_output.telling_line(lines), error_output.advice(lines)
    is_blocked = bool(lines and _BLOCKED.match(lines[0]))
    # The message names a cause outside the code.
    is_plain = bool(advice or error_output.lacking(lines) or is_blocked)
    ordinary = noise.RED_TEST if error_output.tests_ran_red(lines) else ""
    ordinary = ordinary or (noise.SLIP if error_output.does_not_compile(lines) else "")
    told = guidance(step.call) if is_guarded(step.call) else advice
    told = told if ordinary else f"{told} {told_after(step)}"
    variant = find_variant(timeline, step, command, told, certain=bool(advice and not ordinary))
    if variant and ordinary and not (variant.same or is_plain):
        variant = variant if base_command(variant.command) == base_command(command) else None
    changed = variant if variant and not variant.same else None
    prepared, is_sure = None, False
    cure = cure_by(step, command, changed) if changed else Cure()

    reason = "" if is_blocked else noise.by_intent(step.call, command, said)
    reason = reason or ("" if is_plain else noise.circumstance(lines))
    reason = reason or noise.sandbox(step, lines)
    if variant and variant.same:
        prepared = preparation(timeline, step, command, variant.step)
        is_told = prepared and prepared.is_told
        is_sure = bool(prepared and (prepared.is_told or prepared.sets_up))
        cure = prepared.cure if prepared and (is_sure or not is_plain) else cure
        if timeline.edited_between(step, variant.step) and not (advice or is_told):
            reason = reason or ordinary or noise.FIXED_BY_EDIT
        elif not (is_sure or advice or is_blocked):
            reason = reason or noise.FLAKY
    elif not variant and not is_plain:
        reason = reason or ordinary
        if _missing_argument(step, command, said):
            reason = reason or noise.PROBE
    if not (cure or error_output.error_line(lines)):
        reason = reason or noise.SILENT

    # The error may come from what launches the command.
    is_launcher = command.name != base_command(command)[0] and not is_well_known(command.name)
    is_launchers = is_launcher and has_word(said.lower(), command.name)
    name = command.name if is_launchers else short_form(command).removeprefix("./")
    id, label = cause_id(command.name, said), gist(said)
    if prepared and (folder := clears(step, prepared.command)):
        id, label = mistake_id("left over", folder), f"what is left over in {folder} breaks it"
    elif (ordinary and not is_plain) or not said:
        # Which tests failed differs from session to session; what it took to pass them does not.
        first = " ".join(base_command(prepared.command)) if prepared and is_sure else ""
        need = difference(step.call, command, changed) if changed else first
        id, label = mistake_id("needs", name, need), f"needs {need}"
        if not need:
            return noise.set_aside(timeline, step, lines, reason or noise.SILENT)
    piece = stable_piece(said, step.call.output) if is_plain or not ordinary else ""
    lacks = added_setup(step.call, changed.step.call) if changed else []
    # Where the project refuses a command outright, trying it is the mistake, whatever it prints.
    moved = changed and changed.step.goes_to
    detector = sharpest(
        variant and variant.step,
        running(command, input_lacks=lacks) if advice and changed and not moved else None,
        running(command, output_has=[piece]) if piece else None,
        as_typed(command, input_lacks=lacks, failed=True),
    )
    done = running(variant.command) if variant else None
    if done and variant and base_command(variant.command) == base_command(command):
        done = running(command, failed=False)
    return step.mistake(
        "command",
        id,
        f"{name}: {label}",
        error=_with_sequel(said, lines),
        cure=cure,
        detector=detector,
        step=done,
        chance=running(changed.command if changed else command),
        cost=timeline.cost(step, variant.step if variant else None),
        noise=reason,
    )


def _with_sequel(said: str, lines: error_output.Lines) -> str:
    """A short message whole, since its other lines often hold the cure; else its telling line."""
    own = [line for line in dict.fromkeys(lines) if not line.startswith("Exit code")]
    whole = " ".join(own)
    return one_line(whole if len(own) <= 8 and said[:40] in whole[:300] else said, 300)


def _is_written_anew(step: Step) -> bool:
    """Whether it is a program of several lines. The next one differs in much that is no cure."""
    return any(isinstance(text, str) and "\n" in text for text in step.call.input.values())


def _refused_tool(timeline: Timeline, step: Step, lines: error_output.Lines) -> Mistake:
    """Another tool's error: an MCP server's, or a hook of the project's that guards a file."""
    said, tool = error_output.telling_line(lines), step.call.tool
    if reason := noise.circumstance(lines) or ("" if said else noise.SILENT):
        return noise.set_aside(timeline, step, lines, reason)
    is_edit = step.call.action.is_editing
    if is_edit and step.path:  # Replays run no hook of the project's.
        tools, tool = hosts.names_of(*hosts.EDITING), hosts.name_of("edit")
        detector = derived(tool=tools, input_has=[portable(step.path)])
    else:
        detector = derived(
            tool=tool, output_has=[stable_piece(said, step.call.output)], failed=True
        )
        tools = tool
    worked = next(
        (s for s in timeline.worked_in_turn(step) if s.call.tool in tools.split("|")), None
    )
    cure = Cure()
    if worked and is_edit:
        is_told = has_word(step.call.output, worked.path.rpartition("/")[2])
        if is_told and worked.path != step.path:
            cure = Cure(worked.line, "edit another", worked.path)
    elif is_guarded(step.call) or _is_written_anew(step):
        pass
    elif worked and worked.number == step.number + 1:
        swaps = swaps_between(*(s.relative(str(s.call.input)) for s in (step, worked)))
        cure = reworded(worked.line, swaps) if swaps else cure
    return step.mistake(
        "command",
        cause_id(tool, said),
        f"{tool}: {gist(said)}",
        error=_with_sequel(said, lines),
        cure=cure,
        detector=detector,
        step=derived(tool=tools, failed=False) if worked else None,
        chance=derived(tool=tools),
        cost=timeline.cost(step, worked),
    )
