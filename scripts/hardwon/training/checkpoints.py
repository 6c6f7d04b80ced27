"""The store that one training works in, apart from the user's sessions and memory.

A schedule is plain code that runs from the top every time. Each step and each run is saved under
its name as it ends, so a schedule that resumes passes through those for free.
"""

import hashlib
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.gate.experiment import working_model
from hardwon.live import index_file
from hardwon.memory.agents import ROUTING
from hardwon.memory.skills import Purpose, purpose_path, read_purpose
from hardwon.store.files import Files
from hardwon.store.project import Project
from hardwon.store.settings import Settings
from hardwon.tasks.task import Task
from hardwon.traces.sendable import Sendable
from hardwon.training.plan import Plan
from hardwon.training.suite_tasks import Tasks

Record = TypeVar("Record", bound=BaseModel)


class Beginning(BaseModel):
    """What is settled once, so that it holds however often the training resumes."""

    version: Literal[1] = 1
    id: str
    model: str


def trees_folder(project: Project) -> Path:
    """The suites' files, for all of the project's trainings."""
    return project.path / "training" / locations.SNAPSHOTS


class TrainingStore:
    def __init__(self, real: Project, folder: Path, shared: Path) -> None:
        self.real = real
        # Specialists are published into a checkout, which here is not the user's.
        self.project = Sendable(Project(folder, folder / "checkout"), with_codex=False)
        self.project.snapshots = trees_folder(real)
        self.spending = folder / "spending.txt"
        self.runs = folder / "runs"
        self._shared = shared
        self._beginning = folder / "beginning.json"
        self._first_memory = folder / "first-memory"

    @cached_property
    def beginning(self) -> Beginning:
        return self.read(self._beginning, Beginning)

    def first_memory(self) -> Files:
        return Files(self._first_memory)

    @cached_property
    def untrained_runs(self) -> Path:
        """Trainings that begin with the same agent share these, as the ablations of one do."""
        top = self._first_memory
        files = sorted(path for path in top.rglob("*") if path.is_file())
        memory = [(str(path.relative_to(top)), path.read_bytes()) for path in files]
        return self._shared / file_name(self.beginning.model, repr(memory))

    def step(self, name: str, kind: type[Record], work: Callable[[Files, Path], Record]) -> Record:
        """Do `work` once. Its changes and its result are one commit.

        It gets a view of the store, and a folder that keeps models' replies until it ends.
        """
        files, path = self.project.files(), f"tasks/steps/{file_name(name)}.json"
        if files.read(path) is not None:
            return self.read(self.project.path / path, kind)
        self.real.ensure_thawed()
        replies = self.project.cache / "replies" / file_name(name)
        result = work(files, replies)
        files.write(path, result.model_dump_json(indent=1) + "\n")
        self.project.commit(files, name)
        shutil.rmtree(replies, ignore_errors=True)
        return result

    @staticmethod
    def read(file: Path, kind: type[Record]) -> Record:
        try:
            return kind.model_validate_json(file.read_bytes())
        except ValidationError as error:
            raise HardwonError(
                f"{file} is damaged, or a newer Hardwon wrote it. Add `--restart` to start again."
            ) from error

    def begin(self, plan: Plan, settings: Settings, again: bool) -> None:
        if self._beginning.exists() and not again:
            return
        self._beginning.unlink(missing_ok=True)
        shutil.rmtree(self.project.path, ignore_errors=True)
        for folder in (self.project.root, self._first_memory):
            folder.mkdir(parents=True)
        with self.real.locked():
            _copy_memory(self.real.path, self._first_memory)
        if not plan.routing:
            (self._first_memory / ROUTING).unlink(missing_ok=True)
        # A purpose may quote a session, and `forget` does not look here. Retired skills have one.
        for folder in self._first_memory.glob("skills/*"):
            if (purpose := self._first_memory / purpose_path(folder.name)).is_file():
                bare = Purpose(origin=read_purpose(self.first_memory(), folder.name).origin)
                locations.replace_file(str(purpose), bare.render().encode())
        _copy_memory(self._first_memory, self.project.path)
        model = plan.model or settings.replay.model or working_model(self.real).name
        beginning = Beginning(id=uuid.uuid4().hex[:12], model=model)
        locations.replace_file(str(self._beginning), beginning.model_dump_json().encode())
        if again:
            shutil.rmtree(self.untrained_runs, ignore_errors=True)


@contextmanager
def open_training_store(
    project: Project, name: str, tasks: Tasks, plan: Plan, settings: Settings, restart: bool
) -> Iterator[TrainingStore]:
    """The same tasks, plan and models open the same store, wherever the suite lies."""
    folder = trees_folder(project).with_name(file_name(name, _key(tasks, plan, settings)))
    try:
        lock = FileLock(f"{folder}.lock").acquire(timeout=0)
    except Timeout as error:
        raise HardwonError("This training is running already. Wait for it, or stop it.") from error
    with lock:
        agent = f"{_tasks_key(tasks)}, {settings.replay.key}, {plan.all_skills}"
        shared = project.path / locations.UNTRAINED_RUNS / file_name("agent", agent)
        store = TrainingStore(project, folder, shared)
        store.begin(plan, settings, restart)
        yield store


def _key(tasks: Tasks, plan: Plan, settings: Settings) -> str:
    """Its spelling is fixed: any other would part a training from the runs that it has paid for."""
    roles = f"{settings.maintainer.key}, {settings.proposer.key}, {settings.replay.key}"
    return f"[{_tasks_key(tasks)}, {plan.key}, [{roles}]]"


def _tasks_key(tasks: Tasks) -> str:
    return str([[_task_key(task) for task in split] for split in tasks.values()])


def _task_key(task: Task) -> str:
    """The values that a suite can set. The rest is constant, and is part of the fixed spelling."""
    template = (
        '{"version":1,"name":%s,"kind":"outcome","prompt":%s,'
        '"start":{"tree":%s,"worktree":"","subfolder":"","head":"","setup":%s},"max_turns":%s,'
        '"session":"","episode":"","at":0.0,"signatures":[],"check":%s,"answer":%s,'
        '"steps":[],"detector":null,"mistake":null,"cut_short_usd":{}}'
    )
    fields = ("command", "protected", "editable", "tree", "seconds")
    check = task.check and {name: getattr(task.check, name) for name in fields}
    start = (task.start.tree, task.start.setup)
    values = (task.name, task.prompt, *start, task.max_turns, check, task.answer)
    return template % tuple(to_json(value).decode() for value in values)


def file_name(text: str, identity: str = "") -> str:
    """Readable, harmless in a path, and different for different arguments."""
    digest = hashlib.sha256(ascii((text, identity)).encode()).hexdigest()
    return f"{locations.safe_name(text)[:48]}-{digest[:12]}"


def _copy_memory(source: Path, target: Path) -> None:
    for name in index_file.MEMORY:
        if (source / name).is_dir():
            shutil.copytree(source / name, target / name, ignore_dangling_symlinks=True)
        elif (source / name).is_file():
            shutil.copyfile(source / name, target / name)
