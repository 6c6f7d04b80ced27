"""One turn of work, as tripwires see it. Hooks keep its steps in a file, and a backtest in memory.

A step is a kind, what it is about, and an agent or its type:

    prompt TIME          edit PATH TYPE     ran ID      asked ID      tripped ID AGENT
    shell                wrote PATH TYPE    owed ID     offered ID    overridden ID AGENT
                                                                          denied ID CHECKSUM

`edit` is by an editing tool, and `wrote` by the shell. `ran`: what a tripwire wants first has run.
`owed`: an earlier turn left that to do. `offered`: the agent asked whether to make the call.
"""

from __future__ import annotations

from hardwon.hosts.tools import EDIT_TOOLS, is_one_of
from hardwon.live.triggers import matches_any

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from hardwon.live.triggers import Action

    Wire = dict[str, Any]
    Step = tuple[str, str, str]


class Turn:
    """`relative` gives a path from the top of the project, or "" for one outside it."""

    def __init__(
        self, wires: list[Wire], steps: list[Step], relative: Callable[[str], str]
    ) -> None:
        self.wires, self.steps, self.relative = wires, steps, relative
        self.overridden: list[Wire] = []

    def begin(self, prompt: str, at: float) -> None:
        """Arms every tripwire again. Only what a call needs first outlasts a turn."""
        steps = [("prompt", str(at), "")]
        for wire in self.wires:
            if _has_order(wire) and (state := self._state(wire, self.steps)):
                steps.append((state, wire["id"], ""))
            if "unless_asked" in wire:
                from hardwon.live.requests import agrees, asks_for

                offered = ("offered", wire["id"], "") in self.steps
                if asks_for(prompt, wire["unless_asked"]) or (offered and agrees(prompt)):
                    steps.append(("asked", wire["id"], ""))
        self.steps = steps

    def before(self, call: Action, is_denied: bool = False) -> list[Wire]:
        """Those that turn the call back. They fire together, so the second try meets none."""
        wires = [wire for wire in self.wires if wire["agent"] in ("", call.agent_type)]
        own = self._steps_of(call, wires)
        matching = (wire for wire in wires if self._matches(wire, call))
        broken = [wire for wire in matching if not self._is_fine(wire, self.steps + own)]
        fired = self._fire(broken, call.agent, call.checksum if broken else "")
        self.steps += [] if fired or is_denied else own
        return fired

    def at_stop(self, changed: Iterable[str], also_changed: Iterable[str] = ()) -> list[Wire]:
        """Those that hold the agent. `also_changed` can satisfy a tripwire, but not trip it."""
        paths = self._inside(changed)
        broken = [w for w in self.wires if "check" in w and self._state(w, self.steps) == "owed"]
        for wire in (wire for wire in self.wires if "changed" in wire):
            needs = matches_any(wire["needs"], paths + self._inside(also_changed))
            broken += [wire] * (matches_any(wire["changed"], paths) and not needs)
        return self._fire(broken, "", "stop")

    def note_reply(self, reply: str) -> None:
        for wire in (wire for wire in self.wires if "unless_asked" in wire):
            from hardwon.live.requests import offers

            self.steps += [("offered", wire["id"], "")] * offers(reply, wire["unless_asked"])

    def written(self) -> list[str]:
        return list(
            dict.fromkeys(path for kind, path, _ in self.steps if kind in ("edit", "wrote"))
        )

    def _fire(self, broken: list[Wire], agent: str, call: str) -> list[Wire]:
        """Only the same call again overrides: another may have been sent before the fix came."""
        fired = [wire for wire in broken if ("tripped", wire["id"], agent) not in self.steps]
        again = [w for w in broken if not fired and ("denied", w["id"], call) in self.steps]
        self.overridden = [w for w in again if ("overridden", w["id"], agent) not in self.steps]
        for wire in fired:
            self.steps += [("tripped", wire["id"], agent), ("denied", wire["id"], call)]
        self.steps += [("overridden", wire["id"], agent) for wire in self.overridden]
        return fired

    def _steps_of(self, call: Action, wires: list[Wire]) -> list[Step]:
        kind = "edit" if call.tool in EDIT_TOOLS else "wrote"
        steps = [("shell", "", "")] * bool(call.line)
        steps += [(kind, path, call.agent_type) for path in call.written()]
        for wire in wires:
            first = [command.split() for command in wire.get("after_running", [])]
            if any(_runs(words, call.line) for words in (*first, wire.get("check")) if words):
                steps.append(("ran", wire["id"], ""))
        return steps

    def _matches(self, wire: Wire, call: Action) -> bool:
        if "has" in wire and is_one_of(call.tool, wire["tool"]):
            found = _runs(wire["has"], call.line) if call.line else _has_all(call.text, wire["has"])
        elif "text" in wire or "files" in wire:
            found = _are_among(self._inside(call.written()), wire.get("files") or wire["globs"])
            if found and "text" in wire:
                new, old = call.texts()
                found = any(_count(new, text) > _count(old, text) for text in wire["text"])
        else:
            return False
        return found and not any(_has_all(call.text, [word]) for word in wire.get("lacks", []))

    def _is_fine(self, wire: Wire, steps: list[Step]) -> bool:
        if ("asked", wire["id"], "") in steps:
            return True
        if not _has_order(wire):
            return False
        # With paths, only an edit to one of them calls for the first step.
        return self._state(wire, steps) in (("ran", "") if wire["globs"] else ("ran",))

    def _state(self, wire: Wire, steps: list[Step]) -> str:
        """`ran` if what it wants came after the last edit, `owed` if not, "" with neither."""
        state = ""
        for kind, what, agent_type in reversed(steps):
            if kind in ("edit", "wrote") and wire["agent"] in ("", agent_type):
                paths = self._inside([what])
                if matches_any(wire.get("after_writing", []), paths):
                    kind, what = "ran", wire["id"]
                elif kind == "edit" and _are_among(paths, wire["globs"]):
                    kind, what = "owed", wire["id"]
            if what == wire["id"] and kind in ("ran", "owed"):
                state = kind
                if kind == "ran" or not wire.get("once"):
                    break
        return state

    def _inside(self, paths: Iterable[str]) -> list[str]:
        return [path for path in map(self.relative, paths) if path]


def _are_among(paths: list[str], globs: list[list[str]]) -> bool:
    return matches_any(globs, paths) if globs else bool(paths)


def _has_order(wire: Wire) -> bool:
    return "after_running" in wire or "after_writing" in wire


def _runs(words: list[str], line: str) -> bool:
    if not all(piece in line for word in words for piece in word.split()):
        return False
    from hardwon.live.command_matching import runs  # Most calls never get this far.

    return runs(words, line)


def _has_all(text: str, words: list[str]) -> bool:
    return all(_count(text, word) for word in words)


def _count(text: str, phrase: str) -> int:
    """As whole words, however they are spaced."""
    text, phrase = " ".join(text.replace("\\\n", " ").split()), " ".join(phrase.split())
    if phrase not in text:
        return 0
    from hardwon.actions.shell import places_of

    return sum(1 for _ in places_of(text, phrase))
