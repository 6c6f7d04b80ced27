"""One turn of work, as tripwires see it. Hooks keep its steps in a file, and a backtest in memory.

A step is a kind, what it is about, and one more word:

    prompt TIME          edit PATH TYPE     ran ID      asked ID      tripped ID CALL
    shell                wrote PATH TYPE    owed ID     offered ID    overridden ID AGENT
    during TIME TIME                                    granted ID    referred ID CALL

`edit` is the agent's own text in a file, and `wrote` is any other write. TYPE is the agent's type.
`during`: when a command ran. `ran`: what a tripwire wants first has run. `owed`: an earlier turn
left that to do. `offered`: the agent asked whether to make the call. `granted`: it made a call that
the user had asked for. `referred`: the user is asked.
`earlier PATH`: the turn before wrote it, which another session may still need to know.
"""

from __future__ import annotations

from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from hardwon.actions.action import Action

    Wire = dict[str, Any]
    Step = tuple[str, str, str]
    Placed = tuple[int, Step]

_STOP = "stop"


class Turn:
    """`relative` gives a path from the top of the project, or "" for one outside it.

    `read` gives the text that a file has now, where that is known.
    """

    def __init__(
        self,
        wires: list[Wire],
        steps: list[Step],
        relative: Callable[[str], str],
        read: Callable[[str], str] = lambda path: "",
    ) -> None:
        self.wires, self.steps, self.relative, self._read = wires, steps, relative, read
        self.overridden: list[Wire] = []
        self.repeated: list[Wire] = []  # Prohibitions that the last call went against once more.

    def begin(self, prompt: str, at: float) -> None:
        """Arms every tripwire again. `prompt` is empty for a turn that the user did not start."""
        steps = [("prompt", str(at), "")]
        for wire in self.wires:
            if _has_order(wire) and (state := self._state(wire, self.steps)):
                steps.append((state, wire["id"], ""))
            if "unless_asked" in wire and self._is_asked(wire, prompt):
                steps.append(("asked", wire["id"], ""))
        self.steps = steps + [("earlier", path, "") for path in self.written()]

    def before(
        self, action: Action, agent: str = "", agent_type: str = "", is_denied: bool = False
    ) -> list[Wire]:
        """Those that turn the call back. Only the very same call again passes, if it is no ban."""
        wires = [wire for wire in self.wires if wire["agent"] in ("", agent_type)]
        placed = self._steps_of(action, agent_type, wires)
        own = [step for _, step in placed]
        matching = [wire for wire in wires if self._matches(wire, action)]
        own += [("granted", w["id"], "") for w in matching if ("asked", w["id"], "") in self.steps]
        broken = [w for w in matching if not self._is_fine(w, self._up_to(w, action, placed))]
        call = f"{crc32(ascii([agent, action.text]).encode()):08x}" if broken else ""
        fired = self._fire(broken, agent, call)
        self.repeated = [] if fired else [wire for wire in broken if wire.get("prohibition")]
        if not (fired or self.repeated or is_denied):
            self.steps += own
        return fired

    def note_done(self, action: Action, agent_type: str) -> None:
        """For a call that `before` did not see, or did not let through."""
        self.steps += [step for _, step in self._steps_of(action, agent_type, self.wires)]

    def at_stop(self, changed: Iterable[str], also_changed: Iterable[str] = ()) -> list[Wire]:
        """Those that hold the agent. `also_changed` can satisfy a tripwire, but not trip it."""
        paths = self._inside(changed)
        broken = [w for w in self.wires if "check" in w and self._state(w, self.steps) == "owed"]
        for wire in (wire for wire in self.wires if "changed" in wire):
            needs = _fit(wire["needs"], paths + self._inside(also_changed))
            if _fit(wire["changed"], paths) and not needs:
                broken.append(wire)
        return self._fire(broken, "", _STOP)

    def note_reply(self, reply: str) -> None:
        for wire in (wire for wire in self.wires if "unless_asked" in wire):
            from hardwon.wording import offers

            if offers(reply, wire["unless_asked"]):
                self.steps.append(("offered", wire["id"], ""))

    def written(self) -> list[str]:
        return list(
            dict.fromkeys(path for kind, path, _ in self.steps if kind in ("edit", "wrote"))
        )

    def _is_asked(self, wire: Wire, prompt: str) -> bool:
        from hardwon.hosts import own_words
        from hardwon.wording import agrees, asks_for

        so_far = {kind for kind, what, _ in self.steps if what == wire["id"]}
        if not prompt:  # "Commit when the build is green" still holds when the agent's timer fires.
            return "asked" in so_far and "granted" not in so_far
        said = own_words(prompt)
        return asks_for(said, wire["unless_asked"]) or ("offered" in so_far and agrees(said))

    def _fire(self, broken: list[Wire], agent: str, call: str) -> list[Wire]:
        fired = [wire for wire in broken if ("tripped", wire["id"], call) not in self.steps]
        passes = not fired and not any(wire.get("prohibition") for wire in broken)
        again = broken if passes else []
        self.overridden = [w for w in again if ("overridden", w["id"], agent) not in self.steps]
        self.steps += [("tripped", wire["id"], call) for wire in fired]
        self.steps += [("overridden", wire["id"], agent) for wire in self.overridden]
        return fired

    def _steps_of(self, action: Action, agent_type: str, wires: list[Wire]) -> list[Placed]:
        """In the order of the commands that take them."""
        from hardwon.actions.match import Match  # A prompt's hook, and a stop's, do without.

        kinds = {True: "edit", False: "wrote"}
        steps = [(at, (kinds[is_edit], path, agent_type)) for path, is_edit, at in action.writes]
        if action.line:
            steps.append((0, ("shell", "", "")))
            for wire in wires:
                first = [*wire.get("after_running", []), " ".join(wire.get("check", []))]
                for match in (Match([line], tools=action.tool) for line in first if line):
                    steps += [(at, ("ran", wire["id"], "")) for at in match.places_in(action)]
        return sorted(steps, key=lambda placed: placed[0])

    def _up_to(self, wire: Wire, action: Action, placed: list[Placed]) -> list[Step]:
        """The steps before the command that `wire` is about. What follows it comes too late."""
        from hardwon.actions.match import Match

        places = Match(wire["has"]).places_in(action) if _has_order(wire) and action.line else []
        return self.steps + [step for at, step in placed if places and at < places[0]]

    def _matches(self, wire: Wire, action: Action) -> bool:
        from hardwon.actions.match import Match, adds, count

        if "has" in wire:
            return Match(wire["has"], wire.get("lacks", []), wire["tool"])(action)
        if not ("text" in wire or "files" in wire):
            return False
        if not _are_among(self._inside(action.written), wire.get("files") or wire["globs"]):
            return False
        if any(count(action.text, word) for word in wire.get("lacks", [])):
            return False
        old = self._read(action.written[0]) if action.kind == "write" else action.old_text
        return "text" not in wire or any(adds(text, action.new_text, old) for text in wire["text"])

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
                if _fit(wire.get("after_writing", []), paths):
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


def _fit(globs: list[list[str]], paths: list[str]) -> bool:
    if not (globs and paths):
        return False
    from hardwon.actions.globs import matches_any  # Most hooks never get this far.

    return matches_any(globs, paths)


def _are_among(paths: list[str], globs: list[list[str]]) -> bool:
    return _fit(globs, paths) if globs else bool(paths)


def _has_order(wire: Wire) -> bool:
    return "after_running" in wire or "after_writing" in wire
