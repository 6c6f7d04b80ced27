"""What an export says of a skill's test: the verdict and counts, and nothing from a session."""

import functools
from collections.abc import Callable

from hardwon.proposals.origins import Origins
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.trial_record import Trial
from hardwon.store.project import Project


def verdicts(project: Project) -> Callable[[str], str]:
    """By the skill's name. Proposals are read only if one is asked for."""
    origins = functools.cache(lambda: Origins(read_proposals(project.files())))

    def verdict_of(name: str) -> str:
        trials = [lesson.trial for lesson in origins().lessons_of(name)]
        trial = trials[-1] if trials else Trial()
        return f"{trial.words}. {trial.score()}" if trial.pairs else trial.words

    return verdict_of
