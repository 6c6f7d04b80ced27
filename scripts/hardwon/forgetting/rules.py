"""Erasing rules that are no longer in force from all that a project remembers of them.

A rule changes its name and its scope, so it is known here by its wording: a skill's body, a line of
a list, or a specialist's file.
"""

import fcntl
import gzip
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from hardwon.actions.shell import has_word
from hardwon.disk import locations, trace_lines
from hardwon.errors import HardwonError
from hardwon.forgetting.records import (
    drop_from_impact_log,
    drop_from_log,
    keep_only_the_rule,
)
from hardwon.memory import frontmatter
from hardwon.memory.commands import COMMANDS
from hardwon.memory.rulebook import RULE_LISTS
from hardwon.memory.similarity import bare
from hardwon.memory.skills import Skill, skill_files
from hardwon.personal import copies
from hardwon.proposals import impact_log
from hardwon.proposals.proposal import PROPOSALS, Change, Proposal, read_proposal, remove, save
from hardwon.record.audit_record import AUDIT_RECORD, read_audit_record
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.records import write_record
from hardwon.tasks.task import TRIES
from hardwon.text import one_line
from hardwon.traces.raw_files import sessions, trace_files


def wordings(path: str, text: str | None) -> set[str]:
    """Of the rules in one file of the memory."""
    if path in RULE_LISTS.values():
        return {bare(line) for line in (text or "").splitlines()} - {""}
    fields, body = frontmatter.split(text or "")
    return {body.strip() or str(fields.get("description", ""))} - {""}


def is_personal(text: str | None) -> bool:
    with suppress(HardwonError):
        return Skill.parse(text or "", "").is_personal
    return False


def written_by(proposals: Iterable[Proposal]) -> set[str]:
    return {
        wording
        for change in changes_of(proposals)
        for wording in wordings(change.path, change.after) - wordings(change.path, change.before)
    }


def changes_of(proposals: Iterable[Proposal]) -> list[Change]:
    return [change for proposal in proposals for change in proposal.changes]


def readable_proposals(files: Files) -> list[Proposal]:
    """One that is damaged must not keep the user from erasing a project."""
    found = []
    for path in files.under(PROPOSALS):
        with suppress(HardwonError):
            found.append(read_proposal(files, path))
    return found


def memory(files: Files) -> dict[str, str]:
    paths = [
        *skill_files(files).values(),
        *files.under("agents"),
        *files.under(COMMANDS),
        *RULE_LISTS.values(),
    ]
    return {path: files.read(path) or "" for path in paths}


def in_force(project: Project) -> set[str]:
    """A frozen or missing project may still have its copy of a rule that is no longer personal."""
    files = Files(project.path)
    own = [(path, text) for path, text in memory(files).items() if not is_personal(text)]
    own += copies.read_rules(copies.folder_of(project)).items()
    # What was written into the user's instruction files is theirs now.
    accepted = changes_of(p for p in readable_proposals(files) if p.status == "accepted")
    own += [(change.path, change.after or "") for change in accepted if change.is_passage]
    return {wording for path, text in own for wording in wordings(path, text)}


def trainings_with(project: Project, gone: set[str]) -> Iterator[Path]:
    """Each began with a copy of the memory."""
    for first in project.path.glob("training/*/first-memory"):
        if any(wordings(*file) & gone for file in memory(Files(first)).items()):
            yield first.parent


def erase(project: Project, files: Files, gone: set[str]) -> None:
    """What lies outside `files` goes at once, since their commit ends the knowledge of `gone`."""
    if not gone:
        return
    stale = [path for path, text in memory(files).items() if wordings(path, text) & gone]
    for path in stale:
        files.write(path, None)
    touched = [*stale, *_erase_from_proposals(files, gone)]
    left = {*skill_files(files).values(), *(c.path for c in changes_of(readable_proposals(files)))}
    names = _skill_names(touched) - _skill_names(left)
    for path in (path for name in names for path in files.under(f"skills/{name}")):
        files.write(path, None)
    _erase_mentions(files, names, gone)
    copies.erase_records(project, files, names, lambda text: bool(wordings("", text) & gone))
    _erase_handovers(project, names)
    for training in list(trainings_with(project, gone)):
        shutil.rmtree(training)
    # They name the rules that they were given, and may outlive every training that had those.
    shutil.rmtree(project.path / locations.UNTRAINED_RUNS, ignore_errors=True)


def _skill_names(paths: Iterable[str]) -> set[str]:
    return {path.split("/")[1] for path in paths if path.startswith("skills/")}


