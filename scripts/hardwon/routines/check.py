"""Would a command have served at the times that its writer did not see? The judge says."""

from pydantic import BaseModel

from hardwon.masking import mask
from hardwon.memory import frontmatter
from hardwon.model.ask import Question, ask
from hardwon.model.prompts import data, instructions, sections
from hardwon.model.runner import Runner
from hardwon.proposals import instruction_edits
from hardwon.proposals.proposal import Check, Proposal
from hardwon.routines.occurrences import Occurrence, described
from hardwon.store.project import Project
from hardwon.text import one_line
from hardwon.traces.sendable import Sendable

CHECK_USD = 0.10
_COMMAND_CHARACTERS = 12_000


class Judged(BaseModel):
    time: int
    is_the_job: bool
    arguments: str = ""
    missed: str = ""
    unwanted: str = ""


class Judgments(BaseModel):
    times: list[Judged]


def check(
    runner: Runner, project: Sendable, proposal: Proposal, unseen: list[Occurrence], about: str
) -> list[Check]:
    """Without the times that turn out to be something else. Raises UnusableReply."""
    prompt = sections(
        data("The command", prompt_of(project, proposal), _COMMAND_CHARACTERS),
        data("The times", described(unseen, about)),
    )

    def refusal(reply: Judgments) -> str:
        is_whole = sorted(one.time for one in reply.times) == list(range(1, len(unseen) + 1))
        return "" if is_whole else f"Give each time from 1 to {len(unseen)}, once."

    question = Question("judge", instructions(__file__), prompt, Judgments, CHECK_USD)
    return [
        Check(
            episode=unseen[one.time - 1].ref,
            arguments=one_line(mask(one.arguments)),
            missed=one_line(mask(one.missed)),
            unwanted=one_line(mask(one.unwanted)),
        )
        for one in ask(runner, question, refusal, project.cache / "replies").value.times
        if one.is_the_job
    ]


def prompt_of(project: Project, proposal: Proposal) -> str:
    """What the agent would get, before its arguments are put in."""
    change = proposal.changes[0]
    text = instruction_edits.texts(project.root, change)[1] if change.is_passage else change.after
    return frontmatter.split(text or "")[1].strip()
