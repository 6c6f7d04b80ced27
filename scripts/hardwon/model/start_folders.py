"""A session takes its settings from the folder that it starts in. Our runs take the root's."""

import time
from contextlib import suppress
from pathlib import Path

from hardwon.disk import jsonl
from hardwon.errors import OtherSignIn
from hardwon.model.sign_in import of_folder
from hardwon.store.project import Project
from hardwon.text import short_id

_RECENT_SECONDS = 30 * 86_400


def recent(project: Project) -> dict[Path, str]:
    """The folders and worktrees that sessions started in, each with one of those sessions."""
    found: dict[Path, str] = {}
    for trace in sorted(project.raw.glob("*.jsonl")):
        with suppress(FileNotFoundError):
            if trace.stat().st_mtime > time.time() - _RECENT_SECONDS:
                found |= dict.fromkeys(_started_in(trace), trace.stem)
    return found


def require_same_sign_in(root: Path, folders: dict[Path, str]) -> None:
    usual = of_folder(root)
    for folder, session in folders.items():
        if other := [name for name, value in of_folder(folder).items() if usual.get(name) != value]:
            raise OtherSignIn(
                f"No model was called, because sessions in {folder} sign in with their own "
                f"{' and '.join(other)}, while learning would be paid as in {root}. Put the same "
                f"into {root / '.claude/settings.local.json'} and run `hardwon config learn true`, "
                f"or erase those sessions, such as with `hardwon forget {short_id(session)}`."
            )


def _started_in(trace: Path) -> list[Path]:
    folders = []
    with trace.open("rb") as lines:
        for line in lines:
            if b'"session"' in line:
                with suppress(ValueError, LookupError, TypeError):
                    if (event := jsonl.loads(line.decode()))["type"] == "session":
                        folders += [Path(event[n]) for n in ("cwd", "worktree") if event.get(n)]
    return folders
