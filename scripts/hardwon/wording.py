"""What code can tell from people's words with no model: negation, asking and quoting.

The constants are parts of patterns, to be matched in any letter case. The prompt hook loads this
module, so nothing is compiled until it is used. Most of it knows only English.
"""

from __future__ import annotations

import re

# Negation

DO_NOT = r"\b(?:never|do ?n['\u2019o]?t)\b"
FORBIDS = rf"(?:{DO_NOT}|\b(?:must|should) ?n['\u2019o]?t\b|\bavoid\b)"
CANNOT = r"(?:can ?not|can['\u2019]t|could ?n['\u2019o]t)"
NOT = r"\bnot\b"
NEGATION = rf"(?:{DO_NOT}|{NOT}|n['\u2019]t\b|\b(?:no|avoid\w*)\b)"
WITHOUT = r"\bwithout\b"
RATHER_THAN = r"\b(?:instead of|rather than)\b"
NO_LONGER = r"\bno longer\b"
_ABROAD = r"\b(?:nicht|kein\w*|nie|ne|pas|jamais|nunca|não|non|не)\b|[不别別勿没沒]|ない|禁止"

# Quoting

CODE = r"`[^`\n]{1,200}`"
_FENCE = r"(?s)```.*?(?:```|\Z)"
_QUOTATION = r'(?m)^ *>.*|"[^"\n]*"|\u201c[^\u201c\u201d\n]*\u201d|\u300c[^\u300c\u300d\n]*\u300d'

# Asking

_TYPED = 1_500  # Characters. Of a longer text, only how it begins and ends is likely to be typed.
_SENTENCE = r"(?:[^.;!?\n\u3002\uff01\uff1f]|[.;](?=\S))+.?"
_QUESTION = r"[?\uff1f吗嗎]"
_WILL_YOU = r"\b(?:(?:can|could|would|will) you|can we|please)\b|[请請]|[帮幫]我"
_SHALL_I = r"\b(?:(?:shall|should|can|may) (?:i|we)|(?:want|like) me to|(?:ready|ok) to)\b|要我"
# An order opens its clause, or follows one of these.
_BEFORE_AN_ORDER = (
    rf"^[^\w#|]*|^/\S+[ :]|^\w+ ?\+|[,:&\uff0c\u3001]| - |{_WILL_YOU}|[后後再先就并並]|直接|可以"
    r"|\b(?:and|then|but|let'?s|go ahead|(?:you|we) (?:can|may|should|must|need to)|free to"
    r"|(?:want|need|like|allow) you to|bitte|und|dann|et|puis|y|por favor)\b"
)
_FILLER = (
    r"(?:yes|yeah|yep|ok|okay|good|great|so|now|just|also|first|finally|run|do|git|gh|\d+[.)]) "
)
_MAKE_ONE = r"(?:create|make|open|do|cut|draft|submit) (?:(?:an?|the|one|another) (?:\S+ )?)?"
_WHEN_DONE = (
    r"\b(?:when|once|if|after) (?:\S+ ){0,3}(?:done|finished|green|pass(?:es)?|that)\b|\bif so\b"
)
# In a clause with one of these, "and commit" tells what somebody does, or might.
_TELLS = (
    r"\b(?:i|they|it will|you (?:always|keep|just|did)|before|after|if|when|whether|until|unless"
    r"|why|how|what|who|did|does|so that|between|explain)\b"
)
_KEEPS_IT = (
    r"\b(?:i'll|i (?:will|can|am going to)|let me(?! know)|(?:ask|check with) me"
    r"|tell me (?:first|before)|wait for (?:me|my)|myself|manually|permission|approval"
    r"|(?:when|if|once|after|until) (?:i|my|asked|told))\b"
)
# After these, the word is a noun, or the step is put off.
_NO_ORDER = (
    r" (?:messages?|history|hash|hooks?|conflicts?|nothing|none|later|tomorrow)\b|[:前了]"
    r"| (?=[a-f]*\d)[\da-f]{6,40}\b| (?:takes|seems|hangs|keeps|gives|says)\b"
    r"|(?: (?!what|that|which|if|when|once|it\b)\w+)? (?:is|are|was|were|has|fails|failed|broke)\b"
)
_YES = (
    r"(?:y|yes|yep|yeah|sure|ok|okay|please|thanks|go ahead|do|it|that|ja|oui|s[ií])\b"
    r"|[好是的可以行对對]"
)
_WORDS = r"(?:word(?:ing|ed|s)|phras(?:ing|ed))"
_FAULT = r"(?:bad|poor|wrong|off|odd|awkward|clumsy|confusing|better|different|change|fix|improve)"
_OTHER_WORDS = (
    r"\b(?:re-?word|re-?phrase|shorten|wordy|unclear|re-?write(?= it\b| this$| as\b| to\b|$)"
    r"|too (?:long|vague|verbose|broad|narrow|strict|specific|general|many words)"
    r"|(?:shorter|simpler|clearer)(?! to)|more (?:specific|general)"
    rf"|should (?:also )?(?:say|mention|name)|(?:{_FAULT}|fewer|(?<!in )other)\w* (?:the )?{_WORDS}"
    rf"|{_WORDS} (?:\w+ ){{0,3}}{_FAULT}\w*)\b|^\W*(?:just |also )?(?:say|mention)\b|^{_WORDS}$"
)
_DISLIKES_WORDS = (
    rf"{NEGATION} (?:like|want) (?:\w+ )?{_WORDS}|{_WORDS} is ?{NEGATION} (?:clear|right|good)"
)
_UNWANTED = (
    rf"{NEGATION} (?:\w+ )?(?:want|need)\w*\b(?! (?:\w+ )?{_WORDS})|\bdrop it\b|"
    r"\b(?:anyway|already|why|without (?:it|this))\b"
)

