"""What the user asks for just this once is no lesson, however often they ask."""

import pytest

from support.traces import bash, prompt, rejected, stop

pytestmark = pytest.mark.no_model


def sessions(said, is_reason):
    told = [bash("pnpm install"), stop(), prompt(said)]
    first = [rejected(bash("pnpm install"), said)] if is_reason else told
    return [[*first, bash("npm install")]] * 3


@pytest.mark.parametrize("is_reason", [False, True])
@pytest.mark.parametrize(
    "said",
    [
        "Just this once, use npm instead of pnpm.",
        "Just this once use npm instead of pnpm, the mirror is down.",
        "Use npm instead of pnpm for now",
        "No, use npm instead of pnpm. Only this time.",
        "We always use pnpm here, but as an exception use npm",
    ],
)
def test_an_exception_does_not_recur(history, said, is_reason):
    assert not history(*sessions(said, is_reason))


@pytest.mark.parametrize("is_reason", [False, True])
@pytest.mark.parametrize(
    "said",
    [
        "Use npm instead of pnpm, and not just this once",
        "You forgot again. This time use npm instead of pnpm",
        "Use npm instead of pnpm this time, and from now on",
    ],
)
def test_a_standing_wish_may_speak_of_this_time(history, said, is_reason):
    [group] = history(*sessions(said, is_reason))
    assert group.example.fix == "npm install"
