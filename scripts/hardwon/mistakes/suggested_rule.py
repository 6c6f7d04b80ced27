"""The rule that code can word for a mistake. No rule is better than a poor one."""

import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from hardwon import hosts
from hardwon.actions.action import typed
from hardwon.actions.programs import purpose, targets
from hardwon.actions.shell import Command, has_word
from hardwon.mistakes import own_words
from hardwon.mistakes.causes import gist
from hardwon.mistakes.cure import Cure, Swap, Way
from hardwon.mistakes.groups import Group
from hardwon.mistakes.mistake import Mistake, mistake_id
from hardwon.mistakes.wrong_paths import WRONG_FOLDER

_LINT_RULES = 5
# A linter's message is general if it is in plain words, with no name or number.
_PLAIN_MESSAGE = re.compile(r":\d+:? ((?:[A-Za-z][a-z]* ){3,12}[a-z]+)(?::| \(|$)")
_BY_WAY: dict[Way, str] = {
    "replace": "Run `{subject}` instead of `{call}`.",
    "prepare": "Run `{subject}` before `{call}`.",
    "clear": "If `{call}` fails, delete what is stale in `{subject}` and run it again.",
    "go to folder": "Run `{call}` in `{subject}`.",
    "go to top": "Run `{call}` from the project's top folder.",
    "other path": "Look for `{subject}`: there is no `{call}`.",
    "edit another": "Edit `{subject}`, and leave `{call}` as it is.",
    "leave out": "Do not run `{subject}` unless the user asks for it.",
}
_STALE_CD = "Use absolute paths, or go back to the top folder: a `cd` holds for later commands too."
_QUOTE = "Quote an argument that has `*`, `?` or `[`: zsh refuses a pattern that matches no file."
_TOO_LARGE = "Search a large file, or read a part with offset and limit, rather than all of it."


class Suggestion(NamedTuple):
    text: str
    against: Group  # Of the entry for lint, only the rules that the text speaks of.


def suggested_rule(group: Group) -> Suggestion | None:
    example = group.example
    if example.routine:
        return None
    if group.parts:
        return _for_lint(group)
    if example.scope:  # The reader has worded it.
        return Suggestion(group.signature, group)
    said = (own_words.as_rule(quote, example) for quote in group.quotes)
    text = next(filter(None, said), "") or _for_what_is_missing(group) or _from_the_cure(group)
    return Suggestion(text, group) if text else None


def why_none(group: Group) -> str:
    if group.example.routine:
        return "That is a routine, and only you know when its steps are due."
    if group.example.user_said:
        return "What you said there only made sense at that moment."
    if any(mistake.cure for mistake in group.occurrences):
        return "What worked there may not work another time."
    return "No cure is known for that mistake."


def _for_what_is_missing(group: Group) -> str:
    """A program or flag that does not exist needs no cure to be worth leaving out."""
    example = group.example
    seen = example.detector
    if not (seen and seen.program) or seen.output_has:  # With that, it was installed meanwhile.
        return ""
    program, name = seen.program, seen.program.rpartition("/")[2]
    if group.id == mistake_id("lacks", name):
        other = _other_program(program, group)
        # A check is to be run in some way, and one miss may be a slip of the pen.
        if other or (group.recurs and not purpose(Command((program,)))):
            return f"Do not run `{program}`: there is no such command here. {other}".strip()
    for what in ("flag", "subcommand"):
        for word in (w for w in seen.input_has if group.id == mistake_id(what, name, w)):
            if not re.fullmatch(r"[\w:-]+", word):  # A pattern, which was taken for a flag.
                return ""
            new = [swap.new for swap in _shared(group) if swap.old == word and swap.new]
            other = f"Write `{new[0]}` in its place." if new else ""
            verbs = seen.input_has[:-1] or (_subcommand(group, name) if what == "flag" else [])
            call = " ".join([program, *verbs, word])
            return f"Do not run `{call}`: there is no such {what} here. {other}".strip()
    return ""


def _subcommand(group: Group, name: str) -> list[str]:
    """Of a program that is not known to have any. Its others may well take the flag."""
    commands = (c for m in group.occurrences for c in typed(m.failed).commands if c.name == name)
    verbs = [list(takewhile(str.isalpha, command.words[1:])) for command in commands]
    if not (verbs and all(verbs)):
        return []
    [(commonest, _)] = Counter(own[0] for own in verbs).most_common(1)
    columns = zip(*(own for own in verbs if own[0] == commonest), strict=False)
    return [same[0] for same in takewhile(lambda words: len(set(words)) == 1, columns)]


