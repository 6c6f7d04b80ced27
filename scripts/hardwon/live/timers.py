"""The prompts that the agent's timers will send. The prompt hook is not told who wrote a prompt."""

from __future__ import annotations

import os
from zlib import crc32

from hardwon.disk import jsonl, locations
from hardwon.hosts.claude_code import prompts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hardwon.live.session import Session


def note_call(session: Session) -> None:
    _note(session, prompts.timer_set_by(session.hook.tool, session.hook.input))


def note_saved(session: Session) -> None:
    """Any session may have set these. One that fires once is gone from the file as it fires."""
    path = os.path.join(session.start_folder, prompts.SAVED_TIMERS)
    try:
        keys = prompts.timers_in(jsonl.loads(locations.read_line(path) or "{}"))
    except (ValueError, LookupError, TypeError, AttributeError):
        return  # The host runs no timer from a damaged file either.
    for key in keys:
        _note(session, key)


def is_from_the_user(session: Session) -> bool:
    """False for a prompt that a timer or another session sent."""
    prompt = session.hook.prompt
    is_timed = os.path.exists(os.path.join(session.state, _mark(prompts.timer_key(prompt))))
    return not (is_timed or prompts.is_from_an_agent(prompt))


def _note(session: Session, key: str) -> None:
    if key and os.path.isdir(session.project):  # An excluded folder gets no place in the store.
        session.first_time(_mark(key))


def _mark(key: str) -> str:
    return f"timer-{crc32(ascii(key).encode()):08x}"
