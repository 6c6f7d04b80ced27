"""The proposal that a slash command showed last, which `accept` and `reject` mean with no id."""

import os

from hardwon.cli import proposal_view as view
from hardwon.cli.terminal import from_slash_command, how_to, shown_as
from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.live.slash import MAX_CHARACTERS, SLASH_VARIABLE
from hardwon.proposals.decisions import in_state
from hardwon.proposals.proposal import Proposal, find_proposal, pending
from hardwon.store.project import Project
from hardwon.text import count

# Room for the lines that a command has said already, in an answer that is cut at its end.
_OTHER_LINES = 1_500


def show(project: Project, proposal: Proposal, whole: bool = False, above: str = "") -> str:
    """Its screen, and how to decide on it."""
    text = above + view.screen(project, proposal, whole)
    is_noted = len(shown_as(text)) < MAX_CHARACTERS - _OTHER_LINES and note(project, proposal)
    is_alone = len(pending(project.files())) == 1 and not from_slash_command()
    return f"{text}\n{view.next_steps(proposal, needs_id=not (is_noted or is_alone))}"


def show_next(project: Project) -> str:
    """To follow a decision."""
    if not from_slash_command():
        return ""
    locations.remove_file(_path(project))
    if not (waiting := pending(project.files())):
        return ""
    return f"\n\n{count(len(waiting), 'proposal')} to go.\n{show(project, waiting[0])}"


def note(project: Project, proposal: Proposal) -> bool:
    if from_slash_command():
        line = f"{proposal.id} {view.stamp(proposal)}"
        locations.replace_file(_path(project), line.encode(), sync=False)
    return from_slash_command()


def noted(project: Project) -> tuple[str, str]:
    """Its id and its stamp, or nothing."""
    line = locations.read_line(_path(project)) if from_slash_command() else ""
    id, _, stamp = line.partition(" ")
    return id, stamp


def meant(project: Project, id: str | None, verb: str) -> Proposal:
    """The proposal named, or else the one just shown, or else the only one that waits."""
    files = project.files()
    if id:
        return find_proposal(files, id)
    id, stamp = noted(project)
    if id:
        proposal = in_state(files, id, "pending")
        if view.stamp(proposal) != stamp:
            raise HardwonError(f"{id} has changed since you saw it: `{how_to(f'review {id}')}`")
        return proposal
    if not (waiting := pending(files)):
        raise HardwonError("No proposal is waiting.")
    first = waiting[0]
    if waiting[1:]:
        ids = ", ".join(proposal.id for proposal in waiting)
        raise HardwonError(f"Say which of {ids}, as in `{how_to(f'{verb} {first.id}')}`.")
    if verb == "accept" and from_slash_command() and view.must_be_read(first):
        raise HardwonError(f"Read {first.id} before you accept it: `{how_to('review')}`")
    return first


def _path(project: Project) -> str:
    state = locations.session_state(str(project.path), os.environ[SLASH_VARIABLE])
    return os.path.join(state, locations.SHOWN)
