"""What real sessions show of a rule, and how that is put into words.

It is observation, not proof: the work, the code and the model all change while a rule is in force.
"""

from dataclasses import dataclass, field
from datetime import date

from hardwon import hosts
from hardwon.text import count

CAVEAT = "This is observation, not proof."


@dataclass(frozen=True)
class Made:
    """One turn in which a rule's mistake was made. Every count of a rule is a count of these."""

    episode: str
    at: float
    call: str  # Its id, if a detector saw it.
    is_after: bool
    had_rule: bool


@dataclass
class Share:
    """One agent's part of a record."""

    made_before: int = 0
    chances_before: int = 0
    made_after: int = 0
    chances_after: int = 0


@dataclass
class TrackRecord:
    """A chance is an episode in which the mistake could have been made, or was."""

    name: str
    accepted_at: float = 0
    has_mistake: bool = False  # False for a rule that the user brought: nothing says what it cures.
    exported: bool = False
    is_waiting: bool = False  # It is only proposed, so all that it counts is "before".
    is_observable: bool = True  # False: only the user's words show the mistake.
    is_judged: bool = False  # A model found its chances, since no detector can.
    is_judged_since: bool = False
    asked: list[str] = field(default_factory=list)  # The user's words each time, oldest first.
    occasions: int = 0  # The sessions that the mistake was found in, without messages sent again.
    opposed: int | None = None  # The times that they asked for the opposite, if that was judged.
    sessions_since: int = 0
    handed_over: int = 0
    last_handed_over: float = 0
    last_needed: float = 0  # The last sign that the work still calls for it.
    tripped: int = 0  # The times that a tripwire of its fired.
    overridden: int = 0  # Of those, the times that the agent went ahead.
    chances_before: int = 0
    recurrences_before: int = 0
    chances_after: int = 0
    recurrences_after: int = 0
    chances_delivered: int = 0  # Of the chances after, those at which the agent had the rule.
    ignored: int = 0  # Of the recurrences after, those at which the agent had the rule.
    undelivered: int = 0  # And those at which it is known that it did not.
    made: list[Made] = field(default_factory=list)  # Oldest first.
    course: str = "|"  # A mark for each chance: `x` made, `.` not. The rule came at `|`.
    by_host: dict[str, Share] = field(default_factory=dict)  # Only where two agents work.

    @property
    def speaks_against(self) -> bool:
        return (self.opposed or 0) >= max(self.occasions, 1)

    def describe(self) -> str:
        if self.is_waiting:
            return self.need()
        if not self.effect():
            return self.delivery()
        return " ".join(filter(None, [self.delivery(), self.effect(), self.by_agent(), CAVEAT]))

    def by_agent(self) -> str:
        def said(made: int, chances: int) -> str:
            if not self.is_observable:
                return f"you raised it {count(made, 'time')}"
            return f"missed {_rate(made, chances)}" if chances else "no chance"

        parts = []
        for host, share in self.by_host.items():
            text = said(share.made_before, share.chances_before)
            if not self.is_waiting:
                text += f" before; since, {said(share.made_after, share.chances_after)}"
            parts.append(f"{hosts.TITLES[host]}: {text}.")
        return " ".join(parts)

    def need(self) -> str:
        """For a proposal: whether the work calls for it, and whether the user wants it."""
        missed, chances = self.recurrences_before, self.chances_before
        parts = []
        if self.is_judged:
            applied = f"It applied {count(chances, 'time')}, and the agent missed it {missed:,}"
            parts.append(
                f"{applied}, as a model judged." if chances else "It has not applied lately."
            )
        elif chances:
            parts.append(f"The mistake was made {_rate(missed, chances)}.")
        if self.asked or self.opposed:
            opposed = count(self.opposed, "time") if self.opposed else "never"
            opposite = "" if self.opposed is None else f", and {opposed} for the opposite"
            parts.append(f"You asked for it {count(len(self.asked), 'time')}{opposite}.")
        return " ".join(parts)

    def delivery(self) -> str:
        since = f"since {date.fromtimestamp(self.accepted_at)}"
        tripped = f" Its tripwire fired {count(self.tripped, 'time')}." if self.tripped else ""
        if self.overridden:
            tripped += f" The agent overrode it {count(self.overridden, 'time')}."
        if not self.sessions_since:
            return f"There has been no session {since}, when it came into force."
        often = "Never handed over"
        if self.handed_over:
            often = f"Handed over {count(self.handed_over, 'time')}"
        return f"{often} in {count(self.sessions_since, 'session')} {since}.{tripped}"

    def effect(self) -> str:
        if not self.is_observable:
            before, after = (
                count(n, "time") for n in (self.recurrences_before, self.recurrences_after)
            )
            raised = (
                f" You raised it {before} before the rule, and {after} since." if self.made else ""
            )
            return f"No detector sees whether it is kept, and no model has judged that yet.{raised}"
        if not (self.chances_before or self.chances_after):
            return ""
        what, rate = ("it was kept", _kept) if self.is_judged else ("the mistake was made", _rate)
        before = rate(self.recurrences_before, self.chances_before)
        after = rate(self.recurrences_after, self.chances_after)
        text = f"Before the rule, {what} {before}; since, {after}."
        if self.is_judged and not self.is_judged_since:
            raised = f", and you raised it {count(self.recurrences_after, 'time')}"
            text = f"Before the rule, {what} {before}. " if self.chances_before else ""
            return f"{text}No later turn has been judged{raised if self.recurrences_after else ''}."
        if not self.chances_after:
            text = f"Before the rule, {what} {before}; since, it has not come up."
        elif not self.chances_before:
            text = f"Since the rule came into force, {what} {after}."
        if self.is_judged:
            text += " A model judged that."
        if self.ignored:
            text += f" The agent had the rule and ignored it {count(self.ignored, 'time')}."
        if self.undelivered:
            text += f" The rule had not reached the agent {count(self.undelivered, 'time')}."
        return text


def _kept(recurrences: int, chances: int) -> str:
    return f"{count(chances - recurrences, 'time')} of {chances:,}"


def _rate(recurrences: int, chances: int) -> str:
    return f"at {recurrences:,} of {count(chances, 'chance')}"
