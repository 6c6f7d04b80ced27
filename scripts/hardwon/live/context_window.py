"""One agent's context window: who it is, and which rules it holds already."""

from __future__ import annotations

import fcntl
import os

from hardwon.base import locations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hardwon.base.index_file import Index
    from hardwon.live.session import Session

HOOK_ROOM = 9_500  # Past 10,000 characters, the host gives the model only a path and a preview.
START_ROOM = 5_000
HEADER = "The user keeps these rules for this project. Follow each one where it applies."
SEPARATOR = "\n\n"
REVISION = "hardwon-revision"  # In an exported skill's metadata.


class ContextWindow:
    def __init__(self, session: Session, index: Index) -> None:
        self._session = session
        self._index = index
        self._given = _state_file(session, "given", session.agent)
        self._model = _state_file(session, "model", session.agent)
        self.calls = index.get("calls", {})
        # Prompts and most session starts do not name the model, so it is noted when it is named.
        model = session.text("model")
        if model and self.calls.get("needs_model") and model != locations.read_line(self._model):
            locations.replace_file(self._model, os.fsencode(model), sync=False)

    @property
    def worktree(self) -> str:
        folder = self._session.start_folder
        return locations.find_worktree(folder) or os.path.realpath(folder)

    def is_meant(self, rule: dict[str, Any]) -> bool:
        """Whether a rule or a tripwire is for this agent, and for the model that it runs on."""
        if rule.get("agent") and rule["agent"] != self._session.text("agent_type"):
            return False
        if not rule.get("models"):
            return True
        model = locations.read_line(self._model).lower()
        return any(part.lower() in model for part in rule["models"])

    def can_have(self, name: str) -> bool:
        rule = self._index.get(f"rule:{name}")
        return bool(rule) and self.is_meant(rule) and not is_exported(self.worktree, rule)

    def held_by_main_agent(self) -> list[str]:
        """Newest first."""
        return _held(_state_file(self._session, "given", ""))

    def empty(self) -> list[str]:
        """Forget what this context held, and return that, newest first."""
        held = _held(self._given)
        locations.remove_file(self._given)
        return held

    def give(self, names: list[str], via: str, room: int = HOOK_ROOM, most: int = 0) -> str:
        """The text of those rules that are new here, as many as fit. Earlier names come first."""
        if not names:
            return ""
        meant = [name for name in dict.fromkeys(names) if self.can_have(name)]
        room -= len(HEADER)
        try:
            texts = self._claim(meant, via, room, most)
        except OSError:
            # With no room or right to write, only a hook that runs once a context can be sure
            # not to repeat itself.
            if self._session.text("hook_event_name") not in ("SessionStart", "SubagentStart"):
                raise
            texts = self._fit(meant, room)
        return SEPARATOR.join([HEADER, *texts.values()]) if texts else ""

    def _claim(self, names: list[str], via: str, room: int, most: int) -> dict[str, str]:
        os.makedirs(self._session.state, exist_ok=True)
        with open(self._given, "ab") as given:
            fcntl.flock(given, fcntl.LOCK_EX)  # Hooks of parallel calls run at the same time.
            held = set(_held(self._given))
            texts = self._fit([name for name in names if name not in held][: most or None], room)
            given.write("".join(f"{name}\n" for name in texts).encode())
        if texts:
            rules = [name.lstrip("/") for name in texts]
            self._session.record("handover", rules=rules, via=via, agent=self._session.agent)
        return texts

    def _fit(self, names: list[str], room: int) -> dict[str, str]:
        """Every rule gets room for its short form before any gets its whole text."""
        chosen = {}
        for name in names:
            forms = self._index.get(f"rule:{name}")["forms"]
            if forms[-1][0] <= room:
                room -= forms[-1][0]
                chosen[name] = forms
        texts = {}
        for name, forms in chosen.items():
            room += forms[-1][0]
            size, texts[name] = next(form for form in forms if form[0] <= room)
            room -= size
        return texts


def is_exported(worktree: str, rule: dict[str, Any]) -> bool:
    """Whether Claude Code has this skill natively, and so offers it to the agent by itself.

    A native file must not hide what the user accepted since: an export counts only for its own
    revision, and a person's file only for a skill that the user added and no lesson has changed.
    """
    native = rule.get("native")
    path = f"{worktree}/.claude/skills/{native['name']}/SKILL.md" if native else ""
    if not native or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            head = file.read(100_000).decode("utf-8", "replace")
    except OSError:
        return False
    return native["revision"] in head if REVISION in head else not native["learned"]


def _state_file(session: Session, kind: str, agent: str) -> str:
    return os.path.join(session.state, f"{kind}-{locations.safe_name(agent)}")


def _held(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "replace").splitlines()[::-1]
    except FileNotFoundError:
        return []
