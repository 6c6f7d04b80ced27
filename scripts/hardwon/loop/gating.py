"""Putting proposals through the gate, and acting on its verdicts."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from hardwon.errors import HardwonError
from hardwon.gate.experiment import Experiment, make_tasks
from hardwon.gate.trial import run_trial
from hardwon.gate.verdict import Candidate, Enough
from hardwon.hosts import CLAUDE_CODE
from hardwon.loop.doubt import Doubt, doubt_about, may_go_live
from hardwon.memory.skills import Skill, read_purpose
from hardwon.mistakes.survey import read_survey
from hardwon.model.runner import Runner
from hardwon.personal.scope import also_made_in
from hardwon.proposals import decisions, instruction_edits
from hardwon.proposals.backtest import History
from hardwon.proposals.evidence import can_be_replayed
from hardwon.proposals.impact_log import note_proposal
from hardwon.proposals.proposal import Proposal, read_proposals, save
from hardwon.proposals.trial_record import Pair, Trial
from hardwon.record.counting import lesson_records
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.traces.sendable import Sendable


class _Overtaken(Exception):
    """The user decided on the proposal, or edited it, while it was being tested."""


def gate_proposals(
    runner: Runner,
    project: Sendable,
    on_pair: Callable[[Proposal], None] = lambda proposal: None,
    whole: bool = False,
) -> list[Proposal]:
    """Carry each open trial as far as there is doubt. With `whole`, as far as the gate goes."""
    project.ensure_thawed()
    _auto_accept(runner, project)
    tested: dict[str, Proposal] = {}
    doubted: list[tuple[Proposal, Doubt]] = []
    for proposal, doubt in _open_trials(runner, project):
        doubt = Doubt() if whole else doubt
        if isinstance(doubt, Doubt):
            doubted.append((proposal, doubt))
        elif not proposal.trial.pairs and proposal.trial.reason != doubt:
            with suppress(_Overtaken):
                tested[proposal.id] = _record(project, proposal, Trial(reason=doubt))
    # The money may not last, so each gets a pair before any gets a second, and proof comes last.
    turns: list[tuple[Proposal, Doubt, Enough | None]]
    turns = [(p, d, _has_a_pair) for p, d in doubted if not p.trial.pairs and doubted[1:]]
    turns += [(p, d, d.enough) for p, d in sorted(doubted, key=lambda one: not one[1].enough)]
    for proposal, doubt, enough in turns:
        with suppress(_Overtaken):
            now = _as_it_is(project.files(), proposal)
            if now.status == proposal.status and not now.trial.finished:
                tested[now.id] = _gate(runner, project, now, bool(doubt.enough), enough, on_pair)
        _auto_accept(runner, project)  # At once, since the next trial may be interrupted.
    return [proposal for proposal in read_proposals(project.files()) if proposal.id in tested]


def _open_trials(runner: Runner, project: Sendable) -> list[tuple[Proposal, Doubt | str]]:
    """Those that wait come first, the least tested ahead."""
    unfinished = [
        proposal
        for proposal in read_proposals(project.files())
        if proposal.status in ("pending", "accepted") and not proposal.trial.finished
    ]
    if not unfinished:
        return []
    unfinished.sort(key=lambda p: (p.status != "pending", len(p.trial.pairs)))
    survey, auto_accept = read_survey(project.whole), runner.home.settings().auto_accept
    records = lesson_records(project.whole, unfinished, survey)
    ignored = {
        id
        for id, record in records.items()
        if any(one.had_rule and survey.host_of(one.episode) == CLAUDE_CODE for one in record.made)
    }
    return [(p, doubt_about(p, survey, auto_accept, p.id in ignored)) for p in unfinished]


def _has_a_pair(pairs: Sequence[Pair], tasks: Collection[Candidate]) -> bool:
    return bool(pairs)


def _auto_accept(runner: Runner, project: Sendable) -> None:
    if runner.home.settings().auto_accept:
        for proposal in filter(may_go_live, read_proposals(project.files())):
            is_proved = proposal.trial.verdict == "better"
            if is_proved and can_be_replayed(proposal, read_survey(project.whole)):
                # One that no longer fits waits for the user, who is told why on accepting it.
                with suppress(HardwonError):
                    decisions.accept(project, proposal.id, "gate", "`auto_accept` is on.")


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
        fired_at=_fired_at(project, proposal),
        written=proposal.created,
        rules=[] if proposal.level in ("specialist", "instructions") else [proposal.name],
        about=proposal.diff,
        may_guess=False,
    )


def _fired_at(project: Project, proposal: Proposal) -> set[str] | None:
    if not proposal.backtests:
        return None
    skill, history = Skill.parse(proposal.changes[0].after or "", proposal.name), History(project)
    firings = (firing for wire in skill.tripwires for firing in history.firings(skill, wire))
    return {firing.call.id if firing.call else firing.episode.ref for firing in firings}


def _gate(
    runner: Runner,
    project: Sendable,
    proposal: Proposal,
    unasked: bool,
    enough: Enough | None,
    on_pair: Callable[[Proposal], None],
) -> Proposal:
    def save_pair(trial: Trial) -> None:
        on_pair(now := _record(project, proposal, trial))
        if now.status != proposal.status and not trial.finished:
            raise _Overtaken

    experiment, trial = experiment_for(project, proposal), proposal.trial
    if isinstance(experiment, Experiment):
        experiment = replace(experiment, unasked=unasked)
        make_tasks(project, experiment, runner.should_yield)
        trial = run_trial(runner, project, experiment, trial, save_pair, enough)
        if proposal.is_personal:
            for other in also_made_in(runner.home, project, proposal.mistakes):
                if not (trial.finished or (enough and enough(trial.pairs, []))):
                    theirs = Sendable(other, runner.with_codex)
                    trial = _carry_on_in(runner, theirs, proposal, trial, save_pair, enough)
    else:  # What was measured stands, and nothing is left to test.
        reason = trial.reason if trial.pairs else experiment
        trial = trial.model_copy(update={"finished": True, "reason": reason})
    return _record(project, proposal, trial, is_last=True)


def _carry_on_in(
    runner: Runner,
    other: Sendable,
    proposal: Proposal,
    trial: Trial,
    save: Callable[[Trial], None],
    enough: Enough | None,
) -> Trial:
    """On another project's tasks, with that project's account. Only the scores come back."""
    if other.frozen or not other.is_in_place:
        return trial
    change, known = proposal.changes[0], len(trial.pairs)
    without, with_edit = other.files(), other.files()
    without.write(change.path, change.before)
    with_edit.write(change.path, change.after)
    ids, rules = set(proposal.mistakes), [proposal.name]
    experiment = Experiment(
        without, with_edit, mistakes=ids, written=proposal.created, rules=rules, unasked=True
    )

    def scores(so_far: Trial) -> Trial:
        new = [pair.without_words() for pair in so_far.pairs[known:]]
        return so_far.model_copy(update={"pairs": [*trial.pairs, *new]})

    make_tasks(other, experiment, runner.should_yield)
    theirs = Runner(runner.home, other.name, runner.should_yield)
    theirs.keep_usd = runner.keep_usd
    try:
        result = run_trial(theirs, other, experiment, trial, lambda t: save(scores(t)), enough)
    finally:
        runner.spent_usd += theirs.spent_usd
        runner.tokens += theirs.tokens
    return scores(result) if result.pairs[known:] else trial


def _as_it_is(files: Files, tested: Proposal) -> Proposal:
    proposal = next((p for p in read_proposals(files) if p.id == tested.id), None)
    if not proposal or proposal.changes != tested.changes:
        raise _Overtaken
    if proposal.is_withdrawn or (proposal.failed and proposal.trial.verdict != "worse"):
        raise _Overtaken
    return proposal


def _record(project: Project, tested: Proposal, trial: Trial, is_last: bool = False) -> Proposal:
    with project.change(f"Test {tested.id}") as files:
        proposal = _as_it_is(files, tested)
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
