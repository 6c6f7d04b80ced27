"""Erasing sessions, with all that quotes them. Nothing else deletes from `raw/` or the wiki.

What can simply be deleted goes first, so that a full disk has room for what must be rewritten. The
traces' empty files go last, so that the same command finishes what a kill interrupted.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from hardwon import errorlog
from hardwon.disk.locations import ROOT, safe_name, session_state, sync_file
from hardwon.errors import HardwonError
from hardwon.forgetting import elsewhere, pages, records, rules
from hardwon.live.index_file import INDEX
from hardwon.memory.index.refresh import PARTS, WATCHWORDS, refresh_index, remove_handouts
from hardwon.migrations.relink import relink
from hardwon.mistakes.reader_answers import ReaderAnswers
from hardwon.mistakes.survey import read_survey
from hardwon.proposals.proposal import read_proposals
from hardwon.record.judgments import Judgments
from hardwon.sandbox.temp_folders import clear_leftovers, remove
from hardwon.snapshots import large_files
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.trees import drop_snapshots, mend_snapshots, snapshot_lock, snapshot_refs
from hardwon.tasks.task import read_tasks
from hardwon.traces.fingerprints import mark_forgotten
from hardwon.traces.raw_files import sessions, trace_files
from hardwon.wiki.pages import read_patterns

_SHORTEST_PREFIX = 4
# These have only rules in force, and there may be no room to build them again.
_FOR_HOOKS = (INDEX, WATCHWORDS, PARTS)


@dataclass
class ForgetPlan:
    """What goes."""

    sessions: list[str]
    snapshots: list[str] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    pages: list[str] = field(default_factory=list)
    proposals: list[str] = field(default_factory=list)
    rules_kept: list[str] = field(default_factory=list)  # The user accepted them, so they stay.
    rules_erased: list[str] = field(default_factory=list)  # Accepted, but since ended or reworded.
    other_projects: list[str] = field(default_factory=list)  # They had one as a personal rule.
    copies: dict[str, "ForgetPlan"] = field(default_factory=dict)  # By each other project with one.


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
    return replace(_plan_here(project, ids), copies=_copies(project, ids))


def _copies(project: Project, ids: list[str]) -> dict[str, ForgetPlan]:
    held = ((other, sorted({*ids} & {*sessions(other)})) for other in elsewhere.others(project))
    return {str(other.address): _plan_here(other, same) for other, same in held if same}


def _plan_here(project: Project, ids: list[str]) -> ForgetPlan:
    files, gone = Files(project.path), set(ids)
    citing = [p for p in read_proposals(files) if records.cites(p, gone)]
    written, standing = rules.written_by(citing), rules.in_force(project)
    accepted = [p for p in citing if p.status == "accepted"]
    ended = [p for p in accepted if (own := rules.written_by([p])) and own.isdisjoint(standing)]
    prefixes = [f"refs/sessions/{safe_name(id)}/" for id in ids]
    return ForgetPlan(
        sessions=ids,
        snapshots=[ref for prefix in prefixes for ref in snapshot_refs(project, prefix)],
        tasks=[task.name for task in read_tasks(files) if task.session in gone],
        pages=[page.name for page in read_patterns(files) if page.sessions & gone],
        proposals=[p.id for p in citing if p.status != "accepted"],
        rules_kept=list(dict.fromkeys(p.name for p in accepted if p not in ended)),
        rules_erased=list(dict.fromkeys(p.name for p in ended)),
        other_projects=[str(other.root) for other, _ in elsewhere.holders(project, written)],
    )


def plan_all(project: Project) -> ForgetPlan:
    holders = elsewhere.holders(project, elsewhere.of_no_other(project))
    ids, roots = sessions(project), [str(other.root) for other, _ in holders]
    # What the user has brought elsewhere out of a folder that is gone, they mean to keep.
    is_gone = project.address != project.root or not project.root.is_dir()
    return ForgetPlan(ids, other_projects=roots, copies={} if is_gone else _copies(project, ids))


def forget(project: Project, what: ForgetPlan) -> None:
    _forget_copies(project, what)
    gone = set(what.sessions)
    with snapshot_lock(project, to_prune=True), _erasing(project):
        survey = read_survey(project)  # While the episodes that links cite are still there.
        _clear_caches(project, gone, keep=_FOR_HOOKS)
        mark_forgotten(project, gone)
        large_files.erase_names(str(project.snapshots))
        mend_snapshots(project)
        drop_snapshots(project, what.snapshots)
        project.recover()
        relink(project, survey)
        ReaderAnswers(project).erase(gone)
        Judgments(project).erase(gone)
        citing = [p for p in read_proposals(Files(project.path)) if records.cites(p, gone)]
        _erase_elsewhere(project, written := rules.written_by(citing))
        with project.change("Forget sessions") as files:
            trees = any(t.start.tree for t in read_tasks(files) if t.session in gone)
            rules.erase(project, files, written - rules.in_force(project))
            unexplained = pages.erase(files, read_survey(project), gone)
            records.erase(project, files, gone, unexplained)
        if trees:
            drop_snapshots(project, [])  # What only their tasks still held.
        _clear_caches(project, gone, keep=_FOR_HOOKS)
        for file in (file for id in gone for file in trace_files(project, id)):
            file.unlink()
        sync_file(project.raw)
    with suppress(HardwonError, OSError):  # The new history can wait until there is room.
        project.files()


def forget_all(project: Project, what: ForgetPlan) -> None:
    """Only the path, a pause, and what keeps an import from bringing the sessions back stay."""
    _forget_copies(project, what)
    with snapshot_lock(project, to_prune=True), _erasing(project):
        remove_handouts(project)
        for folder in (project.cache, project.snapshots):
            remove(folder)
        mark_forgotten(project, sessions(project))
        _erase_elsewhere(project, elsewhere.of_no_other(project))
        for entry in project.path.iterdir():
            if entry.is_dir():
                shutil.rmtree(entry)
            elif not entry.name.startswith(("forgotten", "pause", "lock", ROOT)):
                entry.unlink()
        sync_file(project.path)


def _forget_copies(project: Project, what: ForgetPlan) -> None:
    """They go first, since only this project's traces lead the same command to them again."""
    for other in elsewhere.others(project):
        if copy := what.copies.get(str(other.address)):
            forget(other, copy)


@contextmanager
def _erasing(project: Project) -> Iterator[None]:
    try:
        with project.erasing():
            errorlog.erase()
            clear_leftovers()
            yield
    except (HardwonError, OSError) as error:
        raise HardwonError(
            f"{str(error).rstrip('.')}. Not all is erased yet: mend that, and run this again."
        ) from error


def _erase_elsewhere(project: Project, wordings: set[str]) -> None:
    for other, held in elsewhere.holders(project, wordings):
        with other.erasing():
            _clear_caches(other)  # If it is frozen or missing, its index may still have the rule.
            remove_handouts(other)
            other.recover()
            with other.change("Forget rules that were personal") as files:
                rules.erase(other, files, held)
            refresh_index(other)


def _clear_caches(project: Project, gone: Iterable[str] = (), keep: Iterable[str] = ()) -> None:
    """Other sessions may be under way, and must go on masking the secrets that they have met."""
    for session in gone:
        remove(Path(session_state(str(project.path), session)))
    needed = {*(project.path / name for name in keep), *project.cache.glob("sessions/*/masked")}
    needed |= {folder for file in needed for folder in file.parents}
    # What a kill left half written may hold their text too.
    for path in {*project.cache.rglob("*"), *project.path.rglob(".*.tmp")} - needed:
        remove(path)