def _other_program(program: str, group: Group) -> str:
    example, cure = group.example, group.example.cure
    if cure.way == "replace":
        if has_word(example.failed, cure.subject):
            return "Run the command without it."
        how = "Run it through" if has_word(cure.call, program) else "Use"
        return f"{how} `{cure.subject}`." if _is_reliable(group, cure) else ""
    for old, new in cure.swaps:
        joined = (new + program, f"{new} {program}")
        if not old and (form := next((form for form in joined if form in cure.call), "")):
            return f"Use `{form}`."
        if old.split()[:1] == [program] and new:
            return f"Use `{new}`." if old == program else f"Write `{new}` for `{old}`."
    return ""


def _from_the_cure(group: Group) -> str:
    example = group.example
    cure, call = example.cure, _call(example)
    if group.id == WRONG_FOLDER:
        return _STALE_CD
    if group.id == mistake_id("shell", "no matches found"):
        return _QUOTE
    if cure.way == "read a part":
        return _TOO_LARGE
    if not call:
        return ""
    cause = gist(example.error).partition(". ")[0].rstrip(".")
    cause = "" if re.search("[/\u2026]", cause) else cause  # That was about one occurrence.
    if cure.way == "reword":
        # The cure has only a variable's name, and the call its value.
        values = {v.partition("=")[0]: v for c in typed(cure.call).commands for v in c.variables}
        swaps = (Swap(old, values.get(new, new)) for old, new in _shared(group))
        # Of another tool's input, only a renamed field holds for its other calls.
        is_shell = example.detector and example.detector.tool == hosts.SHELL
        general = (s for s in swaps if is_shell or all(map(str.isidentifier, s)))
        changes = " and ".join(swap.describe() for swap in general)
        avoided = f', to avoid "{cause}"' if cause else ""
        return f"When you use `{call}`, {changes}{avoided}." if changes else ""
    if (
        cure.way in _BY_WAY
        and not (cure.subject and call.endswith(cure.subject))
        and _is_reliable(group, cure)
    ):
        return _BY_WAY[cure.way].format(call=call, subject=cure.subject)
    if cure.guidance and group.recurs:
        why = f": {cause}" if cause and cure.guidance[:20] not in cause else ""
        return f"`{call}` fails here{why}. {cure.guidance}"
    return ""


def _call(mistake: Mistake) -> str:
    """The command, file or tool that went wrong, without one occurrence's arguments."""
    if not (seen := mistake.detector):
        return ""
    is_one_tool = not any(hosts.kinds_in(seen.tool))
    return " ".join(seen.words) or seen.writes or (seen.tool if is_one_tool else "")


def _is_reliable(group: Group, cure: Cure) -> bool:
    """What merely came next in one session may be chance, unless it was named as the cure."""
    example = group.example
    named = f"{example.error} {example.user_said}"
    if cure.subject and has_word(named, cure.subject):
        return True
    return len({m.session for m in group.occurrences if m.cure.in_general == cure.in_general}) > 1


def _shared(group: Group) -> list[Swap]:
    """What changed in one session alone is that occurrence's own."""
    made = {(m.session, swap) for m in group.occurrences for swap in m.cure.swaps}
    sessions = Counter(swap for _, swap in made)
    swaps = group.example.cure.swaps
    return [swap for swap in swaps if sessions[swap] > 1 and "\u2026" not in swap.old + swap.new]


def _for_lint(group: Group) -> Suggestion | None:
    """Where one lint rule recurs, those that failed once are left out."""
    parts = ([part for part in group.parts if part.recurs] or list(group.parts))[:_LINT_RULES]
    mended = [part for part in parts if part.example.cure.way == "let a tool rewrite"]
    calls = (_without_files(part.example.cure.call) for part in mended)
    tools = [f"`{call}`" for call in dict.fromkeys(calls) if call]
    sentences = [f"Run {_listed(tools)} after you edit code."] if tools else []
    if names := [_lint_rule(part.example) for part in parts if part not in mended]:
        rules = "rules" if names[1:] else "rule"
        sentences.append(f"Write code that passes the lint {rules} {_listed(names)}.")
    text = " ".join(sentences)
    return Suggestion(text, group._replace(parts=tuple(parts))) if text else None


def _lint_rule(mistake: Mistake) -> str:
    message = _PLAIN_MESSAGE.search(mistake.error)
    return f"`{mistake.lint_rule}`" + (f' (it fails with "{message[1]}")' if message else "")


def _without_files(line: str) -> str:
    for command in typed(line).commands[:1]:
        files = {word for word in targets(command) if re.search(r"/|\.\w+$", word)}
        return " ".join(word for word in command.words if word not in files)
    return ""


def _listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
