"""Putting proposals through the gate, and acting on its verdicts."""

from collections.abc import Callable
from contextlib import suppress

from hardwon.errors import HardwonError
from hardwon.gate.experiment import Experiment
from hardwon.gate.trial import run_trial
from hardwon.memory.skills import read_purpose
from hardwon.model.runner import Runner
from hardwon.personal.scope import also_made_in
from hardwon.proposals import decisions, instruction_edits
from hardwon.proposals.impact_log import note_proposal
from hardwon.proposals.proposal import Proposal, read_proposals, save
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.tasks.derive import derive_tasks


class _Overtaken(Exception):
    """The user rejected or edited the proposal while it was being tested."""


def under_test(files: Files) -> list[Proposal]:
    """Those that more replays could tell more about, the least tested first."""
    unfinished = [
        proposal
        for proposal in read_proposals(files)
        if proposal.status in ("pending", "accepted") and not proposal.trial.finished
    ]
    return sorted(unfinished, key=lambda p: (p.status != "pending", len(p.trial.pairs)))


def gate_proposals(
    runner: Runner, project: Project, on_pair: Callable[[Proposal], None] = lambda proposal: None
) -> list[Proposal]:
    """Carry every open trial as far as tasks and budget allow."""
    project.ensure_thawed()
    _auto_accept(runner, project)
    tested = []
    if proposals := under_test(project.files()):
        derive_tasks(project, should_yield=runner.should_yield)
    for proposal in proposals:
        try:
            tested.append(_gate(runner, project, proposal, on_pair))
        except _Overtaken:
            continue
        _auto_accept(runner, project)  # At once, since the next trial may be interrupted.
    now = {proposal.id: proposal for proposal in read_proposals(project.files())}
    return [now.get(proposal.id, proposal) for proposal in tested]


def _auto_accept(runner: Runner, project: Project) -> None:
    if runner.home.settings().auto_accept:
        for proposal in filter(_may_go_live, read_proposals(project.files())):
            # One that no longer fits waits for the user, who is told why on accepting it.
            with suppress(HardwonError):
                decisions.accept(project, proposal.id, "gate", "`auto_accept` is on.")


def _may_go_live(proposal: Proposal) -> bool:
    return (
        (proposal.status, proposal.action, proposal.trial.verdict)
        == ("pending", "lesson", "better")
        and not proposal.changes_repository
        and not (proposal.flags or proposal.is_personal)
        and not proposal.ends_a_rule  # Only the user does that.
        and not proposal.trial.is_only_followed  # A misread wish would be followed too.
    )


def experiment_for(project: Project, proposal: Proposal) -> Experiment | str:
    """Today's memory with and without the edit, in force or not. Or why there is no such pair."""
    files, path = project.files(), proposal.changes[0].path
    without, with_edit = files.copy(), files.copy()
    old, new = dict[str, str](), dict[str, str]()
    try:
        if proposal.level == "instructions":
            old[path], new[path] = instruction_edits.texts(project.root, proposal.changes[0])
        elif proposal.status == "accepted":
            decisions.apply(without, [change.reversed() for change in proposal.changes])
        else:
            decisions.apply(with_edit, proposal.changes)
    except HardwonError:
        return "The rule has changed since this edit was written."
    if old == new and all(without.read(c.path) == with_edit.read(c.path) for c in proposal.changes):
        return "The agent would be told the same with and without this edit."
    return Experiment(
        before=without,
        after=with_edit,
        before_instructions=old,
        after_instructions=new,
        mistakes=set(proposal.mistakes),
        detectors=proposal.detectors,
        written=proposal.created,
        rules=[] if proposal.level in ("specialist", "instructions") else [proposal.name],
        about=proposal.diff,
    )


def _gate(
    runner: Runner, project: Project, proposal: Proposal, on_pair: Callable[[Proposal], None]
) -> Proposal:
    def save_pair(trial: Trial) -> None:
        on_pair(_record(project, proposal, trial))

    experiment, trial = experiment_for(project, proposal), proposal.trial
    if isinstance(experiment, Experiment):
        trial = run_trial(runner, project, experiment, trial, save_pair)
        if proposal.is_personal and not trial.finished:
            for other in also_made_in(runner.home, project, proposal.mistakes):
                trial = _carry_on_in(runner, other, proposal, trial, save_pair)
    else:  # What was measured stands, and nothing is left to test.
        reason = trial.reason if trial.pairs else experiment
        trial = trial.model_copy(update={"finished": True, "reason": reason})
    return _record(project, proposal, trial, is_last=True)


def _carry_on_in(
    runner: Runner, other: Project, proposal: Proposal, trial: Trial, save: Callable[[Trial], None]
) -> Trial:
    """On another project's tasks, with that project's account. Only the scores come back."""
    if trial.finished or other.frozen or not other.is_in_place:
        return trial
    change, known = proposal.changes[0], len(trial.pairs)
    without, with_edit = other.files(), other.files()
    without.write(change.path, change.before)
    with_edit.write(change.path, change.after)
    ids, rules = set(proposal.mistakes), [proposal.name]
    experiment = Experiment(without, with_edit, mistakes=ids, written=proposal.created, rules=rules)

    def scores(so_far: Trial) -> Trial:
        new = [pair.without_words() for pair in so_far.pairs[known:]]
        return so_far.model_copy(update={"pairs": [*trial.pairs, *new]})

    derive_tasks(other, should_yield=runner.should_yield)
    theirs = Runner(runner.home, other.name, runner.should_yield)
    theirs.keep_usd = runner.keep_usd
    try:
        result = run_trial(theirs, other, experiment, trial, lambda so_far: save(scores(so_far)))
    finally:
        runner.spent_usd += theirs.spent_usd
        runner.tokens += theirs.tokens
    return scores(result) if result.pairs[known:] else trial


def _record(project: Project, tested: Proposal, trial: Trial, is_last: bool = False) -> Proposal:
    with project.change(f"Test {tested.id}") as files:
        proposal = next((p for p in read_proposals(files) if p.id == tested.id), None)
        if not proposal or proposal.changes != tested.changes:
            raise _Overtaken
        if proposal.is_withdrawn or (proposal.failed and proposal.trial.verdict != "worse"):
            raise _Overtaken
        previous, proposal.trial = proposal.trial, trial
        save(files, proposal)
        if trial.verdict == "worse" and previous.verdict != "worse":
            _turn_down(files, proposal)
        elif is_last and trial.verdict != "worse" and _is_news(tested.trial, trial):
            note_proposal(files, proposal, "tested")
    return proposal


def _is_news(old: Trial, new: Trial) -> bool:
    return len(old.pairs) != len(new.pairs) or (not new.pairs and old.reason != new.reason)


def _turn_down(files: Files, proposal: Proposal) -> None:
    """A harmful edit is rejected. One that is live already stays until the user retires it."""
    if proposal.status == "accepted":
        note_proposal(files, proposal, "tested")
        # The user's own file is theirs to change back, with `undo`.
        if proposal.level == "instructions" or read_purpose(files, proposal.name).pinned:
            return
        retirement = Proposal(
            level=proposal.level,
            name=proposal.name,
            action="retire",
            summary=f"Replays show that {proposal.id} does harm. This takes it back.",
            changes=[change.reversed() for change in proposal.changes],
            patterns=proposal.patterns,
            trial=Trial(
                reason=f"Not tested apart from {proposal.id}: {proposal.trial.reason}",
                finished=True,
            ),
        )
        decisions.submit(files, retirement)
        return
    decisions.decide(files, proposal, "rejected", "gate")
    if proposal.action == "lesson":
        decisions.reconsider(files, proposal)
