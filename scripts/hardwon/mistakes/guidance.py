"""What an error says to do, and whether it comes from a guard that kept the call from running."""

import re

from hardwon.mistakes.cure_rules import speaks_of_a_way_round
from hardwon.text import whole_sentences
from hardwon.traces import error_output
from hardwon.traces.calls import has_run
from hardwon.traces.events import Call

_BLOCKED = re.compile(rf"{error_output.HOOK_REFUSAL}|\b(?:Blocked|BLOCKED)\b")
_WRAPPING = re.compile(rf"</?tool_use_error>|^{error_output.HOOK_REFUSAL}")
_SENTENCE_END = re.compile(r"(?<=[.!])\s+(?=[A-Z])|(?<!:)\n")
# An order opens its clause.
_ORDER = re.compile(
    r"(?:^\W*|[,;:\u2014-] |\()(?:please |instead,? )?"
    r"((?:use|run|call|edit|ask|provide):? \S*\w)",
    re.I,
)
_QUOTES_A_COMMAND = re.compile(r"\brun:? [`'\"]\w", re.I)
_READ = 3_000
_KEPT = 300


def is_guarded(call: Call) -> bool:
    """Whether a hook, a wrapper or the host refused it. A hook's reason may come with no mark."""
    if call.status != "error":
        return False
    return bool(_BLOCKED.search(call.output[:100]) or (call.action.line and not has_run(call)))


def guidance(call: Call) -> str:
    """The sentences in which the error says what to do.

    A program gives the same hints whatever went wrong, so it has to name a command to run.
    """
    text = _WRAPPING.sub("", error_output.unboxed(call.output[:_READ]))
    if call.action.kind == "shell" and not _BLOCKED.search(call.output[:100]):
        lines = error_output.lines_of(call.output)
        if has_run(call) or lines[3:]:
            text = error_output.advice(lines)
            text = text if _QUOTES_A_COMMAND.search(text) else ""
    typed = " ".join(call.action.line.split())  # An error may quote the call.
    sentences = (" ".join(sentence.split()) for sentence in _SENTENCE_END.split(text))
    orders = (
        sentence
        for sentence in sentences
        if any(order not in typed for order in _ORDER.findall(sentence))
        and not speaks_of_a_way_round(sentence)
    )
    return whole_sentences(" ".join(dict.fromkeys(orders)), _KEPT)
