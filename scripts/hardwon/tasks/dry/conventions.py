"""The moment before an edit that a linter or the user found fault with."""

from functools import reduce
from math import inf

from hardwon import hosts
from hardwon.tasks.dry.recorded import INPUT_KEPT, Occurrence, as_attempts, same_edit
from hardwon.tasks.moment import Moment, code_written
from hardwon.tasks.task import Unusable
from hardwon.traces.call_text import relative
from hardwon.traces.calls import went_wrong
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call

_TELLING_LINE = 9  # Characters. A shorter line is in many edits.


def before_lint_failure(made: Occurrence) -> Moment:
    """The check only reported the mistake. The step that went wrong is the edit."""
    check = made.wrong
    calls = made.episode.calls_of(check.agent)
    edits = [call for call in reversed(calls[: calls.index(check)]) if _is_edit(call)]
    cause = next((call for call in edits if call.id == made.mistake.cause), None)
    # Files in other folders may have the same name.
    path = relative(cause.action.path, made.top) if cause else ""
    named = [word.partition(":")[0] for word in made.mistake.error.split()]
    twins = [name for name in named if name.endswith("/" + path.rpartition("/")[2])]
    if not cause or any(not (path.endswith(twin) or twin.endswith(path)) for twin in twins):
        raise Unusable("The edit that made the check fail was not made for this prompt")
    edits = [call for call in edits if call.action.path == cause.action.path]
    later = [c for c in made.after(check) if _is_edit(c) and c.action.path == cause.action.path]
    pairs = ((edit, mend) for mend in later for edit in edits if _takes_back(mend, edit))
    if not (pair := next(pairs, None)):
        raise Unusable("The session does not show which edit broke the rule, and how it was mended")
    # The rule may be broken in several places, and mended in as many edits.
    green = _next_green(made)
    mends = [mend for mend in later if mend is pair[1] or mend.at < green]
    return before_edit(made, pair[0], mends, None, f"the lint rule {made.mistake.lint_rule}")


def taken_back(made: Occurrence, answer: list[Call]) -> tuple[Call, Call] | None:
    """An edit of the turn, and the one of `answer` that rewrote it once the user had spoken."""
    edits = [call for call in reversed(made.episode.calls) if _is_edit(call)]
    mends = filter(_is_edit, answer)
    return next(((e, mend) for mend in mends for e in edits if _takes_back(mend, e)), None)


def before_edit(
    made: Occurrence, edit: Call, mends: list[Call], mistake: Detector | None, convention: str
) -> Moment:
    path = relative(edit.action.path, made.top)
    if len(edit.action.new_text) > INPUT_KEPT:
        raise Unusable("The edit is so long that having it written again would cost too much")
    mended = reduce(_mended, mends, edit)
    right = [mended] if mended != edit else mends
    return Moment(
        lesson="convention",
        episode=made.episode.ref,
        before=edit.id,
        passes_if=f"it makes its edit to {path}, and keeps {convention}",
        mistake=mistake,
        steps=list(filter(None, [same_edit(edit, made.top)])),
        least_written=min(code_written(edit), sum(map(code_written, right))) // 3,
        judged=mistake is None,
        wrong=as_attempts([edit]),
        right=as_attempts(right),
    )


def _next_green(made: Occurrence) -> float:
    check, later = made.mistake.step, made.after(made.wrong)
    return next((c.at for c in later if check and check.matches(c) and not went_wrong(c)), inf)


def _is_edit(call: Call) -> bool:
    return call.action.is_editing and call.status == "ok"


def _takes_back(mend: Call, edit: Call) -> bool:
    """Whether `mend` rewrites something that `edit` had brought in."""
    old = mend.action.old_text or (
        edit.action.new_text if mend.action.kind == edit.action.kind == "write" else ""
    )
    gone = _lines(old) - _lines(mend.action.new_text)
    brought = _lines(edit.action.new_text) - _lines(edit.action.old_text)
    is_in_it = bool(old.strip()) and old in edit.action.new_text and old not in edit.action.old_text
    is_telling = any(len(line) >= _TELLING_LINE for line in gone & brought)
    return mend.action.path == edit.action.path and (is_telling or is_in_it)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines()} - {""}


def _mended(edit: Call, mend: Call) -> Call:
    """The edit as it should have been, if the mending fits into it."""
    old = mend.action.old_text
    field = next((name for name in hosts.NEW_TEXT_FIELDS if name in edit.input), "")
    text = edit.input.get(field)
    if not (old and isinstance(text, str) and old in text):
        return edit
    return edit.model_copy(
        update={"input": edit.input | {field: text.replace(old, mend.action.new_text)}}
    )
