import pytest

from hardwon.wording import asks_for, asks_for_other_words


@pytest.mark.parametrize(
    ("prompt", "asks"),
    [
        ("Commit only with my permission", False),
        ("Ask me, then commit", False),
        ("Commit after my review", False),
        ("Can you tell me the difference between stage and commit?", False),
        ("Commit abc123 introduced the bug. Find out why.", False),
        ("`git commit` takes 40 seconds. Make the hook faster.", False),
        ("Fix it, I'll commit", False),
        ("Don't push, just commit", True),
        ("commit the changes, I'll push", True),
        ("Commit only the tests", True),
    ],
)
def test_only_an_order_asks(prompt, asks):
    assert asks_for(prompt, ["commit"]) == asks


@pytest.mark.parametrize(
    "reason",
    [
        "It's unclear why we'd need this",
        "Simpler without this rule",
        "Already covered in different words",
    ],
)
def test_a_reason_against_the_rule_asks_for_no_other_words(reason):
    assert not asks_for_other_words(reason)
