"""What each hook does. Whatever happens, it exits 0 and prints one JSON answer or nothing."""

from __future__ import annotations

import os
import sys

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
        handler = _further_part if sys.argv[1:] else _HANDLERS.get(payload["hook_event_name"])
        if locations.is_newer(locations.home()):
            # As in a replay, no project is looked for, since that notes where it was found.
            answer = None if sys.argv[1:] else _with_newer_store(Session(payload, os.devnull))
        else:
            answer = handler(Session(payload)) if handler else None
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
    return _tell(session, _try(_rules, session), _try(_notice, session))


def _further_part(session: Session) -> Answer:
    """`hooks/more-rules.sh` starts this beside a start's first hook, with the part's number."""
    from hardwon.live import background

    if session.text("hook_event_name") == "SessionStart" and not session.is_replay:
        _try(background.ensure_index, session)
    return _tell(session, _rules(session, int(sys.argv[1])))


def _may_have_rules(session: Session) -> bool:
    """If not, nothing that hands them over or enforces them is loaded."""
    from hardwon.live.index_file import INDEX

    return any(os.path.exists(path) for path in (f"{session.project}/{INDEX}", session.state))


def _rules(session: Session, part: int = 0) -> str:
    if not _may_have_rules(session):
        return ""
    from hardwon.live import handover

    return handover.at_start(session, part)


def _prompt(session: Session) -> Answer:
    from hardwon.hosts.claude_code import prompts
    from hardwon.live import background, handover, timers

    _try(_mark_activity, session)
    if prompts.is_notice(session.text("prompt")):
        return {}
    _try(timers.note_saved, session)
    if timers.is_from_the_user(session):
        _try(_record_prompt, session)
        _try(background.at_prompt, session)
    if _may_have_rules(session):
        from hardwon.live import tripwires

        _try(tripwires.arm, session)
    return _tell(session, _try(handover.for_prompt, session), _try(_notice, session))


def _slash_command(session: Session) -> Answer:
    from hardwon.live import slash

    if not session.text("command_name").startswith("hardwon:"):
        return {}
    text = _try(slash.answer, session) or "Hardwon could not answer. Try /hardwon:doctor."
    return _reply(session, text)


def _before_call(session: Session) -> Answer:
    from hardwon.live import fence, handover, tripwires

    if refusal := _try(fence.refusal, session):
        return _deny(session, refusal)
    try:
        refusal, question = tripwires.turn_back(session)
    except Exception:
        _log_failure()
        refusal = question = ""
    if refusal:
        return _deny(session, refusal)
    if question:
        return _specific(session, permissionDecision="ask", permissionDecisionReason=question)
    return _tell(session, _try(handover.for_call, session))


def _after_call(session: Session) -> Answer:
    _try(_record_call, session)
    _try(_mark_activity, session)
    if "prompt" in session.tool_input:
        from hardwon.live import timers

        _try(timers.note_call, session)
    if not _may_have_rules(session):
        return {}
    from hardwon.live import handover, tripwires

    _try(tripwires.note_done, session)
    return _tell(session, _try(handover.for_failure, session))


def _subagent_start(session: Session) -> Answer:
    _try(_record_subagent, session)
    return _tell(session, _try(_rules, session))


def _subagent_stop(session: Session) -> Answer:
    _record_subagent(session)
    return {}


def _stop(session: Session) -> Answer:
    from hardwon.live import background, tripwires

    held = session.text("hook_event_name") == "Stop" and _try(tripwires.hold_stop, session)
    if held:
        return {"decision": "block", "reason": held}
    _try(_record_stop, session)
    _try(_mark_activity, session)
    _try(background.at_stop, session)
    return {}


def _session_end(session: Session) -> Answer:
    from hardwon.live import background

    session.record("end", reason=session.text("reason"))
    background.at_end(session)
    return {}


def _with_newer_store(session: Session) -> Answer:
    """Keep the agent out of it, tell the user, and do nothing else."""
    from hardwon import __version__
    from hardwon.live import fence

    event = session.text("hook_event_name")
    text = (
        f"Hardwon {__version__} cannot open its store, which a newer Hardwon has upgraded, so this "
        "session gets no rules and is not recorded. Update the plugin in /plugin, and restart. "
        "/hardwon:import then reads what was missed."
    )
    if event == "SessionStart":
        _try(fence.mark_agent_shell, session)
    if event == "PreToolUse" and (refusal := fence.refusal(session)):
        return _deny(session, refusal)
    if event == "UserPromptExpansion" and session.text("command_name").startswith("hardwon:"):
        return _reply(session, text)
    if event not in ("SessionStart", "UserPromptSubmit"):
        return {}
    name = f"hardwon-told-{locations.safe_name(session.id)}"
    try:
        with open(os.path.join(os.environ.get("TMPDIR") or "/tmp", name), "xb"):
            return _tell(session, "", text)
    except FileExistsError:
        return {}
    except OSError:
        return _tell(session, "", text if event == "SessionStart" else "")


