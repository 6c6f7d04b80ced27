"""The lessons that were heard once, and wait for a second session."""

from datetime import date

from hardwon.cli.terminal import how_to, style
from hardwon.mistakes.mistake import Mistake
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import read_proposals
from hardwon.store.project import Project
from hardwon.text import one_line
from hardwon.wiki.bar import waiting

_SHOWN = 3


def heard_once(project: Project) -> list[Mistake]:
    """One that any proposal was about has had its answer."""
    answered = {id for proposal in read_proposals(project.files()) for id in proposal.mistakes}
    return waiting(read_survey(project).groups(), answered)


def as_json(wish: Mistake) -> dict[str, object]:
    return {"id": wish.id, "rule": wish.signature, "user_said": wish.user_said, "at": wish.at}


def listing(wishes: list[Mistake], everything: bool = False) -> str:
    if not wishes:
        return ""
    lines = ["You said these once. Each is proposed if you say it in another session:"]
    for wish in wishes if everything else wishes[:_SHOWN]:
        said = f'{date.fromtimestamp(wish.at)}: "{one_line(wish.user_said, 120)}"'
        lines += [
            f"  {wish.id}  {wish.signature}",
            f"  {'':<{len(wish.id)}}  {style(said, dim=True)}",
        ]
    if wishes[_SHOWN:] and not everything:
        lines.append(f"{len(wishes) - _SHOWN:,} more: {how_to('review --once')}")
    return "\n".join([*lines, f"To keep one now: {how_to('remember --from ID')}"])
