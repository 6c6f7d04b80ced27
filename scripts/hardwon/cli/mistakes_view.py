"""The answer of `mistakes`, on a screen and as JSON."""

import heapq
import textwrap
from contextlib import suppress
from datetime import date

from hardwon.cli.terminal import how_to, style
from hardwon.errors import HardwonError
from hardwon.memory.commands import command_texts
from hardwon.mistakes.groups import Group
from hardwon.mistakes.mistake import WISHES, Mistake
from hardwon.mistakes.suggested_rule import Suggestion
from hardwon.mistakes.survey import Survey
from hardwon.proposals.origins import RuleAgainst, rules_by_mistake
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.suggestions import suggestion
from hardwon.routines.uses import missing_commands, proposals_for
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.text import count, one_line

Rules = dict[str, RuleAgainst]

_SHOWN = 10
_SHOWN_ONCE = 3
_ROUTINES_SHOWN = 5
_QUOTES = 3
_LINT_RULES = 5
_WIDTH = 160
_BRIEF = 66  # With its label, a row then fits 80 columns.


def listed(project: Project, survey: Survey) -> tuple[list[Group], Rules]:
    """The entries in the order of their numbers, and the rules against them."""
    files, groups, rules = Files(project.path), survey.groups(), Rules()
    with suppress(HardwonError):  # `review` names a proposal that is damaged.
        rules = rules_by_mistake(files)
        if any(p.mistakes for p in read_proposals(files) if p.status == "accepted"):
            from hardwon.record.times_made import recounted  # It is slow to load.

            groups = recounted(project, files, survey, groups)
    # What a rule answers, and has not been made since, costs nothing now.
    return sorted(groups, key=lambda g: (not g.recurs, _answer(g, rules)[1] == 0)), rules


def as_json(group: Group, rules: Rules) -> dict[str, object]:
    example = group.example
    # The cure of one lint rule is not the cure of all.
    is_many = bool(group.parts[1:])
    return {
        "id": group.id,
        "signature": group.signature,
        "kind": group.kind,
        "sessions": group.sessions,
        "example": "\n".join(f"{label}: {text}" for label, text in _evidence(group)),
        "fix": "" if is_many else example.cure.call,
        "change": "" if is_many else example.cure.describe(),
        "occurrences": len(group.occurrences),
        "last_at": group.last_at,
        "cost": group.cost.model_dump(),
        "episodes": list(dict.fromkeys(mistake.episode for mistake in group.occurrences)),
        "scope": example.scope,
        "rule": _answer(group, rules)[0],
        "made_since_rule": _answer(group, rules)[1],
        "suggested_rule": found.text if (found := suggestion(group)) else "",
        "lint_rules": [as_json(part, rules) for part in group.parts],
        "noise": example.noise,
        "routine": example.routine,
    }


def with_routines(groups: list[Group], routines: list[Group]) -> list[Group]:
    """Each routine stands before the first mistake that costs less."""
    return list(heapq.merge(groups, routines, key=lambda group: (not group.recurs, -group.weight)))


def overview(
    found: Survey, groups: list[Group], rules: Rules, commands: dict[str, str], everything: bool
) -> str:
    """`commands` says, by a routine's id, what there is to type for it."""
    seen = count(found.active_sessions, "session")
    recurring = [group for group in groups if group.recurs]
    shown = groups if everything else recurring[:_SHOWN] or groups[:_SHOWN_ONCE]
    if recurring:
        verb = "recurs" if len(recurring) == 1 else "recur"
        heading = f"{count(len(recurring), 'mistake')} {verb} in {seen}, costliest first:"
    elif groups:
        heading = f"Nothing recurs in {seen} yet. Seen on one occasion so far:"
    else:
        heading = f"No mistakes found in {seen}. If you saw one, use `{how_to('note')}`."
    footer = []
    if hidden := len(groups) - len(shown):
        footer.append(f"{hidden} more: {how_to('mistakes --all')}")
    if noisy := found.noise_count:
        footer.append(
            f"{count(noisy, 'failure')} with nothing to teach: {how_to('mistakes --noise')}"
        )
    entries = [entry(f"{number}.", group, rules) for number, group in enumerate(shown, 1)]
    most = None if everything else _ROUTINES_SHOWN
    routines = _routines(found.routines(), commands, most, len(groups) + 1)
    last = how_to_act() if entries or routines else ""
    return "\n\n".join(filter(None, [heading, *entries, "\n".join(footer), *routines, last]))


def how_to_act(entry: str = "N") -> str:
    return (
        f"`{how_to(f'remember --from {entry}')}` keeps an entry's suggested rule, or the words "
        f"that you add. `{how_to(f'why {entry}')}` shows more."
    )


def suggested(number: int | None, one: Suggestion) -> str:
    """Enough of an entry to decide on its rule."""
    group = one.against
    rows = [row for row in _evidence(group) if row[0] not in ("Cure", "It then")]
    lines = _head(f"{number}." if number else "", group) + _rows(rows, _BRIEF)
    return "\n".join([*lines, _suggests(one.text)])


def _routines(
    routines: list[Group], commands: dict[str, str], most: int | None, first: int
) -> list[str]:
    if not routines:
        return []
    parts = [f"{count(len(routines), 'routine')}: steps that you start yourself, again and again."]
    for number, group in enumerate(routines[:most], first):
        parts.append(entry(f"{number}.", group, {}, commands.get(group.id, "")))
    if more := len(routines) - len(routines[:most]):
        parts.append(f"{more} more: {how_to('mistakes --all')}")
    if any(group.id not in commands for group in routines):
        parts.append(f"With learning on, Hardwon offers a command for each: {how_to('learn')}")
    return parts


