"""One agent's context window: who it is, and which rules it holds already."""

from __future__ import annotations

import fcntl
import os
from zlib import crc32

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
BEGAN = "began"  # In a session's state: touched when its context begins.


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

    def fits_model(self, rule: dict[str, Any]) -> bool:
        """Whether a rule or a tripwire is for the model that this agent runs on."""
        model = locations.read_line(self._model).lower() if rule.get("models") else ""
        return not rule.get("models") or any(part.lower() in model for part in rule["models"])

    def can_have(self, name: str) -> bool:
        rule = self._index.get(f"rule:{name}")
        is_meant = rule and rule.get("agent", "") in ("", self._session.text("agent_type"))
        return bool(is_meant) and self.fits_model(rule)

    def held_by_main_agent(self) -> list[str]:
        """Newest first."""
        return _held(_state_file(self._session, "given", ""))

    def empty(self) -> list[str]:
        """Forget what this context held, and return that, newest first."""
        held = _held(self._given)
        locations.remove_file(self._given)
        return held

    def give(
        self, names: list[str], via: str, room: int = HOOK_ROOM, most: int = 0, call: str = ""
    ) -> str:
        """The text of those rules that are new here, as many as fit. Earlier names come first.

        `call` is the id of a call that is turned back for them.
        """
        if not names:
            return ""
        meant = [name for name in dict.fromkeys(names) if self.can_have(name)]
        room -= len(HEADER)
        try:
            texts = self._claim(meant, room, most)
        except OSError:
            # With no room or right to write, only a hook that runs once a context can be sure
            # not to repeat itself.
            if self._session.text("hook_event_name") not in ("SessionStart", "SubagentStart"):
                raise
            texts = self._fit(meant, room)
        else:
            if rules := [name.lstrip("/") for name in texts]:
                agent = self._session.agent
                self._session.record("handover", rules=rules, via=via, agent=agent, call=call)
        new = [text for name, text in texts.items() if not self._came_natively(name)]
        return SEPARATOR.join([HEADER, *new]) if new else ""

    def _came_natively(self, name: str) -> bool:
        """Whether Claude Code has loaded this very text from an export. Some subagents get none."""
        native = self._index.get(f"rule:{name}").get("native")
        if not native or self._session.agent:
            return False
        path = os.path.join(self.worktree, native[0])
        try:
            with open(path, "rb") as file:
                # A file that was exported during the session is not in its context.
                is_loaded = os.fstat(file.fileno()).st_mtime <= self._began()
                return is_loaded and checksum(file.read(100_000)) == native[1]
        except OSError:
            return False

    def _began(self) -> float:
        if self._session.text("hook_event_name") == "SessionStart":
            return float("inf")
        return os.path.getmtime(os.path.join(self._session.state, BEGAN))

    def _claim(self, names: list[str], room: int, most: int) -> dict[str, str]:
        os.makedirs(self._session.state, exist_ok=True)
        with open(self._given, "ab") as given:
            fcntl.flock(given, fcntl.LOCK_EX)  # Hooks of parallel calls run at the same time.
            held = set(_held(self._given))
            texts = self._fit([name for name in names if name not in held][: most or None], room)
            if self._session.text("hook_event_name") == "SessionStart":
                locations.touch(os.path.join(self._session.state, BEGAN))
            given.write("".join(f"{name}\n" for name in texts).encode())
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


def checksum(content: bytes) -> int:
    """Blind to what git or an editor may do to a file that nobody changed."""
    return crc32(content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))


def _state_file(session: Session, kind: str, agent: str) -> str:
    return os.path.join(session.state, f"{kind}-{locations.safe_name(agent)}")


def _held(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return file.read().decode("utf-8", "replace").splitlines()[::-1]
    except FileNotFoundError:
        return []
