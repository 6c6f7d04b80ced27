"""Which routine is due for a command, and which command for a revision. Each is one proposal."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from hardwon.errors import UnusableReply
from hardwon.memory.agent_context import AgentContext
from hardwon.mistakes.groups import Group
from hardwon.mistakes.occasions import occasions
from hardwon.mistakes.repeated_steps import SESSIONS
from hardwon.mistakes.survey import Survey
from hardwon.model.runner import Runner
from hardwon.model.set_aside import SetAside
from hardwon.proposals.decisions import submit
from hardwon.proposals.proposal import Example, Proposal, pending, read_proposals
from hardwon.proposals.trial_record import Trial
from hardwon.routines.check import CHECK_USD, check
from hardwon.routines.occurrences import Occurrence, occurrences_in
from hardwon.routines.uses import commands_in_force, proposals_for
from hardwon.routines.writer import WRITER_USD, Writer
from hardwon.store.project import Project
from hardwon.store.records import read_record, write_record
from hardwon.text import count, one_line
from hardwon.traces.sendable import Sendable
from hardwon.wiki.pages import log

CONSIDERED = "wiki/routines.json"
_SHOWN, _UNSEEN = 6, 4
_WORDINGS = 12
_USES = 2
_GROWTH = 1.5  # What came to nothing is looked at again once there is this much more of it.


class Considered(BaseModel):
    times: dict[str, int] = {}  # By `Due.key`, its `times` when it was last looked at.


class Due(NamedTuple):
    key: str
    times: int
    refs: list[str]  # The prompts, oldest first.
    routine: Group | None = None
    command: str = ""  # Or else the command that they invoked.
    refused: Sequence[Proposal] = ()


def due(project: Project, survey: Survey, put_off: Container[str] = ()) -> list[Due]:
    """A revision first, since its command is in use. Then the most typed lately."""
    considered = read_record(project.files(), CONSIDERED, Considered).times
    return [
        one
        for one in (*_revisions(project, survey), *_routines(project, survey))
        if one.times >= int(_GROWTH * considered.get(one.key, 0)) and one.key not in put_off
    ]


def _routines(project: Project, survey: Survey) -> Iterator[Due]:
    """What the user has decided on once is not offered again, unless only its words were wrong."""
    proposals = read_proposals(project.files())
    for routine in survey.routines():
        times, earlier = occasions(routine.occurrences), proposals_for(routine, proposals)
        if times >= SESSIONS and all(proposal.wants_other_words for proposal in earlier):
            refs = [one.message for one in routine.occurrences]
            yield Due(f"{routine.id} {len(earlier)}", times, refs, routine, refused=earlier)


def _revisions(project: Project, survey: Survey) -> Iterator[Due]:
    files = project.files()
    if not (commands := commands_in_force(files, survey)):
        return
    changed = {change.path for proposal in pending(files) for change in proposal.changes}
    decided = [p for p in read_proposals(files) if p.action == "routine" and p.decided]
    paths = {name: file.path for name, file in AgentContext(project.root).commands.items()}
    # A use tells something only if words came with it or after it.
    said = {ref for message in survey.messages for ref in (message.ref, message.episode)}
    for name, since, uses in commands:
        own = {name, paths.get(name)}
        since = max([since, *(proposal.decided for proposal in decided if proposal.name in own)])
        refs = [ref for ref, at in uses.items() if at > since and ref in said]
        is_waiting = any(p.name in own for p in pending(files)) or paths.get(name) in changed
        if len(refs) >= _USES and name in paths and not is_waiting:
            yield Due(f"/{name} {since:.0f}", len(refs), refs, command=name)


def propose(runner: Runner, project: Sendable, survey: Survey, one: Due) -> Proposal | None:
    """It is submitted, unless the model sees no need or it fails its check."""
    with runner.reserve("proposer", WRITER_USD), runner.reserve("judge", CHECK_USD):
        spent_before = runner.spent_usd  # Nothing is begun that the budget cannot finish.
    try:
        result = _written(runner, project, survey, one)
    except UnusableReply as error:
        SetAside(runner.home, project).add("proposer", "routine", [one.key], error)
        return None
    with project.change_rules("Consider a command") as files:
        considered = read_record(files, CONSIDERED, Considered)
        considered.times[one.key] = one.times
        write_record(files, CONSIDERED, considered)
        if isinstance(result, str):
            log(files, f"No command is offered for {one.key.split()[0]}. {result}")
            return None
        result.cost_usd = runner.spent_usd - spent_before
        submit(files, result)
    return result


def _written(runner: Runner, project: Sendable, survey: Survey, one: Due) -> Proposal | str:
    by_session: dict[str, set[str]] = defaultdict(set)
    for ref in one.refs:
        by_session[ref.partition("/")[0]].add(ref)

    def read(sessions: Iterable[str], most: int) -> list[Occurrence]:
        """The newest, and from as many sessions as can be."""
        each = [occurrences_in(project, id, by_session[id])[::-1] for id in list(sessions)[:most]]
        chosen = [own[n] for n in range(most) for own in each if own[n:]][:most]
        return sorted(chosen, key=lambda occurrence: occurrence.turns[0].at)

    newest = list(by_session)[::-1]
    # A revision rests on what was added twice, so no use can be spared.
    held_out = newest[::3][:_UNSEEN] if one.routine else []
    shown, unseen = read((s for s in newest if s not in held_out), _SHOWN), read(held_out, _UNSEEN)
    if not shown or (one.routine and not unseen):
        return "Too few of its times began with a prompt."
    about = one.routine.signature if one.routine else f"What they do with /{one.command}"
    proposal = Writer(project, survey, about, shown, one.command, one.refused).write(runner)
    if isinstance(proposal, str):
        return "The proposer saw no need for one."
    proposal.episodes = [occurrence.ref for occurrence in (*shown, *unseen)]
    if not one.routine:
        proposal.summary = f"You keep adding the same thing to /{one.command}."
        reason = f"It was written from {count(len(shown), 'use')}, and is not checked."
        proposal.trial = Trial(reason=reason, finished=True)
        return proposal
    proposal.checks = check(runner, project, proposal, unseen, about)
    served = sum(result.is_served for result in proposal.checks)
    reason = (
        f"It would have served {served} of {count(len(proposal.checks), 'time')} "
        "that its writer did not see, as a model judged."
    )
    if not served or 2 * served < len(proposal.checks):
        return reason
    proposal.trial = Trial(reason=reason, finished=True)
    _cite(proposal, one.routine)
    return proposal


def _cite(proposal: Proposal, routine: Group) -> None:
    times = f"{count(len(routine.occurrences), 'time')} in {count(routine.sessions, 'session')}"
    proposal.summary = f"You asked for these steps {times}."
    proposal.mistakes = [routine.id]
    cited = [one for one in routine.occurrences if one.message in proposal.episodes]
    proposal.signatures = list(dict.fromkeys(one_line(m.user_said) for m in cited))[:_WORDINGS]
    proposal.example = Example(episode=cited[-1].message, user_said=cited[-1].user_said)
