"""What a replay is likely to cost, before it runs. `bench/gate_cost.py` measures the figures."""

from collections.abc import Sequence
from typing import NamedTuple

from hardwon.gate.task_files import Task
from hardwon.proposals.trials import Pair
from hardwon.store.settings import ReplaySettings

# The system prompt, the tools and a project's instructions; then what each turn adds and writes.
FIRST_REQUEST_TOKENS = 12_000
GROWTH_TOKENS = 1_200
OUTPUT_TOKENS = 300
# A run is stopped at 70% of its reservation, which must leave room for one dearer than usual.
_HEADROOM = 2
# Turns that an outcome task is expected to take, until a run of it shows better.
_OUTCOME_TURNS = 12


class Prices(NamedTuple):
    """Dollars for a million tokens."""

    cache_write: float
    cache_read: float
    output: float


PRICES = {
    "haiku": Prices(1.25, 0.1, 5),
    "sonnet": Prices(3.75, 0.3, 15),
    "opus": Prices(6.25, 0.5, 25),
}


def prices(model: str) -> Prices:
    """Claude Code prices a model that it does not know like its default one."""
    return next((PRICES[name] for name in PRICES if name in model.lower()), PRICES["opus"])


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


def expected_usd(
    task: Task, model: str, settings: ReplaySettings, pairs: Sequence[Pair] = ()
) -> float:
    """One run of `task`: what its dearest run so far cost, or else an estimate."""
    if settings.free:
        return 0
    first = FIRST_REQUEST_TOKENS + len(task.prompt) / 4
    seen = [a.cost_usd for p in pairs if p.task == task.name for a in (p.before, p.after)]
    price = prices(settings.model or model)
    # Runs that found the cache warm say little about the next one.
    least = run_usd(price, min(task.max_turns, 2 if seen else _OUTCOME_TURNS), first)
    return max([least, *seen])


def reservation_usd(expected: float) -> float:
    return _HEADROOM * expected
