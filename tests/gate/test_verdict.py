import importlib.util
from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.gate.verdict import MAX_PAIRS, WINS_NEEDED, Candidate, next_task, verdict_of
from hardwon.proposals.trial_record import Attempt, Pair, Trial
from support.world import PLUGIN

PASSED = {"W": (False, True), "L": (True, False), "T": (True, True)}
A, B = Candidate("a", held_out=True), Candidate("b", held_out=True)
SOURCE, GUARD = Candidate("source"), Candidate("guard", guard=True)


def pair(task, result, **fields):
    before, after = (Attempt(passed=passed) for passed in PASSED[result])
    kind = {"task": task.name, "held_out": task.held_out, "guard": task.guard}
    kind["control"] = task.control
    return Pair(**kind, before=before, after=after, **fields)


def series(results, *tasks, **fields):
    return [pair(t, r, **fields) for t, r in zip(cycle(tasks or (A, B)), results)]


def play(results):
    """Run as the gate does, where each task always gives the same result."""
    pairs = []
    while task := next_task(pairs, list(results)):
        pairs.append(pair(task, results[task]))
    return verdict_of(pairs)


@pytest.mark.parametrize(
    ("results", "verdict", "finished"),
    [
        ("", "untested", False),
        ("WWWW", "checked", False),
        ("WWWWW", "better", True),
        ("WWWWWLLLLLLLL", "better", True),
        ("LWWWWWWW", "inconclusive", False),
        ("LWWWWWWWW", "better", True),
        ("LLLL", "inconclusive", False),
        ("LLLLL", "worse", True),
        ("TTTTTTT", "inconclusive", True),
        ("WTTTTTTTTTT", "inconclusive", True),
    ],
)
def test_verdicts_on_held_out_tasks(results, verdict, finished):
    trial = verdict_of(series(results))
    assert (trial.verdict, trial.finished) == (verdict, finished)


def test_a_fair_coin_crosses_the_boundary_less_than_one_time_in_twenty():
    def crosses(wins, losses):
        if losses == len(WINS_NEEDED):
            return 0
        if wins == WINS_NEEDED[losses]:
            return 1
        return (crosses(wins + 1, losses) + crosses(wins, losses + 1)) / 2

    assert 0.04 < crosses(0, 0) < 0.05


def test_passing_counts_before_recurring():
    def gain(before, after):
        attempts = [Attempt(passed=p, recurred=r) for p, r in (before, after)]
        return Pair(task="a", before=attempts[0], after=attempts[1]).gain

    assert gain((False, False), (True, True)) == 1
    assert gain((True, True), (True, False)) == 1
    assert gain((False, False), (False, True)) == -1


def test_tasks_that_were_seen_never_earn_better():
    assert verdict_of(series("W" * 12, SOURCE, Candidate("other"))).verdict == "checked"


def test_one_task_is_not_enough_for_better():
    assert verdict_of(series("W" * 9, A)).verdict != "better"
    trial = play({A: "W", B: "T"})
    assert trial.verdict != "better"
    assert len(trial.pairs) < 12


def test_wins_without_the_edit_in_hand_earn_nothing():
    assert verdict_of(series("W", SOURCE, reached=False)).verdict == "inconclusive"
    assert verdict_of(series("WWWWW", reached=False)).verdict == "inconclusive"
    assert next_task(series("TTTT", reached=False), [A, B]) is None


def test_the_cheap_answer_comes_first_and_then_it_waits_for_held_out_tasks():
    checked = play({SOURCE: "W"})
    assert (checked.verdict, len(checked.pairs), checked.finished) == ("checked", 1, False)
    assert len(play({SOURCE: "T"}).pairs) == 3
    assert len(play({A: "W", SOURCE: "W"}).pairs) == 2
    assert [p.task for p in play({A: "W", B: "W", SOURCE: "W"}).pairs] == ["source", *"ababa"]


