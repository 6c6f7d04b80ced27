"""A sentence of the user's as a rule, if it still makes sense in another session."""

import re

from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.user_messages import sentences_of
from hardwon.wording import NOT, RATHER_THAN, has, is_ban, is_exception, is_for_good

_ASKS = r"(?:can|could|would|will) (?:you|we) "
_LEAD_IN = re.compile(
    rf"(?:(?:no|yes|ok|okay)\b\W+|(?:and|but|so|now|then|also|just|please),? |{_ASKS}"
    r"|(?:you|we) (?:can|should|must|need to) |(?:you|we) (?=never|always|don't|do not))*",
    re.I,
)
# An order opens with its verb.
_NO_VERB = re.compile(
    r"(?:i|you|we|they|it|there|the|an?|my|your|our|wh(?:y|at|ere|ich|o)|how|is|are|was|did|does"
    r"|have|has|should|still|maybe|perhaps|not|let'?s)\b|\W",
    re.I,
)
# These point at something that only that conversation had: a thing, a time or a number.
_OF_THE_MOMENT = re.compile(
    r"\b(?:(?:this|that)(?! (?:project|repo))|these|those|above|same|now|yet|again|still)\b"
    r"|^(?:\S+ ){1,3}(?:it|them)\b|(?<![\w.-])#?\d{2,}\b|https?:|\u2026",
    re.I,
)


def as_rule(said: str, mistake: Mistake) -> str:
    """Empty if no sentence of `said` will do. `mistake` is the occurrence that it was said at."""
    if is_exception(said):
        return ""
    for sentence in sentences_of(said.replace("\u2019", "'")):
        lead = _LEAD_IN.match(sentence)
        order = sentence[lead.end() if lead else 0 :].rstrip(".!;")
        order = order.rstrip("?") if has(_ASKS, sentence) else order
        is_fragment = " " not in order or order.endswith(("?", ":"))
        if is_fragment or _NO_VERB.match(order) or _OF_THE_MOMENT.search(order):
            continue
        order = order[0].upper() + order[1:]
        if is_ban(order) or is_for_good(order) or has(rf", {NOT}|{RATHER_THAN}", order):
            return f"{order}."
        # Any other order is about one task, unless the user has had to repeat it.
        if mistake.kind == "request":
            return f"{order}, without waiting to be asked."
    return ""
