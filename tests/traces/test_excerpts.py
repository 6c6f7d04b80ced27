"""An excerpt shows what is to be judged: the words objected to, and the call that worked."""

import pytest

from hardwon.traces.episodes import read_episodes
from hardwon.traces.excerpts import excerpt, reply_excerpt
from support.traces import bash, fails, prompt, record_session, rejected, reply, stop

pytestmark = pytest.mark.no_model

FILLER = " ".join(f"The export of table t{number} now has a header." for number in range(40))
MEANT = "I also left the old loader in place as a fallback."
REPLY = f"Done. {FILLER} {MEANT} {FILLER}\n\nShall I open a pull request?"


@pytest.mark.parametrize("answer", ["No fallbacks in the export, ever", f"> {MEANT}\n\nWhy?"])
def test_a_reply_keeps_its_end_and_what_the_user_speaks_of(answer):
    shown = reply_excerpt(REPLY, answer, 200)
    assert MEANT in shown and shown.endswith("Shall I open a pull request?")


def test_a_reply_is_cut_between_sentences_in_any_script():
    other = "导出已经完成。" * 40
    assert "我保留了旧的加载器。" in reply_excerpt(
        f"{other}我保留了旧的加载器。{other}", "删掉加载器", 80
    )


@pytest.mark.parametrize("reply", [REPLY, "x" * 50_000, "-\n" * 500, ""])
@pytest.mark.parametrize("limit", [0, 1, 20, 125, 5_000])
def test_a_reply_keeps_to_its_limit_and_to_one_line(reply, limit):
    shown = reply_excerpt(reply, "the header", limit)
    assert len(shown) <= limit and "\n" not in shown


def first_episode(world, *steps):
    record_session(world.project, "s1", prompt("Add headers"), *steps)
    return read_episodes(world.project, "s1")[0]


@pytest.mark.parametrize("limit", [750, 1_500])
@pytest.mark.parametrize(
    "steps",
    [
        [bash("make"), stop(REPLY), prompt("No fallbacks, ever"), bash("make")],
        [reply(REPLY), rejected(bash("make"), "No fallbacks, ever")],
    ],
)
def test_an_excerpt_has_the_sentence_that_the_user_objected_to(world, steps, limit):
    assert MEANT in excerpt(first_episode(world, *steps), limit=limit, with_answer=True)


@pytest.mark.parametrize("limit", [750, 1_500])
@pytest.mark.parametrize("between", [[], [stop(), prompt("Go on")]])
def test_an_excerpt_has_the_call_that_worked(world, between, limit):
    line = "make verify | tail -3"
    looks = [bash(f"cat part{number}.txt", FILLER) for number in range(20)]
    tries = [bash(line, "2 failed"), *looks, *between, bash(line, "9 passed"), *looks]
    episode = first_episode(world, fails("make test", FILLER), *tries)
    shown = excerpt(episode, episode.calls[0].id, limit, worked=line)
    assert ">> $ make test -> FAILED" in shown and f"$ {line} -> ok: 9 passed" in shown
