"""Erasing sessions, with all that quotes them. Nothing else deletes from `raw/` or the wiki."""

import shutil
import uuid
from dataclasses import dataclass, field

from hardwon.base.locations import ROOT, safe_name, sync_file
from hardwon.base.shell import has_word
from hardwon.errors import HardwonError
from hardwon.memory.index.refresh import remove_handouts
from hardwon.memory.skills import purpose_path, read_purpose
from hardwon.mistakes.reader_answers import ReaderAnswers
from hardwon.mistakes.survey import read_survey
from hardwon.proposals import impact_log
from hardwon.proposals.proposal import Proposal, read_proposals, remove, save
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.trees import drop_snapshots, mend_snapshots, snapshot_lock, snapshot_refs
from hardwon.tasks.task import read_tasks, remove_tasks
from hardwon.traces.fingerprints import mark_forgotten
from hardwon.traces.raw_files import sessions, trace_files
from hardwon.upkeep.relink import relink
from hardwon.wiki.pages import (
    ARCHIVE,
    LOGS,
    PATTERNS,
    Pattern,
    log,
    read_patterns,
    signpost,
    write_index,
    write_pattern,
)
from hardwon.wiki.read_log import readings, write_readings

_SHORTEST_PREFIX = 4
_ERASED = "Erased with a forgotten session."


@dataclass
class ForgetPlan:
    """What goes."""

    sessions: list[str]
    snapshots: list[str] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)
    proposals: list[str] = field(default_factory=list)
    rules_kept: list[str] = field(default_factory=list)  # The user accepted them, so they stay.


def resolve(project: Project, names: list[str]) -> list[str]:
    """Session ids from ids, or from beginnings of them."""
    known = sessions(project)
    found = []
    for name in names:
        begun = [id for id in known if id.startswith(name) and len(name) >= _SHORTEST_PREFIX]
        matches = [name] if name in known else begun
        if len(matches) != 1:
            problem = f"{len(matches)} sessions begin with" if matches else "There is no session"
            raise HardwonError(
                f"{problem} '{name}', so nothing was erased. "
                f"Each file in {project.raw} is named after a session's id."
            )
        found += matches
    return list(dict.fromkeys(found))


def plan(project: Project, ids: list[str]) -> ForgetPlan:
    files, gone = project.files(), set(ids)
    citing = [p for p in read_proposals(files) if _cites(p, gone)]
    prefixes = [f"refs/sessions/{safe_name(id)}/" for id in ids]
    return ForgetPlan(
        sessions=ids,
        snapshots=[ref for prefix in prefixes for ref in snapshot_refs(project, prefix)],
        tasks=[task.name for task in read_tasks(files) if task.session in gone],
        pages=[page.name for page in read_patterns(files) if page.sessions & gone],
        proposals=[p.id for p in citing if p.status != "accepted"],
        rules_kept=list(dict.fromkeys(p.name for p in citing if p.status == "accepted")),
    )


def forget(project: Project, what: ForgetPlan) -> None:
    """The traces go last, so that running it again finishes what a kill interrupted."""
    gone = set(what.sessions)
    with snapshot_lock(project, to_prune=True), project.locked():
        relink(project, read_survey(project))  # While the episodes that links cite are still there.
        mark_forgotten(project, gone)
        mend_snapshots(project)
        with project.change("Forget sessions") as files:
            _erase_replays(files, gone, remove_tasks(project, files, gone))
            _erase_from_proposals(files, gone)
            _erase_from_wiki(project, files, gone)
        ReaderAnswers(project).erase(gone)
        project.erase_history()
        drop_snapshots(project, what.snapshots)
        shutil.rmtree(project.cache, ignore_errors=True)
        for id in gone:
            for file in trace_files(project, id):
                file.unlink()
        # What a kill left half written may hold their text too.
        for aside in project.path.rglob(".*.tmp"):
            aside.unlink(missing_ok=True)
        sync_file(project.raw)


def forget_all(project: Project) -> None:
    """Only the path, a pause, and what keeps an import from bringing the sessions back stay."""
    with snapshot_lock(project, to_prune=True), project.locked():
        remove_handouts(project)
        mark_forgotten(project, sessions(project))
        for entry in project.path.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif not entry.name.startswith(("forgotten", "pause", "lock", ROOT)):
                entry.unlink()
        sync_file(project.path)


def _session(ref: str) -> str:
    return ref.partition("/")[0]


def _cites(proposal: Proposal, gone: set[str]) -> bool:
    return any(_session(ref) in gone for ref in proposal.episodes)


