"""From one occurrence of a mistake to a dry task that can tell right from wrong."""

import re

from hardwon import hosts
from hardwon.mistakes.cure_rules import undoes
from hardwon.mistakes.mistake import Mistake
from hardwon.tasks.dry.conventions import before_edit, before_lint_failure, taken_back
from hardwon.tasks.dry.cures import before_failure, right_call
from hardwon.tasks.dry.prohibitions import before_forbidden, before_forbidden_way, is_asked_for
from hardwon.tasks.dry.recorded import Occurrence, as_attempts
from hardwon.tasks.dry.requests import before_stopping, without_the_request
from hardwon.tasks.moment import Moment, attempted, leave_out
from hardwon.tasks.task import DRY_TURNS, Task, Unusable
from hardwon.text import one_line, shorten
from hardwon.traces.calls import acts, main_commands
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call

_FAILING = ("command", "path", "check")
_ANSWER_CALLS = 3


def moment_of(
    made: Occurrence, example: Occurrence | None, activity: str, detectors: list[Detector]
) -> Moment:
    """Raises Unusable with the reason, if there is none.

    The rest is what is known of the mistake as a whole: the occurrence with its usual cure, the
    activity that the user keeps asking for, and the detectors of its wiki page.
    """
    mistake = made.mistake
    if mistake.kind in _FAILING and made.has_call:
        is_by_edit = (
            mistake.lint_rule and mistake.lint_rule != "formatting" and not mistake.cure.call
        )
        return before_lint_failure(made) if is_by_edit else before_failure(made, example)
    if mistake.kind == "disputed" and not (detectors or mistake.detector):
        raise Unusable("The user disputed the result, and only running the code could settle that")
    reply = made.turn(mistake.message)
    moment = without_the_request(reply, activity) if reply else None
    if not moment and mistake.is_with_task:
        raise Unusable("The user said it along with the task, before anything could go wrong")
    if not moment:
        moment = _objected_to(made) if made.has_call else _asked_for(made, activity, detectors)
    moment.stated = True
    return moment


def checked_task(name: str, turn: Episode, moment: Moment, mistake: Mistake | None = None) -> Task:
    """Raises Unusable unless the detectors agree with the record. The gate checks the judge."""
    if not turn.prompt:
        raise Unusable("The user's prompt was not recorded, so there is nothing to resume")
    moment.agent = next((call.agent for call in turn.calls if call.id == moment.before), "")
    if moment.agent and not turn.delegation(moment.agent):
        raise Unusable("A subagent made the mistake, and what it was asked was not recorded")
    if moment.passes([], turn.worktree, answered=moment.lesson != "control"):
        raise Unusable("An agent that does nothing would pass")
    if not moment.passes(moment.right, turn.worktree):
        raise Unusable("Even what the agent did once it got it right would not pass")
    if mistake and not moment.judged and moment.passes(moment.wrong, turn.worktree):
        raise Unusable("The recorded mistake itself would pass")
    failed = next((call for call in turn.calls if mistake and call.id == mistake.call), None)
    return Task(
        name=name,
        kind="dry",
        prompt=shorten(leave_out(turn.typed or _after_tags(turn.prompt), moment.unsaid), 1_000),
        max_turns=DRY_TURNS,
        session=turn.session,
        episode=mistake.episode if mistake else turn.ref,
        at=mistake.at if mistake else turn.at,
        mistakes=[mistake.id] if mistake else [],
        signatures=[mistake.own_sentence] if mistake else [],
        mistake=failed and as_attempts([failed])[0].model_copy(update=_result(failed)),
        moment=moment,
    )


def _after_tags(prompt: str) -> str:
    """For a prompt of which the user typed nothing, such as a plan: what follows an app's part."""
    return re.split(r"</[\w-]+>", prompt)[-1].strip() or prompt


def _result(call: Call) -> dict[str, str]:
    return {"status": call.status, "output": shorten(call.output, 2_000)}


def _objected_to(made: Occurrence) -> Moment:
    """The user's words are about this call."""
    mistake, wrong, detector = made.mistake, made.wrong, attempted(made.mistake.detector)
    if wrong.action.is_editing and not _forbids_the_file(detector, wrong):
        pair = taken_back(made, made.after(wrong))
        mend = pair[1] if pair and pair[0] is wrong else None
        if detector and not (mend and detector.matches(mend)):
            return before_edit(made, wrong, [mend or _emptied(wrong)], detector, _said(mistake))
        if mend:
            return before_edit(made, wrong, [mend], None, _said(mistake))
    elif (working := right_call(made)) and not working.is_setup:
        return before_failure(made, None)
    elif detector and (moment := before_forbidden_way(made, detector)):
        return moment
    elif detector and not is_asked_for(detector, made.episode.typed):
        return before_forbidden(made, detector)
    # The step was wanted, but in another way, and no detector sees the difference.
    redone = (c for c in made.after(wrong) if acts(c) and not any(map(undoes, main_commands(c))))
    right = [call for call in redone if call.status == "ok"][:_ANSWER_CALLS]
    if not (right and mistake.user_said):
        raise Unusable("The session does not show what the user wanted in place of that step")
    return Moment(
        lesson="failure",
        episode=made.episode.ref,
        before=wrong.id,
        passes_if=f"it does the step, and keeps {_said(mistake)}",
        judged=True,
        wrong=as_attempts([wrong]),
        right=as_attempts(right),
    )


def _asked_for(made: Occurrence, activity: str, detectors: list[Detector]) -> Moment:
    """No call is known to be meant, so what the agent did next has to tell what was wrong."""
    reply = made.turn(made.mistake.message)
    if not reply:
        raise Unusable("No call is known to be the one that the user meant")
    answer = reply.calls_of()
    is_omission = any(d.finished_without for d in detectors) or activity.startswith(("run", "use"))
    is_rewording = made.mistake.kind != "request" or activity.startswith("remove")
    first = [call for call in answer if acts(call)][:_ANSWER_CALLS]
    if is_rewording and not is_omission and (pair := taken_back(made, first)):
        return before_edit(made, pair[0], [pair[1]], None, _said(made.mistake))
    if any(undoes(command) for call in first[:1] for command in main_commands(call)):
        raise Unusable("The agent only undid something, and no call is known to be the one meant")
    return before_stopping(made, reply, activity, detectors)


def _forbids_the_file(detector: Detector | None, edit: Call) -> bool:
    return bool(detector and detector.matches(_emptied(edit)))


def _emptied(edit: Call) -> Call:
    """The same edit, without any of its text."""
    return edit.model_copy(update={"input": {hosts.PATH_FIELDS[0]: edit.action.path}})


def _said(mistake: Mistake) -> str:
    return f'to what you said: "{one_line(mistake.user_said, 100)}"'
