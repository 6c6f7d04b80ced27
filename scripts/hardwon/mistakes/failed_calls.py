"""The mistakes in one call that failed."""

import re
from pathlib import PurePosixPath

from hardwon.mistakes import noise
from hardwon.mistakes.fixes import (
    difference,
    enablers,
    find_variant,
    preparation,
    running,
    sharpest,
)
from hardwon.mistakes.lint import Violation, violations
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.timeline import NEAR, Step, Timeline
from hardwon.store.text import one_line
from hardwon.traces import symptoms
from hardwon.traces.detectors import derived
from hardwon.traces.outcomes import EDIT_TOOLS, checks, shell_line, workers
from hardwon.traces.programs import asks_for_help, essence, is_onlooker, purpose
from hardwon.traces.shell import Command, commands, has_word
from hardwon.traces.symptoms import Misuse
from hardwon.traces.wording import generalised, stable_piece

_NO_FILE = re.compile(r"(?:file|path|directory) (?:does not exist|not found)|no such file", re.I)
_SUGGESTION = re.compile(r"Did you mean (\S+?)\?")
_MAX_RULES = 8


def mistakes_in(timeline: Timeline, step: Step) -> list[Mistake]:
    output = re.sub(r"</?tool_use_error>", "", step.relative(step.call.output))
    lines = symptoms.lines_of(output)
    parts = commands(shell_line(step.call))
    if reason := noise.host_noise(step.call):
        return [_noise(timeline, step, lines, reason)]
    if not parts:
        if step.path and _NO_FILE.search(output[:200]):
            return [_wrong_path(timeline, step, step.path, lines[0])]
        return [_refused_tool(timeline, step, lines)]
    if any(map(noise.is_scratch, parts)):
        return [_noise(timeline, step, lines, noise.SCRATCH)]
    is_red_test = symptoms.tests_ran_red(lines)
    if not is_red_test and (misuse := symptoms.misuse(parts, lines)):
        if asks_for_help(misuse.command):
            return [_noise(timeline, step, lines, noise.PROBE)]
        return [_misused(timeline, step, misuse)]
    if not is_red_test and (broken := violations(lines)[:_MAX_RULES]) and workers(step.call):
        return [_broken_rule(timeline, step, violation, len(broken)) for violation in broken]
    said = symptoms.telling_line(lines)
    command = _culprit(step, parts, said)
    if is_onlooker(command) and (path := _missing_argument(step, command, said)):
        return [_wrong_path(timeline, step, path, said)]
    return [_failed_command(timeline, step, command, lines)]


def _missing_argument(step: Step, command: Command, said: str) -> str:
    named = (word for word in map(step.relative, command.words[1:]) if has_word(said, word))
    return max(named, key=len, default="") if _NO_FILE.search(said) else ""


def _culprit(step: Step, parts: tuple[Command, ...], said: str) -> Command:
    """Which command of a line failed: the one that the error names, or else the likeliest."""
    signed = [part for part in parts if f"{part.name}:" in said.replace(":", ": ").split()[:3]]
    working = workers(step.call)
    named = [p for p in working if any(len(w) > 2 and has_word(said, w) for w in p.words)]
    return (signed or named[:1] or checks(step.call) or working or list(parts[:1]))[-1]


def _noise(timeline: Timeline, step: Step, lines: list[str], reason: str) -> Mistake:
    error = one_line(symptoms.telling_line(lines))
    fields = {"error": error, "noise": reason, "cost": timeline.cost(step)}
    return step.mistake("check" if checks(step.call) else "command", reason, **fields)


def _misused(timeline: Timeline, step: Step, misuse: Misuse) -> Mistake:
    what, word, command, line = misuse
    name, *verbs = essence(command)
    variant = find_variant(timeline, step, command, step.episode.next_prompt, certain=True)
    if variant and variant.same:  # It was installed or written meanwhile.
        if timeline.edited_between(step, variant.step):
            return _noise(timeline, step, [line], noise.FIXED_BY_EDIT)
        prepared = preparation(timeline, step, variant.step)
        detector = derived(tool="Bash", program=command.program, output_has=[word], failed=True)
        fix, done = f"first {prepared.line}" if prepared else "", running(command, failed=False)
    else:
        subject = [] if what == "program" else [*(v for v in verbs if v != word), word]
        lacks = enablers(step.call, variant.step.call) if variant else []
        wrong = {"tool": "Bash", "program": command.program, "input_has": subject}
        detector = sharpest(
            variant, derived(**wrong, input_lacks=lacks), derived(**wrong, failed=True)
        )
        if what == "flag":  # Any other way to ask the same program will do.
            done = derived(tool="Bash", runs=[name, *verbs[:1]], input_lacks=[word])
        else:
            done = running(variant.command) if variant else None
        fix = variant.step.line if variant else ""
    typed = word if what == "program" else " ".join(dict.fromkeys([name, *verbs, word]))
    return step.mistake(
        "command",
        f"{one_line(typed, 100)}: no such {what}",
        error=one_line(line),
        fix=fix,
        detector=detector,
        step=done,
        chance=running(command) if what == "flag" else done or running(command),
        cost=timeline.cost(step, variant.step if variant else None),
    )


