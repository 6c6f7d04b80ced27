"""Tripwires in a session. Each fires once for a prompt, and none runs a command."""

from __future__ import annotations

import fcntl
import os
import time

from hardwon.disk import locations
from hardwon.live import handover, triggers
from hardwon.live.context_window import ContextWindow
from hardwon.live.index_file import Index
from hardwon.live.triggers import Action
from hardwon.live.turn import Turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hardwon.live.session import Session
    from hardwon.live.turn import Wire

STEPS = "steps"  # In a session's state. `before-call.sh` adds the calls that start no Python.
_TRY_AGAIN = "If the call is right as it is, make it again and it will run."
_MOST_FIXES = 5


def arm(session: Session) -> None:
    """At a prompt."""
    with _StoredTurn(session) as turn:
        turn.begin(session.text("prompt"), time.time())


def turn_back(session: Session) -> str:
    """Before a call: the reason to deny it with, or "". All reasons come at the first try."""
    rules = handover.before_writing(session)
    with _StoredTurn(session) as turn:
        fired = turn.before(Action.of(session), bool(rules)) if turn.wires else []
    _record(session, turn.overridden, "override")
    return "\n\n".join(filter(None, [rules, _fire(session, fired, _TRY_AGAIN)]))


def note_writes(session: Session) -> None:
    """After a command. Nobody waits for this hook, so it can afford to read every one."""
    call = Action.of(session)
    is_watched = call.line and os.path.exists(os.path.join(session.state, STEPS))
    if is_watched and (paths := call.written()):
        with _StoredTurn(session) as turn:
            turn.steps += [("wrote", path, call.agent_type) for path in paths]


def hold_stop(session: Session, on_disk: bool = True) -> str:
    """When the agent stops: the reason to go on, or "". A dry replay has nothing `on_disk`."""
    with _StoredTurn(session) as turn:
        changed = _changed(session, turn) if on_disk else (turn.written(), [])
        steps = list(turn.steps)
        fired = turn.at_stop(*changed)
        if fired and session.payload.get("stop_hook_active"):
            turn.steps, fired = steps, []  # A stop that was held once is never held again.
        turn.note_reply(session.text("last_assistant_message"))
    _record(session, turn.overridden, "override")
    undone = [
        f"`{' '.join(wire['check'])[:200]}` has not run since the last edit."
        if "check" in wire
        else f"This turn changed {_named(wire['changed'])}, but not {_named(wire['needs'])}."
        for wire in fired[:_MOST_FIXES]
    ]
    return _fire(session, fired, " ".join([*undone, "If that is right here, say why and stop."]))


def _changed(session: Session, turn: Turn) -> tuple[list[str], list[str]]:
    globs = [glob for w in turn.wires if "changed" in w for glob in w["changed"] + w["needs"]]
    began = next((float(at) for kind, at, _ in turn.steps if kind == "prompt"), 0)
    if not (globs and began and turn.steps[1:]):
        return turn.written(), []
    from hardwon.live.changed_files import changed_since, is_newer

    # An edit is noted before it runs, and it may have failed or been refused.
    written = [path for path in turn.written() if is_newer(path, began)]
    worktree = locations.find_worktree(session.cwd or session.start_folder)
    if not (worktree and ("shell", "", "") in turn.steps):
        return written, []
    dirty, clean = changed_since(worktree, globs, began)
    return written + dirty, clean


def _named(globs: list[list[str]]) -> str:
    return " or ".join(f"`{glob[:100]}`" for _, glob in globs[:_MOST_FIXES])


def _fire(session: Session, wires: list[Wire], ending: str) -> str:
    _record(session, wires, "tripwire", call=session.text("tool_use_id"))
    fixes = [f"The user's rule '{w['skill']}' says: {w['fix']}" for w in wires[:_MOST_FIXES]]
    return "\n".join([*fixes, ending]) if wires else ""


def _record(session: Session, wires: list[Wire], via: str, call: str = "") -> None:
    if wires:
        rules = list(dict.fromkeys(wire["skill"] for wire in wires))
        ids = [wire["id"] for wire in wires]
        session.record(
            "handover", rules=rules, via=via, agent=session.agent, call=call, tripwires=ids
        )


class _StoredTurn:
    """The session's turn, locked, and saved afterwards. With no tripwire, nothing is stored."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._known: dict[str, str] = {}
        with Index(session.project) as index:
            context = ContextWindow(session, index)
            wires = [w for w in context.calls.get("tripwires", []) if context.fits_model(w)]
        self._turn = Turn(wires, [], self._relative)

    def __enter__(self) -> Turn:
        if self._turn.wires:
            locations.create_home(self._session.home)
            os.makedirs(self._session.state, exist_ok=True)
            self._file = open(os.path.join(self._session.state, STEPS), "a+b")
            fcntl.flock(self._file, fcntl.LOCK_EX)  # Hooks of parallel calls run at the same time.
            self._file.seek(0)
            rows = (line.split("\t") for line in os.fsdecode(self._file.read()).split("\n"))
            self._read = [(row[0], row[1], row[2]) for row in rows if len(row) == 3]
            self._turn.steps = list(self._read)
        return self._turn

    def __exit__(self, *_: object) -> None:
        if not self._turn.wires:
            return
        with self._file:
            steps, kept = self._turn.steps, len(self._read)
            if steps[:kept] != self._read:
                self._file.truncate(kept := 0)
            lines = ("\t".join(step).replace("\n", " ") + "\n" for step in steps[kept:])
            self._file.write("".join(lines).encode("utf-8", "replace"))

    def _relative(self, path: str) -> str:
        if path not in self._known:
            self._known[path] = triggers.in_project(self._session, path)
        return self._known[path]
