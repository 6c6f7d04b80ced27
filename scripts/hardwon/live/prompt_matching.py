"""Which skills a prompt calls for. The weights come ready-made from the index."""

from hardwon.live.index_file import Index
from hardwon.live.terms import pairs, terms

_HEAD, _TAIL = 3_000, 1_000
# These, and the weights in `memory/index/weights.py`, are tuned with `bench/retrieval.py`.
_BAR = 0.55
_GROWTH = 0.3
_REPEAT = 0.5
_NEAR_BEST = 0.5


def match(index: Index, prompt: str) -> list[tuple[str, float, list[str]]]:
    """The skills that score 1 or more, best first, each with the words that did most for it."""
    # A long paste has the request before it or after it.
    is_long = len(prompt) > _HEAD + _TAIL
    found = terms(f"{prompt[:_HEAD]} {prompt[-_TAIL:]}" if is_long else prompt)
    mentions: dict[str, list[str]] = {}
    for term, word in found + pairs(found):
        mentions.setdefault(term, []).append(word)
    evidence: dict[int, list[tuple[float, str]]] = {}
    for term, words in mentions.items():
        stress = min(len(words), 4) ** _REPEAT
        for number, weight in index.get(f"term:{term}", ()):
            evidence.setdefault(number, []).append((weight * stress, words[0]))
    # The more a prompt says, the more words it shares with any skill by chance.
    bar = _BAR * (len(found) + 1) ** _GROWTH
    scores = {n: sum(weight for weight, _ in hits) / bar for n, hits in evidence.items()}
    enough = max(1, _NEAR_BEST * max(scores.values(), default=0))
    best = sorted((n for n in scores if scores[n] >= enough), key=lambda n: -scores[n])
    names = index.get("names", []) if best else []
    return [
        (names[n], scores[n], [word for _, word in sorted(evidence[n], reverse=True)[:5]])
        for n in best
    ]
