"""Checks on every proposed edit, the same for every model. They check form; replays check truth."""

import math
import re
import unicodedata
from dataclasses import dataclass, field, replace

from hardwon.actions.shell import has_word
from hardwon.errors import HardwonError
from hardwon.masking import mask
from hardwon.memory import frontmatter
from hardwon.memory.agents import GENERALIST, ROUTING
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.similarity import bare, reworded, wording, words
from hardwon.memory.skills import Skill
from hardwon.proposals.decisions import apply
from hardwon.proposals.levels import MAX_REVISIONS, Options
from hardwon.proposals.overlaps import clashes
from hardwon.proposals.proposal import Change, Proposal, read_proposals
from hardwon.proposals.removed_rules import removed_rules
from hardwon.proposals.size_limits import exceeded_bound
from hardwon.proposals.told import own_rules
from hardwon.store.files import Files
from hardwon.text import one_line

KEPT_LINES = 0.6
LEAKED_WORDS = 15


@dataclass(frozen=True)
class GuardInputs:
    """What an edit is checked against, beside the store."""

    options: Options = field(default_factory=Options)
    task_texts: list[str] = field(default_factory=list)
    expected_answers: list[str] = field(default_factory=list)
    project_rules: list[str] = field(default_factory=list)  # From CLAUDE.md and its kin.
    must_name: list[str] = field(default_factory=list)  # Words of the command that worked.
    also_worked: list[str] = field(default_factory=list)  # Code can mistake which one it was.
    last_seen: float = math.inf  # The time of its newest evidence.
    hosts: frozenset[str] = frozenset()  # The agents that need it.


def refusal(proposal: Proposal, files: Files, inputs: GuardInputs) -> str:
    """Why the edit may not be proposed, in words that say how to mend it, or nothing."""
    after = files.copy()
    try:
        apply(after, proposal.changes)
    except HardwonError as error:
        return str(error)
    if proposal.action == "routine":  # It is no rule, and may well be in the user's own words.
        return (
            _is_empty(proposal)
            or exceeded_bound(files, after, proposal)
            or holds_a_secret(proposal)
        )
    of_any_edit = (
        _is_empty(proposal)
        or _wrong_level(proposal, inputs.options)
        or exceeded_bound(files, after, proposal)
        or holds_a_secret(proposal)
        or _leaks(proposal, inputs)
        or _repeats(proposal, files)
    )
    if of_any_edit or proposal.level == "instructions":  # A mended line is no new rule.
        return of_any_edit
    if proposal.action == "retire":
        return _clashes(proposal, files, after, inputs)
    return (
        _rewrites_a_prompt(proposal)
        or _clashes(proposal, files, after, inputs)
        or _misses_the_fix(proposal, inputs)
        or _brings_back(proposal, files)
        or _duplicates(proposal, files, after, inputs)
    )


def _is_empty(proposal: Proposal) -> str:
    if proposal.action == "lesson" and not (
        proposal.episodes and (proposal.patterns or proposal.backtests)
    ):
        return "A rule must cite an error."
    if all(change.before == change.after for change in proposal.changes):
        return "The edit changes nothing."
    if any(c.after is not None and not _body(c.after).strip() for c in proposal.changes):
        return "The text is empty."
    return ""


def _wrong_level(proposal: Proposal, options: Options) -> str:
    if proposal.failure_type is None or proposal.replaces:
        return ""  # A change of mind is no failure, and a rule's place is not up to it.
    if len(options.earlier) >= MAX_REVISIONS:
        return f"This failure has had its {MAX_REVISIONS} revisions."
    # For this edit, what counts is whether the specialist or the skill that it names exists.
    exists = proposal.changes[0].before is not None
    options = replace(
        options,
        has_specialists=options.has_specialists and exists,
        has_skills=exists or _has_tripwire(proposal),
    )
    # A skill can take in rules of any level, whatever the failure that shows the need.
    is_merge = proposal.level == "skill" and len(proposal.changes) > 1
    failure_type = "procedure" if is_merge else proposal.failure_type
    return options.closed(failure_type, proposal.level)


def _rewrites_a_prompt(proposal: Proposal) -> str:
    """A change of mind does not count, and two lines can be merged however short their list is."""
    turned = {line.strip() for text in proposal.replaces.values() for line in text.splitlines()}
    for change in proposal.changes if proposal.action == "lesson" else []:
        old, new = (
            {bare(line) for line in _body(text).splitlines()} - {"", *turned}
            for text in (change.before, change.after)
        )
        is_merge = change.path in (GENERALIST, ROUTING) and len(old - new) <= 2
        is_exempt = is_merge or change.skill
        if not is_exempt and len(old & new) < KEPT_LINES * len(old):
            return f"An edited prompt must keep {KEPT_LINES:.0%} of its lines. Add to it instead."
    return ""


def _clashes(proposal: Proposal, files: Files, after: Files, inputs: GuardInputs) -> str:
    """With a rule that would stay, or with one that the user has typed since."""
    old = own_rules(files)
    for rule in (one.own for one in old if one.own and one.id in proposal.replaces):
        if rule.typed > inputs.last_seen:
            return f"The user wrote {rule.id} after this evidence, so it holds. Answer `none`."
    known = {one.key for one in old}
    for pair in clashes(after, own_rules(after)) if proposal.action == "lesson" else []:
        if len(kept := [one for one in pair if one.key in known]) == 1:
            return f"It goes against {kept[0].quoted}. If that is over, name it in `contradicts`."
    return ""


