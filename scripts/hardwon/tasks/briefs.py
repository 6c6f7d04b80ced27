"""What a replayed agent is told of the work so far. It holds nothing from after its start."""

from pathlib import PurePosixPath

from hardwon.base.shell import has_word
from hardwon.base.tools import EDIT_TOOLS
from hardwon.mistakes.mistake import Mistake
from hardwon.tasks.past_files import edited_file
from hardwon.text import one_line, shorten
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import checks, main_commands, path_of, went_wrong
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call, Reply
from hardwon.traces.programs import base_command, purpose

_STEPS_SHOWN = 6
_FILES_SHOWN = 10
_CHECKS = {"test": "tests", "lint": "linter", "build": "build", "check": "checks"}


def request(episode: Episode, earlier: list[Episode], limit: int) -> str:
    """The prompt, with enough of what came before for a follow-up to make sense."""
    asked = [before for before in earlier if before.prompt]
    lines = [
        f"- I asked: {one_line(before.prompt, limit // 4)}" for before in asked[:1] + asked[1:][-1:]
    ]
    if earlier and earlier[-1].final_reply:
        lines.append(f"- You ended with: {shorten(earlier[-1].final_reply, limit // 2)}")
    context = "\n".join(["", "", "Earlier in this session:", *lines]) if lines else ""
    return relative(shorten(episode.prompt, limit) + context, episode.worktree).strip()


def brief(episode: Episode, earlier: list[Episode], start: Call, aim: str) -> str:
    top = episode.worktree
    events = episode.events[: episode.events.index(start)]
    own = [e for e in events if isinstance(e, Call | Reply) and e.agent == start.agent]
    calls = [event for event in own if isinstance(event, Call)]
    edited = list(dict.fromkeys(filter(None, (edited_file(call, top) for call in calls))))
    lines = [f"- Edited {', '.join(edited[-_FILES_SHOWN:])}"] if edited else []
    others = [call for call in calls if call.tool not in (*EDIT_TOOLS, "TodoWrite")]
    lines += [
        f"- {call_line(call, top, 140)}{' (failed)' * went_wrong(call)}"
        for call in others[-_STEPS_SHOWN:]
    ]
    remarks = [event.text for event in own if isinstance(event, Reply) and event.text.strip()]
    lines += [f"- You said: {one_line(relative(text, top), 400)}" for text in remarks[-1:]]
    done = "\n".join(["This is under way. Done so far:", *lines]) if lines else ""
    ending = f"Do only the next step, in few calls, and then stop. That step: {aim}"
    return "\n\n".join(filter(None, [request(episode, earlier, 1500), done, ending]))


def aim(mistake: Mistake, call: Call, detector: Detector, step: Detector, top: str) -> str:
    """What the call was for, in words that order neither the mistake nor its fix."""
    path = PurePosixPath(relative(path_of(call), top))
    if mistake.kind == "path" and mistake.chance and mistake.chance.input_has:
        # A path may be wrong in its folder or its ending, so neither is given.
        verb = "edit" if call.tool in EDIT_TOOLS else "look at"
        return f"{verb} the project's `{mistake.chance.input_has[0]}`."
    wrong = _words(detector) - _words(step)

    def is_neutral(text: str) -> bool:
        return not (wrong and all(has_word(text.lower(), word) for word in wrong))

    if call.tool in EDIT_TOOLS:
        return f"make the change that comes next{f' in {path}' * is_neutral(str(path))}."
    described = one_line(str(call.input.get("description", "")))
    if described and is_neutral(described):
        return f"{described.rstrip('.')}."
    if found := checks(call):
        return f"run the project's {_CHECKS.get(purpose(found[0]), 'checks')} on the work so far."
    for command in main_commands(call):
        if is_neutral(name := " ".join(base_command(command))):
            return f"use `{name}` for what you need next."
    return f"use {call.tool} for what the work needs next."


def _words(detector: Detector) -> set[str]:
    words = (*detector.words, *detector.wrote, detector.writes)
    return {word.lower().removeprefix("./") for word in words if word}
