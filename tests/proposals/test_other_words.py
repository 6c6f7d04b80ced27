"""Which reasons for rejecting a rule bring it back in other words."""

import pytest

from support.proposals import submit_lesson

pytestmark = pytest.mark.no_model


@pytest.mark.parametrize(
    ("reason", "comes_back"),
    [
        ("The wording is fine, I just do not want this rule", False),
        ("It's not the wording", False),
        ("No need to reword it", False),
        ("Well worded, but wrong for us", False),
        ("We will rewrite that module", False),
        ("It is simpler to do that by hand", False),
        ("Too long, and I don't want it", False),
        ("Too wordy", True),
        ("Not bad, but make it shorter", True),
        ("I don't like the wording", True),
        ("The wording is a bit off", True),
        ("It should mention the tests", True),
    ],
)
def test_only_a_complaint_about_its_words_brings_a_rule_back(world, reason, comes_back):
    submit_lesson(world.project, "Run the tests.", name="one")
    assert ("in other words" in world.hardwon("reject", "p1", reason).stdout) == comes_back
