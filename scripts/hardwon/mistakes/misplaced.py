"""Something that the agent put in the wrong place, in whatever words the user said so.

The user names a file or a folder, and the agent does its last step again, there.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from hardwon.actions.programs import launched
from hardwon.actions.shell import has_word
from hardwon.mistakes.mistake import Cost, Mistake, mistake_id
from hardwon.mistakes.timeline import Step, Timeline
from hardwon.text import one_line
from hardwon.traces.detectors import Detector, derived

PUT_IT_IN = "put it in "
_BRIEF = 300  # Characters. A longer prompt sets new work.
_STEPS = 3  # On each side of the prompt.
_IN_BOTH = re.compile(r"\b(?:also|too|as well|copy|same|forgot|missed|did ?n[o']t)\b", re.I)
# The same lines often belong in two files, such as a setting and the log of changes.
_NOT_THERE = re.compile(
    r"^\W*no\b|\b(?:instead|belongs?|wrong (?:file|place)|not (?:in|there)"
    r"|(?:never|don'?t|do not) (?:touch|change|edit|put|write|add))\b",
    re.I,
)


class _Put(NamedTuple):
    """One file that a step wrote, or moved from `source`."""

    path: PurePosixPath
    text: str = ""
    is_edit: bool = False  # The file was there before, so the agent did not choose its place.
    source: PurePosixPath | None = None


def misplaced(timeline: Timeline, steps: list[Step]) -> Mistake | None:
    """`steps` are those of one episode."""
    if not steps:
        return None
    episode, said = steps[-1].episode, steps[-1].episode.next_prompt
    if len(said) > _BRIEF or _IN_BOTH.search(said):
        return None
    following = timeline.steps[steps[-1].number + 1 :][:_STEPS]
    for again in (step for step in following if step.episode is episode.next and step.worked):
        for put in _puts(again):
            for step in reversed(steps[-_STEPS:]):
                for place, detector in _replaced(step, put):
                    name = PurePosixPath(place).name
                    is_news = has_word(said, name) and not has_word(episode.typed, name)
                    if is_news and detector and not detector.matches(again.call):
                        return step.mistake(
                            "correction",
                            mistake_id("belongs in", place),
                            f"the user wants it in {place}",
                            user_said=one_line(said, _BRIEF),
                            fix=again.line,
                            change=PUT_IT_IN + place,
                            detector=detector,
                            step=putting_in(place)[bool(put.source)],
                            cost=timeline.cost(step) + Cost(prompts=1),
                        )
    return None


def putting_in(place: str) -> tuple[Detector | None, Detector | None]:
    """By writing there, and by moving a file there."""
    return derived(writes=place), derived(runs=["mv"], input_has=[PurePosixPath(place).name])


def _replaced(step: Step, put: _Put) -> Iterator[tuple[str, Detector | None]]:
    """If `put` does the job of `step` anew: the right place, and what tells the wrong way."""
    folder, objects = put.path.parent, _NOT_THERE.search(step.episode.next_prompt)
    for old in _puts(step):
        is_same_text = old.text and old.text == put.text
        if old.path.name != put.path.name:
            if is_same_text and objects:
                yield str(put.path), derived(writes=old.path.name)
        elif folder.name and old.path.parent != folder:
            is_moved = is_same_text or put.source == old.path
            if is_moved and (objects or not old.is_edit):
                yield f"{folder}/", derived(writes=old.path.name, input_lacks=[folder.name])
    deleted = (_path(step, word) for word in _arguments(step, "rm"))
    if put.source and folder.name and put.source in deleted:
        home = put.source.parent.name
        yield f"{folder}/", derived(runs=["rm"], input_has=[f"{home}/" if home else put.path.name])


def _puts(step: Step) -> Iterator[_Put]:
    """Inside the project alone, so that the lesson holds on any machine."""
    call, found = step.call, []
    if call.action.is_editing:
        kept = set(call.action.old_text.splitlines())
        text = "\n".join(line for line in call.action.new_text.splitlines() if line not in kept)
        is_edit = call.tool != "Write"
        found += [_Put(_path(step, path), text.strip(), is_edit) for path in call.action.written]
    for command in call.action.commands:
        text = " ".join(command.words[1:]) * (command.name in ("echo", "printf"))
        found += [_Put(_path(step, path), text) for path in command.writes]
    if len(moved := _arguments(step, "mv")) == 2:
        source, target = (_path(step, word) for word in moved)
        is_file = not moved[1].endswith("/") and (target.suffix or target.name == source.name)
        found.append(_Put(target if is_file else target / source.name, source=source))
    return (put for put in found if not str(put.path).startswith(("/", "~", "$", "..")))


def _arguments(step: Step, program: str) -> list[str]:
    """Those of the line's first such command, also behind `git`."""
    for command in step.call.action.commands:
        words = [word for word in launched(command) if word != "git" and word[:1] != "-"]
        if words[:1] == [program]:
            return words[1:]
    return []


def _path(step: Step, word: str) -> PurePosixPath:
    return PurePosixPath(step.relative(word))
