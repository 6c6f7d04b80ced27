"""The type of a failure decides where its fix may go (EMMA)."""

from dataclasses import dataclass, field

from hardwon.proposals.proposal import FailureType, Level, Proposal

# Those of the store. The user's instruction files are open only to everyday learning.
ALL_LEVELS: frozenset[Level] = frozenset(("skill", "generalist", "routing", "specialist"))
FAILURES_AT_ONE_LEVEL = 2
MAX_REVISIONS = 5
# Made in this many sessions, a mistake is no slip.
SESSIONS_BEYOND_A_SLIP = 3

_LEVELS: dict[FailureType, tuple[Level, ...]] = {
    "slip": (),
    "habit": ("generalist", "skill", "specialist", "instructions"),
    "procedure": ("skill", "instructions"),
    "capability": ("skill", "specialist"),
    "routing": ("routing",),
}


@dataclass(frozen=True)
class Options:
    """Where the fix for one failure may still go."""

    earlier: list[Proposal] = field(default_factory=list)  # Lessons tried against this failure.
    sessions: int = 1
    slipped_before: bool = False
    levels: frozenset[Level] = ALL_LEVELS
    has_specialists: bool = True
    has_skills: bool = False

    @property
    def exhausted(self) -> bool:
        return len(self.earlier) >= MAX_REVISIONS or not any(map(self.levels_for, _LEVELS))

    def types(self) -> list[FailureType]:
        may_slip = not (self.slipped_before or self.sessions >= SESSIONS_BEYOND_A_SLIP)
        return [t for t in _LEVELS if self.levels_for(t) or (t == "slip" and may_slip)]

    def levels_for(self, failure_type: FailureType) -> list[Level]:
        """A failure whose other levels are used up is not kept open by its instructions."""
        found = [level for level in _LEVELS[failure_type] if not self.closed(failure_type, level)]
        return found if found != ["instructions"] else []

    def closed(self, failure_type: FailureType, level: Level) -> str:
        """Why a failure of this type cannot be fixed at this level, or nothing."""
        # An accepted lesson failed too, since its mistake is back.
        tried = [proposal.level for proposal in self.earlier if proposal.status != "pending"]
        if level not in _LEVELS[failure_type] or level not in self.levels:
            return f"A failure of type {failure_type} is not fixed at the {level} level."
        if tried.count(level) >= FAILURES_AT_ONE_LEVEL and self.levels != {level}:
            return f"Two edits at the {level} level have failed, so the strategy must change."
        if (failure_type, level) == ("capability", "specialist") and "skill" not in tried:
            return "A specialist is made only after a skill was tried and was not enough."
        if (failure_type, level) == ("habit", "specialist") and not self.has_specialists:
            return "A habit is fixed in a prompt that exists. Use the generalist's."
        if (failure_type, level) == ("habit", "skill") and not self.has_skills:
            return "A habit gets no new skill, unless it has a tripwire. Use the generalist's."
        return ""
