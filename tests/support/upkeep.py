"""Rules with a past."""

import time

from hardwon.ageing.housekeeping import keep_house
from hardwon.memory.index.refresh import refresh_index
from hardwon.mistakes.survey import read_survey
from hardwon.proposals import decisions
from hardwon.proposals.proposal import save
from support.proposals import submit_lesson
from support.traces import MODEL, bash, prompt, record_session

RULE = "Run the tests with `./check`. Never call `pytest` yourself."


def ago(days):
    return time.time() - days * 86_400


def accepted(project, text=RULE, days=0, **fields):
    """A lesson against every mistake recorded so far, accepted that many days ago."""
    mistakes = read_survey(project).mistakes
    cited = {
        "model": MODEL,
        "mistakes": sorted({mistake.id for mistake in mistakes}),
        "detectors": [mistake.detector for mistake in mistakes[:1]],
    }
    proposal = decisions.accept(project, submit_lesson(project, text, **cited | fields).id)
    with project.change("Backdate") as files:
        proposal.created = proposal.decided = ago(days)
        save(files, proposal)
    refresh_index(project)
    return proposal


def other_work(project, sessions=30, *steps, days=2, name="other", **options):
    for number in range(sessions):
        done = prompt("Look around"), *(steps or [bash("ls")])
        record_session(project, f"{name}{number}", *done, at=ago(days) + 60 * number, **options)


def proposed(project):
    return [(proposal.action, proposal.name) for proposal in keep_house(project)]
