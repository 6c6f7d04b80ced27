"""How much each word of a prompt speaks for each skill.

A word counts for more when it is in the skill's name or description, when few other skills have
it, and when it is not an everyday word. The last needs no other skill to compare with, so one
skill is matched as well as five hundred.
"""

import math
from collections import Counter, defaultdict
from pathlib import Path

from hardwon.live.terms import pairs, terms
from hardwon.memory.skills import Skill

# An uncommon word of the name or of the description weighs 1. These are relative to that.
_EVERYDAY = 0.3
_PAIR = 0.5
_BODY = 0.8
_BODY_TERMS = 40
_BODY_CHARACTERS = 6_000


def term_weights(skills: list[Skill]) -> dict[str, list[tuple[int, float]]]:
    """For each term, the skills that have it (by their place in `skills`) and its weight there."""
    words = Path(__file__).with_name("everyday-words.txt").read_text(encoding="utf-8")
    everyday = {term for term, _ in terms(words)}
    headlines = [_headline(skill, everyday) for skill in skills]
    bodies = [_body(skill, everyday) for skill in skills]
    sharers = Counter(term for h, b in zip(headlines, bodies, strict=True) for term in h | b)
    rows = defaultdict(list)
    for number, (headline, body) in enumerate(zip(headlines, bodies, strict=True)):
        # A description that lists everything must not match everything.
        breadth = math.sqrt(max(math.hypot(*headline.values()), 2))
        for term in headline | body:
            rivals = (sharers[term] - 1) / max(1, len(skills) / 100)  # Per hundred skills.
            rarity = (1 + rivals) ** -0.25
            weight = (headline.get(term, 0) + body.get(term, 0)) * rarity / breadth
            rows[term].append((number, round(weight, 3)))
    return rows


def _headline(skill: Skill, everyday: set[str]) -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for text in (skill.name, skill.description[:2000]):
        found = terms(text)
        for term in dict(found):
            weights[term] += _EVERYDAY if term in everyday else 1
        for pair in dict(pairs(found)):
            weights[pair] += _PAIR
    return dict(weights)


def _body(skill: Skill, everyday: set[str]) -> dict[str, float]:
    """The uncommon words that the body keeps coming back to."""
    counts = Counter(t for t, _ in terms(skill.body[:_BODY_CHARACTERS]) if t not in everyday)
    return {term: _BODY * n / (n + 2) for term, n in counts.most_common(_BODY_TERMS)}
