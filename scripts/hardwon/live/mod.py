"""Answering the mod, which draws the review inside Claude Code and decides nothing itself."""

from __future__ import annotations

import os

from hardwon.disk import locations
from hardwon.live import background, slash
from hardwon.live.session import Session
from hardwon.python_setup import interpreter


def answer(session: Session) -> dict[str, str]:
    """With no request, the file that says what waits. With one, `hardwon press` takes over."""
    if not session.hook.arguments:
        return {"notice": os.path.join(session.project, locations.NOTICE)}
    python = interpreter.ready_python()
    if python is None:
        error = interpreter.explain()
        background.detach(background.build_environment)
        return {"error": error}
    os.chdir(slash.users_folder(session))
    command = interpreter.command(python, "press", "--json", session.hook.arguments)
    return os.execve(python, command, {**os.environ, slash.SLASH_VARIABLE: session.id or "unknown"})
