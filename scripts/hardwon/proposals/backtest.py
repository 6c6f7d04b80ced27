"""Running a tripwire over the recorded sessions, by the code that hooks run. It calls no model."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from hardwon.actions.action import Action
from hardwon.live.turn import Turn
from hardwon.memory.index.for_calls import compile_tripwire
from hardwon.memory.skills import Skill
from hardwon.memory.tripwires import Tripwire
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import Backtest
from hardwon.store.project import Project
from hardwon.text import one_line
from hardwon.traces.call_text import call_line
from hardwon.traces.calls import went_wrong
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode, read_episodes
from hardwon.traces.events import Call, Interrupt

SESSIONS = 200
# Of a tripwire against a failing call: the share of its firings that may be where none failed.
MOST_NEEDLESS = 0.2
_EXAMPLES = 3


class Firing(NamedTuple):
    episode: Episode
    call: Call | None  # None: when the agent stopped.

    @property
    def failed(self) -> bool:
        return bool(self.call and (self.call.status != "ok" or went_wrong(self.call)))

    @property
    def shown(self) -> str:
        if self.call:
            return call_line(self.call, self.episode.worktree, 160)
        return f'the end of "{one_line(self.episode.typed, 120)}"'


@dataclass(frozen=True)
class Breaches:
    """Where the sessions show a rule being broken."""

    mistakes: list[Mistake] = field(default_factory=list)
    detectors: list[Detector] = field(default_factory=list)
    calls: frozenset[str] = frozenset()

    @cached_property
    def are_failures(self) -> bool:
        """Then a call that worked was no breach. Otherwise the user may just have let one pass."""
        failed = sum(bool(m.call and m.error and not m.message) for m in self.mistakes)
        return 2 * failed > len(self.mistakes)

    def confirm(self, firing: Firing) -> bool:
        episode, call = firing
        own = [mistake for mistake in self.mistakes if mistake.episode == episode.ref]
        if not call:
            return bool(own) or any(detector.fires(episode) for detector in self.detectors)
        is_that_call = call.id in self.calls or any(d.matches(call) for d in self.detectors)
        return is_that_call or any(call.id in (m.call, m.cause) or not m.call for m in own)


class History:
    """The latest sessions, read once for all the tripwires that are tried on them."""

    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def sessions(self) -> list[list[Episode]]:
        latest = read_survey(self._project).worked[-SESSIONS:]
        return [read_episodes(self._project, session.id) for session in latest]

    def firings(self, skill: Skill, wire: Tripwire) -> Iterator[Firing]:
        wires = [compile_tripwire(skill, wire) | {"agent": ""}]
        for session in self.sessions:
            turn = Turn(wires, [], str)
            for episode in session:
                yield from _fired_in(episode, turn)

    def catches_most(self, skill: Skill, wire: Tripwire, breaches: Breaches) -> bool:
        refs = {episode.ref for session in self.sessions for episode in session}
        made = refs.intersection(mistake.episode for mistake in breaches.mistakes)
        caught = made.intersection(firing.episode.ref for firing in self.firings(skill, wire))
        return 2 * len(caught) >= len(made)

    def backtest(self, skill: Skill, wire: Tripwire, breaches: Breaches) -> Backtest:
        firings = list(self.firings(skill, wire))
        others = [firing for firing in firings if not breaches.confirm(firing)]
        needless = [firing for firing in others if breaches.are_failures and not firing.failed]
        return Backtest(
            tripwire=skill.describe(wire),
            sessions=len(self.sessions),
            fired=len(firings),
            rightly=len(firings) - len(others),
            needlessly=len(needless),
            others={f.episode.session: f.shown for f in (needless or others)[-_EXAMPLES:]},
        )


def objection(backtest: Backtest) -> str:
    """Why a tripwire with this result is not proposed, or nothing."""
    if not backtest.rightly:
        return f"It would never have stopped the mistake. {backtest.summary()}"
    if backtest.needlessly > MOST_NEEDLESS * backtest.fired:
        return f"It would be in the way too often. {backtest.summary()}"
    return ""


def _fired_in(episode: Episode, turn: Turn) -> Iterator[Firing]:
    top = f"{episode.worktree}/"
    turn.relative = lambda path: os.path.normpath(path).partition(top)[2]
    turn.begin(episode.typed, episode.at)
    for call in episode.calls:
        action = call.action if call.cwd else Action(call.tool, call.input, episode.cwd)
        if turn.before(action, call.agent) or turn.repeated:
            yield Firing(episode, call)
            turn.note_done(action, "")  # It did run.
    was_stopped = any(isinstance(event, Interrupt) for event in episode.events)
    if episode.final_reply and not was_stopped and turn.at_stop(turn.written()):
        yield Firing(episode, None)
    turn.note_reply(episode.final_reply)
