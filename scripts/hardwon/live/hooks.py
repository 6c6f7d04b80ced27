"""What each hook does. Whatever happens, it exits 0 and prints one JSON answer or nothing."""

from __future__ import annotations

import os
import sys

from hardwon import hosts
from hardwon.disk import jsonl, locations
from hardwon.live.session import Session

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Answer = dict[str, Any]


def main() -> None:
    try:
        os.umask(0o077)
        payload = jsonl.loads(sys.stdin.buffer.read().decode(errors="replace").lstrip("\ufeff"))
        hook = hosts.hook_of(payload)
        handler = _further_part if sys.argv[1:] else _HANDLERS.get(hook.event)
        if locations.is_newer(locations.home()):
            # As in a replay, no project is looked for, since that notes where it was found.
            answer = None if sys.argv[1:] else _with_newer_store(Session(hook, os.devnull))
        else:
            answer = handler(Session(hook)) if handler else None
        if answer:
            sys.stdout.buffer.write(jsonl.line(answer))
            sys.stdout.buffer.flush()
    except BaseException:
        _log_failure()
    finally:
        os._exit(0)  # Also skips the interpreter's clean-up, which is a tenth of a hook's time.


def _session_start(session: Session) -> Answer:
    from hardwon.live import background, fence, timers

    _try(_record_start, session)
    _try(timers.note_saved, session)
    if not session.is_replay:
        _try(fence.mark_agent_shell, session)
        _try(background.at_start, session)
    return session.hook.tell(_try(_rules, session), _try(_notice, session))


def _further_part(session: Session) -> Answer:
    """`hooks/more-rules.sh` starts this beside a start's first hook, with the part's number."""
    from hardwon.live import background

    if session.hook.event == "start" and not session.is_replay:
        _try(background.ensure_index, session)
    return session.hook.tell(_rules(session, int(sys.argv[1])))


def _may_have_rules(session: Session) -> bool:
    """If not, nothing that hands them over or enforces them is loaded."""
    from hardwon.live.index_file import INDEX

    return any(os.path.exists(path) for path in (f"{session.project}/{INDEX}", session.state))


def _rules(session: Session, part: int = 0) -> str:
    if not _may_have_rules(session):
        return ""
    from hardwon.live import handover

    return handover.at_start(session, part if session.hook.caps_output else None)


def _prompt(session: Session) -> Answer:
    from hardwon.live import background, handover, timers

    _try(_mark_activity, session)
    if session.hook.is_notice:
        return {}
    _try(timers.note_saved, session)
    if timers.is_from_the_user(session):
        _try(_record_prompt, session)
        _try(background.at_prompt, session)
    if _may_have_rules(session):
        from hardwon.live import tripwires

        _try(tripwires.arm, session)
    lines = [_try(_notice, session), _try(_reminder, session)]
    told = [_try(handover.for_prompt, session), _try(_own_command, session)]
    return session.hook.tell(_joined(told), "\n".join(filter(None, lines)))


def _own_command(session: Session) -> str:
    if not session.hook.command:
        return ""
    from hardwon.live import own_commands

    return own_commands.steps_for(session)


def _slash_command(session: Session) -> Answer:
    from hardwon.live import slash

    if not session.hook.command.startswith("hardwon:"):
        return {}
    if session.hook.command not in ("hardwon:accept", "hardwon:reject"):
        _try(_forget_shown, session)
    if session.hook.command == "hardwon:note":
        _try(_record_late_start, session)
    text = _try(slash.answer, session) or "Hardwon could not answer. Try /hardwon:doctor."
    return session.hook.answer_command(text)


def _forget_shown(session: Session) -> None:
    """Any other answer comes between the proposal and a bare `accept`, and may offer another."""
    locations.remove_file(os.path.join(session.state, locations.SHOWN))


def _mod(session: Session) -> Answer:
    from hardwon.live import mod

    return mod.answer(session)


def _before_call(session: Session) -> Answer:
    from hardwon.live import fence, handover, tripwires

    calls = session.calls()
    if refusal := _joined([_try(fence.refusal, call) for call in calls]):
        return session.hook.deny(refusal)
    try:
        answers = [tripwires.turn_back(call) for call in calls]
    except Exception:
        _log_failure()
        answers = []
    if refusal := _joined([refusal for refusal, _ in answers]):
        return session.hook.deny(refusal)
    if question := _joined([question for _, question in answers]):
        return session.hook.ask_user(question)
    return session.hook.tell(_joined([_try(handover.for_call, call) for call in calls]))


def _after_call(session: Session) -> Answer:
    calls = session.calls()
    for call in calls:
        _try(_record_call, call)
    _try(_mark_activity, session)
    if "prompt" in session.hook.input:
        from hardwon.live import timers

        _try(timers.note_call, session)
    if not _may_have_rules(session):
        return {}
    from hardwon.live import handover, tripwires

    for call in calls:
        _try(tripwires.note_done, call)
    return session.hook.tell(_joined([_try(handover.for_failure, call) for call in calls]))


def _subagent_start(session: Session) -> Answer:
    _try(_record_subagent, session)
    return session.hook.tell(_try(_rules, session))


def _subagent_stop(session: Session) -> Answer:
    _record_subagent(session)
    return {}


def _stop(session: Session) -> Answer:
    from hardwon.live import background, tripwires

    held = session.hook.event == "stop" and _try(tripwires.hold_stop, session)
    if held:
        return session.hook.hold_stop(held)
    _try(_record_stop, session)
    _try(_mark_activity, session)
    _try(background.at_stop, session)
    return {}


