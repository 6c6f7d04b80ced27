"""What an export says of a skill's test: the verdict and counts, and nothing from a session."""

import functools
from collections.abc import Callable

from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.retiring import lessons_of
from hardwon.proposals.trial_record import Trial
from hardwon.store.project import Project


def verdicts(project: Project) -> Callable[[str], str]:
    """By the skill's name. Proposals are read only if one is asked for."""
    proposals = functools.cache(lambda: read_proposals(project.files()))

    def verdict_of(name: str) -> str:
        trials = [lesson.trial for lesson in lessons_of(name, proposals())]
        trial = trials[-1] if trials else Trial()
        return f"{trial.words}. {trial.score()}" if trial.pairs else trial.words

    return verdict_of
