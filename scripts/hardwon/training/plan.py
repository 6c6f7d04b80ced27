"""How to train: the schedule, and the papers' ablations."""

from dataclasses import dataclass
from typing import Literal

from hardwon.proposals.levels import ALL_LEVELS
from hardwon.proposals.proposal import Level

ROUNDS = 8
_LEVELS: dict[str, frozenset[Level]] = {
    "skills": frozenset(("skill",)),
    "skills+agents": ALL_LEVELS - {"routing"},
    "all": ALL_LEVELS,
}


@dataclass(frozen=True)
class Plan:
    """All that decides what is learned. Another plan is another training."""

    schedule: Literal["wikiskill", "emma"] = "wikiskill"
    rounds: int = ROUNDS
    gate: Literal["sequential", "paper"] = "sequential"
    proposer_wiki: bool = True
    agent_wiki: bool = False
    levels: Literal["skills", "skills+agents", "all"] = "all"
    routing: bool = True  # False: none is learned, and those in force are withheld too.
    all_skills: bool = False
    model: str = ""

    @property
    def key(self) -> str:
        """Paid runs are stored under this. Add a new field only where it is not at its default."""
        return (
            f"Plan(schedule={self.schedule!r}, rounds={self.rounds}, gate={self.gate!r}, "
            f"proposer_wiki={self.proposer_wiki}, agent_wiki={self.agent_wiki}, "
            f"levels={self.levels!r}, routing={self.routing}, all_skills={self.all_skills}, "
            f"model={self.model!r})"
        )

    @property
    def open_levels(self) -> frozenset[Level]:
        return _LEVELS[self.levels] if self.routing else _LEVELS[self.levels] - {"routing"}
