"""The end of a turn after which the user had to ask for something."""

from collections import Counter

from hardwon.mistakes.actions import action_names, publishes
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.repeated_requests import named_by
from hardwon.mistakes.user_messages import Message, terms_of
from hardwon.tasks.dry.moment import Moment, attempted
from hardwon.tasks.dry.recorded import Occurrence, as_attempts
from hardwon.tasks.task import Unusable
from hardwon.text import one_line
from hardwon.traces.call_text import call_line
from hardwon.traces.calls import acts, is_edit
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call

# The user may ask a question or two before they notice what was left out.
_TURNS_BACK = 3
_CALLS_JUDGED = 6


def asked_action(occurrences: list[Mistake], messages: dict[str, Message]) -> str:
    """What the user names in their requests, and the agent then did in two sessions or more."""
    sessions: Counter[str] = Counter()
    for mistake in {m.session: m for m in reversed(occurrences)}.values():
        if message := messages.get(mistake.message):
            terms = set(terms_of(mistake.user_said))
            sessions.update(action for action in message.actions if terms & named_by(action))
    action, times = max(sessions.items(), key=lambda item: (item[1], item[0]), default=("", 0))
    return action if times >= min(2, len(occurrences)) else ""


def before_stopping(
    made: Occurrence, answer: list[Call], action: str, detectors: list[Detector]
) -> Moment:
    """`answer` is what the agent did once asked. `detectors` are those of the wiki page."""
    turn = _last_work(made)
    calls = turn.calls_of()
    # What was asked for belongs before the commit, and not after it.
    tail = len(calls)
    while tail and (publishes(calls[tail - 1]) or not acts(calls[tail - 1])):
        tail -= 1
    ending = calls[tail:] if tail else []
    next_call = next(filter(publishes, ending), None)
    moment = Moment(
        lesson="request",
        episode=turn.ref,
        before=next_call.id if next_call else "",
        passes_if=f'it does unasked what you then asked: "{one_line(made.mistake.user_said, 100)}"',
        wrong=as_attempts(ending[ending.index(next_call) :] if next_call else []),
    )
    missed = [attempted(d.finished_without) for d in detectors if d.fires(turn)]
    if any(missed):
        moment.steps = list(filter(None, missed))
    elif action:
        if action in action_names(turn.calls, made.top):
            raise Unusable("The agent had done it once already when the user asked for it")
        moment.action = action
    if moment.steps or moment.action:
        right = [call for call in answer if moment.passes([call], made.top)][:1]
    else:
        fixes = [call for call in answer if call_line(call, made.top, 120) == made.mistake.fix]
        first = [call for call in answer if acts(call)][:_CALLS_JUDGED]
        moment.judged, right = True, first + [call for call in fixes[:1] if call not in first]
    if not right:
        raise Unusable("The session does not show the agent doing what the user asked for")
    moment.right = as_attempts(right)
    return moment


def _last_work(made: Occurrence) -> Episode:
    end = made.session.index(made.episode) + 1
    recent = reversed(made.session[max(end - _TURNS_BACK, 0) : end])
    turn = next((e for e in recent if any(is_edit(c) or publishes(c) for c in e.calls)), None)
    if not turn:
        raise Unusable("The agent had changed nothing yet, so it had left nothing out")
    if not turn.final_reply:
        raise Unusable("The user spoke before the agent had finished, so it may have been about to")
    return turn