def _erase_replays(files: Files, gone: set[str], tasks: list[str]) -> None:
    """The scores stay. What the agent did goes, and so does what was said of these tasks."""
    proposals = read_proposals(files)
    pairs = [pair for proposal in proposals for pair in proposal.trial.pairs]
    names = {*tasks, *(pair.task for pair in pairs if pair.session in gone)}
    # Each keeps a name of its own, since a verdict counts by task.
    aliases = {name: f"forgotten-{uuid.uuid4().hex[:8]}" for name in names}

    def without_them(text: str) -> str:
        lines = text.split("\n")
        for number, line in enumerate(lines):
            if starts := [line.index(name) for name in names if name in line]:
                lines[number] = f"{line[: min(starts)].rpartition('. ')[0]}. {_ERASED}".lstrip(". ")
        return "\n".join(lines)

    for pair in pairs:
        if pair.session in gone:
            pair.task, pair.session = aliases[pair.task], "forgotten"
            pair.asked = ""
        if pair.session == "forgotten" or pair.task in names:
            pair.passes_if = ""
            for run in (pair.before, pair.after):
                run.steps, run.why = [], ""
    for proposal in proposals:
        proposal.trial.reason = without_them(proposal.trial.reason)
        for backtest in proposal.backtests:
            backtest.others = {id: call for id, call in backtest.others.items() if id not in gone}
        save(files, proposal)
    files.write(impact_log.IMPACT, without_them(files.read(impact_log.IMPACT) or ""))


def _erase_from_proposals(files: Files, gone: set[str]) -> None:
    citing = [proposal for proposal in read_proposals(files) if _cites(proposal, gone)]
    ids = {proposal.id for proposal in citing}
    kept = (entry for entry in impact_log.entries(files) if impact_log.id_of(entry) not in ids)
    files.write(impact_log.IMPACT, "".join(kept))

    for proposal in citing:
        if proposal.status == "accepted":
            _keep_only_the_rule(files, proposal, gone)
        else:
            remove(files, proposal)


def _keep_only_the_rule(files: Files, proposal: Proposal, gone: set[str]) -> None:
    proposal.episodes = [ref for ref in proposal.episodes if _session(ref) not in gone]
    proposal.summary, proposal.diagnosis, proposal.example = _ERASED, "", None
    proposal.signatures = []
    if not proposal.episodes:
        proposal.patterns, proposal.mistakes, proposal.detectors = [], [], []
        proposal.trial.finished = True
    save(files, proposal)
    impact_log.note_proposal(files, proposal, "accepted", with_diff=True)
    # A rule that has had several names has a PURPOSE.md under each.
    for name in {
        path.split("/")[1] for path in files.under("skills") if path.endswith("/PURPOSE.md")
    }:
        purpose = read_purpose(files, name)
        if name == proposal.name or proposal.id in purpose.proposals:
            purpose.why, purpose.patterns = _ERASED, proposal.patterns
            files.write(purpose_path(name), purpose.render())


def _erase_from_wiki(project: Project, files: Files, gone: set[str]) -> None:
    pages = [page for page in read_patterns(files) if page.sessions & gone]
    for page in pages:
        for name in page.merged:  # Their signposts keep what those pages said.
            left = None if page.sessions <= gone else signpost(f"{page.name}.md")
            files.write(f"{PATTERNS}/{name}.md", left)
        if page.sessions <= gone:
            for folder in (PATTERNS, ARCHIVE):
                files.write(f"{folder}/{page.name}.md", None)
        else:
            write_pattern(files, _without(project, page, gone))
    write_readings(files, [reading for reading in readings(files) if reading.session not in gone])
    lines = (files.read(LOGS) or "").split("\n")
    kept = (line for line in lines if not any(has_word(line, page.name) for page in pages))
    files.write(LOGS, "\n".join(kept))
    log(files, f"The user had {len(gone)} of the sessions forgotten.")
    write_index(files)


def _without(project: Project, page: Pattern, gone: set[str]) -> Pattern:
    """Nobody can tell which of a model's sentences came from which session, so all of them go."""
    episodes = [ref for ref in page.episodes if _session(ref) not in gone]
    left = [m for m in read_survey(project).mistakes if m.episode in episodes]
    title = page.name.replace("-", " ").capitalize()
    return page.model_copy(
        update={
            "title": title,
            "text": f"# {title}\n\n{_ERASED} It is written anew when the pattern recurs.",
            "episodes": episodes,
            "mistakes": [id for id in page.mistakes if any(m.id == id for m in left)],
            "signatures": list({m.own_sentence: None for m in left if m.id in page.mistakes}),
            "detectors": [d for d in page.detectors if any(m.detector == d for m in left)],
            "evidence": [
                line for line in page.evidence if not any(f"({id}/" in line for id in gone)
            ],
            "question": "",
            "considered": 0,
        }
    )
