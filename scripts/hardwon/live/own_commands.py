"""Running an accepted command in Codex, which does not read the folder that it is installed in."""

from __future__ import annotations

import os

from hardwon.disk import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hardwon.live.session import Session

_MAX_CHARACTERS = 40_000


def installed(session: Session, name: str) -> str:
    """The command's file, or "". A worktree with no skills of its own has the main checkout's."""
    here = locations.find_worktree(session.start_folder) or session.start_folder
    top = here if os.path.exists(f"{here}/.claude/skills") else session.root
    path = f"{top}/.claude/skills/{name}/SKILL.md"
    return path if os.path.isfile(path) else ""


def steps_for(session: Session) -> str:
    """If the prompt invokes one. They come from the checkout, where the user may have edited it."""
    name = session.hook.command
    is_accepted = name and os.path.isfile(f"{session.project}/commands/{name}.md")
    if not (path := is_accepted and installed(session, name)):
        return ""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(_MAX_CHARACTERS).strip()
    body = text.split("\n---", 1)[-1].strip() if text.startswith("---") else text
    steps = body.replace("$ARGUMENTS", session.hook.arguments.strip())
    return f"The user has typed their own command ${name}, which stands for this:\n\n{steps}"
