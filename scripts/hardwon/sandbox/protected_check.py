"""Running a check from files that the agent cannot have edited."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from fnmatch import translate
from pathlib import Path, PurePosixPath

from hardwon.sandbox import working_copy
from hardwon.sandbox.bubblewrap import CheckResult
from hardwon.sandbox.temp_folders import remove, unlock
from hardwon.sandbox.workspace import Check, Workspace


class GuardedCheck:
    """Made before the agent starts, and run after it has ended."""

    def __init__(self, workspace: Workspace, check: Check) -> None:
        self._workspace = workspace
        self._check = check
        self._is_protected, self._is_editable = matcher(check.protected), matcher(check.editable)
        store, copy = workspace.project.snapshots, workspace.sandbox.copy
        files = working_copy.read_snapshot(store, check.tree) if check.tree else workspace.files
        self._originals = {path: blob for path, blob in files.items() if self._covers(path)}
        # No snapshot has the protected files that are ignored, or that the set-up made.
        self._kept = workspace.sandbox.scratch / "kept"
        for path in _files(copy):
            if path not in workspace.files and self._covers(path):
                (self._kept / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(copy / path, self._kept / path, follow_symlinks=False)

    def run(self) -> CheckResult:
        workspace, sandbox = self._workspace, self._workspace.sandbox
        for inside, folder in sandbox.written().items():
            unlock(folder)
            for path in _files(folder):
                # Python would take a compiled file in place of the restored source.
                if self._covers(os.path.normpath(f"{inside}/{path}")) or "__pycache__/" in path:
                    remove(folder / path)
        for path in _files(self._kept):
            workspace.write(path, None)
            (self._kept / path).rename(sandbox.copy / path)
        working_copy.write(sandbox.copy, workspace.project.snapshots, self._originals)
        workspace.make_folder(workspace.folder.relative_to(sandbox.place))
        for layer in sandbox.layers:
            if layer.target.is_relative_to(sandbox.place):
                inside = layer.target.relative_to(sandbox.place)
                workspace.make_folder(inside if layer.source.is_dir() else inside.parent)
        command, seconds = self._check.command, self._check.seconds
        return sandbox.run("check", command, workspace.folder, seconds, workspace.should_yield)

    def _covers(self, path: str) -> bool:
        return self._is_protected(path) and not self._is_editable(path)


def matcher(patterns: list[str]) -> Callable[[str], bool]:
    """A pattern covers a file and all below a folder. One with no slash applies at any depth."""
    paths = {str(PurePosixPath(pattern)).lstrip("/") for pattern in patterns if pattern}
    globs = {glob for path in paths for glob in (path, path.replace("**/", ""))}
    globs |= {f"*/{pattern}" for pattern in patterns if pattern and "/" not in pattern}
    expression = re.compile("|".join(map(translate, globs)) or "(?!)")

    def covers(path: str) -> bool:
        while path and not (path in paths or expression.match(path)):
            path = path.rpartition("/")[0]
        return bool(path) or "." in paths

    return covers


def _files(top: Path) -> Iterator[str]:
    """Every file and link, apart from git's own."""
    for parent, folders, names in os.walk(top):
        if parent == str(top) and ".git" in folders:
            folders.remove(".git")
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        yield from (f"{parent}/{name}"[len(str(top)) + 1 :] for name in names + links)
