"""Reading Claude Code's transcripts: old ones in bulk, and those of the sessions that hooks saw."""

import functools
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hardwon.disk import locations
from hardwon.projects import lookup, places
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.fingerprints import forgotten
from hardwon.traces.merge import TraceMerge
from hardwon.traces.raw_files import TOTALS, sessions, stored_events, tally, trace_files
from hardwon.traces.removed_worktrees import repository_of
from hardwon.traces.totals import outlines
from hardwon.traces.transcript_files import (
    Skipped,
    Source,
    find_sources,
    subagent_files,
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
    if only_from:
        sources = [s for s in sources if s.cwd and _folder(s.cwd).is_relative_to(only_from)]
    known = sorted(home.projects(), key=lambda each: os.path.isdir(each.root))
    # A session stays where the hooks put it, also once its worktree is gone.
    # If it is in two projects, the one whose folder is there comes last and counts.
    homes = {session: each for each in known for session in sessions(each)}
    erased = set[str]().union(*map(forgotten, known))
    ran_in = functools.cache(functools.partial(_project_of, home, known))
    filings: dict[Path, TraceMerge] = {}
    added: Counter[str] = Counter()
    projects: Counter[str] = Counter()
    gone: Counter[str] = Counter()
    done, total = 0, sum(source.size for source in sources)
    for source in sources:
        own = homes.get(source.session) or ran_in(source.cwd, source.branch)
        target = project or own
        if target is None:
            skipped.add("session that names no folder", source.files[-1])
        elif source.session in erased or source.session in forgotten(target):
            skipped.add("session that you had forgotten", source.files[-1])
        elif _is_excluded(target, source.cwd, (own or target).repository):
            skipped.add("session in an excluded folder", source.files[-1])
        else:
            if target.path not in filings:
                filings[target.path] = TraceMerge(target, skipped)
            new = _take_over(source.session, own, target) if own else Counter()
            new.update(filings[target.path].file(source))
            added.update(new)
            if not os.path.isdir(target.root) and trace_files(target, source.session):
                gone[str(target.root)] += 1
            projects[str(target.root)] += new["sessions"]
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
                files = [*subagent_files(Path(transcript)), Path(transcript)]
                changed.append(Source(session, cwd, files=files))
    if changed:
        filing, erased, done = TraceMerge(project, Skipped()), forgotten(project), dict(before)
        for source in cache.saving(path, done, sorted(changed, key=lambda s: after[s.session])):
            if source.session not in erased and not _is_excluded(project, source.cwd):
                filing.file(source)
            done[source.session] = after[source.session]
    if after != before:
        cache.save(path, after)


def _take_over(session: str, own: Project, target: Project) -> Counter[str]:
    """Move the session out of a project that is no more than the traces of a folder that is gone.

    A copy would count as a second project's evidence, and outlive `forget`. Returns what moved.
    """
    if own.path == target.path or os.path.isdir(own.root) or trace_files(target, session):
        return Counter()
    files = trace_files(own, session)
    # Where Hardwon never saw the folder, the copies of personal rules may have begun a wiki.
    was_seen = places.at(str(own.path.parents[1]), own.repository)
    used = own.snapshots, own.path / ("wiki" if was_seen else "wiki/patterns")
    if not files or any(path.exists() for path in used):
        return Counter()
    counts = tally(stored_events(own, session))
    shutil.rmtree(own.cache, ignore_errors=True)  # It quotes the session.
    target.create()
    for file in files:
        target.raw.mkdir(exist_ok=True)
        locations.sync_file(file.rename(target.raw / file.name))
    with suppress(OSError):
        own.raw.rmdir()
        if os.listdir(own.path) == [locations.ROOT]:
            shutil.rmtree(own.path)
    return Counter(dict(zip(TOTALS, counts, strict=True)) | {"moved": counts[0]})


def _project_of(home: Home, known: list[Project], cwd: str, branch: str) -> Project | None:
    """The project that a session ran in, also if its folder was a worktree that is gone."""
    if not cwd:
        return None
    project = home.project(_folder(cwd))
    if not (os.path.isdir(project.root) or project.path.is_dir()):
        roots = [Path(each.repository) for each in known]
        if root := repository_of(project.root, branch, roots):
            return home.project(root)
    return project


def _folder(cwd: str) -> Path:
    """A path from Windows is relative here, yet is not below the working folder."""
    return Path(os.path.realpath(os.path.join(os.sep, cwd)))


def _version(transcript: str) -> str:
    """Changes whenever a session's transcripts do, and sorts by age. Empty if they are gone."""
    try:
        files = [os.stat(transcript), *map(os.stat, subagent_files(transcript))]
    except (OSError, ValueError):
        return ""
    return f"{max(file.st_mtime_ns for file in files):020}+{sum(file.st_size for file in files)}"


def _is_excluded(project: Project, *folders: str) -> bool:
    home = str(project.path.parent.parent)
    return lookup.is_excluded(home, project.repository, *filter(None, folders))
