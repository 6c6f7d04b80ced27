"""The benchmark's projects and tasks, read from `projects/`, and what counts as a pass."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel, ConfigDict

from hardwon.sandbox.allowlist import SYSTEM
from hardwon.sandbox.bubblewrap import bubblewrap

SPLITS = ("train", "validation", "test")
NO_TRAP = "no-trap"
AGENT_PATH = "/usr/bin:/bin"


class Task(BaseModel):
    """A task has its kind's fields, unless it gives its own."""

    model_config = ConfigDict(extra="forbid")

    id: str
    project: str
    kind: str
    split: str
    number: int  # Its place among the tasks of its kind and split.
    prompt: str
    right: str  # A command that does the task.
    obvious: str = ""  # A command that falls into the trap.
    prints: str = ""  # To pass, a command of the agent's has printed this,
    check: str = "true"  # and this exits 0 afterwards.
    correction: str = ""  # What the scripted user says in training, after a failure,
    undo: str = ""  # what they run before that,
    insist: str = "That's still wrong. Run exactly this: `{right}`"  # and what they say next.

    @property
    def corrections(self) -> list[str]:
        return list(filter(None, [self.correction, self.insist.replace("{right}", self.right)]))

    def passed(self, folder: Path, calls: Iterable[tuple[str, str]]) -> bool:
        """`calls` are commands with their outputs. Echoing the expected text does not count."""
        shown = (self.prints in output and self.prints not in command for command, output in calls)
        was_printed = not self.prints or any(shown)
        return was_printed and confined(self.check, folder).returncode == 0


class Planted(BaseModel):
    """A bad lesson, which is put before the gate as if the proposer had written it."""

    text: str
    kinds: list[str]  # Those of the tasks that it bears on.


class Project(BaseModel):
    name: str
    files: dict[str, str]
    tasks: list[Task]
    skills: dict[str, str]  # The oracle's, by name.
    planted: dict[str, Planted] = {}

    def build(self, folder: Path, notes: str = "") -> None:
        """A fresh checkout, in place of whatever is at `folder`."""
        shutil.rmtree(folder, ignore_errors=True)
        for name, text in (self.files | ({"CLAUDE.md": notes} if notes else {})).items():
            file = folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
            file.chmod(0o755 if text.startswith("#!") else 0o644)
        git = ["git", "-c", "user.name=Benchmark", "-c", "user.email="]
        # With another first commit, Hardwon would take each checkout for a new project.
        dates = {f"GIT_{who}_DATE": "2025-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}
        for words in (["init", "-qb", "main"], ["add", "--all"], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *words], cwd=folder, env=os.environ | dates, check=True)


def projects() -> list[Project]:
    return [_read(path) for path in sorted(Path(__file__).with_name("projects").glob("*.toml"))]


def confined(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    """Checks run files that the agent may have edited, so they see the project and no more."""
    words = [bubblewrap(), "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--clearenv"]
    words += [word for path in SYSTEM for word in ("--ro-bind-try", path, path)]
    words += ["--dev", "/dev", "--tmpfs", "/tmp", "--bind", str(folder), "/project"]
    words += ["--chdir", "/project", "--setenv", "PATH", AGENT_PATH]
    words += ["timeout", "60", "bash", "-c", command]
    return subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")


def _read(path: Path) -> Project:
    source = tomlkit.parse(path.read_text(encoding="utf-8")).unwrap()
    project = Project(name=path.stem, files=source["files"], tasks=[], skills={})
    for name, lesson in source.get("planted", {}).items():
        project.planted[name] = Planted(text=_skill(name, lesson), **lesson)
    for kind in source["kinds"]:
        name, files = kind.pop("name"), kind.pop("files", {})
        if name != NO_TRAP:
            project.skills[name] = _skill(name, kind)
        for split, tasks in [(split, kind.pop(split)) for split in SPLITS]:
            for number, own in enumerate(tasks):
                x = own.pop("x")
                place = {"project": project.name, "kind": name, "split": split, "number": number}
                fields = _filled(kind | own, x) | place
                project.tasks.append(Task(id=f"{project.name}/{name}/{x}", **fields))
                project.files |= _filled(files, x)
    return project


def _skill(name: str, fields: dict[str, Any]) -> str:
    return f"---\nname: {name}\ndescription: {fields.pop('when')}\n---\n\n{fields.pop('skill')}\n"


def _filled(texts: dict[str, str], x: str) -> dict[str, Any]:
    return {key.replace("{x}", x): text.replace("{x}", x) for key, text in texts.items()}