def _session_end(session: Session) -> Answer:
    from hardwon.live import background

    session.record("end", reason=session.hook.reason)
    background.at_end(session)
    return {}


def _with_newer_store(session: Session) -> Answer:
    """Keep the agent out of it, tell the user, and do nothing else."""
    from hardwon import __version__
    from hardwon.live import fence

    event, update = session.hook.event, "Update the plugin in /plugin"
    if session.hook.host == hosts.CODEX:
        update = "Run the newer one's `hardwon install --agent codex`"
    text = (
        f"Hardwon {__version__} cannot open its store, which a newer Hardwon has upgraded, so this "
        f"session gets no rules and is not recorded. {update}, and restart. "
        "/hardwon:import then reads what was missed."
    )
    if event == "start":
        _try(fence.mark_agent_shell, session)
    if event == "before_call" and (refusal := _joined([*map(fence.refusal, session.calls())])):
        return session.hook.deny(refusal)
    if event == "command" and session.hook.command.startswith("hardwon:"):
        return session.hook.answer_command(text)
    if event not in ("start", "prompt"):
        return {}
    name = f"hardwon-told-{locations.safe_name(session.id)}"
    try:
        with open(os.path.join(os.environ.get("TMPDIR") or "/tmp", name), "xb"):
            return session.hook.tell("", text)
    except FileExistsError:
        return {}
    except OSError:
        return session.hook.tell("", text if event == "start" else "")


_HANDLERS: dict[str, Callable[[Session], Answer]] = {
    "start": _session_start,
    "command": _slash_command,
    "mod": _mod,
    "prompt": _prompt,
    "before_call": _before_call,
    "after_call": _after_call,
    "subagent_start": _subagent_start,
    "subagent_stop": _subagent_stop,
    "stop": _stop,
    "failed_stop": _stop,
    "end": _session_end,
}


def _record_start(session: Session) -> None:
    if session.hook.is_compacted:
        session.record("compaction")
    session.record(
        "session",
        "start",
        cwd=session.start_folder,
        worktree=locations.find_worktree(session.start_folder),
        transcript=session.hook.transcript,
        # A session in the background is not attended either, but a person typed its prompts.
        headless=session.hook.is_from_program and not session.is_attended,
        model=session.hook.model,
        host=session.hook.host,
    )


def _record_late_start(session: Session) -> None:
    if not os.path.exists(locations.trace_path(session.project, session.id)):
        _record_start(session)  # The plugin was enabled, or recording resumed, mid-session.


def _record_prompt(session: Session) -> None:
    _record_late_start(session)
    session.record("prompt", session.hook.prompt_id, text=session.hook.prompt, cwd=session.cwd)


def _record_call(session: Session) -> None:
    session.record(
        "call",
        session.hook.call,
        tool=session.hook.tool,
        input=session.hook.input,
        output=session.hook.output,
        status=session.hook.status,
        agent=session.agent,
        cwd=session.cwd,
        model=session.hook.model,
    )


def _record_subagent(session: Session) -> None:
    if session.hook.agent_type:  # Compaction reports itself as a subagent with no type.
        session.record(
            "subagent",
            session.agent,
            agent_type=session.hook.agent_type,
            report=session.hook.reply,
            transcript=session.hook.agent_transcript,
        )


def _record_stop(session: Session) -> None:
    session.record(
        "stop", text=session.hook.reply, model=session.hook.model, effort=session.hook.effort
    )


def _mark_activity(session: Session) -> None:
    if not session.is_replay:
        locations.create_home(session.home)
        locations.touch(os.path.join(session.home, locations.ACTIVITY))


def _notice(session: Session) -> str:
    """The line about what waits for review, once per session and again if it changes."""
    key, _, line = locations.read_line(os.path.join(session.project, locations.NOTICE)).partition(
        "\n"
    )
    is_new = (
        line and not _has_band(session) and session.first_time("notice-" + locations.safe_name(key))
    )
    return "\n".join(filter(None, [_news(session), line if is_new else ""]))


def _has_band(session: Session) -> bool:
    """Whether the mod keeps that line above the prompt, as `hooks/review.tsx` then says."""
    has_mod = session.hook.host == hosts.CLAUDE_CODE and bool(os.environ.get("HARDWON_BAND"))
    return session.is_attended and has_mod


def _reminder(session: Session) -> str:
    if not os.path.exists(os.path.join(session.project, locations.WORDINGS)):
        return ""
    from hardwon.live import reminders, timers

    return reminders.for_prompt(session) if timers.is_from_the_user(session) else ""


def _news(session: Session) -> str:
    """Lines that are shown only once, so they wait for a session that somebody watches."""
    path = os.path.join(session.project, locations.NEWS)
    audience, _, line = locations.read_line(path).partition("\n")
    if not line or (audience == "attended" and not session.is_attended):
        return ""
    locations.remove_file(path)
    return line


def _joined(texts: list[str]) -> str:
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def _try(step: Callable[[Session], str | None], session: Session) -> str:
    """Steps fail alone: a full disk stops recording, but not the fence or the hand-over."""
    try:
        return step(session) or ""
    except Exception:
        _log_failure()
        return ""


def _log_failure() -> None:
    from hardwon import errorlog

    errorlog.log_exception("hook")
