import pytest

from hardwon.proposals.trial_record import Attempt, Pair

CLEAN = Attempt(passed=True)
RECOVERED = Attempt(passed=False, recurred=True)
GAVE_UP = Attempt(passed=False, recurred=True, idle=True)
DID_NOTHING = Attempt(passed=False, idle=True)


@pytest.mark.parametrize(
    ("before", "after", "gain"),
    [
        (RECOVERED, CLEAN, 1),
        (GAVE_UP, RECOVERED, 1),
        (RECOVERED, DID_NOTHING, -1),
        (GAVE_UP, DID_NOTHING, 0),
    ],
)
def test_doing_nothing_never_wins_a_pair(before, after, gain):
    assert Pair(task="probe", before=before, after=after).gain == gain
