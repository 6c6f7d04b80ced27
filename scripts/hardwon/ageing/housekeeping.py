"""What keeps an old store small and its rules current. It calls no model, and needs no consent."""

import shutil
import time
from collections import Counter
from contextlib import suppress

from hardwon.ageing.shared_rules import offer_shared
from hardwon.ageing.stale_rules import propose_tidying
from hardwon.disk import locations
from hardwon.memory.skills import purpose_path, read_purpose
from hardwon.migrations.relink import relink
from hardwon.mistakes.survey import Survey, read_survey
from hardwon.projects import worktrees
from hardwon.proposals.origins import rules_in_force
from hardwon.proposals.proposal import Proposal, pending, read_proposals, save
from hardwon.proposals.removed_rules import notice_removed
from hardwon.record.savings import tell_weekly
from hardwon.sandbox.temp_folders import clear_leftovers
from hardwon.store.files import Files
from hardwon.store.home import Home
from hardwon.store.project import Project
from hardwon.store.trees import (
    SnapshotsInUse,
    drop_snapshots,
    mend_snapshots,
    snapshot_lock,
    snapshot_refs,
)
from hardwon.tasks.task import Task, read_tasks, remove_task
from hardwon.traces.raw_files import compress_old
from hardwon.wiki.pruning import archive_cold, merge_overlapping

SNAPSHOT_DAYS = 60
TASK_DAYS = 180
MAX_TASKS = 100
# A rule is tested again when the model changes, so its mistake keeps a few tasks of any age.
TASKS_A_MISTAKE = 6
MAX_DRY_TASKS = 500
DRY_TASKS_A_MISTAKE = 16
_DAY = 86_400


def keep_house(project: Project) -> list[Proposal]:
    clear_leftovers()
    if project.paused or not project.path.is_dir():
        return []
    compress_old(project)
    mend_snapshots(project)
    survey = read_survey(project)
    relink(project, survey)
    expired_tasks = []
    if not project.frozen:
        tell_weekly(Home(project.home_path), project, survey)
    # A repository on a disk that is not mounted has not lost its files, nor has a bare one.
    has_files = project.is_in_place and not worktrees.is_bare(str(project.root))
    if not project.frozen:
        with project.change("Keep house") as files:
            if has_files:
                notice_removed(files, project.root)
            _follow_merges(files, merge_overlapping(files))
            archive_cold(files, survey)
            expired_tasks = _expired_tasks(files)
            for task in expired_tasks:
                remove_task(project, files, task.name)
    _expire_sessions(project, survey, collect=bool(expired_tasks))
    can_tidy = has_files and not project.frozen
    return (
        offer_shared(project, project.root) + propose_tidying(project, survey) if can_tidy else []
    )


def _follow_merges(files: Files, moved: dict[str, str]) -> None:
    """What was tried against a merged page counts for the page that it went into."""

    def renamed(names: list[str]) -> list[str]:
        return list(dict.fromkeys(moved.get(name, name) for name in names))

    for proposal in read_proposals(files):
        if moved.keys() & {*proposal.patterns}:
            proposal.patterns = renamed(proposal.patterns)
            save(files, proposal)
            purpose = read_purpose(files, proposal.name)
            if moved.keys() & {*purpose.patterns}:
                purpose.patterns = renamed(purpose.patterns)
                files.write(purpose_path(proposal.name), purpose.render())


def _expired_tasks(files: Files) -> list[Task]:
    """Tasks that the user added never expire. A dry one holds no files, so it may grow old."""
    lessons = [*pending(files), *(p for rule in rules_in_force(files) for p in rule.lessons)]
    watched = {id for lesson in lessons for id in lesson.mistakes}
    kept: Counter[str] = Counter()
    newer: Counter[str] = Counter()
    expired = []
    for task in (task for task in read_tasks(files) if task.session):
        needed = [id for id in task.mistakes if id in watched and kept[id] < TASKS_A_MISTAKE]
        kept.update(needed)
        if task.moment:
            alike = "".join(task.mistakes) or f"control {task.moment.control_for}"
            newer.update(["dry", alike])
            is_over = newer["dry"] > MAX_DRY_TASKS or newer[alike] > DRY_TASKS_A_MISTAKE
        else:
            newer["full"] += 1
            age = time.time() - max(task.at, task.made)
            is_over = newer["full"] > MAX_TASKS or age > TASK_DAYS * _DAY
        if is_over and not needed:
            expired.append(task)
    return expired


def _expire_sessions(project: Project, survey: Survey, collect: bool) -> None:
    cutoff = time.time() - SNAPSHOT_DAYS * _DAY
    old = {locations.safe_name(s.id) for s in survey.sessions.values() if s.ended_at < cutoff}
    refs = [ref for ref in snapshot_refs(project, "refs/sessions/") if ref.split("/")[2] in old]
    # Snapshots that are off may be waiting for the room that removed tasks have left.
    if refs or collect or (project.path / locations.SNAPSHOTS_OFF).exists():
        with suppress(SnapshotsInUse), snapshot_lock(project, to_prune=True):  # Or another day.
            drop_snapshots(project, refs)
    for session in old:
        shutil.rmtree(locations.session_state(str(project.path), session), ignore_errors=True)
