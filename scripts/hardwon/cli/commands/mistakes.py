"""`hardwon mistakes`: what keeps going wrong, found with no model."""

import click

from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, style
from hardwon.mistakes.survey import Group, Survey, survey
from hardwon.store.text import count, one_line
from hardwon.traces.importer import complete_sessions
from hardwon.traces.totals import totals

_SHOWN = 10
_SHOWN_ONCE = 3
_WIDTH = 160


@click.command()
@click.option("--all", "everything", is_flag=True, help="Also what happened in one session only.")
@click.option("--noise", is_flag=True, help="Instead, the failures that hold no lesson.")
@invoked
def mistakes(invocation: Invocation, everything: bool, noise: bool) -> None:
    """Show the mistakes that recur in this project, costliest first.

    Each comes with a real example, and with what then worked. It calls no model. With --json,
    those seen in one session only follow those that recur.

    \b
    Examples:
      hardwon mistakes
      hardwon mistakes --all
    """
    invocation.home.settings()  # Puts a hand edit of `exclude` into force.
    complete_sessions(invocation.project)
    found = survey(invocation.project)
    groups = found.noise() if noise else found.groups()
    if not (sessions := totals(invocation.project)["sessions"]):
        text = (
            f"No sessions are recorded for {invocation.project.root} yet. "
            "Work in Claude Code here, or read your history with `hardwon import`."
        )
    else:
        text = _noise(groups) if noise else _overview(found, sessions, groups, everything)
    invocation.answer([_as_data(group) for group in groups], text)


def _as_data(group: Group) -> dict[str, object]:
    example = group.example
    return {
        "signature": group.signature,
        "kind": group.kind,
        "sessions": group.sessions,
        "example": "\n".join(f"{label}: {text}" for label, text in _evidence(group)),
        "fix": example.fix,
        "occurrences": len(group.occurrences),
        "cost": group.cost.model_dump(),
        "episodes": list(dict.fromkeys(mistake.episode for mistake in group.occurrences)),
        "noise": example.noise,
    }


def _overview(found: Survey, sessions: int, groups: list[Group], everything: bool) -> str:
    seen = count(sessions, "session")
    recurring = [group for group in groups if group.recurs]
    shown = groups if everything else recurring[:_SHOWN] or groups[:_SHOWN_ONCE]
    if recurring:
        verb = "recurs" if len(recurring) == 1 else "recur"
        heading = f"{count(len(recurring), 'mistake')} {verb} in {seen}, costliest first:"
    elif groups:
        heading = f"Nothing recurs in {seen} yet. Seen in one session so far:"
    else:
        heading = f"No mistakes found in {seen}. If you saw one, tell `{how_to('note')}`."
    footer = []
    if hidden := len(groups) - len(shown):
        footer.append(f"{hidden} more: {how_to('mistakes --all')}")
    if noisy := sum(bool(mistake.noise) for mistake in found.mistakes):
        footer.append(f"{count(noisy, 'failure')} with no lesson: {how_to('mistakes --noise')}")
    entries = [_entry(number, group) for number, group in enumerate(shown, 1)]
    return "\n\n".join(filter(None, [heading, *entries, "\n".join(footer)]))


def _entry(number: int, group: Group) -> str:
    cost = group.cost
    facts = [count(group.sessions, "session")]
    facts += [f"{count(cost.calls, 'call')} wasted"] if cost.calls else []
    facts += [f"you stepped in {count(cost.prompts, 'time')}"] if cost.prompts else []
    lines = [
        f"{number:>2}. {style(group.signature, bold=True)}",
        f"    {style(', '.join(facts), dim=True)}",
    ]
    for label, text in _evidence(group):
        colour = "green" if label == "Worked" else None
        lines.append(f"    {label + ':':<10}{style(one_line(text, _WIDTH), colour)}")
    return "\n".join(lines)


def _evidence(group: Group) -> list[tuple[str, str]]:
    example = group.example
    parts = [
        ("Claimed" if example.kind == "disputed" else "Tried", example.failed),
        ("Got", example.error),
        ("You said", example.user_said),
        ("Worked", example.fix),
    ]
    return [(label, text) for label, text in parts if text]


def _noise(groups: list[Group]) -> str:
    if not groups:
        return "No failure was set aside as noise."
    lines = ["Set aside, since they hold no lesson:", ""]
    for group in sorted(groups, key=lambda group: -len(group.occurrences)):
        lines.append(f"{len(group.occurrences):>5}  {group.signature}")
        lines.append(f"       {style(one_line(group.example.failed, 90), dim=True)}")
    return "\n".join(lines)
