"""Tripwires in a session. None runs a command."""

from __future__ import annotations

import fcntl
import os
import time

from hardwon.disk import locations
from hardwon.live import handover
from hardwon.live.context_window import ContextWindow
from hardwon.live.index_file import Index
from hardwon.live.turn import Turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hardwon.live.session import Session
    from hardwon.live.turn import Step, Wire

STEPS = "steps"  # In a session's state. `before-call.sh` adds the calls that start no Python.
_TRY_AGAIN = "If the call is right as it is, make it again and it will run."
_ASK_THE_USER = "Do it another way. If there is none, make the call again, and the user is asked."
_LEAVE_IT_TO_THE_USER = "Do it another way, or stop and say why, so that the user can do it."
_NOBODY_TO_ASK = "Do it another way, or stop and say why. Nobody is here to allow this call."
_MOST_FIXES = 5
_MAX_CHARACTERS = 100_000
_HOOK_START = 1.0  # Seconds by which a hook may start later than its call ended.


def arm(session: Session) -> None:
    """At a prompt."""
    from hardwon.live.timers import is_from_the_user

    with _StoredTurn(session) as turn:
        turn.begin(session.hook.prompt if is_from_the_user(session) else "", time.time())


def turn_back(session: Session) -> tuple[str, str]:
    """Before a call: the reason to deny it with, or else what to ask the user, or neither.

    All reasons come at the first try.
    """
    rules = handover.before_writing(session)
    with _StoredTurn(session) as turn:
        if not turn.wires:
            return rules, ""
        fired = turn.before(session.action, session.agent, session.hook.agent_type, bool(rules))
        is_referred = turn.repeated and session.is_attended and session.hook.can_ask and not rules
        if is_referred:
            turn.steps += [("referred", w["id"], session.hook.call) for w in turn.repeated]
    _record(session, turn.overridden, "override")
    if is_referred:
        # It has fired already. Should the user refuse the call, that is no new mistake.
        session.record("handover", via="tripwire", agent=session.agent, call=session.hook.call)
        fixes = " ".join(f"'{w['skill']}': {w['fix']}" for w in turn.repeated[:_MOST_FIXES])
        return (
            "",
            f"The agent was turned back once, and insists. This goes against your rule {fixes}",
        )
    fired = fired or turn.repeated
    ending = _TRY_AGAIN
    if any(wire.get("prohibition") for wire in fired):
        attended = _ASK_THE_USER if session.hook.can_ask else _LEAVE_IT_TO_THE_USER
        ending = attended if session.is_attended else _NOBODY_TO_ASK
    return "\n\n".join(filter(None, [rules, _fire(session, fired, ending)])), ""


def note_done(session: Session) -> None:
    """After a call. Nobody waits for this hook, so it can afford to read every command."""
    call, action = session.hook.call, session.action
    steps = _read_steps(os.path.join(session.state, STEPS))
    was_referred = any(step[::2] == ("referred", call) for step in steps)
    if not (was_referred or (steps and action.line)):
        return
    with _StoredTurn(session) as turn:
        allowed = [wire for wire in turn.wires if ("referred", wire["id"], call) in turn.steps]
        if allowed:
            turn.note_done(action, session.hook.agent_type)
        elif action.line:
            # Edits are noted before they run. Again now, one could seem to come after its check.
            turn.steps += [("wrote", path, session.hook.agent_type) for path in action.written]
        if action.line:
            began, ended = _times_of_call(session)
            turn.steps.append(("during", str(began), str(ended)))
    _record(session, allowed, "override")


def _times_of_call(session: Session) -> tuple[float, float]:
    took, now = session.hook.seconds, time.time()
    if took is None:
        return 0, now
    return now - took - _HOOK_START, now


def hold_stop(session: Session, on_disk: bool = True) -> str:
    """When the agent stops: the reason to go on, or "". A dry replay has nothing `on_disk`."""
    with _StoredTurn(session) as turn:
        changed = _changed(session, turn) if on_disk else (turn.written(), [])
        steps = list(turn.steps)
        fired = turn.at_stop(*changed)
        if fired and session.hook.was_held:
            turn.steps, fired = steps, []  # A stop that was held once is never held again.
        turn.note_reply(session.hook.reply)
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
    from hardwon.live.changed_files import changed_since, modified_at

    # An edit is noted before it runs, and it may have failed or been refused.
    written = [path for path in turn.written() if modified_at(path) >= began]
    worktree = locations.find_worktree(session.cwd or session.start_folder)
    if not (worktree and ("shell", "", "") in turn.steps):
        return written, []
    dirty, clean = changed_since(worktree, globs, began)
    # What changed while none of this session's commands ran is somebody else's work.
    times = [(float(a), float(b)) for kind, a, b in turn.steps if kind == "during"]
    if len(times) < turn.steps.count(("shell", "", "")):  # The last one's hook is still to come.
        times.append((max((end for _, end in times), default=began), time.time()))
    theirs = _written_by_others(session, began)
    own = [p for p in dirty if p not in theirs and any(a <= modified_at(p) <= b for a, b in times)]
    return written + own, dirty + clean


def _written_by_others(session: Session, since: float) -> set[str]:
    from hardwon.live.changed_files import modified_at

    sessions = os.path.dirname(session.state)
    files = (os.path.join(sessions, name, STEPS) for name in os.listdir(sessions))
    others = (f for f in files if os.path.dirname(f) != session.state and modified_at(f) >= since)
    steps = (step for file in others for step in _read_steps(file))
    return {
        os.path.realpath(path) for kind, path, _ in steps if kind in ("edit", "wrote", "earlier")
    }


def _read_steps(path: str) -> list[Step]:
    """With no lock. `read_line` strips the tab before the last step's empty word."""
    return _steps_in(locations.read_line(path) + "\t")


def _steps_in(text: str) -> list[Step]:
    rows = (line.split("\t") for line in text.split("\n"))
    return [(row[0], row[1], row[2]) for row in rows if len(row) >= 3]


def _text_in(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read(_MAX_CHARACTERS)


def _named(globs: list[list[str]]) -> str:
    return " or ".join(f"`{glob[:100]}`" for _, glob in globs[:_MOST_FIXES])


def _fire(session: Session, wires: list[Wire], ending: str) -> str:
    _record(session, wires, "tripwire", call=session.hook.call)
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
            wires = [w for w in context.calls.get("tripwires", []) if context.fits(w)]
        self._turn = Turn(wires, [], self._relative, _text_in)

    def __enter__(self) -> Turn:
        if self._turn.wires:
            locations.create_home(self._session.home)
            os.makedirs(self._session.state, exist_ok=True)
            self._file = open(os.path.join(self._session.state, STEPS), "a+b")
            fcntl.flock(self._file, fcntl.LOCK_EX)  # Hooks of parallel calls run at the same time.
            self._file.seek(0)
            self._read = _steps_in(os.fsdecode(self._file.read()))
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
            self._known[path] = self._session.in_project(path)
        return self._known[path]