def holds_a_secret(proposal: Proposal) -> str:
    text = proposal.added
    if mask(text) != text or "[masked:" in text:
        return "The text holds a secret. Name the variable or the file that has it instead."
    # A reviewer cannot approve what they cannot see.
    if any(unicodedata.category(c) in ("Cc", "Cf") and c not in "\n\t\u200c\u200d" for c in text):
        return "The text holds invisible or control characters. Use plain text."
    return ""


def _leaks(proposal: Proposal, inputs: GuardInputs) -> str:
    text = "\n".join(_new_wording(change) for change in proposal.changes)
    flat = " ".join(text.lower().split())
    for expected in inputs.expected_answers:
        if expected.strip() and has_word(flat, " ".join(expected.lower().split())):
            return "The text holds a task's expected answer. Teach the method, not the result."
    runs = _runs(text)
    if any(runs & _runs(task) for task in inputs.task_texts):
        return f"The text copies {LEAKED_WORDS} words in a row from a task. Write a general rule."
    return ""


def _misses_the_fix(proposal: Proposal, inputs: GuardInputs) -> str:
    text = "\n".join(_body(change.after) for change in proposal.changes)
    quoted = re.findall("`([^`]+ [^`]+)`", text)
    if any(command in ran for command in quoted for ran in inputs.also_worked):
        return ""
    if missing := [word for word in inputs.must_name if word not in text]:
        return (
            f"The text must name what worked: `{' '.join(inputs.must_name)}` (no `{missing[0]}`)."
        )
    return ""


def _repeats(proposal: Proposal, files: Files) -> str:
    for earlier in read_proposals(files):
        if earlier.id == proposal.id or not (earlier.failed or earlier.status == "pending"):
            continue
        # The gate's word holds for one model and the evidence of its day; the user's for good.
        is_new = earlier.model != proposal.model or {*proposal.episodes} - {*earlier.episodes}
        if earlier.decided_by == "gate" and is_new:
            continue
        if earlier.wants_other_words and earlier.added != proposal.added:
            continue
        if _same_edit(earlier, proposal):
            state = "waits for review" if earlier.status == "pending" else f"was {earlier.status}"
            why = f" ({one_line(earlier.reason)})" if earlier.reason else ""
            return f"It repeats {earlier.id}, which {state}{why}. Try something else, or nothing."
    return ""


def _brings_back(proposal: Proposal, files: Files) -> str:
    """What the user retired, or took out of their own files, counts as rejected."""
    if proposal.action != "lesson" or proposal.replaces:
        return ""
    for earlier in read_proposals(files):
        if (earlier.status, earlier.action) == ("accepted", "retire") and not earlier.replaces:
            changes = [change.reversed() for change in earlier.changes]
            as_lesson = earlier.model_copy(update={"action": "lesson", "changes": changes})
            if _same_edit(as_lesson, proposal):
                return f"The user retired that rule ({earlier.id}). Try something else, or nothing."
    new = _new_rules(proposal.changes[0])
    for rule, path in removed_rules(files).items():
        if reworded(new, rule):
            return f"The user removed that rule from {path}. Try something else, or nothing."
    return ""


def _same_edit(first: Proposal, second: Proposal) -> bool:
    if not first.action == second.action == "lesson":
        return (first.action, first.changes) == (second.action, second.changes)
    a, b = (_new_rules(p.changes[0]) or p.added for p in (first, second))
    return reworded(a, b) and _has_tripwire(first) == _has_tripwire(second)


def _duplicates(proposal: Proposal, files: Files, after: Files, inputs: GuardInputs) -> str:
    if proposal.action != "lesson" or _has_tripwire(proposal):
        return ""  # A tripwire is the cure for a rule that exists and is ignored.
    book, kept = Rulebook(files), {(rule.id, rule.text) for rule in Rulebook(after).rules}
    in_force = [
        *(
            (f"the skill {rule.name}" if rule.skill else rule.path, rule.text)
            for rule in book.rules
            if (rule.id, rule.text) in kept and rule.id != proposal.name
            if not rule.host or inputs.hosts <= {rule.host}
        ),
        *((s.name, s.prompt) for s in book.specialists if s.name != proposal.name),
        *(("the project's instructions", rule) for rule in inputs.project_rules),
    ]
    new = _new_rules(proposal.changes[0])
    for where, rule in in_force:
        if reworded(new, bare(rule)) or wording(new) == wording(rule):
            return f"That rule is in force already, in {where}. If it is ignored, add a tripwire."
    return ""


def _has_tripwire(proposal: Proposal) -> bool:
    text = proposal.changes[0].after
    return proposal.level == "skill" and bool(text and Skill.parse(text, proposal.name).tripwires)


def _new_rules(change: Change) -> str:
    bodies = change.model_copy(
        update={"before": _body(change.before), "after": _body(change.after)}
    )
    return bare(bodies.added)


def _new_wording(change: Change) -> str:
    """All new text that the agent would read, without the format's own words and numbers."""
    old, new = (frontmatter.split(text or "")[0] for text in (change.before, change.after))
    fields = [str(new[k]) for k in ("name", "description") if k in new and new[k] != old.get(k)]
    return "\n".join([*fields, _new_rules(change)])


def _body(text: str | None) -> str:
    return frontmatter.split(text or "")[1]


def _runs(text: str) -> set[tuple[str, ...]]:
    found = words(text)
    return {tuple(found[i : i + LEAKED_WORDS]) for i in range(len(found) - LEAKED_WORDS + 1)}
