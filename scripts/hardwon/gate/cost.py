"""What a replay is likely to cost, before it runs. `bench/gate_cost.py` measures the figures."""

from collections.abc import Sequence

from hardwon.model.prices import Prices
from hardwon.proposals.trial_record import Pair
from hardwon.tasks.task import Task

# The system prompt, the tools and a brief; then what each turn adds and writes.
FIRST_REQUEST_TOKENS = 18_000
GROWTH_TOKENS = 1_700
OUTPUT_TOKENS = 400
# For a dry replay: the prompt and tools that all runs share, the past, and the turns to choose in.
_DRY_SHARED_TOKENS = 7_000
_DRY_PAST_TOKENS = 10_000
_DRY_TURNS = 2
# A run is stopped at 70% of its reservation, which must leave room for one dearer than usual.
_HEADROOM = 2
_UNFINISHED = 1.5
# A guess for a task that the user wrote, until it has been run.
_OWN_TASK_TURNS = 10


def run_usd(
    price: Prices,
    turns: int,
    first: float = FIRST_REQUEST_TOKENS,
    growth: float = GROWTH_TOKENS,
    output: float = OUTPUT_TOKENS,
) -> float:
    """One run from a cold cache. Each request reads the one before it from the cache."""
    written = first + growth * (turns - 1)
    read = sum(first + growth * turn for turn in range(turns - 1))
    usd = written * price.cache_write + read * price.cache_read + turns * output * price.output
    return usd / 1e6


def expected_usd(task: Task, model: str, price: Prices, pairs: Sequence[Pair] = ()) -> float:
    """One full replay of `task`: what its dearest run so far cost, or else an estimate."""
    first = FIRST_REQUEST_TOKENS + len(task.prompt) / 4
    seen = [a.cost_usd for p in pairs if p.task == task.name for a in (p.before, p.after)]
    if seen:  # Those runs may have found the cache warm, and the next may not.
        return max(run_usd(price, 2, first), _stopped_usd(task, model), *seen)
    turns = task.max_turns if task.session else min(task.max_turns, _OWN_TASK_TURNS)
    return max(run_usd(price, turns, first), _stopped_usd(task, model))


def dry_usd(task: Task, model: str, price: Prices, standing: int, warm: bool) -> float:
    """One dry replay, with `standing` tokens of instructions. `warm`: another has just run."""
    shared = _DRY_SHARED_TOKENS + standing
    usd = run_usd(price, _DRY_TURNS, shared + _DRY_PAST_TOKENS)
    usd -= warm * shared * (price.cache_write - price.cache_read) / 1e6
    return max(usd, _stopped_usd(task, model))


def _stopped_usd(task: Task, model: str) -> float:
    """A run that was stopped needed more than it got, by an amount that nobody knows."""
    return _UNFINISHED * task.cut_short_usd.get(model, 0)


def reservation_usd(expected: float) -> float:
    return _HEADROOM * expected
