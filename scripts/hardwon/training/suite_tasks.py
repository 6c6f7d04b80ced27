"""A suite's entries as the gate's tasks, with their files saved as git trees."""

from functools import cache, partial
from pathlib import Path, PurePosixPath

from hardwon.errors import HardwonError
from hardwon.sandbox import allowlist, working_copy
from hardwon.sandbox.workspace import Check, Start
from hardwon.snapshots import snapshots
from hardwon.store.trees import write_blob, write_tree
from hardwon.tasks.checks import TEST_FILES, named_files
from hardwon.tasks.task import Task
from hardwon.training.suite import BadSuite, Split, Suite, SuiteTask

Tasks = dict[Split, list[Task]]


def make_tasks(suite: Suite, store: Path, checkout_root: Path) -> Tasks:
    trees, private = _Trees(suite, store), _private(suite, checkout_root)
    tasks: Tasks = {split: [] for split in suite.entries}
    seen: dict[tuple[str, str], tuple[Split, SuiteTask]] = {}
    for split, entries in suite.entries.items():
        for entry in entries:
            try:
                task = _task(entry, trees, private)
            except (HardwonError, snapshots.Skipped) as error:
                cause = f"its files cannot be saved: {error}"
                raise BadSuite(suite.file, entry.label, cause) from error
            work = (" ".join(entry.prompt.casefold().split()), task.start.tree)
            first_split, first = seen.setdefault(work, (split, entry))
            if first_split != split:
                raise BadSuite(
                    suite.file,
                    entry.label,
                    f"it is in {split}, with the same prompt and files as the {first_split} "
                    f"{first.label}. Splits may not overlap: remove one.",
                )
            tasks[split].append(task)
    return tasks


def _task(entry: SuiteTask, trees: "_Trees", private: list[str]) -> Task:
    start = Start(tree=trees.of(entry.files), setup=entry.setup, private=private)
    check = None
    if entry.check:
        protected = entry.protect
        if protected is None:
            protected = [*TEST_FILES, *named_files(entry.check, "", trees.files(start.tree))]
        hidden = trees.of(entry.check_files)
        check = Check(
            command=entry.check,
            protected=[*protected, *(f"./{path}" for path in trees.files(hidden))],
            tree=trees.joined(start.tree, hidden),
            seconds=entry.check_seconds,
        )
    return Task(
        name=entry.id,
        prompt=entry.prompt,
        start=start,
        max_turns=entry.max_turns,
        check=check,
        answer=entry.answer,
    )


def _private(suite: Suite, checkout_root: Path) -> list[str]:
    """A replay sees toolchains and the system, and a suite may be installed inside those."""
    paths = [suite.file, *suite.folders("files"), *suite.folders("check_files"), checkout_root]
    if suite.is_folder:
        paths.append(suite.file.parent)
    below_home = (path for path in paths if not allowlist.home().is_relative_to(path))
    return [str(path) for path in allowlist.outermost(below_home)]


class _Trees:
    """Tasks often share their files, so each tree is made and listed once."""

    def __init__(self, suite: Suite, store: Path) -> None:
        self._suite, self._store = suite, store
        self._made: dict[str, str] = {}
        self.files = cache(partial(working_copy.read_snapshot, store))
        self.joined = cache(self._join)
        snapshots.create(store)

    def of(self, files: str | dict[str, str]) -> str:
        """`files` names a folder, or gives each file's text by its path."""
        if (key := repr(files)) not in self._made:
            if isinstance(files, str) and files:
                self._made[key] = snapshots.take(self._store, self._suite.folder(files))
            else:
                self._made[key] = self._write(files if isinstance(files, dict) else {})
        return self._made[key]

    def _write(self, texts: dict[str, str]) -> str:
        blobs = {
            str(PurePosixPath(path)): write_blob(self._store, text.encode(), text.startswith("#!"))
            for path, text in texts.items()
        }
        return write_tree(self._store, blobs)

    def _join(self, under: str, over: str) -> str:
        added = self.files(over)
        return write_tree(self._store, self.files(under) | added) if added else under
