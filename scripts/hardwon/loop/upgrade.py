"""What a project needs once, after the store has gone from an earlier format to format 3."""

from hardwon.disk import locations
from hardwon.memory.rulebook import Rulebook
from hardwon.proposals.proposal import read_proposals, save
from hardwon.store.files import Files
from hardwon.store.news import leave_news
from hardwon.store.project import Project

# Up to format 2, a session started with this many characters, and each skill had a heading.
_ROOM_THEN = 4_920
_HEADING_THEN = len("## Skill: \n\n\n")
# Nothing but its summary told a retirement that followed another project from the user's own.
_FOLLOWED = "It is no longer one of your personal rules."


def upgrade(project: Project) -> None:
    if any(project.path.glob("proposals/*.json")):
        with project.change("Upgrade to format 3") as files:
            for proposal in read_proposals(files):
                if (proposal.action, proposal.summary) == ("retire", _FOLLOWED):
                    save(files, proposal.model_copy(update={"is_own": False}))
    rules = Rulebook(Files(project.path)).counted
    size = sum(len(r.told) + (_HEADING_THEN + len(r.name) - 2 if r.skill else 1) for r in rules)
    if size > _ROOM_THEN:
        leave_news(
            project,
            f"every session now starts with all {len(rules):,} of your rules. Some of them had "
            "been left out for lack of room, and are back: /hardwon:skills",
        )
    locations.remove_file(str(project.path / locations.UPGRADED))
