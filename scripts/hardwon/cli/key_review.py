"""The review with one key for each decision. A terminal and the mod both drive it."""

from dataclasses import dataclass, field

from hardwon.cli import deciding
from hardwon.cli import proposal_view as view
from hardwon.cli.export_reminder import export_reminder
from hardwon.cli.invocation import Invocation
from hardwon.cli.proposal_card import card, wording
from hardwon.cli.terminal import echo, open_editor, prompt, read_key, style
from hardwon.errors import HardwonError
from hardwon.proposals.decisions import in_state
from hardwon.proposals.proposal import Proposal, pending
from hardwon.proposals.user_edit import revise, reword
from hardwon.store.project import Project

ACCEPT, REJECT, LATER, REWORD, SAY_WHY, MORE, QUIT = "arsewmq"
ESCAPE = "\x1b"
WHY = "Why not? The next round reads this"


@dataclass
class Place:
    """Where the user is in the review."""

    id: str = ""
    stamp: str = ""  # Of the proposal as it was shown.
    is_whole: bool = False
    postponed: list[str] = field(default_factory=list)


class Review:
    def __init__(self, invocation: Invocation, place: Place, only: list[str] | None = None) -> None:
        self.invocation, self.place, self.only = invocation, place, only
        self.project: Project = invocation.project_here

    def waiting(self) -> list[Proposal]:
        found = {p.id: p for p in pending(self.project.files()) if p.id not in self.place.postponed}
        return [found[id] for id in self.only or found if id in found]

    def turn_to(self, waiting: list[Proposal]) -> Proposal:
        """The proposal to show: the same one for as long as it waits."""
        place = self.place
        proposal = next((p for p in waiting if p.id == place.id), waiting[0])
        place.is_whole = view.must_be_read(proposal) or (place.is_whole and proposal.id == place.id)
        place.id, place.stamp = proposal.id, view.stamp(proposal)
        return proposal

    def text(self, proposal: Proposal) -> str:
        if self.place.is_whole:
            return view.screen(self.project, proposal, whole=True)
        return card(self.project, proposal)

    def keys(self, proposal: Proposal) -> dict[str, str]:
        keys = {ACCEPT: "accept", REJECT: "reject", LATER: "later"}
        if wording(proposal):
            keys[REWORD] = "reword"
        keys[SAY_WHY] = "say why not"
        return keys if self.place.is_whole else keys | {MORE: "more"}

    def press(self, key: str, text: str = "") -> str:
        """Do what the key says to the proposal that was shown. Returns what to tell the user."""
        project, place = self.project, self.place
        if key == LATER:
            place.postponed.append(place.id)
            return ""
        proposal = in_state(project.files(), place.id, "pending")
        if view.stamp(proposal) != place.stamp:
            raise HardwonError(f"{place.id} has just changed, so nothing was done. Read it again.")
        if key == ACCEPT:
            proposal, lines = deciding.accept(project, proposal)
            lines += deciding.what_follows(proposal, f"undo {proposal.id}")
            return " ".join(lines) + export_reminder(self.invocation)
        if key in (REJECT, SAY_WHY):
            return "\n".join(deciding.reject(project, place.id, text)[1])
        if key == REWORD and text.strip() != wording(proposal):
            reword(project, place.id, text)
        place.is_whole |= key == MORE
        return ""


def menu(keys: dict[str, str]) -> str:
    return "  ".join(f"{style(key, 'cyan', bold=True)}: {does}" for key, does in keys.items())


def in_terminal(invocation: Invocation, proposals: list[Proposal], whole: bool = False) -> bool:
    """Ask about each of these that still waits. False if the user quits before the end."""
    if not proposals:
        return True
    place = Place(proposals[0].id, is_whole=whole)
    review = Review(invocation, place, [proposal.id for proposal in proposals])
    drafts: dict[str, str] = {}
    while waiting := review.waiting():
        proposal = review.turn_to(waiting)
        keys = review.keys(proposal) | {QUIT: "quit"}
        left = style(f"({len(waiting)} left)", dim=True)
        echo(f"\n{review.text(proposal)}\n\n{menu(keys)}  {left}")
        key = read_key({*keys, ESCAPE})
        try:
            if key in (QUIT, ESCAPE):
                return False
            if key == REWORD:
                _edit(review.project, proposal, drafts)
                continue
            why = prompt(WHY, default="", show_default=False) if key == SAY_WHY else ""
            if said := review.press(key, why):
                echo(said)
        except HardwonError as error:
            echo(style(str(error), "red"))
    return True


def _edit(project: Project, proposal: Proposal, drafts: dict[str, str]) -> None:
    """After a refusal the editor opens on the user's own text, so that it is not lost."""
    draft = drafts.get(proposal.id)
    if draft := open_editor(draft or proposal.changes[0].after, extension=".md") or draft:
        drafts[proposal.id] = draft
        revise(project, proposal.id, draft)
        del drafts[proposal.id]