# Finding fault

_OPENING = 300  # A complaint comes first; further down is pasted text, or the next task.
_CORRECTION = (
    r"^\W*(?:(?:no+|nope|stop|revert|undo)(?:\W*$|[,.!:;]| -| (?:that|this|it|use|don'?t|not)\b)"
    r"(?!\W*(?:thank|that's (?:all|fine|it)|it's fine))|wrong\b|not (?:like )?that"
    r"|stop \w+ing\b)"
    rf"|(?:^|[.,!:;] +|please )(?:{DO_NOT}|always) "
    r"(?:ever )?(?:use|run|edit|touch|commit|push|add|change|modify|call|create|delete|write|do)\b"
    r"|\byou(?:'re| are| were) (?:wrong|not (?:correct|right|supposed))"
    r"|\bthat(?:'s| is| was) (?:still )?(?:wrong|incorrect|not (?:right|correct|what|how))"
    r"|\byou (?:forgot|missed|broke|ignored|keep|shouldn'?t|should (?:not|have)|must|didn'?t)\b"
    r"|\bI (?:already )?(?:told you|said|asked (?:you|for)|didn'?t ask)\b"
    r"|\bwhy (?:didn'?t you|(?:did|are) you (?:not|still))\b"
    r"|(?:^|[.,!:;] +)we (?:always |never |don'?t |only )?(?:use|run)\b.{1,80}"
    r"\b(?:here|not|repo|project)\b"
    r"|^(?:please )?(?:use|run) .{1,80}\b(?:instead|not|rather than)\b"
)
_THIS_ONCE = (
    r"\b(?:this once|this one time|as (?:an exception|a one-off)|exceptionally"
    r"|(?:just|only) (?:this time|for (?:now|today|this \w+))|this (?:time|task|session) only)\b"
)
_FOR_NOW = r"\b(?:for now|this time|for this (?:one|task|session)|temporarily)\b"
_OF_EXCEPTIONS = ("this ", "for now", "today", "exception", "one-off", "temporar")
_ONCE_MORE = r"\b(?:again|still|forgot|you keep|told you|next time|every time|this time too)\b"
_OWN_SLIP = r"\b(?:oops|my (?:mistake|bad|fault)|sorry,? I)\b"
_DISPUTE = (
    r"\bstill (?:fail|broken|red|not|does|isn|get|see|crash|happen|the same)|\bsame error\b"
    r"|\b(?:does|did|is)(?:n'?t| not) (?:work|pass|compil|build|fix)"
    r"|\b(?:is|are) (?:failing|broken)"
    r"|\b(?:tests?|ci|build|it) (?:now )?(?:fails?|failed|is red)\b"
)
_SUPPOSED = r"(?i)\b(?:if|when|whether|in case)\b[^.,;!?]*"


