"""Running a tripwire over the recorded sessions, by the code that hooks run. It calls no model."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, get_args

from hardwon.actions.action import Action
from hardwon.actions.match import Match
from hardwon.actions.programs import short_form
from hardwon.actions.shell import Command
from hardwon.live.turn import Turn
from hardwon.memory.index.for_calls import compile_tripwire
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import CallTripwire, TextTripwire, Tripwire
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.orders import Orders, UsersCommands
from hardwon.proposals.proposal import Backtest, Stopped
from hardwon.store.project import Project
from hardwon.text import one_line
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import went_wrong
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode, read_episodes
from hardwon.traces.events import Call, Interrupt

SESSIONS = 200
# The share of a tripwire's firings that may be on what was asked for, or on a call that worked.
MOST_NEEDLESS = 0.2
_EXAMPLES = 3

Outcome = Literal["rightly", "by_words", "asked_for", "needlessly", "unknown"]


class Firing(NamedTuple):
    episode: Episode
    call: Call | None  # None: when the agent stopped.
    command: Command | None = None  # The one of a shell line that it is about.
    is_asked_for: bool = False

    @property
    def failed(self) -> bool:
        return bool(self.call and (self.call.status != "ok" or went_wrong(self.call)))

    @property
    def kind(self) -> str:
        """What firings are grouped by."""
        if not self.call:
            return "the end of a turn"
        if self.command:
            return f"`{short_form(self.command)}`"
        paths = [relative(path, self.episode.worktree) for path in self.call.action.written]
        return f"a write to `{kind_of_file(paths[0])}`" if paths else self.call.tool

    @property
    def shown(self) -> str:
        if self.command:
            return one_line(relative(shlex.join(self.command.words), self.episode.worktree), 160)
        if self.call:
            return call_line(self.call, self.episode.worktree, 160)
        return f'the end of "{one_line(self.episode.typed, 120)}"'


@dataclass(frozen=True)
class Breaches:
    """Where the sessions show a rule being broken."""

    mistakes: list[Mistake] = field(default_factory=list)
    detectors: list[Detector] = field(default_factory=list)
    calls: frozenset[str] = frozenset()  # Those that have the words of a ban.
    turns: frozenset[str] = frozenset()  # The refs of those in which the judge found it missed.

    @cached_property
    def are_failures(self) -> bool:
        """Then a call that worked was no breach. Otherwise the user may just have let one pass."""
        failed = sum(bool(m.call and m.error and not m.message) for m in self.mistakes)
        return 2 * failed > len(self.mistakes)

    def outcome(self, firing: Firing) -> Outcome:
        """A detector or a ban has the tripwire's own words, so it cannot prove that one right."""
        episode, call = firing.episode, firing.call
        own = [mistake for mistake in self.mistakes if mistake.episode == episode.ref]
        if call:
            has_words = call.id in self.calls or any(d.matches(call) for d in self.detectors)
            went_badly = call.status == "rejected" or (self.are_failures and firing.failed)
            if any(call.id in (m.call, m.cause) for m in own) or (has_words and went_badly):
                return "rightly"
        else:
            has_words = any(detector.fires(episode) for detector in self.detectors)
        if firing.is_asked_for:
            return "asked_for"
        if episode.ref in self.turns or any(not (call and mistake.call) for mistake in own):
            return "rightly"
        if self.are_failures and not firing.failed:
            return "needlessly"
        return "by_words" if has_words else "unknown"


