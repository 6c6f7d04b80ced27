"""What one replay of a task came to."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hardwon.proposals.trial_record import Attempt
from hardwon.tasks.task import Task
from hardwon.text import one_line
from hardwon.traces.call_text import call_line
from hardwon.traces.calls import went_wrong
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call, Handover

if TYPE_CHECKING:
    from hardwon.gate.replay import Replay

_STEPS_KEPT = 8


def score(task: Task, run: "Replay", detectors: Sequence[Detector] = ()) -> Attempt:
    """`detectors` are those of the mistakes that the edit should cure."""
    calls = [event for event in run.trace.events if isinstance(event, Call)]
    # A call that a tripwire turned back never ran, so it is neither the mistake nor the step.
    turned_back = {event.call for event in run.trace.events if isinstance(event, Handover)}
    made = [call for call in calls if call.id not in turned_back]
    repeated = any(task.detector and task.detector.matches(call) for call in made)
    idle = not all(any(step.matches(call) for call in made) for step in task.steps)
    passed = (
        not (repeated or idle)
        and (task.check is None or (run.check is not None and run.check.passed))
        and (not task.answer or gives_answer(run.answer, task.answer))
    )
    lines = [_line(call, run.trace.worktree, call.id in turned_back) for call in calls]
    if len(lines) > _STEPS_KEPT:
        lines[3:-4] = [f"({len(lines) - 7} more calls)"]
    return Attempt(
        passed=passed,
        recurred=repeated or any(d.matches(call) for d in detectors for call in made),
        idle=idle,
        turns=run.turns,
        tokens=run.tokens,
        cost_usd=run.cost_usd,
        delivered=run.delivered,
        steps=lines + ([f"Said: {one_line(run.answer, 120)}"] if run.answer else []),
    )


def gives_answer(reply: str, expected: str) -> bool:
    """Whether the reply ends with the answer: alone on its line, or after `:`, `=` or `is`."""

    def bare(text: str) -> str:
        lines = (" ".join(re.sub("[*`]", "", line).split()) for line in text.lower().splitlines())
        return "\n".join(filter(None, lines)).rstrip(".")

    ending = rf"(?:^|\n|[:=] ?|\bis )[\"']?{re.escape(bare(expected))}[\"']?\Z"
    return re.search(ending, bare(reply)) is not None


def _line(call: Call, top: str, turned_back: bool) -> str:
    result = " (turned back)" if turned_back else " (failed)" * went_wrong(call)
    return call_line(call, top, 120) + result