def _failed_command(timeline: Timeline, step: Step, command: Command, lines: list[str]) -> Mistake:
    said, advice = symptoms.telling_line(lines), symptoms.advice(lines)
    ordinary = noise.RED_TEST if symptoms.tests_ran_red(lines) else ""
    ordinary = ordinary or (noise.SLIP if symptoms.does_not_compile(lines) else "")
    told = advice if ordinary else f"{advice} {step.episode.next_prompt[:300]}"
    variant = find_variant(timeline, step, command, told, certain=bool(advice and not ordinary))
    changed = variant if variant and not variant.same else None
    prepared = None
    reason = noise.by_intent(step.call, command) or ("" if advice else noise.circumstance(lines))
    if variant and variant.same and timeline.edited_between(step, variant.step):
        reason = reason or ordinary or ("" if advice else noise.FIXED_BY_EDIT)
    elif variant and variant.same:
        prepared = preparation(timeline, step, variant.step)
        reason = reason or ("" if prepared or advice else noise.FLAKY)
    elif not variant and not advice:
        reason = (
            reason or ordinary or (noise.PROBE if _missing_argument(step, command, said) else "")
        )
    if not (
        said or ordinary or prepared or (changed and changed.command.program != command.program)
    ):
        reason = reason or (
            "" if changed and enablers(step.call, changed.step.call) else noise.SILENT
        )
    if reason:
        return _noise(timeline, step, lines, reason)

    # Which tests failed differs from session to session; what it took to pass them does not.
    label = generalised(said)
    if (ordinary and not advice) or not said:
        first = " ".join(essence(workers(prepared.call)[-1])) if prepared else ""
        label = f"needs {difference(step.call, command, changed) if changed else first}"
    piece = stable_piece(said, step.call.output) if advice or not ordinary else ""
    lacks = enablers(step.call, changed.step.call) if changed else []
    # Where the project refuses a command outright, trying it is the mistake, whatever it prints.
    moved = (
        any(part.name == "cd" for part in commands(shell_line(changed.step.call)))
        if changed
        else False
    )
    refused = bool(advice and changed and not moved)
    detector = sharpest(
        variant,
        running(command, input_lacks=lacks) if refused else None,
        running(command, output_has=[piece]) if piece else None,
        derived(tool="Bash", program=command.program, input_lacks=lacks, failed=True),
    )
    done = running(variant.command) if variant else None
    if done and variant and essence(variant.command) == essence(command):
        done = running(command, failed=False)
    return step.mistake(
        "command",
        f"{' '.join(essence(command))}: {label}",
        error=_with_sequel(said, lines),
        fix=changed.step.line if changed else f"first {prepared.line}" if prepared else "",
        detector=detector,
        step=done,
        chance=running(changed.command if changed else command),
        cost=timeline.cost(step, variant.step if variant else None),
    )


def _with_sequel(said: str, lines: list[str]) -> str:
    """A short message whole, since its other lines often hold the cure; else its telling line."""
    own = [line for line in lines if not line.startswith("Exit code")]
    return one_line(" ".join(own) if len(own) <= 4 else said, 300)