def _erase_from_proposals(files: Files, gone: set[str]) -> list[str]:
    """Each stays, if it still changes something. Returns the paths at which those rules were."""
    paths: list[str] = []
    lessons: dict[str, Proposal] = {}  # By the wording that each had led to.
    for proposal in sorted(readable_proposals(files), key=lambda proposal: proposal.decided):
        old, changes = proposal.changes, [_without(change, gone) for change in proposal.changes]
        if changes == old:
            continue
        if all(_is_beside(change, gone) for change in old):
            save(files, proposal.model_copy(update={"changes": changes}))
            continue
        paths += [change.path for change in old]
        drop_from_impact_log(files, {proposal.id})
        written = written_by([proposal])
        earlier = (lessons.get(w) for c in old for w in wordings(c.path, c.before))
        if proposal.action == "reword" and (lesson := next(filter(None, earlier), None)):
            # The rule lives on in other words, and still answers the same mistakes.
            kept = {"action", "episodes", "mistakes", "patterns", "model"}
            proposal = proposal.model_copy(update=lesson.model_dump(include=kept))
        if proposal.action == "lesson" and proposal.status == "accepted":
            lessons |= dict.fromkeys(written & gone, proposal)
        proposal.changes = [change for change in changes if change.before != change.after]
        if not proposal.changes or (written & gone and proposal.status != "accepted"):
            remove(files, proposal)
            continue
        if not proposal.added:  # All that it still does is to end the rule that came before.
            proposal.action = "retire"
            proposal.name = next(iter(_skill_names([proposal.changes[0].path])), proposal.name)
        proposal.replaces = {id: w for id, w in proposal.replaces.items() if w.strip() not in gone}
        proposal.backtests = [] if written & gone else proposal.backtests
        keep_only_the_rule(files, proposal)
    return paths


def _is_beside(change: Change, gone: set[str]) -> bool:
    """Whether it at most leaves such a rule standing in a list."""
    before, after = (wordings(change.path, text) & gone for text in (change.before, change.after))
    return before == after and (not before or change.path in RULE_LISTS.values())


def _without(change: Change, gone: set[str]) -> Change:
    def left(text: str | None) -> str | None:
        if change.is_passage or not wordings(change.path, text) & gone:
            return text
        lines = (text or "").splitlines(True) if change.path in RULE_LISTS.values() else []
        return "".join(line for line in lines if bare(line) not in gone) or None

    return change.model_copy(update={"before": left(change.before), "after": left(change.after)})


def _erase_mentions(files: Files, names: set[str], gone: set[str]) -> None:
    labels = names | {f'"{one_line(wording, 50)}"' for wording in gone}  # As `Rule.label`.

    def is_kept(entry: str) -> bool:
        heading = entry.partition("\n")[0]
        is_named = any(has_word(heading, label) for label in labels) and heading.startswith("## ")
        return bool(impact_log.id_of(entry)) or not is_named

    drop_from_log(files, labels)
    lines = "".join(filter(is_kept, impact_log.entries(files))).splitlines(True)
    # The diff of another rule in a list shows its neighbours.
    files.write(impact_log.IMPACT, "".join(x for x in lines if bare(x[1:]) not in gone) or None)
    for proposal in readable_proposals(files):
        runs = (run for pair in proposal.trial.pairs for run in (pair.before, pair.after))
        if given := [run for run in runs if names.intersection(run.delivered)]:
            for run in given:
                run.delivered = [name for name in run.delivered if name not in names]
            save(files, proposal)
    for path in files.under(TRIES):
        if any(f'"{name}"' in (files.read(path) or "") for name in names):
            files.write(path, None)
    record = read_audit_record(files)
    if names & {*record.verdicts, *record.no_tripwire}:
        for name in names:
            record.verdicts.pop(name, None)
            record.no_tripwire.pop(name, None)
        write_record(files, AUDIT_RECORD, record)


def _erase_handovers(project: Project, names: set[str]) -> None:
    """A trace names the rules that its agent was given, and a name is the rule's first words."""

    def without(line: bytes) -> bytes:
        with suppress(ValueError, LookupError, TypeError):
            if b'"handover"' in line and names.intersection((event := orjson.loads(line))["rules"]):
                event["rules"] = [name for name in event["rules"] if name not in names]
                return orjson.dumps(event) if event["rules"] else b""
        return line

    for path in (path for id in sessions(project) if names for path in trace_files(project, id)):
        with suppress(FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # The lock that writers take.
            lines = [line.rstrip(b"\n") for line in trace_lines.read(str(path))]
            if (kept := list(map(without, lines))) != lines:
                text = b"".join(line + b"\n" for line in kept if line)
                packed = gzip.compress(text, 6) if path.suffix == ".gz" else text
                locations.replace_file(str(path), packed)
