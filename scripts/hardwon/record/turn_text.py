"""A turn in a few lines, which keep the steps that have most to do with some rules."""

from collections import Counter
from collections.abc import Sequence

from hardwon.hosts import reason_given
from hardwon.mistakes.user_messages import terms_of
from hardwon.text import one_line, whole_sentences
from hardwon.traces.call_text import call_line, relative
from hardwon.traces.calls import acts, went_wrong
from hardwon.traces.episodes import Episode
from hardwon.traces.events import Call

_SAID = 700
_STEPS = 2_000
_EARLIER = 800
_STEP = 200
_CHARACTERS_WRITTEN = 20_000  # Of one edit, that are looked through.


def turn_text(turn: Episode, about: str, earlier: Sequence[Episode] = ()) -> str:
    """A line to a part, so that no text can pass for another turn. `earlier` are not shown."""
    terms, top = set(terms_of(about)), turn.worktree
    lines = []
    if earlier:
        done = [call for episode in earlier for call in episode.calls if acts(call)]
        lines = [f"The session began: {whole_sentences(earlier[0].typed, _STEP)}"]
        lines += [f"Earlier {line}" for line in _steps(done[-500:], top, terms, _EARLIER)]
    who = "Developer" if turn.typed else "Prompt, not in the developer's words"
    lines.append(f"{who}: {whole_sentences(relative(turn.typed or turn.prompt, top), _SAID)}")
    lines += _steps(turn.calls, top, terms, _STEPS)
    if turn.final_reply:
        lines.append(f"Agent ended: {whole_sentences(relative(turn.final_reply, top), _SAID)}")
    return "\n".join(lines)


def _steps(calls: list[Call], top: str, terms: set[str], room: int) -> list[str]:
    lines = [_step(call, top, terms) for call in calls]
    shared = [sorted(terms.intersection(terms_of(line))) for line in lines]
    times = Counter(term for own in shared for term in own)

    def rank(at: int) -> tuple[float, int]:
        """A word that few steps have says most. Of equals, the last show how the work ended."""
        return sum(1 / times[term] for term in shared[at]) + acts(calls[at]) / 2, at

    ranked = sorted({line: at for at, line in enumerate(lines)}.values(), key=rank, reverse=True)
    fits = sum(map(len, lines)) <= room
    chosen = (
        range(len(lines)) if fits else [at for at in ranked if (room := room - len(lines[at])) > 0]
    )
    more = len(lines) - len(chosen)
    return [f"- {lines[at]}" for at in sorted(chosen)] + (
        [f"- ({more} more steps)"] if more else []
    )


def _step(call: Call, top: str, terms: set[str]) -> str:
    line = ("(subagent) " if call.agent else "") + call_line(call, top, _STEP)
    if call.action.kind == "delegate":
        given = (f"{k}={v}" for k, v in call.input.items() if k not in ("prompt", "description"))
        line += f" [{one_line(', '.join(given), _STEP // 2)}]"
    if call.action.is_editing:
        kept = set(call.action.old_text.splitlines())
        new = [w for w in call.action.new_text[:_CHARACTERS_WRITTEN].splitlines() if w not in kept]
        new.sort(key=lambda written: -len(terms.intersection(terms_of(written))))
        line += f", writing: {one_line(' | '.join(filter(str.strip, new[:3])), _STEP // 2)}"
    if call.status == "rejected":
        return f"{line} -> REJECTED by the developer: {one_line(reason_given(call.output), _STEP)}"
    return f"{line} -> FAILED" if went_wrong(call) else line
