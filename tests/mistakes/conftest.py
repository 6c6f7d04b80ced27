import time

import pytest

from hardwon.mistakes.survey import read_survey
from support.traces import prompt, record_session


@pytest.fixture
def history(world):
    """Records each list of steps as a session, a day apart. Returns the entries that recur."""
    start, count = time.time() - 300 * 86_400, iter(range(1, 1000))

    def record(*sessions):
        for steps in sessions:
            number = next(count)
            opening = [] if steps[0]["kind"] == "prompt" else [prompt(f"Do task t{number}x")]
            record_session(
                world.project, f"s{number}", *opening, *steps, at=start + number * 86_400
            )
        return [group for group in read_survey(world.project).groups() if group.recurs]

    return record
