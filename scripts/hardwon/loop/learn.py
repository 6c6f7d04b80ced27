"""How much the worker does at a time, when nobody is watching."""

from contextlib import suppress

from hardwon.base import locations
from hardwon.errors import CannotSpend
from hardwon.loop.gating import gate_proposals
from hardwon.loop.round import gather, run_round
from hardwon.mistakes.survey import read_survey
from hardwon.model.runner import Runner
from hardwon.proposals.proposal import pending
from hardwon.store.project import Project
from hardwon.upkeep.model_change import retest

# A user gives Hardwon a minute a day. More proposals than this would wait, at their expense.
MAX_WAITING = 3
_MAX_ROUNDS = 4


def write_lessons(runner: Runner, project: Project) -> None:
    held_up = str(project.path / locations.HELD_UP)
    locations.remove_file(held_up)
    try:
        for _ in range(_MAX_ROUNDS):
            if not (
                _has_room(runner, project)
                and run_round(runner, project, unattended=True).did_something
            ):
                break
    except CannotSpend as reason:
        locations.replace_file(held_up, str(reason).encode())


def test_lessons(runner: Runner, project: Project) -> None:
    with suppress(CannotSpend):
        gate_proposals(runner, project)
        retest(runner, project)


def _has_room(runner: Runner, project: Project) -> bool:
    files = project.files()
    if sum(proposal.action == "lesson" for proposal in pending(files)) < MAX_WAITING:
        return True
    cases = gather(files, read_survey(project), runner.home.settings())
    return any(mistake.kind == "note" for case in cases for mistake in case.mistakes)
