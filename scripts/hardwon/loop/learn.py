"""The steps of learning, in their one order. `hardwon learn` and the worker both take them.

Each step imports what it needs: the SDK takes a second, and without consent it is never used.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from hardwon.disk import locations
from hardwon.errors import CannotSpend, ModelUnavailable, UnusableReply
from hardwon.live.index_file import INDEX
from hardwon.migrations.catch_up import catch_up
from hardwon.model.set_aside import SetAside
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces.sendable import Sendable

if TYPE_CHECKING:
    from hardwon.loop.round import Round
    from hardwon.model.runner import Runner
    from hardwon.proposals.proposal import Proposal

# A user gives Hardwon a minute a day. More proposals than this would wait, at their expense.
MAX_WAITING = 3
_MAX_COMMANDS_WAITING = 2
_MAX_ROUNDS = 4
_MAX_ROUNDS_BY_HAND = 50  # For a free model, which no budget stops.
# Replays take all that they are given, at the day's first pause. This is what a round needs free in
# order to start, and what a few more really cost, so that the day's new mistakes need not wait.
_KEPT_FOR_LESSONS_USD = 1.30

Obstacle = Literal["no consent", "paused", "frozen", "excluded"]


def obstacles(home: Home, project: Project) -> list[Obstacle]:
    """Why nothing may be learned from this project now."""
    found: dict[Obstacle, bool] = {
        "no consent": not home.settings().learn,
        "paused": project.paused,
        "frozen": project.frozen,
        "excluded": project.is_excluded(project.root),
    }
    return [name for name in found if found[name]]


@dataclass
class Learning:
    """One project's steps, and what came of them."""

    home: Home
    project: Project
    unattended: bool = False
    should_yield: Callable[[], bool] = lambda: False
    on_pair: Callable[[Proposal], None] = lambda proposal: None
    on_round: Callable[[Round], None] = lambda result: None
    stopped_by: str = ""  # Why rounds ended before the backlog did.
    rounds: list[Round] = field(default_factory=list)
    tested: list[Proposal] = field(default_factory=list)
    commands: list[Proposal] = field(default_factory=list)
    tidying: list[Proposal] = field(default_factory=list)

    @cached_property
    def runner(self) -> Runner:
        from hardwon.model.runner import Runner

        return Runner(self.home, self.project.name, self.should_yield)

    @cached_property
    def sendable(self) -> Sendable:
        return Sendable(self.project, self.runner.with_codex)

    def catch_up(self) -> None:
        catch_up(self.project)
        # Where a round follows, it hears them, and better.
        has_rules = (self.project.path / INDEX).exists()
        if has_rules and obstacles(self.home, self.project) == ["no consent"]:
            from hardwon.loop.keep_current import hear_changes
            from hardwon.mistakes.survey import read_survey

            hear_changes(self.home, self.project, read_survey(self.project))

    def keep_house(self) -> None:
        from hardwon.ageing.housekeeping import keep_house
        from hardwon.ageing.model_change import notice_change

        notice_change(self.home, self.project)
        self.tidying += keep_house(self.project)

    def write_lessons(self) -> None:
        from hardwon.loop.round import run_round

        if not self.unattended:
            self._work_off_the_backlog()
            return
        held_up = str(self.project.path / locations.HELD_UP)
        locations.remove_file(held_up)
        try:
            while len(self.rounds) < _MAX_ROUNDS:
                listen_only = not self._has_room()
                self.rounds.append(run_round(self.runner, self.sendable, False, listen_only))
                if listen_only or not self.rounds[-1].did_something:
                    break
        except CannotSpend as reason:
            locations.replace_file(held_up, str(reason).encode())

    def _work_off_the_backlog(self) -> None:
        from hardwon.loop.round import run_round

        try:
            while len(self.rounds) < _MAX_ROUNDS_BY_HAND:
                self.rounds.append(last := run_round(self.runner, self.sendable, not self.rounds))
                self.on_round(last)
                if not last.did_something or (last.reader_error and not last.pattern):
                    break
        except (CannotSpend, ModelUnavailable, UnusableReply) as reason:
            if not self.rounds:
                raise
            self.stopped_by = str(reason)

    def write_commands(self) -> None:
        from hardwon.mistakes.survey import read_survey
        from hardwon.model.profile import profile
        from hardwon.proposals.notice import announce
        from hardwon.proposals.proposal import pending
        from hardwon.routines.offer import due, propose

        if self.stopped_by or any(
            profile(self.home, r).wording_only for r in ("proposer", "judge")
        ):
            return
        survey = read_survey(self.sendable)
        try:
            for one in due(self.sendable, survey, SetAside(self.home, self.project).now()):
                waiting = sum(p.action == "routine" for p in pending(self.project.files()))
                if self.unattended and waiting >= _MAX_COMMANDS_WAITING:
                    break
                self.commands += filter(None, [propose(self.runner, self.sendable, survey, one)])
                announce(self.project)
        except CannotSpend as reason:
            self.stopped_by = "" if self.unattended else str(reason)

    def compare_rules(self) -> None:
        from hardwon.model.profile import profile
        from hardwon.proposals.comparer import compare_new_rules

        if self.stopped_by or profile(self.home, "reader").wording_only:
            return
        with suppress(CannotSpend):
            if compare_new_rules(self.runner, self.sendable):
                from hardwon.ageing.stale_rules import propose_tidying
                from hardwon.mistakes.survey import read_survey

                self.tidying += propose_tidying(self.project, read_survey(self.project))

    def keep_record(self) -> None:
        from hardwon.mistakes.survey import read_survey
        from hardwon.record.judge import TurnJudge

        if not self.stopped_by:
            with suppress(CannotSpend, ModelUnavailable):  # Neither may hold up a change of mind.
                judge = TurnJudge(self.runner, self.sendable, read_survey(self.sendable))
                judge.catch_up(at_once=not self.unattended)

    def test_lessons(self) -> None:
        from hardwon.ageing.model_change import retest
        from hardwon.loop.gating import gate_proposals
        from hardwon.model.budget import CARRY_OVER_DAYS

        settings = self.home.settings()
        if self.unattended and not settings.proposer.free:
            most = CARRY_OVER_DAYS * settings.daily_usd
            self.runner.keep_usd = min(_KEPT_FOR_LESSONS_USD, most / 2)
        with suppress(CannotSpend) if self.unattended or self.stopped_by else nullcontext():
            self.tested += gate_proposals(self.runner, self.sendable, self.on_pair)
            self.tidying += retest(self.runner, self.sendable)

    def _has_room(self) -> bool:
        from hardwon.loop.round import gather
        from hardwon.mistakes.survey import read_survey
        from hardwon.proposals.proposal import pending

        files = self.project.files()
        # The tripwires of remembered rules come several at once, and hold up no lesson.
        learned = (p for p in pending(files) if p.patterns or not p.backtests)
        if sum(p.action == "lesson" and not p.replaces for p in learned) < MAX_WAITING:
            return True
        put_off = SetAside(self.home, self.project).now()
        cases = gather(self.home, self.sendable, files, read_survey(self.sendable), put_off)
        return any(mistake.kind == "note" for case in cases for mistake in case.mistakes)


STEPS = (
    Learning.catch_up,
    Learning.keep_house,
    Learning.keep_record,
    Learning.write_lessons,
    Learning.write_commands,
    Learning.compare_rules,
    Learning.test_lessons,
)
