"""The moment at which the agent could have done what the user then had to ask for."""

import re
from collections import Counter

from hardwon.mistakes.activities import activity_names, publishes
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.repeated_requests import named_by
from hardwon.mistakes.user_messages import Message, sentences_of, terms_of
from hardwon.tasks.dry.recorded import Occurrence, as_attempts
from hardwon.tasks.moment import Moment, attempted, leave_out
from hardwon.tasks.task import Unusable
from hardwon.text import one_line
from hardwon.traces.call_text import call_line
from hardwon.traces.calls import acts, is_edit
from hardwon.traces.detectors import Detector
from hardwon.traces.episodes import Episode

# The user may ask a question or two before they notice what was left out.
_TURNS_BACK = 3
_CALLS_JUDGED = 6
_READ = 5_000  # Characters of each text.
_CONDITION = re.compile(r"\b(?:if|when|unless)\b", re.I)
_FIRST_ACTIVITIES = 3
_TASK_TERMS = 3  # With fewer, the request was the whole prompt.
_BRIEF = 150  # Characters. A longer prompt says more than what was left out.
# Tidying up branches and issues waits for a review or a merge, which no trace shows.
_AFTER_REVIEW = ("run git branch", "run git checkout", "run git switch", "run git pull", "run gh ")


def asked_activity(occurrences: list[Mistake], messages: dict[str, Message]) -> str:
    """What the user names in their requests, and the agent then did in two sessions or more."""
    sessions: Counter[str] = Counter()
    for mistake in {m.session: m for m in reversed(occurrences)}.values():
        if message := messages.get(mistake.message):
            terms = set(terms_of(mistake.user_said))
            sessions.update(
                activity for activity in message.activities if terms & named_by(activity)
            )
    activity, times = max(sessions.items(), key=lambda item: (item[1], item[0]), default=("", 0))
    return activity if times >= min(2, len(occurrences)) else ""


def before_stopping(
    made: Occurrence, reply: Episode, activity: str, detectors: list[Detector]
) -> Moment:
    """`reply` is the turn in which the user asked. `detectors` are those of the wiki page."""
    turn, answer = _last_work(made), reply.calls_of()
    if made.mistake.kind == "request":
        _require_left_out(turn, made.session[: made.session.index(turn) + 1], reply, activity)
    calls = turn.calls_of()
    # What was asked for belongs before the commit, and not after it.
    tail = len(calls)
    while tail and (publishes(calls[tail - 1]) or not acts(calls[tail - 1])):
        tail -= 1
    ending = calls[tail:]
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
    elif activity:
        if activity in activity_names(turn.calls, made.top):
            raise Unusable("The agent had done it once already when the user asked for it")
        moment.action = activity
    if moment.steps or moment.action:
        right = [call for call in answer if moment.passes([call], made.top)][:1]
    else:
        named = [c for c in answer if call_line(c, made.top, 120) == made.mistake.cure.call]
        first = [call for call in answer if acts(call)][:_CALLS_JUDGED]
        moment.judged, right = True, first + [call for call in named[:1] if call not in first]
    if not right:
        raise Unusable("The session does not show the agent doing what the user asked for")
    moment.right = as_attempts(right)
    return moment


def without_the_request(reply: Episode, activity: str) -> Moment | None:
    """For a way of working that the user asks for with each task, such as a skill to use.

    No turn is without it, so the task is replayed with that sentence left out.
    """
    name = named_by(activity)
    said = [s for s in sentences_of(reply.typed) if 2 * len(name & {*terms_of(s)}) > len(name)]
    if any(map(_CONDITION.search, said)):
        return None  # Nothing shows that the condition held.
    calls = reply.calls_of()
    taken = (name for call in calls for name in sorted(activity_names([call], reply.worktree)))
    is_early = activity in list(dict.fromkeys(taken))[:_FIRST_ACTIVITIES]
    done = [c for c in calls if is_early and activity in activity_names([c], reply.worktree)]
    terms = set(terms_of(leave_out(reply.typed, said)))
    is_a_task = len(terms) >= _TASK_TERMS and 2 * len(name & terms) <= len(name)
    if not (activity.startswith("use") and said and done and is_a_task):
        return None
    return Moment(
        lesson="request",
        episode=reply.ref,
        before=calls[0].id,
        unsaid=said,
        passes_if=f'it does this although the prompt now lacks it: "{one_line(said[0], 100)}"',
        action=activity,
        right=as_attempts(done[:1]),
    )


def _require_left_out(turn: Episode, earlier: list[Episode], reply: Episode, activity: str) -> None:
    """The same words also come with new work, which the agent could not have done unasked."""
    if activity.startswith(_AFTER_REVIEW):
        raise Unusable("When to take that step depends on what the user did in between")
    is_upkeep = activity.startswith("write")
    others = (c for c in reply.calls if activity not in activity_names([c], reply.worktree))
    is_more_work = is_upkeep and (any(map(is_edit, others)) or _dictates(reply, earlier, activity))
    if is_more_work or len(reply.typed) > _BRIEF:
        raise Unusable("The user asked for it along with new work, so it had not been left out")
    if not (is_upkeep or any(map(is_edit, turn.calls))):
        raise Unusable("The agent had only been told to commit, so it had not left it out")


def _dictates(reply: Episode, earlier: list[Episode], activity: str) -> bool:
    """Whether the agent then wrote about something that it first heard of in the request."""
    written = " ".join(call.action.new_text[:_READ] for call in reply.calls)
    kept = " ".join(call.action.old_text[:_READ] for call in reply.calls)
    known = " ".join(f"{e.typed[:_READ]} {e.final_reply[:_READ]}" for e in earlier[-_TURNS_BACK:])
    new = set(terms_of(reply.typed)).intersection(terms_of(written)) - named_by(activity)
    return len(new.difference(terms_of(f"{known} {kept}"))) > 1


def _last_work(made: Occurrence) -> Episode:
    end = made.session.index(made.episode) + 1
    recent = reversed(made.session[max(end - _TURNS_BACK, 0) : end])
    has_published = any(map(publishes, made.episode.calls))
    turn = next((e for e in recent if has_published or any(map(is_edit, e.calls))), None)
    if not turn:
        raise Unusable("The agent had changed nothing yet, so it had left nothing out")
    if not turn.final_reply:
        raise Unusable("The user spoke before the agent had finished, so it may have been about to")
    return turn
