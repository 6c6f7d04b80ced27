"""Reading Claude Code's transcripts: old ones in bulk, and those of the sessions that hooks saw."""

import functools
import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from hardwon.base import locations
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.traces import cache
from hardwon.traces.claude_code.transcript_files import (
    Skipped,
    Source,
    find_sources,
    subagent_files,
)
from hardwon.traces.fingerprints import forgotten
from hardwon.traces.merge import TraceMerge
from hardwon.traces.raw_files import TOTALS, sessions
from hardwon.traces.removed_worktrees import repository_of
from hardwon.traces.totals import outlines


@dataclass(frozen=True)
class ImportReport:
    """What was new."""

    sessions: int
    prompts: int
    tool_calls: int
    tool_errors: int
    found: int  # Sessions, new or not.
    projects: dict[str, int]  # The new sessions of each repository.
    skipped: dict[str, list[str]]  # For each reason, the files or lines.


def import_transcripts(
    home: Home,
    paths: Iterable[Path],
    project: Project | None = None,
    progress: Callable[[float, float], object] | None = None,
) -> ImportReport:
    """File each session under `project`, or else its own. `progress` gets bytes done and in all."""
    home.settings()  # Refuses a `config.toml` whose `exclude` cannot be read.
    skipped = Skipped()
    sources = find_sources(paths, skipped)
    known = home.projects()
    # A session stays where the hooks put it, also once its worktree is gone.
    homes = {session: each for each in known for session in sessions(each)}
    erased = set[str]().union(*map(forgotten, known))
    ran_in = functools.cache(functools.partial(_project_of, home, known))
    filings: dict[Path, TraceMerge] = {}
    added: Counter[str] = Counter()
    projects: Counter[str] = Counter()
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
            new = filings[target.path].file(source)
            added.update(new)
            projects[str(target.root)] += new["sessions"]
        done += source.size
        if progress:
            progress(done, total)
    return ImportReport(
        **{name: max(added[name], 0) for name in TOTALS},
        found=len(sources),
        projects=dict((+projects).most_common()),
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
        filing, erased = TraceMerge(project, Skipped()), forgotten(project)
        for source in sorted(changed, key=lambda source: after[source.session]):
            if source.session not in erased and not _is_excluded(project, source.cwd):
                filing.file(source)
    if after != before:
        cache.save(path, after)


def _project_of(home: Home, known: list[Project], cwd: str, branch: str) -> Project | None:
    """The project that a session ran in, also if its folder was a worktree that is gone."""
    if not cwd:
        return None
    project = home.project(cwd)
    if not (os.path.isdir(project.root) or project.path.is_dir()):
        roots = [Path(each.repository) for each in known]
        if root := repository_of(project.root, branch, roots):
            return home.project(root)
    return project


def _version(transcript: str) -> str:
    """Changes whenever a session's transcripts do, and sorts by age. Empty if they are gone."""
    try:
        files = [os.stat(transcript), *map(os.stat, subagent_files(transcript))]
    except (OSError, ValueError):
        return ""
    return f"{max(file.st_mtime_ns for file in files):020}+{sum(file.st_size for file in files)}"


def _is_excluded(project: Project, *folders: str) -> bool:
    home = str(project.path.parent.parent)
    return locations.is_excluded(home, project.repository, *filter(None, folders))