def has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE))


def without_fences(text: str, mark: str = "\n") -> str:
    return re.sub(_FENCE, mark, text)


def without_quotations(text: str) -> str:
    return re.sub(_QUOTATION, " _ ", without_fences(text))


def without_denials(text: str) -> str:
    """Without what it says not to do, each up to the end of its clause."""
    return re.sub(rf"(?i)(?<!-)(?:{NEGATION}|{RATHER_THAN})(?:[^,;.]|\.\S)*", "", text)


def is_ban(rule: str) -> bool:
    """Whether one of its sentences opens with "never" or the like."""
    return has(rf"(?m)(?:^|[.;:!] )\W*{DO_NOT}(?! forget)", rule)


def is_for_good(said: str) -> bool:
    """In a prompt, "use npm" may well be about that task alone."""
    return has(rf"\b(?:from now on|always|never|any ?more)\b|{NO_LONGER}|^we .* now\W*$", said)


def bans(said: str, verb: str) -> bool:
    """True for `commit` in "don't commit unless I ask", but not in "don't commit the logs"."""
    until = "unless|until|without|before|yet|anything|or|on your own|automatically"
    return has(rf"{DO_NOT} (?:ever |git )?{re.escape(verb)}(?:\W*$|[,.!]| (?:{until})\b)", said)


def opening_of(text: str) -> str:
    """The first paragraph, or the first two after a mere "Hmm."."""
    first, *rest = text[:_OPENING].replace("\u2019", "'").split("\n\n")
    return f"{first.rstrip('.')}. {rest[0]}" if rest and " " not in first else first


def is_correction(said: str, is_answer: bool = False) -> bool:
    """In the answer to a question, a "no" corrects nothing."""
    opening = opening_of(re.sub(r"(?i)^no\b\W*", "", said) if is_answer else said)
    return has(_CORRECTION, opening) and not has(_OWN_SLIP, opening)


def is_exception(said: str) -> bool:
    """Whether the user limits it to this once. "You forgot again, so this time…" does not."""
    if not any(word in said.lower() for word in _OF_EXCEPTIONS):  # Far quicker than the patterns.
        return False
    opening = re.sub(rf"(?i){NOT} (?:just|only)\b[^,;.]*", "", opening_of(said))
    is_standing = is_for_good(opening) or has(_ONCE_MORE, opening)
    return has(_THIS_ONCE, opening) or (has(_FOR_NOW, opening) and not is_standing)


def is_one_off(said: str) -> bool:
    """Whether a reason for turning a call down only steers this task."""
    takes_over = has(r"\b(?:never ?mind|i'll|let me|let's|myself)\b", opening_of(said))
    return takes_over or is_exception(said)


def disputes(said: str) -> bool:
    """Whether it says that something does not work."""
    return has(_DISPUTE, re.sub(_SUPPOSED, "", opening_of(said)))


def asks_for(prompt: str, words: list[str]) -> bool:
    """Whether it orders the step that one of `words` names. In doubt it does not."""
    text = prompt.lower().replace("\u2019", "'")
    named = [word.lower() for word in words if word.lower() in text]
    if not named:
        return False
    text = without_quotations(text).replace("`", "").replace("*", "")
    text = re.sub(rf"{DO_NOT} forget to|\b(?:remember|make sure|be sure) to", "please", text)
    for sentence in reversed(_typed_sentences(text)):  # The last word on it holds.
        here = [word for word in named if word in sentence]
        if any(_orders(" ".join(sentence.split()), word) for word in here):
            return True
        if any(bans(sentence, word) for word in here):
            return False
    return False


