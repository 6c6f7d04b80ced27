"""Handing what a training learned to the project's review: one proposal for each rule, once."""

from functools import cache, partial
from typing import Literal

from pydantic import BaseModel

from hardwon.memory.agent_context import project_instructions
from hardwon.memory.agents import GENERALIST, ROUTING
from hardwon.memory.exporting import without_exports
from hardwon.memory.instructions import rules
from hardwon.proposals import decisions, guards
from hardwon.proposals.proposal import Change, Proposal, read_proposals
from hardwon.proposals.risk_flags import flags
from hardwon.proposals.trial_record import Trial
from hardwon.store.files import Files
from hardwon.store.records import read_record, write_record
from hardwon.training.checkpoints import TrainingStore
from hardwon.training.results import LearnedRule
from hardwon.wiki.pages import log, read_patterns, write_index, write_pattern


class Receipt(BaseModel):
    version: Literal[1] = 1
    lessons: list[LearnedRule] = []


def learned(store: TrainingStore) -> list[Proposal]:
    return [p for p in read_proposals(store.project.files()) if p.status == "accepted"]


def deliver(store: TrainingStore, suite: str, all_skills: bool, overall: str) -> list[LearnedRule]:
    """`overall` says what all the rules together did on the test tasks."""
    project, path = store.real, f"tasks/trained/{store.beginning.id}.json"
    if not (edits := learned(store)):
        return []
    theirs = without_exports(project.path, project_instructions(project.root)[0])
    written = [rule.text for file in theirs for rule in rules(file)]
    with project.change(f"Train on {suite}") as files:
        if files.read(path) is not None:
            return read_record(files, path, Receipt).lessons
        project.ensure_thawed()
        receipt, copy_page = Receipt(), cache(partial(_copy_page, store, files))
        for group in _by_rule(edits):
            proposal = _as_one(store.first_memory(), group)
            proposal.trial = _trial(group, suite, _caveat(group, edits, all_skills), overall)
            # The level was checked against the failure's history, which only the training has.
            untyped = proposal.model_copy(update={"failure_type": None})
            refusal = guards.refusal(untyped, files, guards.GuardInputs(project_rules=written))
            if not refusal:
                proposal.patterns = [copy_page(name) for name in proposal.patterns]
                decisions.submit(files, proposal)
            receipt.lessons.append(
                LearnedRule(
                    level=proposal.level,
                    name=proposal.name,
                    verdict=proposal.trial.verdict,
                    proposal=proposal.id,
                    held_back=refusal,
                )
            )
        write_index(files)
        ids = ", ".join(lesson.proposal for lesson in receipt.lessons if lesson.proposal)
        log(files, f"Training on the suite {suite} proposed {ids or 'nothing new'}.")
        write_record(files, path, receipt)
    return receipt.lessons


def _by_rule(edits: list[Proposal]) -> list[list[Proposal]]:
    """Edits belong together if they touch the same file or, in a list of rules, the same line."""
    groups: list[list[Proposal]] = []
    for edit in edits:
        touched = _touched(edit)
        joined = [group for group in groups if any(touched & _touched(e) for e in group)]
        members = [member for member in edits if any(member in group for group in joined)]
        groups = [*(group for group in groups if group not in joined), [*members, edit]]
    return groups


def _touched(edit: Proposal) -> set[tuple[str, str]]:
    touched = set()
    for change in edit.changes:
        lines = f"{change.added}\n{change.reversed().added}".split("\n")
        parts = filter(None, lines) if change.path in (GENERALIST, ROUTING) else [""]
        touched |= {(change.path, part) for part in parts}
    return touched


def _as_one(first: Files, group: list[Proposal]) -> Proposal:
    """The net change from the memory that the training began with."""
    lead = max(reversed(group), key=lambda edit: edit.level == "specialist")
    last = first.copy()
    for edit in group:
        decisions.apply(last, edit.changes)
    paths = dict.fromkeys(change.path for edit in (lead, *group) for change in edit.changes)
    proposal = Proposal(
        **lead.model_dump(include={"level", "name", "summary", "failure_type", "diagnosis"}),
        **lead.model_dump(include={"example", "model", "author", "detectors"}),
        changes=[Change(path=p, before=first.read(p), after=last.read(p)) for p in paths],
        patterns=list(dict.fromkeys(name for edit in group for name in edit.patterns)),
        episodes=list(dict.fromkeys(ref for edit in group for ref in edit.episodes)),
        mistakes=list(dict.fromkeys(id for edit in group for id in edit.mistakes)),
        signatures=list(dict.fromkeys(s for edit in group for s in edit.signatures)),
        cost_usd=sum(edit.cost_usd for edit in group),
    )
    proposal.flags = flags(proposal.added)
    return proposal


def _caveat(group: list[Proposal], edits: list[Proposal], all_skills: bool) -> str:
    """How the last test differed from accepting this one proposal, if it did."""
    differences = {
        f", and only against the previous one of its {len(group)} revisions": len(group) > 1,
        ", together with other rules from that training": group != edits[: len(group)],
        ", with every skill in the prompt": all_skills,
    }
    return "".join(words for words, applies in differences.items() if applies)


def _trial(group: list[Proposal], suite: str, caveat: str, overall: str) -> Trial:
    """`better` may go live unread, so it is kept only for the very edit that earned it."""
    trial = group[-1].trial
    where = f"Tested on the suite '{suite}', not on your sessions{caveat}."
    return Trial(
        verdict="checked" if trial.verdict == "better" and caveat else trial.verdict,
        reason=f"{where} {trial.reason} {overall}",
        pairs=trial.pairs,
        finished=True,
    )


def _copy_page(store: TrainingStore, files: Files, name: str) -> str:
    """Put a page into the project's wiki, beside any of the same name. Returns its name there."""
    page = next(page for page in read_patterns(store.project.files()) if page.name == name)
    taken = {page.name for page in read_patterns(files)}
    while page.name in taken:
        page.name += "-2"
    page.considered = len(page.episodes)
    write_pattern(files, page)
    return page.name
