"""One agent's context window: who it is, and which rules it holds already."""

from __future__ import annotations

import fcntl
import os

from hardwon.disk import locations
from hardwon.live.session import BEGAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from hardwon.live.index_file import Index
    from hardwon.live.session import Session

    Held = dict[str, tuple[str, str]]  # By the checksum of its text, a rule's key and a quotation.

HOOK_ROOM = 9_500  # Past 10,000 characters, the host gives the model only a path and a preview.
HEADER = "The user's rules. Follow each where it applies:"
ENDED = "The user has ended these rules. Stop following them:"


def size_of(text: str) -> int:
    """The room that a text takes on lines of its own: the host counts UTF-16 units."""
    return len(text.encode("utf-16-le", "replace")) // 2 + 1


class ContextWindow:
    def __init__(self, session: Session, index: Index) -> None:
        self._session = session
        self._index = index
        self._rules: dict[str, Any] = {}
        self._held = _state_file(session, "held", session.agent)
        self._model = _state_file(session, "model", session.agent)
        self.calls = index.get("calls", {})
        # Prompts and most session starts do not name the model, so it is noted when it is named.
        model = session.hook.model
        if model and self.calls.get("needs_model") and model != locations.read_line(self._model):
            locations.replace_file(self._model, os.fsencode(model), sync=False)

    def fits(self, rule: dict[str, Any]) -> bool:
        """Whether a rule or a tripwire is for this agent's host, and the model that it runs on."""
        if rule.get("host") not in (None, "", self._session.hook.host):
            return False
        model = locations.read_line(self._model).lower() if rule.get("models") else ""
        return not rule.get("models") or any(part.lower() in model for part in rule["models"])

    def can_have(self, key: str) -> bool:
        rule = self._rule(key)
        if not rule or (rule.get("main_only") and self._session.agent):
            return False
        is_meant = rule.get("agent", "") in ("", self._session.hook.agent_type)
        return is_meant and self.fits(rule)

    def held_by_main_agent(self) -> Held:
        """Oldest first."""
        return _read(_state_file(self._session, "held", ""))

    def forget(self, is_gone: Callable[[str, str], bool]) -> list[str]:
        """Forget some of what it held, by checksum and key. Returns their keys, newest first."""
        if not os.path.exists(self._held):
            return []
        with open(self._held, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            held = _read(self._held)
            kept = {
                checksum: rule for checksum, rule in held.items() if not is_gone(checksum, rule[0])
            }
            file.truncate(0)
            file.write(_lines(kept))
        return [key for checksum, (key, _) in reversed(held.items()) if checksum not in kept]

    def take_back(self, ended: Held) -> str:
        """Tell of rules that it holds and that are no longer in force, as many as fit."""
        lines, room = {}, HOOK_ROOM // 2
        for checksum, (_, quote) in ended.items():
            room -= size_of(f"- {quote}")
            if room >= 0:
                lines[checksum] = f"- {quote}"
        self.forget(lambda checksum, key: checksum in lines)
        return "\n".join([ENDED, *lines.values()])

    def give(
        self,
        keys: list[str],
        via: str,
        room: int = HOOK_ROOM,
        most: int = 0,
        call: str = "",
        if_room: Sequence[str] = (),
    ) -> str:
        """The text of those rules that are new here, as many as fit. Earlier keys come first.

        `call` is the id of a call that is turned back for them. `if_room` get what room is left.
        """
        groups = [list(filter(self.can_have, dict.fromkeys(group))) for group in (keys, if_room)]
        if not any(groups):
            return ""
        room -= size_of(HEADER)
        try:
            texts = self._claim(groups, room, most)
        except OSError:
            # With no room or right to write, only a hook that runs once a context can be sure
            # not to repeat itself.
            if self._session.hook.event not in ("start", "subagent_start"):
                raise
            texts = self._fit(groups, room)
        else:
            names = dict.fromkeys(self._rule(key).get("name") for key in texts)
            if rules := list(filter(None, names)):
                agent = self._session.agent
                self._session.record("handover", rules=rules, via=via, agent=agent, call=call)
        new = [texts[key] for key in self._not_native(list(texts))]
        return "\n".join([HEADER, *dict.fromkeys(new)]) if new else ""

    def _rule(self, key: str) -> dict[str, Any]:
        if key not in self._rules:
            self._rules[key] = self._index.get(f"rule:{key}", {})
        rule: dict[str, Any] = self._rules[key]
        return rule

    def _not_native(self, keys: list[str]) -> list[str]:
        """Without those whose very text the host has loaded from an export."""
        if not any(self._rule(key).get("native") for key in keys):
            return keys
        from hardwon.live.loaded_exports import LoadedExports

        loaded = LoadedExports(self._session)
        return [key for key in keys if not loaded.has(self._rule(key).get("native"))]

    def _claim(self, groups: list[list[str]], room: int, most: int) -> dict[str, str]:
        os.makedirs(self._session.state, exist_ok=True)
        with open(self._held, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # Hooks run at the same time.
            held = _read(self._held)
            new = [[key for key in keys if self._rule(key)["sum"] not in held] for keys in groups]
            texts = self._fit([keys[: most or None] for keys in new], room)
            if self._session.hook.event == "start":
                locations.touch(os.path.join(self._session.state, BEGAN))
            rules = {key: self._rule(key) for key in texts}
            file.write(_lines({r["sum"]: (key, r.get("quote", "")) for key, r in rules.items()}))
        return texts

    def _fit(self, groups: list[list[str]], room: int) -> dict[str, str]:
        """In each group, every rule gets room for its short form before any gets its whole text."""
        texts: dict[str, str] = {}
        for keys in groups:
            chosen = {}
            for key in keys:
                forms = self._rule(key)["forms"]
                if key not in texts and forms[-1][0] <= room:
                    room -= forms[-1][0]
                    chosen[key] = forms
            for key, forms in chosen.items():
                room += forms[-1][0]
                size, texts[key] = next(form for form in forms if form[0] <= room)
                room -= size
        return texts


def _state_file(session: Session, kind: str, agent: str) -> str:
    return os.path.join(session.state, f"{kind}-{locations.safe_name(agent)}")


def _lines(held: Held) -> bytes:
    return "".join(
        f"{checksum}\t{key}\t{quote}\n" for checksum, (key, quote) in held.items()
    ).encode()


def _read(path: str) -> Held:
    try:
        with open(path, "rb") as file:
            rows = (line.split("\t") for line in file.read().decode("utf-8", "replace").split("\n"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    return {row[0]: (row[1], row[2]) for row in rows if len(row) == 3}
