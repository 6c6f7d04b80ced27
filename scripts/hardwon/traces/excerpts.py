"""The part of an episode that a model needs to read, as compact text."""

import re
from collections import Counter

from hardwon.hosts import reason_given
from hardwon.live.terms import pairs, terms
from hardwon.text import one_line, shorten, whole_sentences
from hardwon.traces.call_text import call_line, calls_named, relative
from hardwon.traces.calls import acts, is_seen_to_work, went_wrong
from hardwon.traces.episodes import Episode
from hardwon.traces.error_output import without_start_up
from hardwon.traces.events import Call, Compaction, Event, Interrupt, Reply, Subagent

# Enough for a mistake, what led to it and its cure. More is mostly the rest of the task.
EXCERPT_CHARACTERS = 1_500
WHOLE_EXCERPT = 5_000  # For an episode that the proposer asks to read.
_ANSWER_STEPS = 2
_GAP = "[...]"
_SENTENCE_END = re.compile(r"(?<=[^\d\s][.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n")
_COMPARED = 20_000  # Characters of a reply, or of the answer to it.


def excerpt(
    episode: Episode,
    call_id: str = "",
    limit: int = EXCERPT_CHARACTERS,
    with_answer: bool = False,
    worked: str = "",
) -> str:
    """The prompt, the steps round `call_id` (or the last ones), and what the user said next.

    `with_answer` is for an episode that the user found fault with. It adds what the agent did
    once told, and shows the text that it wrote. `worked` is the line of a cure, whose call is
    shown however much later it came.

    It has at most `limit` characters. Each step is one line, so that no text from a trace can
    pass for a step or for the user.
    """
    top = episode.worktree

    def said(text: str, share: int) -> str:
        return whole_sentences(relative(shorten(text, 8 * limit), top), max(limit // share, 20))

    who = "User" if episode.typed else "Prompt, not in the user's words"
    head = [f"{who}: {said(episode.typed or episode.prompt, 6)}"] if episode.prompt else []
    reasons = [reason_given(call.output) for call in episode.calls if call.status == "rejected"]
    answer = " ".join([*reasons, *(note.text for note in episode.notes[-2:]), episode.next_prompt])
    # A reply that the user found fault with may be the mistake itself.
    size = limit // (5 if with_answer or not call_id else 12)
    reply = reply_excerpt(relative(episode.final_reply, top), answer, max(size, 20))
    tail = [f"Agent: {reply}"] if reply else []
    tail += [f"User's note: {said(note.text, 10)}" for note in episode.notes[-2:]]
    tail += [f"User, next: {said(episode.next_prompt, 8)}"] if episode.next_prompt else []
    cure = _call_that_worked(episode, call_id, worked, with_answer)
    then = []
    if with_answer and episode.next:
        then = [call for call in episode.next.calls if acts(call)][:_ANSWER_STEPS]
        call_id = call_id or _taken_back(episode, then)
    if cure and cure not in episode.calls and cure not in then:
        then = [*then[: _ANSWER_STEPS - 1], cure]
    tail += [f"Then: {_short_line(call, top, limit // 14)}" for call in then]
    steps = [event for event in episode.events if _is_step(event, episode)]
    room = limit - sum(len(line) + 1 for line in head + tail)
    return "\n".join(head + _window(steps, call_id, cure, answer, top, room) + tail)[:limit]


def reply_excerpt(reply: str, answer: str, limit: int) -> str:
    """The agent's `reply` on one line of at most `limit` characters, to be read with the user's
    `answer`: the sentences that the user quotes or speaks of, and how it ends."""
    if len(whole := " ".join(reply.split())) <= limit:
        return whole
    parts = (" ".join(part.split()) for part in _SENTENCE_END.split(shorten(reply, _COMPARED)))
    sentences = [part for part in parts if any(map(str.isalnum, part))] or [whole]
    said = _wording(shorten(answer, _COMPARED))
    shared = [_wording(sentence) & said for sentence in sentences]
    # A word that is all over the reply does not say which sentence is meant.
    times = Counter(term for own in shared for term in own)
    weights = [sum(1 / times[term] for term in sorted(own)) for own in shared]
    backwards = range(len(sentences) - 1, -1, -1)
    meant = sorted((i for i in backwards if weights[i]), key=lambda i: -weights[i])
    shown: dict[int, str] = {}
    for index in dict.fromkeys([*meant[:1], backwards[0], *meant[1:3], 0, *backwards]):
        text = sentences[index]
        if len(shown) < 2:  # The first two share the room, so that neither keeps the other out.
            room = limit - len(_with_gaps(shown, len(sentences))) if shown else limit * 3 // 4
            text = _cut(text, room - 2 * len(f" {_GAP}"), keeps_end=index == backwards[0])
        more = shown | {index: text}
        if not shown or len(_with_gaps(more, len(sentences))) <= limit:
            shown = more
        elif index and index not in meant:
            break
    return _with_gaps(shown, len(sentences))[:limit]


def _cut(text: str, size: int, keeps_end: bool) -> str:
    size = max(size, 2)
    return f"…{text[1 - size :]}" if keeps_end and len(text) > size else one_line(text, size)


def _wording(text: str) -> set[str]:
    found = terms(text)
    return {term for term, _ in found + pairs(found)}


def _with_gaps(shown: dict[int, str], total: int) -> str:
    kept = (i for i in range(total) if i in shown or i == 0 or i - 1 in shown)
    return " ".join(shown.get(index, _GAP) for index in kept)


def _call_that_worked(episode: Episode, call_id: str, line: str, is_told: bool) -> Call | None:
    """The first that came after the mistake, in this turn or one of the next."""
    ids = [call.id for call in episode.calls]
    start = ids.index(call_id) + 1 if call_id in ids else len(ids) * is_told
    calls, turn = episode.calls[start:], episode.next
    while line and turn:
        calls, turn = calls + turn.calls, turn.next
    named = (call for call, _ in calls_named(line, calls, episode.worktree))
    return next(filter(is_seen_to_work, named), None)


def _taken_back(episode: Episode, answer: list[Call]) -> str:
    """The id of the call that wrote what the agent changed once it was told."""
    for edit in answer:
        old = edit.action.old_text.strip()
        for call in reversed(episode.calls if old else []):
            if old in call.action.new_text:
                return call.id
    return ""


def _is_step(event: Event, episode: Episode) -> bool:
    if isinstance(event, Reply):
        text = event.text.strip()
        return text != episode.final_reply if text else bool(event.thinking)
    if isinstance(event, Subagent):
        return bool(event.report)
    return isinstance(event, Call | Interrupt | Compaction)


def _window(
    steps: list[Event], call_id: str, cure: Call | None, answer: str, top: str, room: int
) -> list[str]:
    """The mistake, its cure, and as many steps as fit, nearest first. What follows a mistake says
    more than what precedes."""
    centre = next((i for i, step in enumerate(steps) if step.id == call_id), len(steps) - 1)
    nearest = sorted(
        range(len(steps)), key=lambda i: i - centre if i > centre else 2 * (centre - i)
    )
    room -= (3 if cure else 2) * len("[1000 earlier steps]\n")
    lines = {
        index: f">> {_short_line(step, top, max(room // (5 if cure else 3), 40))}"
        if step.id == call_id
        else f"- {_short_line(step, top, max(room // 8, 40))}"
        for index, step in enumerate(steps)
        if step.id == call_id or step is cure
    }
    room -= sum(len(line) + 1 for line in lines.values())
    for index in (index for index in nearest if index not in lines):
        line = f"- {_line(steps[index], top, 160, answer)}"
        room -= len(line) + 1
        if room < 0:
            break
        lines[index] = line
    shown, last = [], -1
    for index in sorted(lines):
        if left_out := index - last - 1:
            shown.append(f"[{left_out} {'earlier' if last < 0 else 'more'} steps]")
        shown.append(lines[index])
        last = index
    later = len(steps) - 1 - last
    return [*shown, f"[{later} later steps]"] if shown and later else shown


def _short_line(step: Event, top: str, size: int) -> str:
    """In about twice `size`, however much an edit adds."""
    return one_line(_line(step, top, size), 2 * size + 20)


def _line(step: Event, top: str, size: int, answer: str = "") -> str:
    who = "(subagent) " if getattr(step, "agent", "") else ""
    if isinstance(step, Call):
        what = ("$ " if step.action.kind == "shell" else "") + call_line(step, top, min(size, 300))
        return f"{who}{what}{_edit(step, top, size)} -> {_result(step, top, size)}"
    if isinstance(step, Reply):
        verb, text = ("says", step.text) if step.text.strip() else ("thinks", step.thinking)
        return f"{who}{verb}: {reply_excerpt(relative(text, top), answer, size)}"
    if isinstance(step, Subagent):
        return f"subagent {one_line(step.agent_type, 40)} reports: {_brief(step.report, top, size)}"
    return "the user interrupts" if isinstance(step, Interrupt) else "the context is compacted"


def _edit(call: Call, top: str, size: int) -> str:
    """What an edit wrote, and in place of what, without the lines that it kept."""
    if not call.action.is_editing:
        return ""
    old, new = (text.splitlines() for text in (call.action.old_text, call.action.new_text))
    kept = set(old) & set(new)
    gone, come = ("\n".join(line for line in lines if line not in kept) for lines in (old, new))
    was = f" (was: {_brief(gone, top, size // 2)})" if gone.strip() else ""
    return f": {_brief(come, top, size)}{was}" if come.strip() else was


def _result(call: Call, top: str, size: int) -> str:
    if call.status == "rejected":
        reason = _brief(reason_given(call.output), top, size)
        return f"REJECTED by the user: {reason}" if reason else "REJECTED by the user"
    output = without_start_up(call.output)
    if went_wrong(call):
        return f"FAILED: {_brief(output, top, size)}"
    if call.status == "unanswered":
        return "no result"
    shows_output = call.action.kind == "shell" and output.strip()
    return f"ok: {_brief(output, top, size // 2)}" if shows_output else "ok"


def _brief(text: str, top: str, size: int) -> str:
    return shorten(" ".join(relative(shorten(text, size * 8), top).split()), size)