def _broken_rule(timeline: Timeline, step: Step, violation: Violation, rules: int) -> Mistake:
    parts = checks(step.call) or workers(step.call)
    command = next((part for part in reversed(parts) if purpose(part) == "lint"), parts[-1])
    last_edit, _ = timeline.edits_around(step)
    cause, cure = timeline.edits_around(step, violation.file)
    if last_edit is None:
        return _noise(timeline, step, [violation.line], noise.ALREADY_THERE)
    later = timeline.worked_after(step, essence(command))
    green = next((s for s in later if essence(command) in map(essence, workers(s.call))), None)
    fix = ""
    if green and cure and cure.number < green.number and cure.path:
        # With several rules or edits, nothing says which answered which.
        is_only_edit = rules == 1 and not timeline.edited_between(cure, green)
        fix = f"edit of {cure.path}" + (f": {_new_text(cure)}" if is_only_edit else "")
    elif green and (prepared := preparation(timeline, step, green)):
        fix = prepared.line
    cost = timeline.cost(step, green)
    cost.calls, cost.tokens = max(cost.calls // rules, 1), cost.tokens // rules
    return step.mistake(
        "check",
        f"lint rule {violation.name} fails",
        error=one_line(violation.line, 300),
        fix=fix.removesuffix(": "),
        cause=cause.call.id if cause else "",
        detector=derived(tool="Bash", output_has=[violation.rule], failed=True),
        step=running(command),
        chance=running(command),
        cost=cost,
    )


def _new_text(edit: Step) -> str:
    old, new = (str(edit.call.input.get(f"{side}_string", "")) for side in ("old", "new"))
    kept = set(old.splitlines())
    return one_line(" ".join(line for line in new.splitlines() if line not in kept), 140)


def _wrong_path(timeline: Timeline, step: Step, path: str, said: str) -> Mistake:
    guess = PurePosixPath(path)
    hinted = guess.parent / match[1] if (match := _SUGGESTION.search(said)) else guess
    suggested = str(hinted) if hinted != guess and _same_stem(hinted, guess) else ""
    right, found = "", None
    for later in timeline.worked_after(step, [path, suggested]):
        words = [later.relative(w) for c in commands(shell_line(later.call)) for w in c.words[1:]]
        paths = [PurePosixPath(word) for word in (later.path, *words) if word and ":" not in word]
        if guess in paths:  # The agent made sure that it was not there, and then wrote it.
            break
        alike = (p for p in paths if p.name == guess.name or _same_stem(p, guess))
        is_near = later.number - step.number <= NEAR or suggested
        if is_near and (right := str(next(alike, ""))):
            found = later
            break
    if not found and not suggested:
        return _noise(timeline, step, [said], noise.PROBE)
    wrong, right = _portable(path), _portable(right or suggested)
    tools = "|".join(dict.fromkeys([step.call.tool, "Read", "Bash"]))
    lacks = [] if has_word(wrong, right) else [right]
    return step.mistake(
        "path",
        f"{wrong}: no such file",
        error=one_line(said),
        fix=found.line if found else "",
        detector=derived(tool=tools, input_has=[wrong], input_lacks=lacks),
        step=derived(input_has=[right], failed=False),
        chance=derived(input_has=[guess.stem]),
        cost=timeline.cost(step, found),
    )


def _same_stem(path: PurePosixPath, guess: PurePosixPath) -> bool:
    is_other_ending = bool(path.suffix and guess.suffix) and path.stem == guess.stem
    return is_other_ending and path.parent == guess.parent


def _portable(path: str) -> str:
    return "/".join(path.split("/")[-2:]).lstrip("/") if path.startswith("/") else path


def _refused_tool(timeline: Timeline, step: Step, lines: list[str]) -> Mistake:
    """Another tool's error: an MCP server's, or a hook of the project's that guards a file."""
    said, tool = symptoms.telling_line(lines), step.call.tool
    if reason := noise.circumstance(lines) or ("" if said else noise.SILENT):
        return _noise(timeline, step, lines, reason)
    if tool in EDIT_TOOLS and step.path:  # Replays run no hook of the project's.
        detector = derived(tool="|".join(EDIT_TOOLS), input_has=[_portable(step.path)])
        tools, tool = "|".join(EDIT_TOOLS), "Edit"
    else:
        detector = derived(
            tool=tool, output_has=[stable_piece(said, step.call.output)], failed=True
        )
        tools = tool
    near = timeline.worked_after(step)
    worked = next((s for s in near if s.call.tool in tools.split("|")), None)
    return step.mistake(
        "command",
        f"{tool}: {generalised(said)}",
        error=_with_sequel(said, lines),
        fix=worked.line if worked else "",
        detector=detector,
        step=derived(tool=tools, failed=False) if worked else None,
        chance=derived(tool=tools),
        cost=timeline.cost(step, worked),
    )
