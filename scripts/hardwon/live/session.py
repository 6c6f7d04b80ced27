"""One hook call: what the host says, and where in the store it belongs."""

from __future__ import annotations

import os

from hardwon.disk import locations
from hardwon.projects import lookup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hardwon.actions.action import Action
    from hardwon.hosts import Hook

# Names a throwaway project folder. Hooks then hand over and record there, and start nothing.
REPLAY_VARIABLE = "HARDWON_REPLAY"
BEGAN = "began"  # In a session's state: touched when its context begins.


class Session:
    def __init__(self, hook: Hook, replay: str = "", start_folder: str = "") -> None:
        """A dry replay has no process for each hook, so it passes what variables otherwise say."""
        self.hook = hook
        self._action: Action | None = None
        self.id, self.cwd = hook.session, hook.cwd
        self.agent = hook.agent  # Empty for the main agent.
        self.start_folder = start_folder or hook.start_folder or self.cwd or os.getcwd()
        self.home = locations.home()
        replay = replay or os.environ.get(REPLAY_VARIABLE, "")
        self.is_replay = bool(replay)
        root = locations.project_root(self.start_folder)
        is_excluded = lookup.is_excluded(self.home, root, self.start_folder)
        if replay:
            self.root, self.project = root, replay
        else:
            # An excluded folder gets no place in the store, so only a session's start searches.
            is_start = hook.event == "start"
            self.root, self.project = lookup.find_project(
                self.home, root, self.start_folder, search=is_start or not is_excluded
            )
            if is_start:
                from hardwon.projects import moves

                if moves.is_replaced(self.home, root):
                    self.root, self.project = moves.find(self.home, self.start_folder)
        self.state = locations.session_state(self.project, self.id)
        self.is_recorded = not (
            is_excluded
            or os.path.exists(os.path.join(self.project, locations.PAUSED))
            or (self.root != root and lookup.is_excluded(self.home, self.root))
        )

    def calls(self) -> list[Session]:
        """The same for each call that the hook is about. A patch is one for each of its files."""
        return [self if hook is self.hook else self._about(hook) for hook in self.hook.calls()]

    def _about(self, hook: Hook) -> Session:
        other = object.__new__(Session)  # Importing `copy` would slow the hook.
        vars(other).update(vars(self), hook=hook, _action=None)
        return other

    @property
    def action(self) -> Action:
        """The tool call that the hook is about."""
        if self._action is None:
            from hardwon.actions.action import Action

            folder = self.cwd or self.start_folder
            self._action = Action(self.hook.tool, self.hook.input, folder)
        return self._action

    def in_project(self, path: str) -> str:
        """A path from the top of whichever of the project's worktrees holds it, or else ""."""
        if "\0" in path or not os.path.isabs(path):
            return ""
        path = os.path.realpath(path)
        start = locations.find_worktree(self.start_folder) or os.path.realpath(self.start_folder)
        top = locations.find_worktree(path)
        if not top or top == start or locations.project_root(top) != locations.project_root(start):
            top = start  # Also for a submodule, and for a project that is no repository.
        return os.path.relpath(path, top) if locations.is_within(path, top) else ""

    @property
    def is_attended(self) -> bool:
        return self.hook.is_attended and not self.is_replay

    def record(self, kind: str, id: str = "", **fields: Any) -> None:
        """Add an event to the session's trace, unless the project is paused or excluded."""
        if self.is_recorded and self.id:
            # Most hooks that the agent waits for record nothing.
            from hardwon import hosts, recording
            from hardwon.masking.session import mask_session

            locations.create_home(self.home)
            lookup.create_project(self.project, self.root)
            [fields] = mask_session([fields], self.state)
            event = recording.event(kind, id or os.urandom(8).hex(), **fields)
            is_unnamed = self.hook.host != hosts.CLAUDE_CODE and kind != "session"
            if is_unnamed and not os.path.exists(locations.trace_path(self.project, self.id)):
                # Recording may begin at any event, and consent goes by whose session it is.
                start = recording.event("session", "start", host=self.hook.host)
                recording.record(self.project, self.id, start)
            recording.record(self.project, self.id, event)

    def first_time(self, what: str) -> bool:
        """True once per session for each `what`, also when hooks run in parallel."""
        locations.create_home(self.home)
        os.makedirs(self.state, exist_ok=True)
        try:
            with open(os.path.join(self.state, what), "xb"):
                return True
        except FileExistsError:
            return False