def across(found: list[tuple[Group, list[Project]]], most: int | None) -> str:
    shown = [one for one in found if one[0].recurs or most is None][:most]
    if not shown:
        return "Nothing recurs in your projects yet."
    shared = sum(len(projects) > 1 for _, projects in found)
    heading = "No mistake shows in more than one of your projects. These recur within one:"
    if shared:
        heading = f"{count(shared, 'mistake')} in several of your projects, then the others:"
    entries = [
        entry(f"{number}.", group, {})
        + f"\n    {'In:':<10}{', '.join(p.root.name for p in projects)}"
        for number, (group, projects) in enumerate(shown, 1)
    ]
    if more := len(found) - len(shown):
        entries.append(f"{more} more: {how_to('mistakes --everywhere --all')}")
    return "\n\n".join([heading, *entries])


def noise(groups: list[Group]) -> str:
    if not groups:
        return "No failure was set aside as noise."
    lines = ["These failures were set aside, because they have nothing to teach:", ""]
    for group in sorted(groups, key=lambda group: -len(group.occurrences)):
        example = group.example.failed or group.example.user_said
        lines.append(f"{len(group.occurrences):>5}  {group.signature}")
        lines.append(f"       {style(one_line(example, 90), dim=True)}")
    return "\n".join(lines)


def _answer(group: Group, rules: Rules) -> tuple[str, int | None]:
    """The rules against it, and how often it was made with none or despite one."""
    names = dict.fromkeys(rules[id].rule for id in group.ids if id in rules)
    if not names:
        return "", None
    since = (m for m in group.occurrences if m.id not in rules or m.at >= rules[m.id].since)
    return ", ".join(names), sum(1 for _ in since)


def entry(label: str, group: Group, rules: Rules, command: str = "") -> str:
    rows = [*_evidence(group), ("Command", command)]
    rule, since = _answer(group, rules)
    if rule and group.parts[1:]:
        rows.append(("Rule", f"{rule}, for some of these"))
    elif rule:
        rows.append(("Rule", f"{rule}; made again {count(since, 'time')} since" if since else rule))
    lines = _head(label, group) + _rows(rows)
    if (found := suggestion(group)) and not rules.keys() >= {*found.against.ids}:
        lines.append(_suggests(found.text))
    return "\n".join(lines)


def _head(label: str, group: Group) -> list[str]:
    cost, sessions = group.cost, count(group.sessions, "session")
    if group.example.routine:
        facts = [f"{count(len(group.occurrences), 'time')} in {sessions}"]
    else:
        facts = [sessions]
        facts += [f"{count(cost.calls, 'call')} wasted"] if cost.calls else []
        facts += [f"you stepped in {count(cost.prompts, 'time')}"] if cost.prompts else []
    facts += [f"last on {date.fromtimestamp(group.last_at)}"]
    facts += ["about you, not about this project"] if group.example.scope == "personal" else []
    return [
        f"{label:>3} {style(group.signature, bold=True)}",
        f"    {style(', '.join(facts), dim=True)}",
    ]


def _suggests(rule: str) -> str:
    """Never cut, since the user keeps these very words."""
    lines = textwrap.wrap(rule, _BRIEF, break_on_hyphens=False, break_long_words=False)
    return "    Suggests: " + f"\n{' ' * 14}".join(style(line, "cyan") for line in lines)


def _rows(rows: list[tuple[str, str]], width: int = _WIDTH) -> list[str]:
    colours = dict.fromkeys(("Worked", "Cure", "Command"), "green")
    return [
        f"    {label + ':':<10}{style(one_line(text, width), colours.get(label))}"
        for label, text in rows
        if text
    ]


def _evidence(group: Group) -> list[tuple[str, str]]:
    if group.parts[1:]:
        rows = [("Fails", _lint_rule(part)) for part in group.parts[:_LINT_RULES]]
        more = len(group.parts) - _LINT_RULES
        return [*rows, ("And", count(more, "more rule"))] if more > 0 else rows
    example = group.example
    rows = [
        ("Claimed" if example.kind == "disputed" else "Tried", example.failed),
        ("Got", example.error),
        *(("You said", quote) for quote in group.quotes[:_QUOTES]),
        ("It then" if example.kind in WISHES else "Worked", example.cure.call),
        ("Cure", example.cure.describe() or _unknown(example)),
    ]
    return [(label, text) for label, text in rows if text]


def _unknown(example: Mistake) -> str:
    is_open = example.kind in ("command", "path", "check") and not (
        example.cure.call or example.noise
    )
    return "none is known" if is_open else ""


def _lint_rule(group: Group) -> str:
    example = group.example
    cure = f", cured by `{example.cure.call}`" if example.cure.call else f", as in {example.error}"
    return f"{example.lint_rule} in {count(group.sessions, 'session')}{cure}"


def commands_for(project: Project, survey: Survey) -> dict[str, str]:
    found = {}
    with suppress(HardwonError):
        files = Files(project.path)
        proposals, in_force = read_proposals(files), command_texts(files)
        missing = missing_commands(project, files)
        for routine in survey.routines():
            for p in proposals_for(routine, proposals):
                if p.status == "pending":
                    found[routine.id] = f"one waits for you: {how_to(f'review {p.id}')}"
                elif p.status == "accepted" and p.name in missing:
                    found[routine.id] = f"its file is gone: {how_to(f'accept {missing[p.name]}')}"
                elif p.status == "accepted" and (p.name in in_force or p.level != "command"):
                    found[routine.id] = f"/{p.name}" if p.level == "command" else p.name
    return found
