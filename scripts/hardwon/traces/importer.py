"""Reading the hosts' transcripts: old ones in bulk, and those of the sessions that hooks saw."""

import functools
import math
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hardwon.disk import locations
from hardwon.hosts.claude_code.transcript import subagent_files
from hardwon.projects import moves, places
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.fingerprints import forgotten
from hardwon.traces.merge import TraceMerge
from hardwon.traces.raw_files import TOTALS, sessions, stored_events, tally, trace_files
from hardwon.traces.removed_worktrees import clone_of, repository_of
from hardwon.traces.totals import outlines
from hardwon.traces.transcript_files import (
    Skipped,
    Source,
    find_sources,
    hooked_source,
)


@dataclass(frozen=True)
class ImportReport:
    """What was new."""

    sessions: int
    prompts: int
    tool_calls: int
    tool_errors: int
    found: int  # Sessions, new or not.
    projects: dict[str, int]  # The new sessions of each repository.
    moved: int  # Of the new sessions, those taken from the project of a folder that is gone.
    gone: dict[str, int]  # The sessions, new or not, that are filed under such a folder.
    skipped: dict[str, list[str]]  # For each reason, the files or lines.


def import_transcripts(
    home: Home,
    paths: Iterable[Path],
    project: Project | None = None,
    progress: Callable[[float, float], object] | None = None,
    only_from: Path | None = None,
) -> ImportReport:
    """File each session under `project`, or else its own. `progress` gets bytes done and in all.

    `only_from` leaves out the sessions that ran neither in that folder nor below it.
    """
    home.settings()  # Refuses a `config.toml` whose `exclude` cannot be read.
    skipped = Skipped()
    sources = find_sources(paths, skipped)
    known = sorted(home.projects(), key=lambda each: each.is_in_place)
    if only_from:
        sources = _from_folder(only_from, sources, known)
    # A session stays where the hooks put it, also once its worktree is gone.
    # If it is in two projects, the one whose folder is there comes last and counts.
    homes = {session: each for each in known for session in sessions(each)}
    erased = set[str]().union(*map(forgotten, known))
    folders = {source.cwd for source in sources} | {str(each.repository) for each in known}
    clone = functools.cache(lambda remote: clone_of(remote, folders) if remote else None)
    ran_in = functools.cache(functools.partial(_projects_of, home, known))
    filings: dict[Path, TraceMerge] = {}
    added: Counter[str] = Counter()
    projects: Counter[str] = Counter()
    gone: Counter[str] = Counter()
    done, total = 0, sum(source.size for source in sources)
    for source in sources:
        own = homes.get(source.session)
        if own is None:
            history = ran_in(source.cwd, source.branch, clone(source.remote))
            own = next((one for end, one in history if source.changed_at < end), None)
        target, where = project or own, source.files[-1] if source.files else source.session
        if target is None:
            skipped.add("session that names no folder", where)
        elif source.session in erased or source.session in forgotten(target):
            skipped.add("session that you had forgotten", where)
        elif target.is_excluded(source.cwd, (own or target).repository):
            skipped.add("session in an excluded folder", where)
        else:
            if target.path not in filings:
                filings[target.path] = TraceMerge(target, skipped)
            new = _take_over(source.session, own, target) if own else Counter()
            new.update(filings[target.path].file(source) if source.files else ())
            added.update(new)
            if not target.is_in_place and trace_files(target, source.session):
                gone[str(target.address)] += 1
            projects[str(target.address)] += new["sessions"]
        done += source.size
        if progress:
            progress(done, total)
    return ImportReport(
        **{name: max(added[name], 0) for name in TOTALS},
        found=len(sources),
        projects=dict((+projects).most_common()),
        moved=added["moved"],
        gone=dict(gone.most_common()),
        skipped=skipped.reasons,
    )


