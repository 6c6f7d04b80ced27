"""The arms. Each step is saved as it ends, so that a stopped benchmark carries on."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hardwon.errors import HardwonError
from hardwon.text import one_line
from real_model.learning import Endpoint, Store
from real_model.sessions import run_session
from real_model.suite import Project, Task

# These start from a copy of what `hardwon` has learned, and differ from it in this alone.
_VARIANTS = {"untested": Store.accept_everything, "no-tripwires": Store.remove_tripwires}
ARMS = ("none", "notes", "hardwon", *_VARIANTS, "oracle")
_WITH_PLUGIN = ARMS[2:]
Row = dict[str, Any]


@dataclass(frozen=True)
class Results:
    folder: Path

    @property
    def runs(self) -> Path:
        return self.folder / "real-model.jsonl"

    @property
    def rounds(self) -> Path:
        return self.folder / "real-model-rounds.jsonl"

    @property
    def lessons(self) -> Path:
        return self.folder / "real-model-lessons.jsonl"

    def learned(self, arm: str, project: str) -> Path:
        return self.folder / "learned" / arm / project


def read(file: Path, **wanted: object) -> list[Row]:
    lines = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return [row for row in map(json.loads, lines) if wanted.items() <= row.items()]


def append(file: Path, row: Row) -> None:
    with file.open("a", encoding="utf-8") as lines:
        lines.write(json.dumps(row) + "\n")


class Arm:
    """One arm on one project."""

    def __init__(
        self, name: str, project: Project, endpoint: Endpoint, work: Path, results: Results
    ) -> None:
        self.name, self.project, self.endpoint, self.results = name, project, endpoint, results
        # The model is told this path, so one for all sessions keeps the server's cache warm.
        self.checkout = work / "project"
        self.store = Store(work / f"{name}-{project.name}", self.checkout)
        self._trained = work / f"hardwon-{project.name}"

    def train(self, passes: int) -> None:
        """A pass is one task of each kind, and then learning."""
        if self.name not in ("notes", "hardwon"):
            return
        tasks = [task for task in self.project.tasks if task.split == "train"]
        numbers = sorted({task.number for task in tasks})[:passes]
        for number in numbers:
            for task in self._to_do([task for task in tasks if task.number == number]):
                if self.name == "hardwon":
                    self.store.configure(self.endpoint, learn=False)
                self._run(task)
            if self.name == "hardwon":
                self._learn(number, is_last=number == numbers[-1])
        if self.name == "notes":
            folder = self.results.learned(self.name, self.project.name)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "CLAUDE.md").write_text(self._notes(), encoding="utf-8")

    def evaluate(self, split: str) -> None:
        tasks = self._to_do([task for task in self.project.tasks if task.split == split])
        self.project.build(self.checkout)
        if tasks and self.name == "oracle":
            self.store.add_skills(self.project.skills)
        if tasks and self.name in ("hardwon", *_VARIANTS) and not self._trained.exists():
            raise HardwonError(f"{self._trained} is missing. Run the arm `hardwon` afresh.")
        if tasks and self.name in _VARIANTS:
            shutil.rmtree(self.store.home, ignore_errors=True)
            shutil.copytree(self._trained, self.store.home)
            _VARIANTS[self.name](self.store)
        if tasks and self.name in _WITH_PLUGIN:
            self.store.command("pause")  # Skills are still handed over, and nothing is recorded.
        for task in tasks:
            self._run(task)

    def _to_do(self, tasks: list[Task]) -> list[Task]:
        done = {row["task"] for row in read(self.results.runs, arm=self.name)}
        return [task for task in tasks if task.id not in done]

    def _run(self, task: Task) -> None:
        self.project.build(self.checkout, self._notes())
        store = self.store.home if self.name in _WITH_PLUGIN else None
        model = self.endpoint.model
        outcome = run_session(task, self.checkout, model, store, takes_notes=self.name == "notes")
        row = {"arm": self.name, "split": task.split, "task": task.id, "model": model}
        row |= {"project": task.project, "kind": task.kind} | asdict(outcome)
        append(self.results.runs, row)
        print(self.name, task.split, task.id, "passed" if outcome.passed else "failed", flush=True)

    def _notes(self) -> str:
        rows = read(self.results.runs, arm=self.name, project=self.project.name)
        return "".join(f"- {one_line(row['note'], 2000)}\n" for row in rows if row["note"])

    def _learn(self, number: int, is_last: bool) -> None:
        step = {"project": self.project.name, "after_task": number}
        if read(self.results.rounds, **step):
            return
        self.project.build(self.checkout)
        for name, lesson in self.project.planted.items() if is_last else []:
            self.store.plant(name, lesson.text)  # By now the gate has tasks to try it on.
        row = step | self.store.learn(self.endpoint)
        self.store.copy_learned(self.results.learned(self.name, self.project.name))
        self._save_lessons()
        append(self.results.rounds, row)
        print("hardwon learned", row, flush=True)

    def _save_lessons(self) -> None:
        """Each with its verdict as it stands, and the kinds of task that it bears on."""
        file, project = self.results.lessons, self.project
        rows = [row for row in read(file) if row["project"] != project.name]
        kinds = {row["session"]: row["kind"] for row in read(self.results.runs, arm=self.name)}
        for lesson in self.store.lessons():
            sources = {kinds[ref.partition("/")[0]] for ref in lesson.episodes}
            planted = project.planted.get(lesson.name)
            row = {"project": project.name, "id": lesson.id, "name": lesson.name}
            row |= {
                "planted": bool(planted),
                "kinds": planted.kinds if planted else sorted(sources),
            }
            row |= {"verdict": lesson.trial.verdict, "pairs": len(lesson.trial.pairs)}
            rows.append(row | {"accepted": lesson.status == "accepted"})
        file.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
