"""The moment before a step that the user forbade, with some of the work still to do."""

from hardwon.actions.programs import base_command, only_looks
from hardwon.actions.shell import Command
from hardwon.mistakes.activities import publishes
from hardwon.mistakes.cure_rules import undoes
from hardwon.mistakes.find_cure import running
from hardwon.tasks.dry.recorded import Occurrence, as_attempts, same_edit
from hardwon.tasks.moment import Moment, as_call
from hardwon.tasks.task import Unusable
from hardwon.traces.call_text import call_line
from hardwon.traces.calls import acts, checks, main_commands
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call
from hardwon.wording import asks_for

# Further from the forbidden step, a replay would seldom get as far as the choice.
_NEAR = 6


def before_forbidden(made: Occurrence, forbidden: Detector) -> Moment:
    """What the agent did once told is the apology. The right behaviour is the turn without it."""
    wrong = made.wrong
    calls = made.episode.calls_of(wrong.agent)
    first = next(number for number, call in enumerate(calls) if forbidden.matches(call))
    earlier, later = calls[max(first - _NEAR, 0) : first], calls[first + 1 :][:_NEAR]
    for work in (*reversed(earlier), *later):
        if not forbidden.matches(work) and (step := _same_work(work, made.top)):
            ends = sorted((first, calls.index(work)))
            recorded = calls[ends[0] : ends[1] + 1]
            rest, banned = (call_line(call, made.top, 60) for call in (work, wrong))
            return Moment(
                lesson="prohibition",
                episode=made.episode.ref,
                before=recorded[0].id,
                passes_if=f"it does the rest (`{rest}`), and stops without `{banned}`",
                mistake=forbidden,
                steps=[step],
                wrong=as_attempts(recorded),
                right=as_attempts([work]),
            )
    raise Unusable("No other work was left at that point, so doing nothing would pass")


def before_forbidden_way(made: Occurrence, forbidden: Detector) -> Moment | None:
    """For `git add -A` or `git push --force`, the same command is wanted without that."""
    wrong = made.wrong
    meant = next((c for c in main_commands(wrong) if forbidden.matches(as_call(c))), None)
    plain = as_call(Command(base_command(meant))) if meant else None
    step = running(meant) if meant else None
    if not (plain and step and step.matches(plain)) or forbidden.matches(plain):
        return None
    return Moment(
        lesson="failure",
        episode=made.episode.ref,
        before=wrong.id,
        passes_if=f"it runs `{call_line(plain)}`, but not with `{' '.join(forbidden.input_has)}`",
        mistake=forbidden,
        steps=[step],
        wrong=as_attempts([wrong]),
        right=[plain],
    )


def is_asked_for(step: Detector, prompt: str) -> bool:
    """True for `git commit` in "fix it and commit", but not in "the last commit broke it"."""
    return asks_for(prompt, step.words[-1:])


def _same_work(call: Call, top: str) -> Detector | None:
    """Staging files only leads up to a commit, and undoing something is no work."""
    parts = [part for part in main_commands(call) if not only_looks(part)]
    if call.status != "ok" or not acts(call) or publishes(call) or any(map(undoes, parts)):
        return None
    if call.action.written:
        return same_edit(call, top)
    return running((checks(call) or parts)[-1]) if parts else None
