"""Which skills a prompt calls for. The weights come ready-made from the index."""

from __future__ import annotations

from hardwon.live.terms import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hardwon.live.lookup import Index

MAX_MATCHES = 3


def match(index: Index, prompt: str) -> list[tuple[str, float, list[str]]]:
    """The skills that match, best first, each with its score and the words that earned it."""
    scores: dict[int, float] = {}
    for term in terms(prompt[:8000]):
        for number, weight in index.get(f"term:{term}", ()):
            scores[number] = scores.get(number, 0) + weight
    names = index.get("names", ())
    return sorted(((names[n], s, []) for n, s in scores.items() if s >= 2), key=lambda m: -m[1])
