"""`hardwon remember`: puts a rule of the user's own into force."""

import click

from hardwon.cli import mistakes_view
from hardwon.cli import proposal_view as view
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation, invoked
from hardwon.cli.terminal import how_to, style
from hardwon.errors import HardwonError, Misuse
from hardwon.memory.contradictions import contradict
from hardwon.memory.rulebook import Rulebook
from hardwon.memory.similarity import wording
from hardwon.mistakes.groups import Group
from hardwon.mistakes.survey import read_survey
from hardwon.personal.copies import names_elsewhere, naming_lock
from hardwon.proposals import remembered
from hardwon.proposals.proposal import Proposal
from hardwon.proposals.told import Told
from hardwon.store.project import Project
from hardwon.text import one_line


@click.command()
@click.argument("words", nargs=-1, metavar="TEXT")
@click.option("--personal", is_flag=True, help="Make it hold in all your projects.")
@click.option(
    "--replace",
    metavar="NAME",
    default="",
    help="End that rule. With FILE:LINE, delete that rule from a file of your repository.",
)
@click.option(
    "--from",
    "mistake",
    metavar="MISTAKE",
    default="",
    help="Make it the rule for this mistake, by its number or id. A wish needs no TEXT.",
)
@invoked
def remember(
    invocation: Invocation, words: tuple[str, ...], personal: bool, replace: str, mistake: str
) -> None:
    """Put a rule of yours into force now, in running sessions too. It calls no model.

    It names any rule that this one repeats or contradicts, and replaces its exact opposite. Later
    rounds tie it to the mistakes that it answers, test it, and offer a tripwire if the agent
    ignores it.

    \b
    Examples:
      hardwon remember "Use pnpm, never npm."
      hardwon remember --personal "Do not commit unless I ask."
      hardwon remember --replace use-pnpm-never-npm "Use bun."
    """
    text, project = " ".join(words), invocation.project_here
    entry = _entry(project, mistake) if mistake else None
    if entry and not text:
        if not entry.example.scope:
            example = how_to(f"remember --from {entry.id} TEXT")
            raise Misuse(f"Hardwon has no sentence for that mistake. Give one: `{example}`.")
        text = entry.signature
    with naming_lock(invocation.home):
        invocation.publish()  # So that it is compared with the personal rules as they are now.
        taken = names_elsewhere(invocation.home) if personal else set()
        proposal = remembered.remember(project, text, personal, replace, taken, entry)
        invocation.say("\n".join(_lines(invocation, proposal, text)) + export_reminder(invocation))
        invocation.publish()  # This names the rules that it contradicts.
    invocation.answer(view.as_json(proposal), "")


def _entry(project: Project, typed: str) -> Group:
    entries, _ = mistakes_view.listed(project, read_survey(project))
    key = typed.strip().lower()
    found = [e for number, e in enumerate(entries, 1) if key == str(number) or e.id.startswith(key)]
    if len(found) != 1:
        problem = "Several mistakes begin with" if found else "There is no mistake"
        raise HardwonError(
            f"{problem} '{one_line(typed, 40)}'. `{how_to('review --once')}` lists what you said "
            f"once, and `{how_to('mistakes --all')}` numbers every mistake."
        )
    return found[0]


def _lines(invocation: Invocation, proposal: Proposal, text: str) -> list[str]:
    where = ", for all your projects" if proposal.is_personal else ""
    lines = [f"Remembered as {proposal.name}{where}."] if proposal.action == "lesson" else []
    lines += [f'It says: "{text}"'] if proposal.mistakes else []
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
        lines.insert(-1, f"Like that rule, it is only for {', '.join(rule.only_for)}.")
    alike = remembered.alike(invocation.project_here, text.strip())
    notes = [_note(one, text) for one in alike if not contradict(text, one.text)]
    return [" ".join(lines), *(style(note, "yellow") for note in notes[:1])]


def _note(other: Told, text: str) -> str:
    if wording(other.text) == wording(text):
        return f"It repeats {other.quoted}. If that is enough: `{how_to('undo')}`"
    step = f" If that should go: `{how_to(f'skills retire {other.id}')}`" if other.own else ""
    return f"It is much like {other.quoted}.{step}"
