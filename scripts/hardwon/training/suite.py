"""Reading a suite: tasks, split into train, validation and test."""

import difflib
import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from hardwon.disk import locations
from hardwon.errors import HardwonError
from hardwon.text import one_line, read_text

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = ("train", "validation", "test")
MAX_TASKS = 5_000
EXAMPLE = Path("examples/suite")  # From any folder, this names the one that comes with Hardwon.
_NAMES = ("suite.yaml", "suite.yml", "suite.json")
_MAX_DEPTH = 8
_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class BadSuite(HardwonError):
    def __init__(self, file: Path, task: str, cause: str) -> None:
        super().__init__(f"{file}{f', {task}' if task else ''}: {cause}")


class SuiteTask(BaseModel):
    """A task as the suite's author wrote it."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    id: str
    prompt: str
    files: str | dict[str, str] = ""
    check: str = ""
    check_files: str | dict[str, str] = ""
    protect: list[str] | None = None
    answer: str = ""
    setup: str = ""
    max_turns: int = Field(20, gt=0, le=500)
    check_seconds: float = Field(600, gt=0)

    @field_validator("id", "prompt", "check", "answer", "setup")
    @classmethod
    def _trimmed(cls, text: str) -> str:
        return text.strip()

    @field_validator("protect", mode="before")
    @classmethod
    def _one_path_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @property
    def label(self) -> str:
        return f"task '{one_line(self.id, 80)}'"


@dataclass(frozen=True)
class Suite:
    file: Path
    is_folder: bool  # Then all beside the file is the suite's too.
    entries: dict[Split, list[SuiteTask]]

    @property
    def name(self) -> str:
        return self.file.parent.name if self.is_folder else self.file.stem

    def folders(self, field: str) -> dict[Path, SuiteTask]:
        """The folders that tasks name in `files` or `check_files`, each with the first to do so."""
        named = [(getattr(e, field), e) for entries in self.entries.values() for e in entries]
        return {self.folder(name): e for name, e in named[::-1] if name and isinstance(name, str)}

    def folder(self, name: str) -> Path:
        return (self.file.parent / name.strip().replace("\\", "/")).resolve()


def read_suite(path: Path) -> Suite:
    file = _find(path).resolve()
    top = _fields(file, "", _document(file), ["version", "defaults", *SPLITS])
    if (version := top.get("version", "1")) != "1":
        raise BadSuite(file, "", f"it has version {version}, and this Hardwon reads version 1.")
    shared = [name for name in SuiteTask.model_fields if name != "id"]
    defaults = _fields(file, "`defaults`", top.get("defaults") or {}, shared)
    listed = {split: top.get(split) or [] for split in SPLITS}
    for split, tasks in listed.items():
        if not isinstance(tasks, list):
            raise BadSuite(file, "", f"`{split}` must be a list of tasks.")
        if not tasks and split != "validation":
            raise BadSuite(file, "", f"it has no `{split}` tasks. List at least one.")
    if (total := sum(map(len, listed.values()))) > MAX_TASKS:
        raise BadSuite(file, "", f"it has {total:,} tasks, and the limit is {MAX_TASKS:,}.")
    entries = {
        split: [_entry(file, f"{split} task {n}", t, defaults) for n, t in enumerate(tasks, 1)]
        for split, tasks in listed.items()
    }
    suite = Suite(file, file.name.lower() in _NAMES, entries)
    _require_own_ids(suite)
    _require_sound_folders(suite)
    return suite


def _find(path: Path) -> Path:
    if path.is_file():
        return path
    example = Path(locations.plugin_root(), EXAMPLE)
    if not path.is_dir():
        if path == EXAMPLE:
            return _find(example)
        advice = f"Give the path of a suite. There is an example to copy in {example}"
        raise BadSuite(path, "", f"there is no such file or folder. {advice}")
    found = sorted(file for file in path.iterdir() if file.name.lower() in _NAMES)
    if not found:
        raise BadSuite(path, "", "it has no suite.yaml. Add one, or name the suite's file.")
    if found[1:]:
        raise BadSuite(path, "", f"it has {found[0].name} and {found[1].name}. Name one of them.")
    return found[0]


def _document(file: Path) -> object:
    """Every value is read as text, so that answers such as `007`, `1.10` and `no` stay as typed."""
    text = read_text(file)
    try:
        if file.suffix.lower() == ".json":
            return _from_json(text)
        _require_plain(file, text)
        return yaml.load(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = "Indent with spaces, and quote any value that holds `: `."
        raise BadSuite(file, line, f"it is not valid YAML ({error.problem}). {advice}") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise BadSuite(file, "", f"it cannot be read: {one_line(str(error))}.") from error


def _from_json(text: str) -> object:
    def fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
        found: dict[str, object] = {}
        for name, value in pairs:
            if name in found:
                raise ValueError(f"`{name}` is given twice")
            found[name] = json.dumps(value) if isinstance(value, bool) else value
        return {name: value for name, value in found.items() if value is not None}

    return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=fields)


def _require_plain(file: Path, text: str) -> None:
    """Refuse what YAML would silently drop, or blow up to a huge value."""
    open_: list[list[object] | None] = []  # For each mapping, its keys and values so far.
    keys: list[set[object]] = []
    for event in yaml.parse(text, _LOADER):
        line = f"line {event.start_mark.line + 1}" if event.start_mark else ""
        if isinstance(event, yaml.AliasEvent):
            raise BadSuite(file, line, "a suite cannot use aliases. Use `defaults`, or quote `*`.")
        if isinstance(event, yaml.NodeEvent) and open_ and (items := open_[-1]) is not None:
            items.append(value := getattr(event, "value", None))
            if len(items) % 2:
                if value in keys[-1]:
                    raise BadSuite(file, line, f"`{value}` is given twice. Is a `-` missing?")
                keys[-1].add(value)
        if isinstance(event, yaml.CollectionStartEvent):
            open_.append([] if isinstance(event, yaml.MappingStartEvent) else None)
            keys.append(set())
            if len(open_) > _MAX_DEPTH:
                raise BadSuite(file, line, "it is nested too deeply to be a suite.")
        elif isinstance(event, yaml.CollectionEndEvent):
            del open_[-1], keys[-1]


def _fields(file: Path, where: str, value: object, known: list[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadSuite(file, where, f"it must have fields, chosen from {', '.join(known)}.")
    fields = {}
    for written, item in value.items():
        name = written.strip().lower().replace("-", "_")
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(known)}."
            raise BadSuite(file, where, f"there is no field `{one_line(written, 60)}`. {hint}")
        if name in fields:
            raise BadSuite(file, where, f"`{name}` is given twice. Keep one.")
        fields[name] = item
    return fields


def _entry(file: Path, where: str, task: object, defaults: dict[str, Any]) -> SuiteTask:
    if isinstance(task, dict):
        ids = [v for k, v in task.items() if k.lower() == "id" and isinstance(v, str) and v]
        where = f"task '{one_line(ids[0], 80)}'" if ids else where
    fields = {"id": "", "prompt": ""} | defaults
    try:
        entry = SuiteTask.model_validate(
            fields | _fields(file, where, task, [*SuiteTask.model_fields])
        )
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"`{fault['loc'][0]}` cannot be {one_line(repr(fault['input']), 80)}."
        raise BadSuite(file, where, f"{cause} {fault['msg']}.") from error
    if cause := _fault(entry):
        raise BadSuite(file, where, cause)
    return entry


def _fault(entry: SuiteTask) -> str:
    for name in ("id", "prompt"):
        if not getattr(entry, name):
            return f"it has no `{name}`. Give it one."
    if not (entry.check or entry.answer):
        return "it has neither a `check` nor an `answer`, so no run could fail. Give it one."
    if entry.check_files and not entry.check:
        return "it has `check_files` and no `check`. Give it one."
    for name, value in entry:
        texts = [*value, *value.values()] if isinstance(value, dict) else [value]
        if any(c == "\0" or "\ud800" <= c <= "\udfff" for text in texts for c in str(text)):
            return f"`{name}` holds a character that is not text. Remove it."
        paths = set(map(PurePosixPath, value if isinstance(value, dict) else []))
        for path in sorted(paths):
            if path.is_absolute() or not path.name or {"..", ".git"} & {*path.parts}:
                return f"`{name}` has the path '{path}'. Use one inside the task's folder."
            if clash := paths.intersection(path.parents):
                return f"`{name}` has '{min(clash)}' as both a file and a folder. Rename one."
    return ""


def _require_own_ids(suite: Suite) -> None:
    seen: dict[str, Split] = {}
    for split, entries in suite.entries.items():
        for entry in entries:
            if first := seen.get(entry.id.casefold()):
                place = f"twice in {split}" if first == split else f"in both {first} and {split}"
                cause = f"its id is {place}. Tasks need their own ids, and splits may not overlap."
                raise BadSuite(suite.file, entry.label, cause)
            seen[entry.id.casefold()] = split


def _require_sound_folders(suite: Suite) -> None:
    starts, hidden = suite.folders("files"), suite.folders("check_files")
    for folder, entry in (starts | hidden).items():
        if not folder.is_dir():
            cause = f"there is no folder {folder}. Give its path relative to the suite's file."
            raise BadSuite(suite.file, entry.label, cause)
    for secret in (suite.file, *hidden):
        for folder in (secret, *secret.parents):
            if folder in starts:
                cause = f"its `files` hold {secret}, which the agent must not see. Move it out."
                raise BadSuite(suite.file, starts[folder].label, cause)
