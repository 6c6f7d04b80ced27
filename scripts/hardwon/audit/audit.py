"""Every rule that an agent may be given, the user's and Hardwon's, and what speaks against it."""

import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from hardwon.actions.shell import has_word
from hardwon.ageing import model_change
from hardwon.ageing.dead_references import Missing, Repository
from hardwon.ageing.stale_rules import Inspection
from hardwon.audit.broken_rules import Breach, RecentActions
from hardwon.errors import HardwonError
from hardwon.gate.drafts import Draft
from hardwon.gate.experiment import Experiment, experiment_without
from hardwon.hosts import CODEX
from hardwon.memory.agent_context import AgentContext
from hardwon.memory.bans import spelled_out
from hardwon.memory.contradictions import contradictions
from hardwon.memory.instructions import InstructionFile, rules
from hardwon.memory.rulebook import line_id
from hardwon.memory.similarity import repeats, same_wording
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.proposals.origins import Origins, TracedRule
from hardwon.proposals.overlaps import read_compared
from hardwon.proposals.proposal import read_proposals
from hardwon.proposals.retiring import retired
from hardwon.proposals.told import key_of, not_hardwons, of_each_agent
from hardwon.record.audit_record import read_audit_record
from hardwon.record.counting import lesson_records
from hardwon.record.track_record import TrackRecord
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.settings import Settings


@dataclass
class AuditedRule:
    path: str
    line: int
    end_line: int
    text: str
    heading: str = ""
    is_standing: bool = True  # False: it holds only while a skill, command or agent is used.
    own: TracedRule | None = None  # None for a rule of the user's files.
    host: str = ""  # The one agent that has it. Empty: every agent.
    id: str = ""  # It changes only when the rule's words or its file do.
    duplicate_of: "AuditedRule | None" = None
    contradicts: "AuditedRule | None" = None
    missing: list[Missing] = field(default_factory=list)
    breach: Breach | None = None
    record: TrackRecord | None = None
    doubts: list[str] = field(default_factory=list)
    verdict: str | None = None  # Of its last test.

    @property
    def tokens(self) -> int:
        return tokens(self.own.told if self.own else self.text)

    @property
    def findings(self) -> list[str]:
        others = {"contradicts": self.contradicts, "repeats": self.duplicate_of}
        found = [f"{verb} {o.id} ({o.path}:{o.line})" for verb, o in others.items() if o]
        if self.missing:
            found.append("; ".join(missing.describe() for missing in self.missing))
        return found + ([self.breach.describe()] if self.breach else []) + self.doubts


@dataclass(frozen=True)
class Audit:
    files: list[InstructionFile]
    unread: dict[str, str]
    cut_off: dict[str, int]  # The line from which a file is not loaded.
    entries: list[AuditedRule]
    missed: dict[str, int]  # Retired skills whose mistake is back, and how often.

    def find(self, typed: str) -> AuditedRule:
        """By its id, or as FILE:LINE."""
        path, _, line = typed.removeprefix("./").rpartition(":")
        for entry in self.entries:
            is_there = line.isdecimal() and entry.line <= int(line) <= entry.end_line
            if entry.id == typed.lower() or (is_there and path == entry.path):
                return entry
        raise HardwonError(f"There is no rule '{typed}'. `audit --all` lists each with its id.")