_HANDLERS: dict[str, Callable[[Session], Answer]] = {
    "SessionStart": _session_start,
    "UserPromptExpansion": _slash_command,
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_call,
    "PostToolUse": _after_call,
    "PostToolUseFailure": _after_call,
    "SubagentStart": _subagent_start,
    "SubagentStop": _subagent_stop,
    "Stop": _stop,
    "StopFailure": _stop,
    "SessionEnd": _session_end,
}


def _record_start(session: Session) -> None:
    if session.text("source") == "compact":
        session.record("compaction")
    session.record(
        "session",
        "start",
        cwd=session.start_folder,
        worktree=locations.find_worktree(session.start_folder),
        transcript=session.text("transcript_path"),
        headless=_is_headless(session),
        model=session.text("model"),
    )


def _is_headless(session: Session) -> bool:
    """`claude --bg` is not attended either, but a person typed its prompts."""
    from_sdk = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    return from_sdk and not session.is_attended


def _record_prompt(session: Session) -> None:
    if not os.path.exists(locations.trace_path(session.project, session.id)):
        _record_start(session)  # The plugin was enabled, or recording resumed, mid-session.
    session.record(
        "prompt", session.text("prompt_id"), text=session.text("prompt"), cwd=session.cwd
    )


def _record_call(session: Session) -> None:
    failed = session.text("hook_event_name") == "PostToolUseFailure"
    failure = "rejected" if session.payload.get("is_interrupt") else "error"
    session.record(
        "call",
        session.text("tool_use_id"),
        tool=session.text("tool_name"),
        input=session.tool_input,
        output=session.text("error") or _text_of(session.payload.get("tool_response")),
        status=failure if failed else "ok",
        agent=session.agent,
        cwd=session.cwd,
        model=session.text("model"),
    )


def _text_of(response: object) -> str:
    """A tool's result as the model reads it, roughly. The transcript corrects it later."""
    if isinstance(response, list):
        return "\n".join(map(_text_of, response))
    if not isinstance(response, dict):
        return "" if response is None else str(response)
    if "stdout" in response:
        return "\n".join(str(response[s]) for s in ("stdout", "stderr") if response.get(s))
    if "structuredPatch" in response or response.get("type") in ("image", "pdf"):
        return ""  # The edit is in the input, and pictures are not kept.
    for field in ("file", "content", "text"):
        if field in response:
            return _text_of(response[field])
    return jsonl.dumps(response)


def _record_subagent(session: Session) -> None:
    if session.text("agent_type"):  # Compaction reports itself as a subagent with no type.
        session.record(
            "subagent",
            session.agent,
            agent_type=session.text("agent_type"),
            report=session.text("last_assistant_message"),
            transcript=session.text("agent_transcript_path"),
        )


def _record_stop(session: Session) -> None:
    effort = session.payload.get("effort")
    session.record(
        "stop",
        text=session.text("last_assistant_message"),
        model=session.text("model"),
        effort=effort.get("level") if isinstance(effort, dict) else "",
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
    is_new = line and session.first_time("notice-" + locations.safe_name(key))
    return "\n".join(filter(None, [_news(session), line if is_new else ""]))


def _news(session: Session) -> str:
    """Lines that are shown only once, so they wait for a session that somebody watches."""
    path = os.path.join(session.project, locations.NEWS)
    audience, _, line = locations.read_line(path).partition("\n")
    if not line or (audience == "attended" and not session.is_attended):
        return ""
    locations.remove_file(path)
    return line


def _tell(session: Session, agent: str, user: str = "") -> Answer:
    answer = _specific(session, additionalContext=agent) if agent else {}
    if user:
        answer["systemMessage"] = user
    return answer


def _reply(session: Session, text: str) -> Answer:
    """Answer a slash command in the model's place."""
    return {"decision": "block", "reason": text, **_specific(session, suppressOriginalPrompt=True)}


def _deny(session: Session, reason: str) -> Answer:
    return _specific(session, permissionDecision="deny", permissionDecisionReason=reason)


def _specific(session: Session, **fields: object) -> Answer:
    return {"hookSpecificOutput": {"hookEventName": session.text("hook_event_name"), **fields}}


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