def calls_for(line: str, words: list[str], as_code: bool = False) -> bool:
    """Whether a sentence names a step by all of `words`, and does not rule it out."""
    for sentence in re.findall(_SENTENCE, line.replace("\u2019", "'")):
        named = " ".join(re.findall(CODE, sentence)) if as_code else sentence
        if all(re.search(rf"(?a)(?<![\w-]){re.escape(word)}(?![\w-])", named) for word in words):
            before = sentence[: max(map(sentence.find, words))]
            is_question = has(_QUESTION, sentence) and not has(_WILL_YOU, sentence)
            is_denied = has(rf"{NEGATION}|{WITHOUT}|{RATHER_THAN}|{_ABROAD}", before)
            if not (is_question or is_denied or has(_KEEPS_IT, sentence)):
                return True
    return False


def _typed_sentences(text: str) -> list[str]:
    if len(text) <= _TYPED:
        return re.findall(_SENTENCE, text)
    first, last = (
        re.findall(_SENTENCE, end) for end in (text[: _TYPED // 2], text[-_TYPED // 2 :])
    )
    return first[:-1] + last[1:]  # Without those that were cut.


def _orders(sentence: str, word: str) -> bool:
    # In "commit it, I'll push", what the user keeps for themselves is another step.
    sentence = re.sub(
        rf", i(?:'ll| will) (?!.*{re.escape(word)}|do |tell|let|say)\w+\W*$", "", sentence
    )
    if has(_KEEPS_IT, sentence) or (has(_QUESTION, sentence) and not has(_WILL_YOU, sentence)):
        return False
    sentence = re.sub(_WHEN_DONE, ",", sentence)
    order = rf"(?:{_BEFORE_AN_ORDER}) ?/?(?:{_FILLER})*(?:{_MAKE_ONE})?({re.escape(word)})"
    for found in re.finditer(rf"{order}(?![a-z\d_/-]|\.\w|{_NO_ORDER})", sentence):
        before = re.split(r"\bbut\b|, just\b", sentence[: found.start(1)])[-1]
        clause = re.split(r"[,:]|\bthen\b|\byou to\b", before)[-1]
        is_denied = (
            has(rf"{FORBIDS}|\bstop \w+ing", before.rpartition(" then ")[2])
            or has(rf"{NEGATION}|{WITHOUT}|{RATHER_THAN}|{_TELLS}", clause)
            or has(_ABROAD, clause + re.split("[,\uff0c]", sentence[found.end() :])[0])
        )
        if not is_denied:
            return True
    return False


def offers(reply: str, words: list[str]) -> bool:
    """Whether the agent ended by asking if it should."""
    last = reply.rstrip()[-400:].rpartition("\n")[2].lower()
    if not any(word.lower() in last for word in words):
        return False
    questions = " ".join(s for s in re.findall(_SENTENCE, last) if has(_QUESTION, s))
    return asks_for(re.sub(_QUESTION, ".", re.sub(_SHALL_I, ", please", questions)), words)


def agrees(answer: str) -> bool:
    """Whether it is a yes, with at most a further step. "Ok, now fix the tests" is none."""
    yes, _, more = answer.strip().lower()[:200].partition(" and ")
    is_yes = re.fullmatch(rf"(?:(?:{_YES})[ ,.!\uff0c\u3002\uff01]*)+", yes)
    return bool(is_yes) and not has(rf"{NEGATION}|{_KEEPS_IT}|{_QUESTION}", more)


def asks_for_other_words(reason: str) -> bool:
    """Whether a reason for rejecting a rule is about its words alone. In doubt it is not."""
    clauses = re.split(r"[.,;:!]|\bbut\b", reason.lower())
    undenied = (re.split(NEGATION, clause)[0].strip() for clause in clauses)
    is_wished = has(_DISLIKES_WORDS, reason) or any(has(_OTHER_WORDS, part) for part in undenied)
    return is_wished and not has(_UNWANTED, reason)
