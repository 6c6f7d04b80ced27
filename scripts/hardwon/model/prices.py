"""What tokens cost. A table makes the first guess, and what runs report then corrects it."""

from typing import Any, NamedTuple

from hardwon.store import cache_file
from hardwon.store.home import Home

_PLAIN_INPUT = 0.8  # Of the price of writing to the cache.


class Prices(NamedTuple):
    """Dollars for a million tokens."""

    cache_write: float
    cache_read: float
    output: float

    def of(self, usage: dict[str, Any]) -> float:
        """`usage` is as the Messages API gives it."""
        tokens = {kind: usage.get(f"{kind}_tokens") or 0 for kind in TOKEN_KINDS}
        written = tokens["cache_creation_input"] + _PLAIN_INPUT * tokens["input"]
        usd = written * self.cache_write + tokens["cache_read_input"] * self.cache_read
        return float(usd + tokens["output"] * self.output) / 1e6


TOKEN_KINDS = ("input", "output", "cache_read_input", "cache_creation_input")
# The dearest model of each family. A guess that is too low would have a run cut short.
GUESSES = {
    "haiku": Prices(1.25, 0.1, 5),
    "sonnet": Prices(3.75, 0.3, 15),
    "opus": Prices(6.25, 0.5, 25),
    "fable": Prices(10, 0.2, 40),
}


def prices(home: Home, model: str) -> Prices:
    factor = _learned(home).get(model, 1)
    return Prices(*(factor * price for price in _guess(model)))


def learn_prices(home: Home, asked_for: str, main: str, by_model: dict[str, Any]) -> None:
    """`by_model` is a result's `model_usage`. `main` answered for the name that was asked for."""
    learned = _learned(home)
    for model, used in by_model.items():
        usage = {
            f"{kind}_tokens": used.get(f"{first}{''.join(map(str.title, rest))}Tokens")
            for kind in TOKEN_KINDS
            for first, *rest in [kind.split("_")]
        }
        for name in {model, *([asked_for] if model.startswith(main) else [])}:
            if (guessed := _guess(name).of(usage)) and used.get("costUSD"):
                learned[name] = round(used["costUSD"] / guessed, 3)
    if learned != _learned(home):
        cache_file.save(home.path / "cache/prices", 0, learned)


def _guess(model: str) -> Prices:
    return next((GUESSES[name] for name in GUESSES if name in model.lower()), GUESSES["opus"])


def _learned(home: Home) -> dict[str, float]:
    return dict(cache_file.load(home.path / "cache/prices", 0) or {})