def complete_sessions(project: Project) -> None:
    """Add to each hooked session what only its transcript has, if that changed since last time."""
    path = project.cache / "traces" / "completed"
    before = cache.load(path)
    after: dict[str, str] = {}
    changed: list[Source] = []
    for session, (_, transcript, cwd) in outlines(project).items():
        if version := _version(transcript):
            after[session] = version
            if version != before.get(session):
                changed.append(hooked_source(session, cwd, Path(transcript)))
    if changed:
        filing, erased, done = TraceMerge(project, Skipped()), forgotten(project), dict(before)
        for source in cache.saving(path, done, sorted(changed, key=lambda s: after[s.session])):
            if source.session not in erased and not project.is_excluded(source.cwd):
                filing.file(source)
            done[source.session] = after[source.session]
    if after != before:
        cache.save(path, after)


def _from_folder(folder: Path, sources: list[Source], known: list[Project]) -> list[Source]:
    """With those of a project that is gone which only the store still has. They have no files."""

    def ran_there(cwd: str) -> bool:
        return bool(cwd) and _folder(cwd).is_relative_to(folder)

    stored = {
        session: Source(session, cwd)
        for gone in known
        if not gone.is_in_place
        for session, (_, _, cwd) in outlines(gone).items()
        if folder in (gone.root, gone.path.resolve()) or ran_there(cwd)
    }
    found = {s.session: s for s in sources if s.session in stored or ran_there(s.cwd)}
    return [*(source for id, source in stored.items() if id not in found), *found.values()]


def _take_over(session: str, own: Project, target: Project) -> Counter[str]:
    """Move the session out of a project that is no more than the traces of a folder that is gone.

    A copy counts as a second project's evidence, so it is made only where a wiki or snapshots may
    refer to the session. Returns what the target gained.
    """
    files = trace_files(own, session)
    if not files or trace_files(target, session) or own.is_in_place:
        return Counter()
    # Where Hardwon never saw the folder, the copies of personal rules may have begun a wiki.
    was_seen = places.at(str(own.home_path), own.repository)
    used = own.snapshots, own.path / ("wiki" if was_seen else "wiki/patterns")
    counts = Counter(dict(zip(TOTALS, tally(stored_events(own, session)), strict=True)))
    target.create()
    target.raw.mkdir(exist_ok=True)
    if any(path.exists() for path in used):
        for file in files:
            locations.replace_file(str(target.raw / file.name), file.read_bytes())
        return counts
    shutil.rmtree(own.cache, ignore_errors=True)  # It quotes the session.
    for file in files:
        locations.sync_file(file.rename(target.raw / file.name))
    with suppress(OSError):
        own.raw.rmdir()
        if os.listdir(own.path) == [locations.ROOT]:
            shutil.rmtree(own.path)
    return counts + Counter(moved=counts["sessions"])


def _projects_of(
    home: Home, known: list[Project], cwd: str, branch: str, clone: Path | None
) -> list[tuple[float, Project]]:
    """Each project that has had the folder, oldest first, with the time until which it did."""
    if not cwd:
        return []
    now = _project_of(home, known, cwd, branch, clone)
    by_path = {str(one.path): one for one in known}
    earlier = moves.earlier_at(str(home.path), now.repository, str(now.path))[::-1]
    return [*((end, by_path[path]) for end, path in earlier if path in by_path), (math.inf, now)]


def _project_of(
    home: Home, known: list[Project], cwd: str, branch: str, clone: Path | None
) -> Project:
    """The project that a session ran in, also if its folder was a worktree that is gone."""
    project = home.project(_folder(cwd))
    if not (os.path.isdir(project.root) or project.path.is_dir()):
        roots = [Path(each.repository) for each in known]
        if root := repository_of(project.root, branch, roots) or clone:
            return home.project(root)
    return project


def _folder(cwd: str) -> Path:
    """A path from Windows is relative here, yet is not below the working folder."""
    return Path(os.path.realpath(os.path.join(os.sep, cwd)))


def _version(transcript: str) -> str:
    """Changes whenever a session's transcripts do, and sorts by age. Empty if they are gone.

    Codex's subagents are slow to find, and the end of each changes its parent's transcript.
    """
    try:
        files = [os.stat(transcript), *map(os.stat, subagent_files(Path(transcript)))]
    except (OSError, ValueError):
        return ""
    return f"{max(file.st_mtime_ns for file in files):020}+{sum(file.st_size for file in files)}"
