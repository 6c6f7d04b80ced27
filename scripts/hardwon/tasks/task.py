"""Tasks, and their files under `tasks/`."""

import json
from collections.abc import Callable, Collection
from typing import Literal, NamedTuple
from zlib import crc32

from pydantic import BaseModel, Field, ValidationError, model_validator

from hardwon.disk.locations import safe_name
from hardwon.errors import HardwonError
from hardwon.proposals.trial_record import Trial
from hardwon.recording import mask_again
from hardwon.sandbox.workspace import Check, Start
from hardwon.snapshots import snapshots
from hardwon.store.files import Files
from hardwon.store.git import git
from hardwon.store.project import Project
from hardwon.store.records import read_record, write_record
from hardwon.tasks.moment import Moment
from hardwon.traces.detectors import Detector
from hardwon.traces.events import Call

DRY_TURNS = 5
OUTCOME_TURNS = 40
TRIES = "tasks/tries"
_EXAMINED = "tasks/examined"


class Unusable(HardwonError):
    """Why an episode makes no task, or a task cannot be run.

    Whatever quotes a session goes after ": ", where lists and verdicts cut the message short.
    """


class Task(BaseModel):
    version: Literal[1] = 1
    name: str = Field(min_length=1)
    kind: Literal["dry", "outcome"] = "outcome"
    prompt: str = Field(min_length=1)
    moment: Moment | None = Field(None, description="Where a dry replay starts.")
    start: Start = Field(Start(tree=""), description="Where a full replay starts.")
    max_turns: int = Field(OUTCOME_TURNS, gt=0)
    session: str = Field("", description="Where it came from. Empty: the user wrote it.")
    episode: str = ""
    at: float = 0
    made: float = Field(0, description="When it was made, which may be long after `at`.")
    mistakes: list[str] = Field([], description="The ids of those that were made there.")
    signatures: list[str] = []
    check: Check | None = None
    answer: str = Field("", description="What the final reply must end with.")
    steps: list[Detector] = Field([], description="A call must match each of these.")
    detector: Detector | None = Field(None, description="No call may match this.")
    mistake: Call | None = Field(None, description="The call that went wrong. No agent sees it.")
    cut_short_usd: dict[str, float] = Field(
        {}, description="By model: what a run had cost when its dollar cap stopped it."
    )

    @model_validator(mode="after")
    def _doing_nothing_fails(self) -> "Task":
        if not (self.moment or self.check or self.answer or self.steps):
            raise ValueError("a task needs a moment, a check, an answer or steps")
        if not (self.moment or self.start.tree):
            raise ValueError("a task needs a moment or a start")
        return self


class Candidate(NamedTuple):
    """Something in an episode that may make a task."""

    name: str
    episode: str
    make: Callable[[], Task]  # Raises Unusable.
    quota: tuple[str, int]  # What it is one of, and how many of those are enough.
    basis: str = ""  # Changes with what is known of its mistake.
    mistake: str = ""

    @property
    def session(self) -> str:
        return self.episode.partition("/")[0]


class Derivation(BaseModel):
    """What came of trying to make one task."""

    reason: str = Field("", description="Why there is none. Empty: it was made.")
    as_of: float = Field(
        0, description="If set, it holds only while the session ends at this time."
    )
    basis: str = Field("", description="It holds only while the candidate's is the same.")


class Examined(BaseModel):
    """The findings of one session, by task name, so that nothing is verified twice."""

    version: Literal[1] = 1
    findings: dict[str, Derivation] = {}


def task_name(kind: str, episode: str, mistake: str = "") -> str:
    return f"{kind}-{episode.partition('/')[0][:8]}-{crc32(f'{episode} {mistake}'.encode()):08x}"


def task_path(name: str) -> str:
    return f"tasks/{safe_name(name)}.json"


def examined_path(session: str) -> str:
    return f"{_EXAMINED}/{safe_name(session)}.json"


def read_tasks(files: Files) -> list[Task]:
    return survey_tasks(files)[0]


def survey_tasks(files: Files) -> tuple[list[Task], dict[str, str]]:
    """The tasks, newest first, and what is wrong with each file that is not one."""
    tasks, faults = [], {}
    for path in files.under("tasks"):
        if path.count("/") == 1 and path.endswith(".json"):
            try:
                tasks.append(_masked(Task.model_validate_json(files.read(path) or "")))
            except ValidationError as error:
                fault = error.errors()[0]
                faults[path] = ": ".join([*map(str, fault["loc"]), fault["msg"]])
    return sorted(tasks, key=lambda task: (-task.at, task.name)), faults


def _masked(task: Task) -> Task:
    """What it quotes of a session is masked as its trace now is. Its check must still run."""
    if not task.session:
        return task
    fields = task.model_dump()
    quoted = {name: fields[name] for name in ("prompt", "moment", "mistake", "signatures")}
    return Task.model_validate(fields | mask_again(quoted))


def write_task(project: Project, files: Files, task: Task) -> None:
    """Store the task, and keep its trees from expiring with their session's snapshots."""
    trees = {"start": task.start.tree, "check": task.check.tree if task.check else ""}
    for role, tree in trees.items():
        if tree:
            snapshots.keep(project.snapshots, f"{_refs(task.name)}/{role}", tree)
    write_record(files, task_path(task.name), task)


def remove_task(project: Project, files: Files, name: str) -> None:
    """Remove the task, and the records of `try` that hold runs of it."""
    files.write(task_path(name), None)
    for path in files.under(TRIES):
        if any(pair.task == name for pair in read_record(files, path, Trial).pairs):
            files.write(path, None)
    if (project.snapshots / "HEAD").exists():
        lines = "".join(f"delete {_refs(name)}/{role}\n" for role in ("start", "check"))
        git(project.snapshots, "update-ref", "--stdin", input=lines.encode(), GIT_DIR=".")


def remove_tasks(project: Project, files: Files, session_ids: Collection[str]) -> list[str]:
    """Remove all under `tasks/` that came from these sessions. Returns the tasks' names."""
    tasks = read_tasks(files)
    names = [task.name for task in tasks if task.session in session_ids]
    for task in tasks:
        if task.moment and task.moment.cure_from in session_ids and task.name not in names:
            # It quotes one of them. With no finding, it is made again from what is left.
            examined = read_record(files, examined_path(task.session), Examined)
            examined.findings.pop(task.name, None)
            write_record(files, examined_path(task.session), examined)
            names.append(task.name)
    for session in session_ids:
        # These name a task also if a hand edit has made its file unreadable.
        findings = read_record(files, examined_path(session), Examined).findings
        names += [name for name in findings if name not in names and not findings[name].reason]
        files.write(examined_path(session), None)
    for name in names:
        remove_task(project, files, name)
    # By their text: a record's reason may name a task that never ran, and a record may be damaged.
    marks = [*names, *(json.dumps(session, ensure_ascii=False) for session in session_ids)]
    for path in files.under(TRIES):
        if any(mark in (files.read(path) or "") for mark in marks):
            files.write(path, None)
    return names


def _refs(name: str) -> str:
    return f"refs/tasks/{safe_name(name)}"
