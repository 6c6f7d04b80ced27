"""Mistakes about a file: it was looked for in the wrong place, or is too large to read."""

import re
from pathlib import PurePosixPath

from hardwon import hosts
from hardwon.actions.shell import has_word
from hardwon.mistakes import noise
from hardwon.mistakes.cure import Cure
from hardwon.mistakes.find_cure import NOT_HERE
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.timeline import Step, Timeline
from hardwon.text import one_line
from hardwon.traces.calls import is_seen_to_work
from hardwon.traces.detectors import derived

NO_FILE = re.compile(r"(?:file|path|directory) (?:does not exist|not found)|no such file", re.I)
WRONG_FOLDER = mistake_id("folder")
_STILL_THERE = "the shell is still in the folder of an earlier cd"
_SUGGESTION = re.compile(r"Did you mean (\S+?)\?")


def wrong_path(timeline: Timeline, step: Step, path: str, said: str) -> Mistake:
    guess = PurePosixPath(path)
    hinted = guess.parent / match[1] if (match := _SUGGESTION.search(said)) else guess
    suggested = str(hinted) if hinted != guess and _same_stem(hinted, guess) else ""
    right, found, neighbour = "", None, None
    for later in timeline.worked_after(step, [path, suggested]):
        paths = _paths_in(later)
        if guess in paths:  # The agent made sure that it was not there, and then wrote it.
            neighbour = None
            break
        is_near = step.is_near(later)
        alike = (p for p in paths if _is_moved(p, guess) or _same_stem(p, guess))
        if (is_near or suggested) and (right := str(next(alike, ""))):
            found = later
            break
        if is_near and later.call.action.kind == "read" and _begins_alike(paths[:1], guess):
            neighbour = neighbour or later
    # A neighbour is a weak guess at what was meant. It counts once other sessions agree.
    reason = "" if found or suggested else noise.PROBE
    if reason and neighbour:
        right, found = neighbour.path, neighbour
    wrong, right = portable(path), right or suggested
    right = right if portable(right) == wrong else portable(right)
    tools = "|".join(dict.fromkeys([step.call.tool, hosts.name_of("read"), hosts.SHELL]))
    lacks = [right] if right and not has_word(wrong, right) else []
    return step.mistake(
        "path",
        mistake_id("path", wrong),
        f"{wrong}: no such file",
        error=one_line(said),
        cure=Cure(found.line if found else "", "other path" if right else "", right),
        detector=derived(tool=tools, input_has=[wrong], input_lacks=lacks),
        step=derived(input_has=[right], failed=False) if right else None,
        chance=derived(input_has=[guess.stem]) if right else None,
        cost=timeline.cost(step, found),
        noise=reason,
    )


def in_wrong_folder(timeline: Timeline, step: Step, mistake: Mistake) -> Mistake:
    """An earlier `cd` still holds. That is one cause, whichever file or script is then missed."""
    if not (step.call.action.line and NOT_HERE.search(mistake.error)):
        return mistake
    same = {"id": WRONG_FOLDER, "signature": _STILL_THERE, "kind": "command", "noise": ""}
    if again := _from_the_top(timeline, step, mistake.error):
        worked = again.line if is_seen_to_work(again.call) else ""  # It may meet another error.
        return mistake.model_copy(update=same | {"cure": Cure(worked, "go to top")})
    folder = step.relative(step.call.cwd)
    parts = step.call.action.commands
    moves = any(part.name == "cd" and part.words[-1].startswith(("/", "..")) for part in parts)
    firsts = {
        word.removeprefix("./").partition("/")[0] for part in parts for word in part.words[1:]
    }
    is_as_from_top = folder.partition("/")[0] in firsts and not moves
    is_lost = is_as_from_top or mistake.cure.way == "go to top"
    is_inside = folder not in (step.call.cwd, ".")
    cure = mistake.cure if mistake.cure.way == "go to top" else Cure(way="go to top")
    return mistake.model_copy(update=same | {"cure": cure}) if is_inside and is_lost else mistake


def _from_the_top(timeline: Timeline, step: Step, error: str) -> Step | None:
    """The next call, if it is the same from the top folder, and got past `error`."""
    for later in timeline.steps[step.number + 1 : step.number + 2]:
        parts = later.call.action.commands
        goes_up = parts and parts[0].name == "cd" and later.relative(parts[0].words[-1]) == "."
        is_same = goes_up and parts[1:] == step.call.action.commands
        if is_same and not NOT_HERE.search(later.call.output[: 2 * len(error)]):
            return later
    return None


def too_large(timeline: Timeline, step: Step, said: str) -> Mistake:
    """Noise, until it trips the agent in another session."""
    part = next((s for s in timeline.worked_after(step) if s.path == step.path), None)
    return step.mistake(
        "path",
        mistake_id("too large"),
        f"{step.call.tool}: the file is too large to read whole",
        error=one_line(said),
        cure=Cure(way="read a part" if part else ""),
        cost=timeline.cost(step),
        noise=noise.TOOL_SLIP,
    )


def portable(path: str) -> str:
    return "/".join(path.split("/")[-2:]).lstrip("/") if path.startswith("/") else path


def _paths_in(step: Step) -> list[PurePosixPath]:
    parts = (part for part in step.call.action.commands if part.name != "find")
    words = [step.relative(word) for part in parts for word in part.words[1:]]
    return [PurePosixPath(word) for word in (step.path, *words) if word and ":" not in word]


def _same_stem(path: PurePosixPath, guess: PurePosixPath) -> bool:
    is_other_ending = bool(path.suffix and guess.suffix) and path.stem == guess.stem
    return is_other_ending and path.parent == guess.parent


def _is_moved(path: PurePosixPath, guess: PurePosixPath) -> bool:
    """Many folders have an `index.ts`. So the name is a rare one, or one folder is too many."""
    is_rare = bool(re.search(r"[^\W_][-_.][^\W_]", guess.stem))
    folders = {*path.parts} <= {*guess.parts} or {*guess.parts} <= {*path.parts}
    is_word = not (path.suffix or path.parts[1:])  # The `run` of `gh run` is no file.
    return path.name == guess.name and (is_rare or folders) and not is_word


def _begins_alike(paths: list[PurePosixPath], guess: PurePosixPath) -> bool:
    return any(p.parent == guess.parent and p.name[:4] == guess.name[:4] for p in paths)
