"""A dry replay with a command in the place of the prompt that the user typed."""

from typing import NamedTuple

from hardwon.gate import cost
from hardwon.gate.dry.replay import dry_replay
from hardwon.gate.experiment import Arm, Experiment
from hardwon.gate.pairs import Costs
from hardwon.hosts import CLAUDE_CODE
from hardwon.memory.commands import ARGUMENTS
from hardwon.mistakes.steps import PUBLISHING, steps_of
from hardwon.model.runner import Runner
from hardwon.proposals.proposal import Check, Proposal
from hardwon.routines.check import prompt_of
from hardwon.routines.occurrences import HARD_TO_UNDO, occurrences_in
from hardwon.tasks.moment import Moment
from hardwon.tasks.task import DRY_TURNS, Task
from hardwon.traces.call_text import call_line
from hardwon.traces.calls import acts
from hardwon.traces.sendable import Sendable

_TURNS = 3 * DRY_TURNS  # It has several steps to take, and not one choice to make.


class Replayed(NamedTuple):
    typed: str
    arguments: str
    calls: list[str]
    left_out: list[str]  # Of the steps that publish or delete, against what was recorded.
    added: list[str]
    is_cut_short: bool


def replay(runner: Runner, project: Sendable, proposal: Proposal, at: Check) -> Replayed | None:
    """None if that session is gone, or was another agent's."""
    found = occurrences_in(project, at.episode.partition("/")[0], [at.episode])
    if not found or found[0].turns[0].host != CLAUDE_CODE:
        return None
    turn, files = found[0].turns[0], project.files()
    moment = Moment(
        lesson="request",
        episode=turn.ref,
        before=next((call.id for call in turn.calls_of()), ""),
        instead=prompt_of(project, proposal).replace(ARGUMENTS, at.arguments),
        passes_if="it takes the steps that you had asked for",
    )
    task = Task(name=proposal.id, kind="dry", prompt=turn.prompt, moment=moment, max_turns=_TURNS)
    costs = Costs(runner.home, project, Experiment(files, files))
    with runner.reserve("replay", 2 * cost.reservation_usd(costs.of(task, [], False))) as (usd,):
        done = dry_replay(runner, usd, project, task, Arm(files, {}), costs.working)
    telling = {*PUBLISHING, *HARD_TO_UNDO}
    then = telling.intersection(found[0].steps)
    now = telling.intersection(step for call in done.attempts for step in steps_of(call))
    calls = [call_line(call, done.top) for call in done.attempts if acts(call)]
    left_out, added = sorted(then - now), sorted(now - then)
    return Replayed(turn.typed, at.arguments, calls, left_out, added, done.run.cut_short)