class History:
    """The latest sessions, read once for all the tripwires that are tried on them."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._commands = UsersCommands(project)

    @cached_property
    def sessions(self) -> list[list[Episode]]:
        latest = read_survey(self._project).worked[-SESSIONS:]
        return [read_episodes(self._project, session.id) for session in latest]

    def _of(self, skill: Skill) -> list[list[Episode]]:
        """Those of the agent that it is for."""
        return [s for s in self.sessions if not skill.host or (s and s[0].host == skill.host)]

    def firings(self, skill: Skill, wire: Tripwire) -> Iterator[Firing]:
        wires = [compile_tripwire(skill, wire) | {"agent": ""}]
        for session in self._of(skill):
            turn, orders = Turn(wires, [], str), Orders(self._commands)
            for episode in session:
                orders, at_call = orders.after_prompt(episode.typed), {}
                for call in episode.calls:
                    orders = at_call[call.id] = orders.after_call(call.action)
                for fired in _fired_in(episode, turn):
                    if fired:
                        yield _firing(episode, fired, wire, at_call[fired.id])
                    else:
                        yield Firing(episode, None)

    def catches_most(self, skill: Skill, wire: Tripwire, breaches: Breaches) -> bool:
        refs = {episode.ref for session in self._of(skill) for episode in session}
        made = refs.intersection(mistake.episode for mistake in breaches.mistakes)
        caught = made.intersection(firing.episode.ref for firing in self.firings(skill, wire))
        return 2 * len(caught) >= len(made)

    def backtest(self, skill: Skill, wire: Tripwire, breaches: Breaches) -> Backtest:
        judged = [(firing, breaches.outcome(firing)) for firing in self.firings(skill, wire)]
        by_kind: dict[str, list[tuple[Firing, Outcome]]] = {}
        for firing, outcome in judged:
            by_kind.setdefault(firing.kind, []).append((firing, outcome))
        doubtful = [firing for firing, outcome in judged if outcome != "rightly"]
        return Backtest(
            tripwire=skill.describe(wire),
            sessions=len(self._of(skill)),
            stopped=sorted(map(_stopped, by_kind.values()), key=lambda one: -one.fired),
            others={firing.episode.session: firing.shown for firing in doubtful[-_EXAMPLES:]},
            **_tally(judged),
        )


def objection(backtest: Backtest) -> str:
    """Why a tripwire with this result is not proposed, or nothing."""
    if backtest.needlessly + backtest.asked_for > MOST_NEEDLESS * backtest.fired:
        why = "It would be in the way too often."
    elif not (backtest.rightly or backtest.by_words):
        why = "It would never have stopped the mistake."
    else:
        return ""
    return f"{why} {backtest.summary()}"


def kind_of_file(name: str) -> str:
    path = PurePosixPath(name)
    folders = path.parts[:-1][:3]
    return "/".join([*folders, f"**/*{''.join(path.suffixes[-2:])}"]) if folders else path.name


def _tally(judged: list[tuple[Firing, Outcome]]) -> dict[str, int]:
    counts = Counter(outcome for _, outcome in judged)
    known = {name: counts[name] for name in get_args(Outcome) if name != "unknown"}
    return {"fired": len(judged), **known}


def _stopped(same: list[tuple[Firing, Outcome]]) -> Stopped:
    """Its example is the latest with the commonest outcome."""
    counts = Counter(outcome for _, outcome in same)
    one, _ = max(reversed(same), key=lambda pair: counts[pair[1]])
    return Stopped(command=one.kind, example=one.shown, session=one.episode.session, **_tally(same))


def _firing(episode: Episode, call: Call, wire: Tripwire, orders: Orders) -> Firing:
    """Asking for a step does not waive what must come before it, or how a file is written."""
    if isinstance(wire, TextTripwire):
        is_asked_for = not wire.text and all(map(orders.ask_to_write, call.action.written))
        return Firing(episode, call, None, is_asked_for)
    if not (call.action.line and isinstance(wire, CallTripwire)):
        return Firing(episode, call)
    match = Match(wire.has, wire.lacks, wire.tool)
    commands = [call.action.all_commands[place] for place in match.places_in(call.action)]
    has_order = wire.after_running or wire.after_writing
    unasked = [one for one in commands if has_order or not orders.ask_to_run(one, match)]
    return Firing(episode, call, (unasked or commands)[0], not unasked)


def _fired_in(episode: Episode, turn: Turn) -> Iterator[Call | None]:
    top = f"{episode.worktree}/"
    turn.relative = lambda path: os.path.normpath(path).partition(top)[2]
    turn.begin(episode.typed, episode.at)
    for call in episode.calls:
        action = call.action if call.cwd else Action(call.tool, call.input, episode.cwd)
        if turn.before(action, call.agent) or turn.repeated:
            yield call
            turn.note_done(action, "")  # It did run.
    was_stopped = any(isinstance(event, Interrupt) for event in episode.events)
    if episode.final_reply and not was_stopped and turn.at_stop(turn.written()):
        yield None
    turn.note_reply(episode.final_reply)
