"""How much each word of a prompt speaks for each skill."""

from collections import defaultdict

from hardwon.live.terms import terms
from hardwon.memory.skills import Skill


def term_weights(skills: list[Skill]) -> dict[str, list[tuple[int, float]]]:
    """For each term, the skills that have it (by their place in `skills`) and its weight there."""
    rows = defaultdict(list)
    for number, skill in enumerate(skills):
        for term in terms(f"{skill.name} {skill.description}"):
            rows[term].append((number, 1.0))
    return {term: [(n, w / len(row)) for n, w in row] for term, row in rows.items()}
