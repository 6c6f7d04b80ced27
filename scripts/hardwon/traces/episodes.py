"""An episode: one typed prompt, and all that follows it."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from hardwon.disk import locations
from hardwon.hosts import CLAUDE_CODE, own_words
from hardwon.hosts.claude_code.prompts import timer_key, timer_set_by
from hardwon.store.project import Project
from hardwon.traces.events import (
    Call,
    Compaction,
    Event,
    Handover,
    Note,
    Prompt,
    Reply,
    Snapshot,
    Stop,
    Subagent,
)
from hardwon.traces.trace import Trace, read_trace, working_model

# The id of an episode whose prompt is not in the trace, as when recording began in mid-turn.
UNPROMPTED = "start"


@dataclass
class Episode:
    session: str
    id: str
    at: float
    prompt: str = ""
    cwd: str = ""
    worktree: str = ""  # The top of the checkout, or else the folder that the session started in.
    model: str = ""
    events: list[Event] = field(default_factory=list)  # All that follows the prompt.
    before: Snapshot | None = None
    after: Snapshot | None = None
    handed_over: list[str] = field(default_factory=list)
    is_timed: bool = False  # The prompt is one that the agent had scheduled for itself.
    host: str = CLAUDE_CODE
    next: "Episode | None" = field(default=None, repr=False, compare=False)

    @property
    def ref(self) -> str:
        return f"{self.session}/{self.id}"

    @cached_property
    def typed(self) -> str:
        """What the user wrote of the prompt."""
        return "" if self.is_timed else own_words(self.prompt)

    @property
    def next_prompt(self) -> str:
        return self.next.typed if self.next else ""

    @cached_property
    def calls(self) -> list[Call]:
        """Every call in order, the subagents' too."""
        return [event for event in self.events if isinstance(event, Call)]

    def calls_of(self, agent: str = "") -> list[Call]:
        """One subagent's, or else the main agent's."""
        return [call for call in self.calls if call.agent == agent]

    def delegation(self, agent: str) -> Call | None:
        """The call that started a subagent. Its result has the subagent's id, or its report."""
        asking = [c for c in self.calls if c.action.kind == "delegate" and c.input.get("prompt")]
        ended = (e for e in self.events if isinstance(e, Subagent) and e.id == agent)
        marks = [agent, *(event.report.strip()[:80] for event in ended if event.report.strip())]
        named = (call for mark in marks for call in asking if mark in call.output)
        return next(named, asking[0] if len(asking) == 1 else None)

    @property
    def notes(self) -> list[Note]:
        return [event for event in self.events if isinstance(event, Note)]

    @property
    def final_reply(self) -> str:
        """What the main agent said after its last call."""
        for event in reversed(self.events):
            if isinstance(event, Call) and not event.agent:
                break
            if isinstance(event, Stop | Reply) and event.text and not getattr(event, "agent", ""):
                return event.text.strip()
        return ""


def episodes(trace: Trace) -> list[Episode]:
    found: list[Episode] = []
    top = trace.worktree or trace.cwd
    in_context: dict[str, str] = {}  # Each rule, and how it came.
    timers: set[str] = set()
    for event in trace.events:
        if isinstance(event, Call) and (key := timer_set_by(event.tool, event.input)):
            timers.add(key)
        if isinstance(event, Prompt):
            found.append(Episode(trace.session, event.id, event.at, event.text, event.cwd, top))
            found[-1].is_timed = timer_key(event.text) in timers
            found[-1].handed_over = list(in_context)
            continue
        if not found and isinstance(event, Call | Note):
            found.append(Episode(trace.session, UNPROMPTED, event.at, worktree=top))
            found[-1].handed_over = list(in_context)
        if found:
            found[-1].events.append(event)
        if isinstance(event, Compaction):
            # What is given at the start is given again after a compaction; the rest is gone.
            in_context = {rule: via for rule, via in in_context.items() if via == "start"}
        elif isinstance(event, Handover):
            if not event.agent:
                in_context |= {rule: in_context.get(rule, event.via) for rule in event.rules}
            if found:
                found[-1].handed_over = list(dict.fromkeys(found[-1].handed_over + event.rules))

    snapshots = {(e.prompt, e.when): e for e in trace.events if isinstance(e, Snapshot)}
    for episode, following in pairwise(found):
        episode.next = following
    for episode in found:
        episode.cwd, episode.host = episode.cwd or trace.cwd, trace.host
        episode.model = working_model(episode.events) or trace.model
        episode.worktree = _entered(episode) or top
        before, after = (snapshots.get((episode.id, when)) for when in ("before", "after"))
        # If the agent entered a worktree during the turn, the first snapshot is of other files.
        episode.before, episode.after = (
            s if s and (s.worktree or top) == episode.worktree else None for s in (before, after)
        )
    return found


def _entered(episode: Episode) -> str:
    """The worktree that the main agent ended up in with `EnterWorktree`, if any."""
    folders = [episode.cwd, *(call.cwd for call in episode.calls_of())]
    edited = [call.action.path for call in episode.calls_of() if call.action.is_editing]
    parent = f"{episode.worktree}/{locations.ENTERED_WORKTREES}/"
    inside = (path for path in reversed(folders + edited) if path.startswith(parent))
    name = next(inside, parent)[len(parent) :].partition("/")[0]
    return parent + name if name else ""


def read_episodes(project: Project, session: str) -> list[Episode]:
    return episodes(read_trace(project, session))


def find_episode(project: Project, ref: str) -> Episode | None:
    session = ref.partition("/")[0]
    return next((e for e in read_episodes(project, session) if e.ref == ref), None)
