"""Where the traces show one of the user's own rules being broken. Code reads the rule; no model.

It understands a command or a file that a rule forbids, in English, and in any language a command
that a rule names and that the agent reached only after a failed try. What the user asked for
breaks no rule.
"""

import shlex
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hardwon.actions.action import Action, typed
from hardwon.actions.globs import matches_any
from hardwon.actions.match import Match
from hardwon.actions.shell import has_word
from hardwon.disk.locations import is_within
from hardwon.hosts import own_words
from hardwon.masking import mask
from hardwon.masking.session import mask_session
from hardwon.memory.bans import banned_commands, banned_files, named_commands
from hardwon.memory.path_patterns import with_pieces
from hardwon.memory.similarity import likeness
from hardwon.mistakes.survey import Survey
from hardwon.proposals.orders import Orders, UsersCommands
from hardwon.store.project import Project
from hardwon.text import count, one_line
from hardwon.traces.episodes import UNPROMPTED
from hardwon.traces.raw_files import stored_events

SESSIONS = 100
_SAID_AGAIN = 0.5


class Sighting(NamedTuple):
    session: str
    at: float
    what: str
    mistake: str = ""  # Its id, if it is a known one.
    episode: str = ""
    call: str = ""


@dataclass(frozen=True)
class Breach:
    sightings: list[Sighting]
    written_at: float = 0  # When the rule got today's wording, if git knows.

    @property
    def sessions(self) -> int:
        return len({sighting.session for sighting in self.sightings})

    @property
    def last(self) -> Sighting:
        return max(self.sightings, key=lambda sighting: sighting.at)

    def describe(self) -> str:
        since = {sighting.session for sighting in self.sightings if sighting.at >= self.written_at}
        text = f"broken in {count(len(since), 'session')}"
        if not since:
            text = f"not kept in {count(self.sessions, 'session')} before you last edited it"
        elif earlier := self.sessions - len(since):
            text += f" (and in {earlier:,} before you last edited it)"
        return f"{text}, most recently by {self.last.what}"


class RecentActions:
    """What agents ran and edited in the latest sessions."""

    def __init__(self, project: Project, survey: Survey) -> None:
        sessions = list(survey.sessions.values())[-SESSIONS:]
        self._host_of = survey.host_of
        latest = {session.id for session in sessions}
        self._mistakes = [m for m in survey.mistakes if m.session in latest and not m.noise]
        self._actions: list[tuple[Action, Orders, Sighting]] = []
        self._edited: list[tuple[str, Orders, Sighting]] = []
        commands = UsersCommands(project)
        for session in sessions:
            events = stored_events(project, session.id)
            prompts = sorted((e["at"], id) for (kind, id), e in events.items() if kind == "prompt")
            top = events.get(("session", "start"), {}).get("worktree") or project.repository
            turned_back = {e.get("call") for (kind, _), e in events.items() if kind == "handover"}
            calls = [e for (kind, _), e in events.items() if kind == "call"]
            orders, heard = Orders(commands), 0
            for call in mask_session(sorted(calls, key=lambda call: call["at"])):
                if isinstance(input := call.get("input"), dict):
                    turn = bisect_right(prompts, call["at"], key=lambda prompt: prompt[0])
                    ref = f"{session.id}/{prompts[turn - 1][1] if turn else UNPROMPTED}"
                    seen = Sighting(session.id, call["at"], "", episode=ref, call=call["id"])
                    action = Action(str(call.get("tool")), input, str(call.get("cwd", "")))
                    for _, id in prompts[heard:turn]:
                        orders = orders.after_prompt(
                            own_words(events["prompt", id].get("text", ""))
                        )
                    orders, heard = orders.after_call(action), turn
                    if (action.line or action.written) and call["id"] not in turned_back:
                        self._actions.append((action, orders, seen))
                        inside = (
                            p
                            for p in action.edited
                            if is_within(p, top) or is_within(p, action.cwd or top)
                        )
                        self._edited += [(path, orders, seen) for path in inside]

    def breach(self, rule: str, host: str = "") -> Breach | None:
        """`host` is the one agent that has the rule, if only one has."""
        text = rule.replace("**", "")
        found = [*self._forbidden(text), *self._edits(text), *self._learned_the_hard_way(text)]
        found = [seen for seen in found if host in ("", self._host_of(seen.session))]
        return Breach(found) if found else None

    def _forbidden(self, text: str) -> Iterator[Sighting]:
        for banned in banned_commands(text):
            for action, orders, seen in self._actions:
                found = (action.all_commands[at] for at in banned.places_in(action))
                if command := next((c for c in found if not orders.ask_to_run(c, banned)), None):
                    yield seen._replace(what=f"`{one_line(mask(shlex.join(command.words)), 60)}`")

    def _edits(self, text: str) -> Iterator[Sighting]:
        for globs in (with_pieces([f"**/{name}"]) for name in banned_files(text)):
            for path, orders, seen in self._edited:
                if matches_any(globs, [path.lstrip("/")]) and not orders.ask_to_write(path):
                    yield seen._replace(what=f"an edit of {path.rpartition('/')[2]}")

    def _learned_the_hard_way(self, text: str) -> Iterator[Sighting]:
        named = {c.text: Match(c.words[1:], program=c.program) for c in named_commands(text)}
        for mistake in self._mistakes:
            failed, fix = typed(mistake.failed), typed(mistake.cure.call)
            # An agent that ran the command behind another program did know the rule.
            knew = mistake.kind == "command" and any(
                right(fix) and not (right(failed) or has_word(mistake.failed, command))
                for command, right in named.items()
            )
            if knew or (mistake.user_said and likeness(mistake.user_said, text) >= _SAID_AGAIN):
                what = f"`{one_line(mistake.failed, 60)}`" if knew else "work that you corrected"
                yield Sighting(
                    mistake.session, mistake.at, what, mistake.id, mistake.episode, mistake.call
                )
