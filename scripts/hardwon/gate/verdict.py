"""The verdict, as a pure function of the pairs, and which task to run next.

The test is a sequential sign test. If an edit does nothing, each pair that is not a tie is a fair
coin, whatever its task and however that was chosen. A fair coin ever reaches 5-0, 8-1 or 10-2 with
probability 4.8%, so the verdict may be consulted after every pair. All other rules here only stop
sooner or ask for more, and cannot raise that figure.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from hardwon.proposals.trial_record import Pair, Trial, Verdict
from hardwon.text import count

MAX_PAIRS = 20
# The wins that are beyond chance, by the number of losses.
WINS_NEEDED = (5, 8, 10)
TASKS_NEEDED = 2
# How often the failure behind an edit is replayed to get `checked`.
SOURCE_PAIRS = 3
GUARD_TASKS = 2
# After this many held-out pairs, testing goes on only while a side gains one pair in four.
_PATIENCE = 6
_PACE = 1 / 4


@dataclass(frozen=True)
class Candidate:
    """A task that could be run. One that is neither held out nor a guard is a source."""

    name: str
    held_out: bool = False
    guard: bool = False
    control: bool = False  # A guard that has to run before the edit is `checked`.


# Whether the pairs so far tell all that is wanted, given the tasks that could still be run.
Enough = Callable[[Sequence[Pair], Collection[Candidate]], bool]


@dataclass
class _Score:
    wins: int = 0
    losses: int = 0
    ties: int = 0
    reached: int = 0
    earned: int = 0  # Wins in which the agent really had the edit.

    def add(self, pair: Pair, as_proof: bool = False) -> None:
        # A dry replay that fails proves nothing, even where the other one gave up.
        is_empty = pair.gain > 0 and pair.replay == "dry" and not pair.after.passed
        gain = 0 if as_proof and is_empty else pair.gain
        self.wins += gain > 0
        self.losses += gain < 0
        self.ties += gain == 0
        self.reached += pair.reached
        self.earned += gain > 0 and pair.reached

    @property
    def pairs(self) -> int:
        return self.wins + self.losses + self.ties

    @property
    def leads(self) -> bool:
        return self.wins > self.losses and self.earned > 0

    @property
    def suspect(self) -> bool:
        return self.losses > self.wins + self.ties

    def __str__(self) -> str:
        return f"won {self.wins} and lost {self.losses} of {count(self.pairs, 'pair')}"


class _Tally:
    def __init__(self, pairs: Iterable[Pair], has_control: bool) -> None:
        self._has_control = has_control
        self.controls: dict[str, _Score] = {}
        self.overall, self.held_out, self.source = _Score(), _Score(), _Score()
        self.tasks: dict[str, _Score] = {}
        self.held_out_tasks: dict[str, _Score] = {}
        self.guards: set[str] = set()
        self.decision: tuple[Verdict, str] | None = None
        for pair in pairs:
            self._add(pair)
            self.decision = self._proved(pair.task) or self._given_up()
            if self.decision:
                break  # A pair after the end would be a second try at the same test.

    def of(self, task: Candidate) -> _Score:
        return self.tasks.get(task.name, _Score())

    def _add(self, pair: Pair) -> None:
        self.overall.add(pair)
        self.tasks.setdefault(pair.task, _Score()).add(pair)
        if pair.control:
            self.controls[pair.task] = self.tasks[pair.task]
        elif pair.guard:
            self.guards.add(pair.task)
        elif pair.held_out:
            self.held_out.add(pair, as_proof=True)
            self.held_out_tasks.setdefault(pair.task, _Score()).add(pair, as_proof=True)
        else:
            self.source.add(pair, as_proof=True)

    @property
    def is_control_due(self) -> bool:
        has_won = self.source.leads or self.held_out.leads
        return self._has_control and not self.controls and has_won

    @property
    def control_doubt(self) -> str:
        """Why a control keeps the edit from being `checked` or `better`."""
        if self._has_control and not self.controls:
            return "It has yet to be tried at a moment where it should not apply."
        for score in self.controls.values():
            if score.suspect or score.losses > max(score.wins, 1):
                return f"At a moment where it should not apply, it {score}."
        return ""

    def _proved(self, last: str) -> tuple[Verdict, str] | None:
        chance = "An edit that does nothing would get that score less than 1 time in 20."
        if _beyond_chance(self.overall.losses, self.overall.wins):
            return "worse", f"It {self.overall}, on {count(len(self.tasks), 'task')}. {chance}"
        if _beyond_chance(self.tasks[last].losses, self.tasks[last].wins):
            return "worse", f"On the task '{last}' it {self.tasks[last]}. {chance}"
        leading = sum(score.leads for score in self.held_out_tasks.values())
        is_proved = _beyond_chance(self.held_out.wins, self.held_out.losses)
        if is_proved and leading >= TASKS_NEEDED and not self.control_doubt:
            return "better", f"{self._on_held_out()} {chance}"
        return None

    def _given_up(self) -> tuple[Verdict, str] | None:
        left = MAX_PAIRS - self.overall.pairs
        held, overall = self.held_out, self.overall
        if left and any(score.suspect for score in self.tasks.values()):
            return None
        in_reach = _beyond_chance(held.wins + left, held.losses) or _beyond_chance(
            overall.losses + left, overall.wins
        )
        on_pace = abs(held.wins - held.losses) >= (held.pairs - _PATIENCE) * _PACE
        is_blocked = self.controls and self.control_doubt
        if left and in_reach and on_pace and not is_blocked:
            return None
        verdict, reason = self.so_far(ended=True)
        return verdict, f"{reason} Testing has stopped: more pairs are unlikely to settle it."

    def so_far(self, ended: bool = False) -> tuple[Verdict, str]:
        unproved = "That could be chance, so it is not proved on other work."
        others = (
            f"{self._on_held_out()} {unproved}"
            if self.held_out.pairs
            else "It has not been tried on held-out work, so it is not proved."
        )
        if (self.source.leads or self.held_out.leads) and self.control_doubt:
            helped = self.source if self.source.leads else self.held_out
            return "inconclusive", f"Where the mistake was made, it {helped}. {self.control_doubt}"
        if self.source.leads and self.overall.wins >= self.overall.losses:
            return "checked", f"Replaying the failure that prompted it, it {self.source}. {others}"
        # With no source to replay, a failure that it has never seen is the same test.
        if self.held_out.leads and not (self.source.pairs or self.overall.losses or ended):
            return "checked", others
        tasks = count(len(self.tasks), "task")
        return "inconclusive", f"It {self.overall}, on {tasks}. That shows no difference."

    def _on_held_out(self) -> str:
        return f"On {count(len(self.held_out_tasks), 'held-out task')} it {self.held_out}."


def verdict_of(pairs: Sequence[Pair], has_control: bool = False) -> Trial:
    """What these pairs, in the order that they were run, say about the edit.

    `has_control`: there is a control to run, whether or not it has been.
    """
    if not pairs:
        return Trial()
    tally = _Tally(pairs, has_control)
    verdict, reason = tally.decision or tally.so_far()
    return Trial(verdict=verdict, reason=reason, pairs=list(pairs), finished=bool(tally.decision))


def enough_to_review(pairs: Sequence[Pair], tasks: Collection[Candidate]) -> bool:
    """The edit is `checked`, or a few pairs show no difference. A loss is still looked into."""
    tally = _Tally(pairs, any(task.control for task in tasks))
    if tally.is_control_due or any(tally.of(task).suspect for task in tasks):
        return False
    return tally.so_far()[0] == "checked" or len(pairs) >= SOURCE_PAIRS


def run_pairs(
    pairs: list[Pair],
    tasks: Collection[Candidate],
    run: Callable[[Candidate], Pair | None],
    on_pair: Callable[[], None] = lambda: None,
    enough: Enough | None = None,
) -> None:
    """Add to `pairs` until they are `enough`, or no run could change the verdict.

    `run` returns None if it got no result. It may then take tasks out of `tasks`.
    """
    while not (enough and enough(pairs, tasks)) and (task := next_task(pairs, list(tasks))):
        if pair := run(task):
            part = {"held_out": task.held_out, "guard": task.guard, "control": task.control}
            pairs.append(pair.model_copy(update=part))
            on_pair()


def next_task(pairs: Sequence[Pair], tasks: Sequence[Candidate]) -> Candidate | None:
    """The task whose next pair tells most. None if no run of these could change the verdict.

    Among equals, the first in `tasks` is chosen.
    """
    controls = [task for task in tasks if task.control]
    tally = _Tally(pairs, bool(controls))
    if tally.decision:
        return None
    for task in tasks:
        if tally.of(task).suspect:
            return task
    if tally.is_control_due:
        return controls[0]
    tasks = [task for task in tasks if not task.control]

    def effort(task: Candidate) -> int:
        """A tie counts twice: a task that both arms pass, or both fail, tells little."""
        return tally.of(task).pairs + tally.of(task).ties

    # Where the edit does not reach the agent, both arms are the same run.
    tasks = [task for task in tasks if tally.of(task).reached or tally.of(task).pairs < 2]
    sources = [task for task in tasks if not (task.held_out or task.guard)]
    if sources and not tally.source.leads and tally.source.pairs < SOURCE_PAIRS:
        return min(sources, key=effort)

    held_out = [task for task in tasks if task.held_out and not task.guard]
    leading = {name for name, score in tally.held_out_tasks.items() if score.leads}
    if len(leading | {task.name for task in held_out}) < TASKS_NEEDED:
        # `better` is out of reach until a new task arrives. One pair can still show harm.
        return next((task for task in held_out if not tally.of(task).pairs), None)

    # Guards are dear, so they wait until the edit looks like earning `better`.
    if tally.held_out.wins >= WINS_NEEDED[0] - 1 and len(tally.guards) < GUARD_TASKS:
        for task in tasks:
            if task.guard and task.name not in tally.guards:
                return task
    if _beyond_chance(tally.held_out.wins, tally.held_out.losses):
        # Only a second task is missing.
        held_out = [t for t in held_out if t.name not in leading and tally.of(t).ties < _PATIENCE]
    return min(held_out, key=effort, default=None)


def _beyond_chance(wins: int, losses: int) -> bool:
    return losses < len(WINS_NEEDED) and wins >= WINS_NEEDED[losses]
