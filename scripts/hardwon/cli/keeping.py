"""Putting a rule of the user's into force, and what they are told and offered after that."""

from collections.abc import Sequence

from hardwon.cli import key_review, last_shown
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation
from hardwon.cli.proposal_card import card
from hardwon.cli.terminal import how_to, style
from hardwon.memory.contradictions import contradict
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.similarity import wording
from hardwon.mistakes.groups import Group
from hardwon.personal.copies import names_elsewhere, naming_lock
from hardwon.proposals import remembered
from hardwon.proposals.ban_tripwires import offer_tripwires
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.told import Told
from hardwon.text import one_line


def keep(
    invocation: Invocation,
    text: str,
    against: Group | None = None,
    personal: bool = False,
    replace: str = "",
    paths: Sequence[str] = (),
    is_read: bool = False,
) -> Proposal:
    """With `is_read`, the text is on the screen already."""
    project = invocation.project_here
    with naming_lock(invocation.home):
        invocation.publish()  # So that it is compared with the personal rules as they are now.
        taken = names_elsewhere(invocation.home) if personal else set()
        proposal = remembered.remember(project, text, personal, replace, taken, against, paths)
        lines = _lines(invocation, proposal, text, bool(paths), is_read)
        invocation.say("\n".join(lines) + export_reminder(invocation))
        invocation.publish()  # This names the rules that it contradicts.
    return proposal


def offer_tripwire(invocation: Invocation, rule: Proposal) -> tuple[Proposal | None, bool]:
    """The proposal, if there is one, and whether the user quit at it."""
    project = invocation.project_here
    proposal, refused = offer_tripwires(project, rule)
    for backtest in refused:
        invocation.say(f"A tripwire would be in the way too often. {backtest.summary()}")
    if not proposal:
        return None, False
    invocation.say("\nThat rule bans a command. A tripwire can turn such calls back:")
    if invocation.can_ask:
        return proposal, not key_review.in_terminal(invocation, [proposal])
    last_shown.note(project, proposal)
    accept, reject = (how_to(f"{verb} {proposal.id}") for verb in ("accept", "reject"))
    invocation.say(f"{card(project, proposal)}\n`{accept}` sets it, and `{reject}` does not.")
    return proposal, False


def _lines(
    invocation: Invocation, proposal: Proposal, text: str, has_paths: bool, is_read: bool
) -> list[str]:
    where = ", for all your projects" if proposal.is_personal else ""
    lines = [f"Remembered as {proposal.name}{where}."] if proposal.action == "lesson" else []
    lines += [f'It says: "{text}"'] if proposal.mistakes and not is_read else []
    lines += [
        f'It replaces "{one_line(old, 120)}" ({id}).' for id, old in proposal.replaces.items()
    ]
    lines += [
        f"This changed {invocation.project_here.root / c.path}."
        for c in proposal.changes
        if c.is_passage
    ]
    lines.append(f"The agent has it from your next prompt. `{how_to('undo')}` takes it back.")
    if proposal.is_personal and proposal.action != "lesson":
        lines.insert(-1, "That holds for all your projects.")
    if (rule := Rulebook(invocation.project_here.files()).get(proposal.name)) and rule.only_for:
        opening = "It" if has_paths or not proposal.replaces else "Like that rule, it"
        lines.insert(-1, f"{opening} is only for {', '.join(rule.only_for)}.")
    alike = remembered.alike(invocation.project_here, text.strip())
    notes = [_note(one, text) for one in alike if not contradict(text, one.text)]
    return [" ".join(lines), *(style(note, "yellow") for note in notes[:1])]


def _note(other: Told, text: str) -> str:
    if other.host:
        return f"{other.quoted} says much the same, but the other agent does not get that."
    if wording(other.text) == wording(text):
        return f"It repeats {other.quoted}. If that is enough: `{how_to('undo')}`"
    step = f" If that should go: `{how_to(f'skills retire {other.id}')}`" if other.own else ""
    return f"It is much like {other.quoted}.{step}"