def tokens(text: str) -> int:
    """An estimate: counting them exactly takes a call to the model's endpoint."""
    return -(-len(text.encode(errors="replace")) // 4)


def audit(project: Project, worktree: Path, settings: Settings) -> Audit:
    files, survey = project.files(), read_survey(project)
    context = AgentContext(worktree, outside=True, as_written=True)
    given = of_each_agent(project, worktree, context.everything(with_helpers=True))
    found, only_for = not_hardwons(project, given), {file.path: file.host for file in given}
    inspection = Inspection(project, files, survey)
    theirs = [rule for file in found for rule in rules(file)]
    helpers = {file.path for file in found if file.is_helper}
    entries = [
        AuditedRule(r.path, r.line, r.end_line, r.text, r.heading, r.path not in helpers)
        for r in theirs
    ]
    meant = [spelled_out(rule) for rule in theirs]
    repository, actions = Repository(worktree), RecentActions(project, survey)
    for entry, text in zip(entries, meant, strict=True):
        entry.host = only_for[entry.path]
        entry.breach = actions.breach(text, entry.host) if entry.is_standing else None
    # A file outside the project serves other projects too, and names their files.
    inside = [entry for entry in entries if not os.path.isabs(entry.path)]
    missing = repository.missing_in([(e.text, (worktree / e.path).parent) for e in inside])
    for entry, absent in zip(inside, missing, strict=True):
        entry.missing = [one for one in absent if entry.is_standing or _is_real(one, survey)]
        if entry.breach:
            written_at = repository.written_at(entry.path, entry.line, entry.end_line)
            entry.breach = replace(entry.breach, written_at=written_at)

    model = next(iter(model_change.recent_models(survey, settings)), "")
    entries += [_own_entry(files, inspection, rule, model) for rule in inspection.rules]
    _assign_ids(entries)
    meant += [entry.text for entry in entries[len(meant) :]]
    # A skill, command or agent is for its own occasion, which may well be the exception.
    standing = [(e, text) for e, text in zip(entries, meant, strict=True) if e.is_standing]
    for position, original in repeats([entry.text for entry, _ in standing]).items():
        standing[position][0].duplicate_of = standing[original][0]
    for position, other in contradictions([(e.path, text) for e, text in standing]).items():
        standing[position][0].contradicts = standing[other][0]
    _add_overlaps(files, standing)
    verdicts = read_audit_record(files).verdicts
    notes = {file.path for file in found if file.is_auto_memory}
    for entry in entries:
        # What the agent noted for itself is no reason to end a rule.
        if entry.duplicate_of and entry.duplicate_of.path in notes - {entry.path}:
            entry.duplicate_of = None
        # Nor is what one agent has, if the rule is for the other too.
        if entry.duplicate_of and entry.duplicate_of.host not in ("", entry.host):
            entry.duplicate_of = None
        entry.verdict = verdicts.get(entry.id)
    missed = _retired_but_recurring(project, files, survey)
    unread = {path: why for path, why in context.unread.items() if path not in only_for}
    return Audit(found, unread, context.cut_off, entries, missed)


def as_draft(files: Files, found: Audit, entry: AuditedRule) -> Draft:
    """The rule as an edit to test: everything without it, against everything with it."""
    if entry.host == CODEX:
        raise HardwonError(f"Only Codex has {entry.id}, and a replay runs Claude. Go by `audit`.")
    diff = "\n".join([f"+++ b/{entry.path}", *(f"+{line}" for line in entry.text.split("\n"))])
    title = f"the rule {entry.id}"
    if entry.own:
        experiment = experiment_without(files, entry.own)
        return Draft(title, "your memory without it", diff, experiment, entry.id)
    text = next(file.text for file in found.files if file.path == entry.path)
    lines = text.split("\n")
    today = {entry.path: text}
    without = {entry.path: "\n".join(lines[: entry.line - 1] + lines[entry.end_line :])}
    sightings = entry.breach.sightings if entry.breach else []
    ids = {sighting.mistake for sighting in sightings if sighting.mistake}
    experiment = Experiment(files, files, without, today, ids, about=entry.text)
    return Draft(title, f"{entry.path} without it", diff, experiment, entry.id)


def _is_real(missing: Missing, survey: Survey) -> bool:
    """Skills, commands and agents are full of examples. Git had this, or a call missed it."""
    failures = (m.failed if m.kind == "path" else m.error for m in survey.mistakes if not m.noise)
    return bool(missing.removed_at) or any(has_word(text, missing.name) for text in failures)


def _own_entry(files: Files, inspection: Inspection, rule: TracedRule, model: str) -> AuditedRule:
    line = rule.stored.partition(rule.text)[0].count("\n") + 1 if rule.text else 1
    entry = AuditedRule(rule.path, line, line + rule.text.count("\n"), rule.text, own=rule)
    entry.host = rule.host
    entry.record = inspection.record(rule)
    checks = (inspection.stale, inspection.overridden, inspection.unhelpful, inspection.unused)
    entry.doubts = [proposal.summary for check in checks if (proposal := check(rule))]
    if model and model_change.written_for_another([rule], model):
        trial = model_change.retest_of(files, rule, model)
        tested = trial.summary() if trial.pairs else "Not tested yet."
        entry.doubts.append(f"It was written for {rule.model}. On {model}: {tested}")
    return entry


def _add_overlaps(files: Files, entries: list[tuple[AuditedRule, str]]) -> None:
    """The same rule in another order of words, and what a model has found by meaning."""
    own = [entry for entry, _ in entries if entry.own]
    for position, first in same_wording([entry.text for entry in own]).items():
        own[position].duplicate_of = own[position].duplicate_of or own[first]
    by_key = {key_of(text): entry for entry, text in entries}
    for found in read_compared(files).findings:
        if (one := by_key.get(found.first)) and (other := by_key.get(found.second)):
            if found.relation == "repeats":
                other.duplicate_of = other.duplicate_of or one
            else:
                one.contradicts, other.contradicts = other, one


def _assign_ids(entries: list[AuditedRule]) -> None:
    taken: Counter[str] = Counter()
    for entry in entries:
        name = entry.own.id.lower() if entry.own else line_id(entry.path, entry.text)
        taken[name] += 1
        entry.id = name if taken[name] == 1 else f"{name}-{taken[name]}"


def _retired_but_recurring(project: Project, files: Files, survey: Survey) -> dict[str, int]:
    origins, missed = Origins(read_proposals(files)), {}
    for name, retirement in retired(files).items():
        records = lesson_records(project, origins.lessons_of(name), survey).values()
        again = len({m.episode for r in records for m in r.made if m.at > retirement.decided})
        if again and retirement.action == "retire" and not retirement.replaces:
            missed[name] = again
    return missed