def test_one_loss_vetoes_nothing_and_earns_its_task_more_runs():
    pairs = series("W", SOURCE) + series("L", B)
    assert verdict_of(pairs).verdict == "checked"
    assert next_task(pairs, [SOURCE, A, B]) == B
    assert next_task([*pairs, pair(B, "T")], [SOURCE, A, B]) == A


def test_harm_on_one_task_outweighs_wins_on_others():
    trial = play({A: "W", B: "W", GUARD: "L"})
    assert (trial.verdict, trial.wins, trial.losses) == ("worse", 4, 5)
    assert "'guard'" in trial.reason


def test_guards_wait_until_the_edit_is_one_win_from_better():
    pairs = series("WWWW")
    assert next_task(pairs, [A, B, GUARD]) == GUARD
    assert next_task(pairs[:3], [A, B, GUARD]) == B


@given(st.lists(st.sampled_from("WLT"), min_size=MAX_PAIRS, max_size=MAX_PAIRS))
def test_it_ends_within_its_cap_and_survives_being_stored(results):
    trial, left = Trial(), iter(results)
    while task := next_task(trial.pairs, [SOURCE, A, B, GUARD]):
        assert not trial.finished
        stored = verdict_of([*trial.pairs, pair(task, next(left))]).model_dump_json()
        trial = Trial.model_validate_json(stored)
    assert verdict_of(trial.pairs) == trial


def test_the_summary_reports_turns_and_cost_for_each_arm():
    before = Attempt(passed=False, turns=5, cost_usd=0.25)
    after = Attempt(passed=True, turns=1, tokens=1200)
    assert verdict_of([Pair(task="a", before=before, after=after)]).summary() == (
        "1 pair of full replays: 1 won, 0 lost, 0 tied. "
        "Without the edit: 0 passed, 5 turns, $0.25. "
        "With it: 1 passed, 1 turn, 1,200 tokens."
    )


def test_the_simulation_tells_a_real_gain_from_none():
    spec = importlib.util.spec_from_file_location("sim", PLUGIN / "bench/verdict_simulation.py")
    simulation = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(simulation)
    assert simulation.simulate(simulation.Row(0.2, 0.9), 3, trials=300).better >= 0.95
    assert simulation.simulate(simulation.Row(0.7, 0.5), 3, trials=300).better <= 0.01
    unasked = simulation.simulate(simulation.Row(0.5, 0.5, sources=1, way="unasked"), 3, 300)
    assert unasked.better == 0 and unasked.pairs <= 4
    resumed = simulation.Row(0.5, 0.5, way="unasked, then whole")
    assert simulation.simulate(resumed, 3, trials=1000).better <= 0.05


CONTROL = Candidate("control", guard=True, control=True)


@pytest.mark.parametrize(
    ("at_control", "verdicts"),
    [
        ("", ("inconclusive", "inconclusive")),
        ("T", ("checked", "better")),
        ("L", ("inconclusive", "inconclusive")),
        ("LT", ("checked", "better")),
        ("LLTT", ("inconclusive", "inconclusive")),
    ],
)
def test_a_control_must_have_run_and_not_have_been_lost_again(at_control, verdicts):
    pairs = series("WW", SOURCE) + series(at_control, CONTROL)
    assert tuple(verdict_of(p, True).verdict for p in (pairs, pairs + series("W" * 5))) == verdicts


def test_a_control_runs_once_and_only_for_an_edit_that_wins():
    for result, controls in (("W", 1), ("T", 0)):
        trial = play({SOURCE: result, A: result, B: result, CONTROL: "T"})
        assert sum(pair.control for pair in trial.pairs) == controls


def test_making_the_mistake_where_the_other_arm_gave_up_proves_nothing():
    tried, gave_up = Attempt(passed=False, recurred=True), Attempt(passed=False, idle=True)
    empty = Pair(task="a", held_out=True, replay="dry", before=gave_up, after=tried)
    assert verdict_of([empty] * 4 + series("WW")).verdict == "checked"
