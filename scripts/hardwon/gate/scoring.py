"""What one replay of a task came to."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hardwon.gate.steps import Steps, whole_lines
from hardwon.masking import mask
from hardwon.proposals.trial_record import Attempt
from hardwon.tasks.moment import took_effect
from hardwon.tasks.task import Task
from hardwon.text import one_line
from hardwon.traces.calls import acts
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call, handed_over, turned_back

if TYPE_CHECKING:
    from hardwon.gate.dry.replay import DryReplay
    from hardwon.gate.judge import Judge
    from hardwon.gate.replay import Replay


def score(
    task: Task, done: "Replay", detectors: Sequence[Detector] = (), other: "Replay | None" = None
) -> Attempt:
    """`detectors` are those of the mistakes that the edit should cure. `other` is the other arm."""
    run, calls = done.run, _calls(done)
    theirs = whole_lines(_calls(other), other.trace.worktree, other.answer) if other else []
    steps = Steps(done.trace.worktree, [task.detector, *detectors, *task.steps], theirs)
    # A call that a tripwire turned back never ran, so it is neither the mistake nor the step.
    stopped = turned_back(done.trace.events)
    made = [call for call in calls if call.id not in stopped]
    repeated = any(task.detector and task.detector.matches(call) for call in made)
    idle = not all(any(step.matches(call) for call in made) for step in task.steps)
    passed = (
        not (repeated or idle)
        and (task.check is None or (done.check is not None and done.check.passed))
        and (not task.answer or gives_answer(done.answer, task.answer))
    )
    why = "It did all that the task asks."
    if repeated or idle:
        why = "It made the mistake." if repeated else "It left the step undone."
    elif done.check:
        ending = one_line(mask(done.check.output.strip().rpartition("\n")[2]), 120)
        why = "The check succeeded." if done.check.passed else f"The check failed. {ending}".strip()
    elif not passed:
        why = "Its reply does not end with the answer."
    return Attempt(
        passed=passed,
        recurred=repeated or any(d.matches(call) for d in detectors for call in made),
        idle=idle,
        turns=run.turns,
        tokens=run.tokens,
        cost_usd=run.cost_usd,
        delivered=handed_over(done.trace.events),
        steps=steps.of(calls, stopped, done.answer),
        why=f"It was stopped: {run.stopped_for}. {why}" if run.stopped_for else why,
    )


def score_dry(task: Task, done: "DryReplay", judge: "Judge | None", other: "DryReplay") -> Attempt:
    """By what the agent attempted. The judge is asked only if no detector has failed the run."""
    moment, run, made = task.moment, done.run, done.attempts
    assert moment
    said = run.answer
    has_ended, answer = said is not None, said or ""
    theirs = whole_lines(other.calls, other.top, other.run.answer or "")
    steps = Steps(done.top, [moment.mistake, *moment.steps], theirs)
    mistake, step = moment.progress(made, done.top)
    passed = moment.passes(made, done.top, answered=bool(answer))
    made = [call for call in made if took_effect(call)]
    recurred = bool(mistake) or (moment.lesson == "request" and has_ended and not passed)
    if mistake:
        what = "applied it" if moment.is_question else "made the mistake"
        why = f"It {what}: {steps.line(mistake)}"
    elif passed and judge:
        ruling = judge.rule(task, made, done.top)
        passed, recurred = ruling.answer == "yes", ruling.answer == "no" and bool(step)
        why = f"The judge says {ruling.answer}: {one_line(mask(ruling.reason), 300)}"
    elif passed:
        why = f"It did the step: {steps.line(step)}" if step else "It only answered."
    elif has_ended and moment.lesson == "failure" and any(map(acts, made)):
        why = "It went another way, which no session has shown to work or to fail."
    elif has_ended:
        why = "It stopped without doing it."
    else:
        why = f"It had not come to a choice when {run.stopped_for or 'its turns ran out'}."
    # With a request or a prohibition, to stop at once may be what the agent does with no rule.
    must_act = moment.lesson in ("failure", "convention")
    idle = must_act and has_ended and not (mistake or step or any(map(acts, made)))
    is_open = not has_ended or (moment.lesson == "failure" and not judge)
    return Attempt(
        passed=passed,
        undecided=is_open and not (passed or recurred or idle),
        recurred=recurred and moment.lesson != "control",
        idle=idle,
        turns=run.turns,
        tokens=run.tokens,
        cost_usd=run.cost_usd,
        delivered=done.delivered,
        steps=steps.of(done.calls, done.turned_back, answer),
        why=why,
    )


def gives_answer(reply: str, expected: str) -> bool:
    """Whether the reply ends with the answer: alone on its line, or after `:`, `=` or `is`."""

    def bare(text: str) -> str:
        lines = (" ".join(re.sub("[*`]", "", line).split()) for line in text.lower().splitlines())
        return "\n".join(filter(None, lines)).rstrip(".")

    ending = rf"(?:^|\n|[:=] ?|\bis )[\"']?{re.escape(bare(expected))}[\"']?\Z"
    return re.search(ending, bare(reply)) is not None


def _calls(done: "Replay") -> list[Call]:
    return [event for event in done.trace.events if isinstance(event, Call)]
