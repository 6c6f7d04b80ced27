"""What a replayed agent is told of the work so far. It holds nothing from after its start."""

from pathlib import PurePosixPath

from hardwon.gate.edits import edited_file
from hardwon.store.text import one_line, shorten
from hardwon.traces.detectors import Detector, has_word
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call, Reply
from hardwon.traces.outcomes import EDIT_TOOLS, checks, path_of, shell_line, went_wrong
from hardwon.traces.shell import commands
from hardwon.traces.wording import call_line, relative

_STEPS_SHOWN = 6
_FILES_SHOWN = 10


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


def aim(call: Call, detector: Detector, top: str) -> str:
    """What the call was for, in words that order neither the mistake nor its fix."""
    path = PurePosixPath(relative(path_of(call), top))
    if call.tool in EDIT_TOOLS:
        return f"make the change that comes next in {path}."
    if call.tool == "Read":
        # A name that was wrong may be wrong in its folder or its ending, so neither is given.
        return f"read the project's `{path.stem}` file."
    if not shell_line(call):
        return f"search the project for {one_line(str(call.input.get('pattern', path)), 100)}."
    telling = [word for word in (detector.program, *detector.input_has) if word]
    described = one_line(str(call.input.get("description", "")))
    if described and not (telling and has_word(described.lower(), telling[-1].lower())):
        return f"{described.rstrip('.')}."
    if found := checks(call):
        kinds = {"lint": "linter", "test": "tests", "build": "build"}
        kind = next((name for word, name in kinds.items() if word in found[0].text), "checks")
        return f"run the project's {kind} on the work so far."
    for command in commands(shell_line(call)):
        if command.program == detector.program and detector.input_has:
            kept = [
                word for word in command.words[:3] if word[:1] not in "-" and word != telling[-1]
            ]
            return f"use `{' '.join(kept)}` for what you need next."
    return "run the command that the work needs next."
